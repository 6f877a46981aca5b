"""Reads CREATE ASSOCIATION."""

from bridge.model.estate import UNKNOWN, Association, AssociationEnd, Unknown, ViewRef
from bridge.sources.vql.queries import spell
from bridge.sources.vql.tokens import Cursor, Unreadable, is_name, value_of
from bridge.sources.vql.views import read_description, read_ref


def read_association(cursor: Cursor, ref: ViewRef) -> Association:
    is_foreign_key, description = cursor.take("REFERENTIAL", "CONSTRAINT"), None
    ends: list[AssociationEnd] = []
    principal: ViewRef | Unknown | None = UNKNOWN if is_foreign_key else None
    mappings: list[list[str]] = []
    while cursor:
        if cursor.take("ADD", "MAPPING"):
            mappings.append([])
        elif mappings:
            mappings[-1] += cursor.skip()
        elif cursor.take("ENDPOINT"):
            role, view = cursor.name(), read_ref(cursor, ref.database)
            if cursor.take("PRINCIPAL") and is_foreign_key:
                principal = view
            ends.append(AssociationEnd(view, role, "".join(cursor.group().rest()) if cursor.peek() == "(" else None))
        elif not ends and cursor.take("DESCRIPTION"):  # A later DESCRIPTION belongs to an end.
            description = read_description(cursor)
        else:
            cursor.skip()
    if len(ends) != 2:
        raise Unreadable("it does not have two ends")
    pairs = ",".join(map(_mapping, mappings)) or None
    return Association(ref.name, description, ends[0], ends[1], pairs, is_foreign_key, principal)


def _mapping(tokens: list[str]) -> str:
    is_plain = len(tokens) == 3 and is_name(tokens[0]) and is_name(tokens[2])
    return f"{value_of(tokens[0])}={value_of(tokens[2])}" if is_plain else spell(tokens)
