"""Curation as plain values that JSON can hold. The adoption journal stores these, so they must not change.

{"field userDescription": "Net of tax", "label gold": "Gold", "link TYPE END GUID": {"columnMapping": "[]"}}
"""

from collections.abc import Mapping
from typing import Any

from bridge.model.curation import Classification, Contact, Curation, Mark, MarkKind, MarkValue, Relation


def store_curation(curation: Curation) -> dict[str, Any]:
    return dict(_store_mark(mark, value) for mark, value in curation.items())


def load_curation(stored: Mapping[str, Any]) -> Curation:
    return Curation(_load_mark(key, value) for key, value in stored.items())


def _store_mark(mark: Mark, value: MarkValue) -> tuple[str, Any]:
    key = f"{mark.kind} {mark.key}"
    match value:
        case Relation():
            return f"{MarkKind.LINK} {value.type_name} {value.end} {value.target}", value.attributes
        case Contact():
            return key, {"id": value.id, "info": value.info}
        case Classification():
            return key, {"typeName": value.name, **value.settings}
    return key, value


def _load_mark(key: str, value: Any) -> tuple[Mark, MarkValue]:
    kind, _, name = key.partition(" ")
    mark = Mark(MarkKind(kind), name)
    match mark.kind:
        case MarkKind.LINK:
            type_name, end, target = name.rsplit(" ", 2)
            relation = Relation(type_name, end, target, value)
            return relation.mark, relation
        case MarkKind.CONTACT:
            return mark, Contact(value["id"], value.get("info"))
        case MarkKind.CLASSIFICATION:
            return mark, Classification(name, {setting: value[setting] for setting in value if setting != "typeName"})
    return mark, value
