"""The `types` command."""

import json
import threading
from pathlib import Path

from bridge.catalog.adapters import adapter_for
from bridge.catalog.http import Http
from bridge.catalog.types import plan_types
from bridge.catalog.writer.types import install_types
from bridge.cli.inputs import reading_settings
from bridge.config.catalog import read_catalog_kind, read_catalog_settings, read_type_prefix
from bridge.config.rules import read_rules
from bridge.config.settings import read_log
from bridge.runtime.log import start_log
from metamodel import DENODO_KINDS, Kind, Metamodel

_KINDS = (*DENODO_KINDS, Kind.JOB)


def print_definitions(config: Path | None, defines: list[str] | None) -> None:
    with reading_settings(config, defines) as values:
        metamodel, kind = Metamodel(read_type_prefix(values), _KINDS), read_catalog_kind(values)
    print(json.dumps(metamodel.definitions(adapter_for(kind).lacking_supertypes), indent=2))


def install(config: Path, defines: list[str] | None) -> None:
    with reading_settings(config, defines) as values:
        catalog, rules, log_settings = read_catalog_settings(values), read_rules(values), read_log(values)
    start_log(log_settings)
    metamodel = Metamodel(catalog.type_prefix, _KINDS)
    with Http(catalog, threading.Event()) as http:
        plan = plan_types(http, metamodel, rules)
        install_types(http, metamodel, plan)
    if plan.names:
        created = len(plan.missing) + sum(need.new for need in plan.needs)
        print(f"The types are installed: {created} created, {len(plan.names) - created} extended.")
    else:
        print("The types already match. Nothing was written.")
