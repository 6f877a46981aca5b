"""Reads who last modified an element, as in `CHOWN admin VIEW orders LASTMODIFICATIONUSER ana`."""

from contextlib import suppress

from bridge.model.estate import fold
from bridge.sources.vql.definitions import Definitions
from bridge.sources.vql.tokens import Cursor, Unreadable
from bridge.sources.vql.views import read_ref
from metamodel import Kind

_KINDS = {"VIEW": Kind.VIEW, "DATASOURCE": Kind.DATASOURCE, "ASSOCIATION": Kind.ASSOCIATION}


def note_modifier(text: str, database: str, definitions: Definitions) -> None:
    """A statement that is not understood costs only this name, and so is no problem of the export."""
    with suppress(Unreadable):
        cursor = Cursor.over(text)
        cursor.expect("CHOWN")
        cursor.name()
        if kind := next((kind for word, kind in _KINDS.items() if cursor.take(word)), None):
            if kind is Kind.DATASOURCE:
                cursor.skip()
            element = read_ref(cursor, database)
            if cursor.seek("LASTMODIFICATIONUSER"):
                definitions.modifiers.setdefault(fold(element.database), {})[kind, element.name.lower()] = cursor.name()
