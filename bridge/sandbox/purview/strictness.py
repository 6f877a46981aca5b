"""What a strict account may refuse in the bridge's calls. A steward's calls, as the portal makes them, pass."""

from collections.abc import Iterator
from typing import Any

from .calls import Call, Json, data_map_error, invalid
from .store import EntityStore

_TERM_ASSIGNMENT = "AtlasGlossarySemanticAssignment"


def check_write(store: EntityStore, call: Call) -> None:
    quirks = store.quirks
    if quirks.is_atlas or not call.is_write or "/types/" in call.path:
        return
    objects = list(_objects([call.body]))
    if quirks.create_only_refused_with and any(each.get("lastModifiedTS") == "0" for each in objects):
        message = "lastModifiedTS must be the version of an existing entity"
        raise data_map_error(quirks.create_only_refused_with, "PreConditionCheckFailed", message)
    if quirks.references_need_type_name and any("guid" in each and not each.get("typeName") for each in objects):
        raise invalid("a reference needs a typeName")
    if not quirks.takes_propagate and any("propagate" in each for each in objects):
        raise invalid("a classification has no field propagate")
    if quirks.terms_refused_with:
        removed = store.links.get(call.path.rpartition("/relationship/guid/")[2])
        assigns = any(each.get("meanings") or each.get("typeName") == _TERM_ASSIGNMENT for each in objects)
        if assigns or "/glossary" in call.path or (removed and removed.end.relationship == _TERM_ASSIGNMENT):
            raise data_map_error(quirks.terms_refused_with, "ReadOnly", "Classic glossary terms are read-only")


def _objects(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict | list):
            yield from _objects(part)
