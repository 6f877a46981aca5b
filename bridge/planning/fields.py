"""Works out what to write in an entity's fields, so that Denodo's values arrive and stewards' values stay.

| The field holds                        | The sync                                                          |
|----------------------------------------|-------------------------------------------------------------------|
| nothing, or the bridge's value         | writes Denodo's value                                             |
| a steward's value                      | leaves it                                                         |
| a steward's `description`, and Denodo  | moves the steward's text to `userDescription`, which the portal   |
|   has another                          |   shows first, and writes Denodo's                                |
| a column mapping                       | writes Denodo's edges beside the stewards'                        |
"""

from collections.abc import Collection, Mapping, Set
from functools import cache
from typing import Any, NamedTuple

from bridge.model.asset import MAX_VALUE_BYTES, WRITTEN_VALUES, Value
from bridge.model.curation import DESCRIPTION
from bridge.model.entity import Entity
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.claims import claim_for, write_claims
from bridge.planning.column_mapping import MAPPING, NO_EDGES, Edge, read_mapping, write_mapping
from bridge.planning.merging import join_texts
from bridge.planning.ownership import has_claims, stewards_fields, synced_fields
from metamodel import Kind

_USER_DESCRIPTION = DESCRIPTION.key
_CLEARING = "-"


class Fields(NamedTuple):
    values: dict[str, Value]
    claims: list[str]


def merge_fields(kind: Kind, wanted: Mapping[str, Value], stored: Mapping[str, Any], stewards: Set[str]) -> Fields:
    """`stewards` names the fields in `stored` that hold a steward's value."""
    values = {**wanted, **{name: stored[name] for name in stewards}}
    unclaimed = stewards & {"description", _USER_DESCRIPTION}
    if "description" in stewards and wanted.get("description") not in (None, stored["description"]):
        earlier = stored.get(_USER_DESCRIPTION) if _USER_DESCRIPTION in stewards or kind is not Kind.COLUMN else None
        text = join_texts(earlier, stored["description"])
        if len(text.encode(errors="replace")) <= MAX_VALUE_BYTES:
            values |= {"description": wanted["description"], _USER_DESCRIPTION: text}
            unclaimed = {_USER_DESCRIPTION}
    # Denodo's value is claimed even where a steward's stays. So typing Denodo's value in again hands the field back.
    # A description is the exception, because a steward's text may have been copied into Denodo.
    own = {name: value for name, value in stored.items() if name not in stewards}
    # A catalog may ignore a null, so a value stays claimed until a read shows that it is gone.
    clearing = any(wanted.get(name, "") is None for name in synced_fields(kind) if isinstance(own.get(name), str))
    unset = {name: zero for name, zero in _unset_values(kind).items() if name not in stewards}
    own = unset | own | {name: value for name, value in wanted.items() if value is not None}
    claims = [claim_for(name, own[name]) for name in synced_fields(kind) if name in own and name not in unclaimed]
    return Fields(values, [_CLEARING, *claims] if clearing else claims)


@cache
def _unset_values(kind: Kind) -> dict[str, Any]:
    """A number or flag that was never written may read as 0 or false, and is not a steward's then."""
    zeros = {"int": 0, "boolean": False}
    return {name: zeros[type_name] for name, type_name in kind.declared.attributes.items() if type_name in zeros}


def is_clearing(entity: Entity) -> bool:
    """Whether its claims include a value that was being cleared, and so must be worked out again."""
    return _CLEARING in entity.attributes.get(WRITTEN_VALUES, "")


def merge_mapping(wanted: Mapping[str, Value], stored: Mapping[str, Any], stewards: Mapping[Edge, Edge]) -> Fields:
    """`stewards` has the stored edges that stewards drew, each with the names that it has after the plan's renames."""
    if is_foreign_text(stored.get(MAPPING)):
        return Fields({MAPPING: stored[MAPPING]}, [])
    if MAPPING not in wanted:
        kept = read_mapping(stored.get(MAPPING)) - stewards.keys()
        wanted = {MAPPING: write_mapping(kept) if stewards else stored.get(MAPPING)}
    own = read_mapping(wanted[MAPPING]) - set(stewards.values())
    edges = own | set(stewards.values())
    if not stewards:
        is_cleared = wanted[MAPPING] is None and MAPPING in stored
        claims = [_CLEARING, *_edge_claims(read_mapping(stored[MAPPING]))] if is_cleared else _edge_claims(own)
        return Fields({MAPPING: wanted[MAPPING]}, claims)
    # A mapping that has the right edges stays in the form in which it was saved.
    text = stored[MAPPING] if edges == read_mapping(stored[MAPPING]) else write_mapping(edges)
    return Fields({MAPPING: text}, _edge_claims(own))


def is_foreign_text(mapping: object) -> bool:
    """Whether a stored column mapping is a text that the bridge cannot read, and so has not written."""
    return mapping not in (None, NO_EDGES) and not read_mapping(mapping)


def _edge_claims(edges: Collection[Edge]) -> list[str]:
    return [claim_for(*edge) for edge in sorted(edges)]


def without_secrets(entity: Entity, *, show_literals: bool = False) -> dict[str, Value]:
    """Values in place of the bridge's own that hold a secret, with the claims that keep them the bridge's."""
    cleaned: dict[str, Value] = {
        **clean_stored_attributes(entity.id.kind, entity.attributes, show_literals=show_literals)
    }
    if not (cleaned and has_claims(entity)):
        return cleaned
    cleaned = {name: cleaned[name] for name in cleaned.keys() - stewards_fields(entity)}
    claims = sorted(claim_for(name, value) for name, value in cleaned.items())
    return cleaned | {WRITTEN_VALUES: write_claims(claims, entity.attributes[WRITTEN_VALUES])}
