"""The API for search. Text is compared without regard to case, so a client must check its hits."""

import base64
import hashlib
import json
import operator
import time
from collections.abc import Callable
from typing import Any

from .calls import Call, Json, a_list, an_object, invalid
from .index import SearchDocument
from .schema import Schema
from .store import EntityStore

Test = Callable[[SearchDocument], bool]

_MAX_LIMIT = 1000
_MAX_OFFSET = 100_000
_DAYS = {"LAST_24H": 1, "LAST_7D": 7, "LAST_30D": 30, "LAST_365D": 365}
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")},
    "contains": operator.contains,
    "startswith": str.startswith,
    "prefix": str.startswith,
}


def query(store: EntityStore, call: Call) -> Json:
    body = dict(an_object(call.body, "the body"))
    token = body.pop("continuationToken", None)
    body.pop("offset", None)
    fingerprint = _fingerprint(body)
    offset, limit = (
        _offset(str(token), fingerprint) if token else 0,
        _bounded(body, "limit", 50, 1, _MAX_LIMIT),
    )
    matches = _matches(store, body)
    reply = _page(store.schema, matches, offset, limit) | {"@search.count.approximate": False}
    if offset + limit < len(matches):
        reply["continuationToken"] = base64.b64encode(f"{offset + limit}:{fingerprint}".encode()).decode()
    return reply


def query_by_offset(store: EntityStore, call: Call) -> Json:
    """Answers a search in the older API, which pages by offset."""
    body = an_object(call.body, "the body")
    offset, limit = _bounded(body, "offset", 0, 0, _MAX_OFFSET), _bounded(body, "limit", 50, 1, _MAX_LIMIT)
    return _page(store.schema, _matches(store, body), offset, limit)


def _fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _offset(token: str, fingerprint: str) -> int:
    try:
        offset, issued_for = base64.b64decode(token).decode().split(":")
    except ValueError:
        offset = issued_for = ""
    if issued_for != fingerprint or not offset.isdecimal():
        raise invalid("the continuationToken belongs to a different request")
    return int(offset)


def _bounded(body: Json, key: str, default: int, lowest: int, highest: int) -> int:
    value = default if body.get(key) is None else body[key]
    if not (isinstance(value, int) and lowest <= value <= highest):
        raise invalid(f"{key} must be between {lowest} and {highest}")
    return value


def _matches(store: EntityStore, body: Json) -> list[SearchDocument]:
    index, schema = store.index, store.schema
    index.catch_up(store.quirks.search_lag_seconds)
    key = _fingerprint([body.get(part) for part in ("keywords", "filter", "orderby")])
    if index.last_result and index.last_result[0] == key:
        return index.last_result[1]
    # Built-in columns are indexed under their table and are never hits of their own.
    searchable = {
        name
        for name in schema.entity_types
        if "RelevantSearch" not in schema.definitions[name].get("options", {}).get("purviewEntityExtDef", "")
    }
    test = _filter(schema, body.get("filter"))
    words = str(body.get("keywords") or "").replace("*", " ").casefold().split()
    matches = [
        document
        for document in index.documents.values()
        if document.type_name in searchable and test(document) and all(word in _text(document) for word in words)
    ]
    for order in reversed(body.get("orderby") or ()):
        _sort(matches, order)
    index.last_result = key, matches
    return matches


def _sort(documents: list[SearchDocument], order: Any) -> None:
    fields = {order: "ASC"} if isinstance(order, str) else an_object(order, "orderby")
    for name, direction in fields.items():
        keys = {document.guid: _value(document, name) for document in documents}
        documents.sort(key=lambda item: _sort_key(keys[item.guid]), reverse=str(direction).upper() == "DESC")


def _sort_key(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value or ""))


def _text(document: SearchDocument) -> str:
    names = ("qualifiedName", "name", "description", "userDescription")
    return " ".join(str(document.attributes.get(name, "")) for name in names).casefold()


def _value(document: SearchDocument, name: str) -> Any:
    system = {"id": document.guid, "createTime": document.created, "updateTime": document.updated}
    return _folded(document.attributes.get(name, system.get(name)))


def _folded(value: Any) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _filter(schema: Schema, sent: Any) -> Test:
    match an_object(sent, "a filter"):
        case {"and": parts}:
            required = [_filter(schema, part) for part in a_list(parts, "and")]
            return lambda document: all(test(document) for test in required)
        case {"or": parts}:
            options = [_filter(schema, part) for part in a_list(parts, "or")]
            return lambda document: any(test(document) for test in options)
        case {"not": part}:
            excluded = _filter(schema, part)
            return lambda document: not excluded(document)
        case {"entityType": str(name), "includeSubTypes": True}:
            return lambda document: schema.is_a(document.type_name, name)
        case {"entityType": name}:
            return lambda document: document.type_name == name
        case {"assetType": name}:
            return lambda document: schema.definitions[document.type_name].get("serviceType") == name
        case {"collectionId": name}:
            return lambda document: document.collection == name
        case {"id": guid}:
            return lambda document: document.guid == guid
        case {"label": name}:
            return lambda document: name in document.labels
        case {"classification": name}:
            return lambda document: name in document.classifications
        case {"term": name}:
            return lambda document: any(name == term for _, term in document.terms)
        case {"attributeName": str(name), "operator": str(comparison), "attributeValue": value}:
            return _attribute_filter(name, comparison, value)
        case unknown if unknown:
            raise invalid(f"unsupported filter on {', '.join(unknown)}")
    return lambda document: True


def _attribute_filter(name: str, comparison: str, wanted: Any) -> Test:
    if comparison == "timerange" and str(wanted) in _DAYS:
        comparison, wanted = "ge", (time.time() - _DAYS[wanted] * 86_400) * 1000
    if comparison not in _OPERATORS:
        raise invalid(f"unsupported comparison: {name} {comparison} {wanted}")
    compare, wanted = _OPERATORS[comparison], _folded(wanted)

    def test(document: SearchDocument) -> bool:
        try:
            return compare(_value(document, name), wanted)
        except TypeError:
            # The attribute is unset, or of another kind than the value asked for.
            return False

    return test


def _page(schema: Schema, matches: list[SearchDocument], offset: int, limit: int) -> Json:
    hits = [_hit(schema, document) for document in matches[offset : offset + limit]]
    return {"@search.count": len(matches), "value": hits}


def _hit(schema: Schema, document: SearchDocument) -> Json:
    service = schema.definitions.get(document.type_name, {}).get("serviceType")
    contacts = (document.contacts or {}).items()
    return {
        "@search.score": 1.0,
        "id": document.guid,
        "entityType": document.type_name,
        "collectionId": document.collection,
        **{name: document.attributes.get(name) for name in ("qualifiedName", "name", "description", "owner")},
        "assetType": [service] if service else [],
        "classification": list(document.classifications),
        "label": list(document.labels),
        "term": [{"guid": guid, "name": name, "glossaryName": "Glossary"} for guid, name in document.terms],
        "contact": [{"contactType": kind, **person} for kind, people in contacts for person in people],
    }
