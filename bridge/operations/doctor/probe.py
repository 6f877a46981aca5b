"""Tries what Purview leaves unverified. The answers hold only our own words and status codes, so they can be shared."""

import re
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bridge.catalog.adapters import adapter_for
from bridge.catalog.collections import find_collection
from bridge.catalog.entities import BULK
from bridge.catalog.http import API_VERSION, CatalogError, Http
from bridge.catalog.probe.scratch import Scratch
from bridge.catalog.types import plan_types
from bridge.config.catalog import CatalogSettings
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import BridgeError, Stopped
from bridge.model.text import counted
from bridge.operations.doctor.findings import STOPPED, Finding
from metamodel import Kind, Metamodel

_BATCHES = (50, 100, 200)


@dataclass
class Probed:
    answers: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def probe(
    settings: CatalogSettings,
    collection: str | None,
    stop: threading.Event,
    starting: Callable[[str], None] = lambda prefix: None,
) -> Probed:
    """`starting` is told the scratch assets' prefix before the first is written."""
    probed, metamodel = Probed(), Metamodel(settings.type_prefix)
    scratch = None
    try:
        with Http(replace(settings, max_attempts=min(3, settings.max_attempts)), stop) as http:
            if plan_types(http, metamodel, Rules()).missing:
                remedy = "Run `types` first. The probe does not install them, because they would stay."
                return Probed({}, [Finding("Probe", "failed", "The types are not installed.", remedy)])
            scratch = Scratch(http, metamodel, find_collection(http, collection)[0])
            starting(scratch.entities.prefix)
            # Nothing more is made unless it can be removed.
            scratch.delete([one["guid"] for one in scratch.write(scratch.body("first"))])
            probed.findings.append(
                Finding(f"{adapter_for(settings.kind).capabilities.name} role", "ok", "It may write and delete.")
            )
            for question, ask in _QUESTIONS.items():
                probed.answers[question] = _answer(ask, scratch)
    except Stopped:
        probed.findings.append(STOPPED)
    except BridgeError as error:
        step = f"{adapter_for(settings.kind).capabilities.name} role" if error.code == "catalog_forbidden" else "Probe"
        probed.findings.append(Finding(step, "failed", error.message, "Put that right, and run this again."))
    finally:
        if scratch:
            probed.findings.append(_clean_up(scratch, settings))
    return probed


def _answer(ask: Callable[[Scratch], str], scratch: Scratch) -> str:
    try:
        return ask(scratch)
    except CatalogError as error:
        return _refusal(error)
    except (LookupError, ValueError):
        return "unclear: a reply lacked what had just been written"


def _refusal(error: CatalogError) -> str:
    code = re.match(r"ATLAS-\d{3}-\d\d-\w{3}\b|PreConditionCheckFailed", error.cause)
    return f"refused with {error.http_status}{f' {code[0]}' if code else ''}" if error.http_status else "no answer"


def _clean_up(scratch: Scratch, settings: CatalogSettings) -> Finding:
    remedy = f"Search the catalog for {scratch.entities.prefix}, and delete what you find."
    try:
        with Http(settings, threading.Event()) as http:
            if left := scratch.remove(http):
                return Finding("Probe", "failed", f"{counted(left, 'scratch asset')} could not be removed.", remedy)
    except BridgeError as error:
        return Finding("Probe", "failed", f"Scratch assets may be left: {error.message}", remedy)
    return Finding("Probe", "ok", "No scratch asset is left.")


def _case(scratch: Scratch) -> str:
    (lower,), (upper,) = scratch.write(scratch.body("case")), scratch.write(scratch.body("CASE"))
    return "one asset" if lower["guid"] == upper["guid"] else "two assets"


def _omitted(scratch: Scratch) -> str:
    scratch.write(scratch.body("omitted", folder="/a"))
    return "kept" if scratch.write(scratch.body("omitted", description="b"))[0]["attributes"].get("folder") else "lost"


def _null(scratch: Scratch) -> str:
    scratch.write(scratch.body("null", folder="/a"))
    return "kept" if scratch.write(scratch.body("null", folder=None))[0]["attributes"].get("folder") else "cleared"


def _contacts(scratch: Scratch) -> str:
    if not scratch.write(scratch.body("contacts") | {"contacts": {"Owner": [{"id": str(uuid.uuid4())}]}})[0].get(
        "contacts"
    ):
        return "never stored"
    return "kept" if scratch.write(scratch.body("contacts", folder="/a"))[0].get("contacts") else "lost"


def _labels(scratch: Scratch) -> str:
    scratch.write(scratch.body("labels") | {"labels": ["probe"]})
    return "kept" if scratch.write(scratch.body("labels", folder="/a"))[0].get("labels") else "lost"


def _stale(scratch: Scratch) -> str:
    (first,) = scratch.write(scratch.body("stale"))
    scratch.write(scratch.body("stale", folder="/a"))
    if "lastModifiedTS" not in first:
        return "there are no versions"
    scratch.write(scratch.body("stale", folder="/b") | {key: first[key] for key in ("guid", "lastModifiedTS")})
    return "accepted"


def _neighbour(scratch: Scratch) -> str:
    view, _ = scratch.with_column("neighbour")
    if "lastModifiedTS" not in view:
        return "there are no versions"
    return "unchanged" if scratch.read(view)[0]["lastModifiedTS"] == view["lastModifiedTS"] else "changed"


def _referred(scratch: Scratch) -> str:
    view, _ = scratch.with_column("referred")
    return "yes" if len(scratch.read(view)) > 1 else "no"


def _inputs(scratch: Scratch) -> str:
    (view,) = scratch.write(scratch.body("input"))
    (process,) = scratch.write(scratch.body("input", Kind.PROCESS, inputs=[{"guid": view["guid"]}]))
    return (
        " and ".join(key for key in ("attributes", "relationshipAttributes") if process.get(key, {}).get("inputs"))
        or "neither"
    )


def _unknown_read(scratch: Scratch) -> str:
    (view,) = scratch.write(scratch.body("read"))
    scratch.entities.http.call("GET", BULK, [API_VERSION, ("guid", view["guid"]), ("guid", str(uuid.uuid4()))])
    return "skipped"


def _unknown_delete(scratch: Scratch) -> str:
    scratch.delete([scratch.write(scratch.body("delete"))[0]["guid"], str(uuid.uuid4())])
    return "skipped"


def _cascade(scratch: Scratch) -> str:
    view, column = scratch.with_column("cascade")
    scratch.delete([view["guid"]])
    return "they stay" if scratch.read(column) else "they are deleted too"


def _soft(scratch: Scratch) -> str:
    (view,) = scratch.write(scratch.body("soft"))
    scratch.delete([view["guid"]])
    try:
        scratch.entities.http.call("GET", f"/atlas/v2/entity/guid/{view['guid']}")
    except CatalogError as error:
        if error.http_status != 404:
            raise
        return "gone"
    return "still readable"


def _batch(scratch: Scratch) -> str:
    accepted = ""
    for size in _BATCHES:
        try:
            scratch.send([scratch.body(f"batch{size}_{number}") for number in range(size)])
        except CatalogError as error:
            return f"{accepted}{size} {_refusal(error)}"
        accepted = f"{size} accepted, "
    return f"{accepted}no more tried"


_QUESTIONS = {
    "Names that differ only in case": _case,
    "An attribute that an upsert omits": _omitted,
    "An attribute that is sent as null": _null,
    "Contacts that an upsert omits": _contacts,
    "Labels that an upsert omits": _labels,
    "A write with a stale version": _stale,
    "A view's version after a new column": _neighbour,
    "Columns come with their view": _referred,
    "A process shows its inputs in": _inputs,
    "An unknown guid in a bulk read": _unknown_read,
    "An unknown guid in a bulk delete": _unknown_delete,
    "The columns of a deleted view": _cascade,
    "A deleted asset": _soft,
    "Entities in one write": _batch,
}
