"""`doctor --probe`: tries the catalog on scratch assets, and removes them whatever happens."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bridge.catalog.collections import find_collection
from bridge.catalog.http import Http
from bridge.catalog.probe.questions import ask_questions
from bridge.catalog.probe.scratch import Scratch
from bridge.catalog.types import plan_types
from bridge.config.catalog import CatalogSettings
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import BridgeError, Stopped
from bridge.model.findings import FIX_AND_RERUN, STOPPED, Finding
from bridge.model.text import counted
from metamodel import Metamodel


@dataclass
class ProbeResult:
    answers: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def probe(
    settings: CatalogSettings,
    collection: str | None,
    stop: threading.Event,
    on_start: Callable[[str], None] = lambda prefix: None,
) -> ProbeResult:
    """`on_start` is given the scratch assets' prefix before the first one is written."""
    result, metamodel = ProbeResult(), Metamodel(settings.type_prefix)
    scratch = None
    with Http(replace(settings, max_attempts=min(3, settings.max_attempts)), stop) as http:
        role_step = f"{http.capabilities.name} role"
        try:
            if plan_types(http, metamodel, Rules()).missing:
                remedy = "Run `types` first. The probe does not install them, because it would not remove them."
                return ProbeResult({}, [Finding("Probe", "failed", "The types are not installed.", remedy)])
            collection_id, _ = find_collection(http, collection)
            scratch = Scratch(http, metamodel, collection_id)
            on_start(scratch.prefix)
            # The probe creates no more assets until it knows that it can delete them.
            scratch.check_write_access()
            result.findings.append(Finding(role_step, "ok", "The bridge may write and delete."))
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
