"""`doctor --probe`: tries the catalog on scratch assets, and removes them whatever happens."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.catalog.collections import find_collection
from bridge.catalog.entities import Entities
from bridge.catalog.http import Http
from bridge.catalog.probe.questions import ask_questions
from bridge.catalog.probe.scratch import Scratch
from bridge.catalog.types import plan_types
from bridge.config.catalog import CatalogSettings
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import BridgeError, Stopped
from bridge.model.findings import FIX_AND_RERUN, STOPPED, Finding, split_remedy
from bridge.model.text import counted
from bridge.operations.doctor.rehearsal import rehearse
from bridge.operations.run import RunControl
from bridge.operations.workspace import Workspace
from bridge.runtime.calls import CallLog
from metamodel import Metamodel

_NO_RULES = Rules()


@dataclass
class ProbeResult:
    answers: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def probe(
    settings: CatalogSettings,
    collection: str | None,
    stop: threading.Event,
    on_start: Callable[[str], None] = lambda prefix: None,
    rules: Rules = _NO_RULES,
    call_log: CallLog | None = None,
) -> ProbeResult:
    """`on_start` is given the scratch assets' prefix before the first one is written."""
    result, metamodel = ProbeResult(), Metamodel(settings.type_prefix)
    scratch = None
    with (
        Http(replace(settings, max_attempts=min(3, settings.max_attempts)), stop, call_log) as http,
        TemporaryDirectory() as archive_folder,
    ):
        role_step = f"{http.capabilities.name} role"
        try:
            collection_id, _ = find_collection(http, collection)
            new_scratch = Scratch(http, metamodel, collection_id)
            entities = Entities(http, metamodel, new_scratch.prefix)
            workspace = Workspace(entities, settings.batch_size, Path(archive_folder), RunControl(stop=stop))
            if (types := plan_types(http, metamodel, rules)).names:
                workspace.install(types)
                message = f"The probe has installed {counted(len(types.names), 'type')} that a sync needs. They stay."
                result.findings.append(Finding("Probe types", "ok", message))
            scratch = new_scratch
            on_start(scratch.prefix)
            # The probe creates no more assets until it knows that it can delete them.
            scratch.check_write_access()
            result.findings.append(Finding(role_step, "ok", "The bridge may write and delete."))
            warnings = dict.fromkeys(warning.message for warning in rehearse(workspace, scratch, rules, collection_id))
            result.findings += (Finding("Trial sync", "warning", *split_remedy(message)) for message in warnings)
            result.findings.append(Finding("Trial sync", "ok", "Assets of every kind were created and changed."))
            for question, answer in ask_questions(scratch):
                result.answers[question] = answer
        except Stopped:
            result.findings.append(STOPPED)
        except BridgeError as error:
            step = role_step if error.code == "catalog_forbidden" else "Probe"
            result.findings.append(Finding(step, "failed", error.message, FIX_AND_RERUN))
        finally:
            if scratch:
                result.findings.append(_clean_up(scratch, settings))
    return result


def _clean_up(scratch: Scratch, settings: CatalogSettings) -> Finding:
    remedy = f"Search the catalog for {scratch.prefix}, and delete what you find."
    try:
        with Http(settings, threading.Event()) as http:
            if left := scratch.remove_all(http):
                return Finding("Probe", "failed", f"{counted(left, 'scratch asset')} could not be removed.", remedy)
    except BridgeError as error:
        return Finding("Probe", "failed", f"Scratch assets may be left: {error.message}", remedy)
    return Finding("Probe", "ok", "No scratch asset is left.")
