"""Tells the stewards' part of an entity from the bridge's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bridge.catalog.http import Json
from bridge.catalog.references import live_references
from bridge.model.outcome import Archived
from bridge.planning.change import CLAIMS, claim
from bridge.planning.existing import Entity
from bridge.planning.marks import stewards_marks
from metamodel import Kind, Metamodel

PROCESS_ENDS = {"inputs": "dataset_process_inputs", "outputs": "process_dataset_outputs"}


class Relation(NamedTuple):
    attribute: str
    type_name: str
    reference: Json

    @property
    def attributes(self) -> Json:
        """The relationship's own, such as a hand-drawn column mapping."""
        return dict((self.reference.get("relationshipAttributes") or {}).get("attributes") or {})


def relations(raw: Json) -> Iterator[Relation]:
    stated = {name: raw["attributes"].get(name) for name in PROCESS_ENDS} | (raw.get("relationshipAttributes") or {})
    for name, value in stated.items():
        for reference in live_references(value):
            if type_name := reference.get("relationshipType") or PROCESS_ENDS.get(name):
                yield Relation(name, type_name, reference)


def all_relations(archived: Archived) -> list[Relation]:
    found = (one for raw in archived.history for one in relations(raw))
    return list({(one.attribute, one.reference["guid"]): one for one in found}.values())


def stewards_attributes(entity: Entity, metamodel: Metamodel) -> dict[str, Any]:
    own = metamodel.own_attributes(entity.id.kind)
    if entity.id.kind is Kind.COLUMN and entity.attributes.get("userDescription") == entity.attributes.get(
        "description"
    ):
        own.add("userDescription")
    return {name: value for name, value in entity.attributes.items() if value and name not in own}


def is_curated(raw: Json, entity: Entity, metamodel: Metamodel) -> bool:
    drawn = (
        one
        for one in relations(raw)
        if one.attribute in ("sources", "sinks")
        or (
            one.attribute in CLAIMS
            and claim(one.reference["guid"]) not in entity.attributes.get(CLAIMS[one.attribute], "")
        )
        or (
            one.attribute not in ("meanings", *PROCESS_ENDS)
            and not metamodel.kind_of(one.reference.get("typeName", ""))
        )
    )
    return bool(stewards_marks(entity) or stewards_attributes(entity, metamodel) or any(drawn))
