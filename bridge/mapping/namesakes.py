"""Tells apart the associations of one name that are listed under one database.

An association is listed under its left view's database, which need not be the one that defines it. One of the
namesakes keeps the plain name, and each other gets its own database in brackets: `owns` and `owns (finance)`.
The catalog decides which is which, so that no asset passes from one association to another.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from bridge.model.entity import Entity
from bridge.model.estate import Association, Database, Estate, fold
from metamodel import Kind


def has_brackets(name: str) -> bool:
    return name.endswith(")")


def with_namesakes_apart(estate: Estate, entities: Collection[Entity]) -> Estate:
    associations = (entity for entity in entities if entity.id.kind is Kind.ASSOCIATION)
    stored = {(fold(entity.id.database), str(entity.id.name)): entity for entity in associations}

    def renamed(database: Database) -> Database:
        def entity_named(name: str) -> Entity | None:
            return stored.get((fold(database.name), name))

        def claim_to_plain_name(association: Association) -> tuple[bool, ...]:
            attributes = plain.attributes if (plain := entity_named(association.name)) else {}
            ends = [".".join(end.view) for end in (association.left, association.right)]
            return (
                ends == [attributes.get("leftView"), attributes.get("rightView")],
                association.mappings == attributes.get("columnPairs"),
                association.home == database.name,
            )

        candidates = [each for each in database.associations if not entity_named(_bracketed(each))]
        counts = Counter(each.name for each in database.associations)
        if len(candidates) == len(counts) == len(database.associations):
            return database
        plain = {each.name: each for each in sorted(candidates, key=claim_to_plain_name)}
        named = (
            each if plain.get(each.name) is each else replace(each, name=_bracketed(each))
            for each in database.associations
        )
        return replace(database, associations=tuple(named))

    return replace(estate, databases=tuple(map(renamed, estate.databases)))


def _bracketed(association: Association) -> str:
    """Before Denodo 9.5, nothing says which database defines an association. Its right view must do then."""
    return f"{association.name} ({association.home or '.'.join(association.right.view)})"
