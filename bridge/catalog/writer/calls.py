"""Every call that changes the catalog. import-linter lets only the writer import this module."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

Json = dict[str, Any]

_ENTITY = "/atlas/v2/entity"
_RELATIONSHIP = "/atlas/v2/relationship"


class WriteCall(NamedTuple):
    """`Http.write` takes nothing else. Each call is safe to repeat."""

    method: str
    path: str
    body: object = None
    query: Sequence[tuple[str, str]] = ()
    is_versioned: bool = False
    """Whether the query must name the API's version."""
    operations: int = 1
    """How much of the catalog's quota it uses."""


def upsert(bodies: Sequence[Json], collection: str | None, *, merges_managed_attributes: bool = False) -> WriteCall:
    query = [("collectionId", collection)] if collection else []
    if merges_managed_attributes and any("businessAttributes" in body for body in bodies):
        query.append(("businessAttributeUpdateBehavior", "merge"))
    return WriteCall("POST", f"{_ENTITY}/bulk", {"entities": bodies}, query, is_versioned=True, operations=len(bodies))


def move(guids: Sequence[str], collection: str) -> WriteCall:
    query = [("collectionId", collection)]
    return WriteCall("POST", "/entity/moveTo", {"entityGuids": guids}, query, is_versioned=True, operations=len(guids))


def delete(guids: Sequence[str]) -> WriteCall:
    return WriteCall("DELETE", f"{_ENTITY}/bulk", query=[("guid", guid) for guid in guids], operations=len(guids))


def add_labels(guid: str, labels: Sequence[object]) -> WriteCall:
    """POST would replace the stewards' labels."""
    return WriteCall("PUT", f"{_ENTITY}/guid/{guid}/labels", labels)


def remove_labels(guid: str, labels: Sequence[object]) -> WriteCall:
    return WriteCall("DELETE", f"{_ENTITY}/guid/{guid}/labels", labels)


def add_classifications(guid: str, classifications: Sequence[Json]) -> WriteCall:
    return WriteCall("POST", f"{_ENTITY}/guid/{guid}/classifications", classifications)


def remove_classification(guid: str, name: str) -> WriteCall:
    return WriteCall("DELETE", f"{_ENTITY}/guid/{guid}/classification/{quote(name, safe='')}")


def set_managed_attributes(guid: str, groups: Json) -> WriteCall:
    return WriteCall("POST", f"{_ENTITY}/guid/{guid}/businessmetadata", groups)


def remove_managed_attributes(guid: str, groups: Json) -> WriteCall:
    return WriteCall("DELETE", f"{_ENTITY}/guid/{guid}/businessmetadata", groups)


def add_link(type_name: str, first: Json, second: Json, attributes: Json) -> WriteCall:
    return WriteCall(
        "POST", _RELATIONSHIP, {"typeName": type_name, "end1": first, "end2": second, "attributes": attributes}
    )


def remove_link(guid: str) -> WriteCall:
    return WriteCall("DELETE", f"{_RELATIONSHIP}/guid/{guid}")


def write_types(group: str, definitions: Sequence[Json], *, are_new: bool) -> WriteCall:
    return WriteCall("POST" if are_new else "PUT", "/atlas/v2/types/typedefs", {group: definitions})


def add_glossary(fields: Json) -> WriteCall:
    return WriteCall("POST", "/atlas/v2/glossary", fields)


def add_term(fields: Json, glossary: str | None, parent: str | None) -> WriteCall:
    body = fields | {"anchor": {"glossaryGuid": glossary}}
    if parent is None:
        return WriteCall("POST", "/atlas/v2/glossary/term", body)
    query = [("includeTermHierarchy", "true")]
    return WriteCall("POST", "/atlas/v2/glossary/term", body | {"parentTerm": {"termGuid": parent}}, query)
