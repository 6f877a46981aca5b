"""Experiments on the behaviour that Microsoft leaves undocumented.

An answer holds only fixed phrases and status codes, so users can share it.
"""

import re
import uuid
from collections.abc import Callable, Iterator

from bridge.catalog.http import API_VERSION, CatalogError
from bridge.catalog.probe.lookups import BULK
from bridge.catalog.probe.scratch import Scratch, reference_to
from metamodel import Kind

_BATCH_SIZES = (50, 100, 200)


def ask_questions(scratch: Scratch) -> Iterator[tuple[str, str]]:
    """Yields each question with its answer."""
    for question, experiment in _QUESTIONS.items():
        try:
            answer = experiment(scratch)
        except CatalogError as error:
            answer = _describe_refusal(error)
        except LookupError:
            answer = "unclear: a reply lacked what had just been written"
        yield question, answer


def _describe_refusal(error: CatalogError) -> str:
    if not error.http_status:
        return "no answer"
    code = re.match(r"ATLAS-\d{3}-\d\d-\w{3}\b|PreConditionCheckFailed", error.cause)
    return f"refused with {error.http_status}" + (f" {code[0]}" if code else "")


def _names_in_another_case(scratch: Scratch) -> str:
    lower, upper = scratch.write(scratch.body("case")), scratch.write(scratch.body("CASE"))
    return "one asset" if lower["guid"] == upper["guid"] else "two assets"


def _omitted_attribute(scratch: Scratch) -> str:
    scratch.write(scratch.body("omitted", folder="/a"))
    view = scratch.write(scratch.body("omitted", description="b"))
    return "kept" if view["attributes"].get("folder") else "lost"


def _null_attribute(scratch: Scratch) -> str:
    scratch.write(scratch.body("null", folder="/a"))
    view = scratch.write(scratch.body("null", folder=None))
    return "kept" if view["attributes"].get("folder") else "cleared"


def _omitted_contacts(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("contacts") | {"contacts": {"Owner": [{"id": str(uuid.uuid4())}]}})
    if not view.get("contacts"):
        return "never stored"
    view = scratch.write(scratch.body("contacts", folder="/a"))
    return "kept" if view.get("contacts") else "lost"


def _omitted_labels(scratch: Scratch) -> str:
    scratch.write(scratch.body("labels") | {"labels": ["probe"]})
    view = scratch.write(scratch.body("labels", folder="/a"))
    return "kept" if view.get("labels") else "lost"


def _stale_version(scratch: Scratch) -> str:
    stale = scratch.write(scratch.body("stale"))
    scratch.write(scratch.body("stale", folder="/a"))
    if "lastModifiedTS" not in stale:
        return "there are no versions"
    scratch.write(scratch.body("stale", folder="/b") | {key: stale[key] for key in ("guid", "lastModifiedTS")})
    return "accepted"


def _create_only_version(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("new") | {"lastModifiedTS": "0"})
    return "accepted" if "lastModifiedTS" in view else "there are no versions"


def _reference_without_type(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("untyped"))
    scratch.write(scratch.body("untyped", Kind.PROCESS, inputs=[{"guid": view["guid"]}]))
    return "accepted"


def _version_after_new_column(scratch: Scratch) -> str:
    view, _ = scratch.write_view_and_column("neighbour")
    if "lastModifiedTS" not in view:
        return "there are no versions"
    return "unchanged" if scratch.read(view)[0]["lastModifiedTS"] == view["lastModifiedTS"] else "changed"


def _referred_columns(scratch: Scratch) -> str:
    view, _ = scratch.write_view_and_column("referred")
    return "yes" if len(scratch.read(view)) > 1 else "no"


def _process_inputs(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("input"))
    process = scratch.write(scratch.body("input", Kind.PROCESS, inputs=[reference_to(view)]))
    places = [key for key in ("attributes", "relationshipAttributes") if process.get(key, {}).get("inputs")]
    return " and ".join(places) or "neither"


def _unknown_guid_in_read(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("read"))
    scratch.http.get(BULK, [API_VERSION, ("guid", view["guid"]), ("guid", str(uuid.uuid4()))])
    return "skipped"


def _unknown_guid_in_delete(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("delete"))
    scratch.delete([view["guid"], str(uuid.uuid4())])
    return "skipped"


def _columns_of_deleted_view(scratch: Scratch) -> str:
    view, column = scratch.write_view_and_column("cascade")
    scratch.delete([view["guid"]])
    return "they stay" if scratch.read(column) else "they are deleted too"


def _deleted_asset(scratch: Scratch) -> str:
    view = scratch.write(scratch.body("soft"))
    scratch.delete([view["guid"]])
    try:
        scratch.http.get(f"/atlas/v2/entity/guid/{view['guid']}")
    except CatalogError as error:
        if error.http_status != 404:
            raise
        return "gone"
    return "still readable"


def _largest_batch(scratch: Scratch) -> str:
    accepted = ""
    for size in _BATCH_SIZES:
        try:
            scratch.send([scratch.body(f"batch{size}_{number}") for number in range(size)])
        except CatalogError as error:
            return f"{accepted}{size} {_describe_refusal(error)}"
        accepted = f"{size} accepted, "
    return f"{accepted}no more tried"


_QUESTIONS: dict[str, Callable[[Scratch], str]] = {
    "Names that differ only in case": _names_in_another_case,
    "An attribute that an upsert omits": _omitted_attribute,
    "An attribute that is sent as null": _null_attribute,
    "Contacts that an upsert omits": _omitted_contacts,
    "Labels that an upsert omits": _omitted_labels,
    "A write with a stale version": _stale_version,
    "A creation with the version 0": _create_only_version,
    "A reference without a type": _reference_without_type,
    "A view's version after a new column": _version_after_new_column,
    "Columns come with their view": _referred_columns,
    "A process shows its inputs in": _process_inputs,
    "An unknown guid in a bulk read": _unknown_guid_in_read,
    "An unknown guid in a bulk delete": _unknown_guid_in_delete,
    "The columns of a deleted view": _columns_of_deleted_view,
    "A deleted asset": _deleted_asset,
    "Entities in one write": _largest_batch,
}
