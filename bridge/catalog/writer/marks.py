"""Marks in the API's terms: as an entity shows them, as an upsert takes them, and the calls for the rest."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from bridge.catalog.http import Http, Json
from bridge.catalog.references import live_references
from bridge.model.asset import Mark, MarkKind
from bridge.model.estate import fold
from bridge.planning.existing import Entity
from bridge.planning.marks import Step

TERM_TYPE = "AtlasGlossaryTerm"
_ASSIGNMENT = "AtlasGlossarySemanticAssignment"


def read_marks(raw: Json) -> dict[Mark, str]:
    marks = {Mark(MarkKind.LABEL, fold(label)): label for label in raw.get("labels") or ()}
    for one in raw.get("classifications") or ():
        # One with another entity's guid has only propagated here.
        if one.get("entityGuid") in (None, raw["guid"]):
            marks[Mark(MarkKind.CLASSIFICATION, one["typeName"])] = one["typeName"]
    for term in live_references((raw.get("relationshipAttributes") or {}).get("meanings")):
        marks[Mark(MarkKind.TERM, term["guid"])] = term.get("relationshipGuid", "")
    for role, contacts in (raw.get("contacts") or {}).items():
        marks |= {Mark(MarkKind.CONTACT, f"{role}:{fold(one['id'])}"): one["id"] for one in contacts or ()}
    for group, values in (raw.get("businessAttributes") or {}).items():
        marks |= {
            Mark(MarkKind.ATTRIBUTE, f"{group}.{name}"): str(value)
            for name, value in values.items()
            if value not in (None, "")
        }
    return marks


def inline_json(steps: Sequence[Step], entity: Entity | None) -> Json:
    """The parts of an entity's JSON that carry these steps. Contacts are sent whole, changed or not."""
    contacts = {role: list(people or ()) for role, people in ((entity and entity.contacts) or {}).items()}
    body: Json = {"labels": [], "classifications": [], "meanings": [], "businessAttributes": {}}
    for (kind, key), before, after, _ in steps:
        if kind is MarkKind.CONTACT:
            role = key.partition(":")[0]
            others = [one for one in contacts.get(role, ()) if one["id"] != before]
            contacts[role] = [*others, {"id": after}] if after else others
        elif kind is MarkKind.ATTRIBUTE:
            group, _, name = key.partition(".")
            body["businessAttributes"].setdefault(group, {})[name] = after
        elif kind is MarkKind.LABEL:
            body["labels"].append(after)
        elif kind is MarkKind.CLASSIFICATION:
            body["classifications"].append(_classification(key))
        else:
            body["meanings"].append({"guid": key})
    return body | {"contacts": contacts}


def call_steps(http: Http, guid: str, steps: Iterable[Step]) -> None:
    """Removals go first, to make room."""
    path = f"/atlas/v2/entity/guid/{guid}"
    by_kind: dict[tuple[bool, MarkKind], list[Step]] = {}
    for step in steps:
        by_kind.setdefault((step.after is not None, step.mark.kind), []).append(step)
    for (adding, kind), some in sorted(by_kind.items()):
        if kind is MarkKind.LABEL:
            # PUT adds. POST would replace the stewards' labels.
            http.call("PUT" if adding else "DELETE", f"{path}/labels", body=[one.after or one.before for one in some])
        elif kind is MarkKind.CLASSIFICATION and adding:
            http.call("POST", f"{path}/classifications", body=[_classification(one.mark.key) for one in some])
        elif kind is MarkKind.ATTRIBUTE:
            values = inline_json([one._replace(after=one.after or "") for one in some], None)["businessAttributes"]
            http.call("POST" if adding else "DELETE", f"{path}/businessmetadata", body=values)
        else:
            for one in some:
                _call_one(http, guid, one)


def _call_one(http: Http, guid: str, step: Step) -> None:
    if step.mark.kind is MarkKind.CLASSIFICATION:
        http.call("DELETE", f"/atlas/v2/entity/guid/{guid}/classification/{quote(step.mark.key, safe='')}")
    elif step.after is None:
        http.call("DELETE", f"/atlas/v2/relationship/guid/{step.before}")
    else:
        body = {"typeName": _ASSIGNMENT, "end1": {"guid": step.mark.key}, "end2": {"guid": guid}}
        http.call("POST", "/atlas/v2/relationship", body=body)


def _classification(name: str) -> Json:
    """Denodo does not repeat a tag on the views built over it, so neither must Purview."""
    return {"typeName": name, "propagate": False}
