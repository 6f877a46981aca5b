"""Tells apart the associations of one name that are listed under one database.

An association is listed under its left view's database, which need not be the one that defines it. One of the
namesakes keeps the plain name, and each other gets its own database in brackets: `owns` and `owns (finance)`.
The catalog decides which is which, so that no asset passes from one association to another.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count

from bridge.model.entity import Entity
from bridge.model.estate import Association, Database, Estate, fold
from metamodel import Kind


def has_brackets(name: str) -> bool:
    return name.endswith(")")


def with_namesakes_apart(estate: Estate, entities: Collection[Entity]) -> Estate:
    stored: dict[str, dict[str, Entity]] = defaultdict(dict)
    for entity in entities:
        if entity.id.kind is Kind.ASSOCIATION:
            stored[fold(entity.id.database)][str(entity.id.name)] = entity
    return replace(estate, databases=tuple(_renamed(each, stored[fold(each.name)]) for each in estate.databases))


def _renamed(database: Database, stored: Mapping[str, Entity]) -> Database:
    namesakes: dict[str, list[Association]] = defaultdict(list)
    for association in database.associations:
        namesakes[association.name].append(association)
    stored_by_plain_name: dict[str, dict[str, Entity]] = defaultdict(dict)
    for name, entity in stored.items():
        is_bracketed = has_brackets(name) and name not in namesakes
        stored_by_plain_name[name.rpartition(" (")[0] if is_bracketed else name][name] = entity
    renamed = (
        replace(association, name=name)
        for plain_name, group in namesakes.items()
        for association, name in zip(group, _names(group, stored_by_plain_name[plain_name], database.name), strict=True)
    )
    return replace(database, associations=tuple(renamed))


def _names(namesakes: Sequence[Association], stored: Mapping[str, Entity], database: str) -> list[str]:
    """Each stored name goes to the association that is most like its asset. The others get new names."""
    plain_name = namesakes[0].name
    claims = []
    for index, association in enumerate(namesakes):
        ends = [".".join(end.view) for end in (association.left, association.right)]
        for name in dict.fromkeys((plain_name, *stored)):
            attributes = stored[name].attributes if name in stored else {}
            has_same_ends = ends == [attributes.get("leftView"), attributes.get("rightView")]
            is_own_name = name == _bracketed(association)
            if name == plain_name or is_own_name or (has_same_ends and len(stored) > 1):
                likeness = (
                    is_own_name and bool(association.home),
                    has_same_ends,
                    association.mappings == attributes.get("columnPairs"),
                    is_own_name,
                    association.home == database,
                )
                claims.append((likeness, index, name))
    names: dict[int, str] = {}
    for _, index, name in sorted(claims, key=lambda claim: claim[0], reverse=True):
        if index not in names and name not in names.values():
            names[index] = name
    for index, association in enumerate(namesakes):
        new_names = (_bracketed(association, number) for number in count(1))
        names.setdefault(index, next(name for name in new_names if name not in stored and name not in names.values()))
    return [names[index] for index in range(len(namesakes))]


def _bracketed(association: Association, number: int = 1) -> str:
    """Before Denodo 9.5, nothing says which database defines an association. The right view's name is used instead."""
    label = association.home or ".".join(association.right.view)
    return f"{association.name} ({label})" if number == 1 else f"{association.name} ({label}, {number})"
