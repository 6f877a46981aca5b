"""Applies the statements on web services, stored procedures and global security policies."""

from dataclasses import replace

from bridge.model.estate import UNKNOWN, Policy, Procedure, ViewRef, WebService
from bridge.sources.vql.conflicts import content_of
from bridge.sources.vql.definitions import Creation, Definitions, Place
from bridge.sources.vql.policies import read_new_policy, read_policy
from bridge.sources.vql.procedures import read_procedure
from bridge.sources.vql.services import read_service
from bridge.sources.vql.tokens import Cursor
from bridge.sources.vql.views import read_ref

NOUNS = {"WEBSERVICE": "web service", "PROCEDURE": "procedure", "GLOBAL_SECURITY_POLICY": "policy"}
_BEFORE_NOUN = ("REST", "SOAP", "VQL")


def keyword_of(words: list[str]) -> str | None:
    """Returns the key in NOUNS, if the words after a statement's verb name such an element."""
    keyword = next((word for word in words[:2] if word not in _BEFORE_NOUN), None)
    return keyword if keyword in NOUNS else None


def apply_statement(text: str, verb: str, keyword: str, database: str, place: Place, definitions: Definitions) -> None:
    cursor, noun = Cursor.over(text), NOUNS[keyword]
    kind = "soap" if "SOAP" in (cursor.peek(ahead).upper() for ahead in (1, 3)) else "rest"
    cursor.seek(keyword)
    cursor.take("IF", "EXISTS")
    ref = read_ref(cursor, "" if noun == "policy" else database)
    elements = definitions.elements(noun)
    before = elements.pop(ref.folded, None)  # It is put back once the statement has been understood.
    if verb == "DROP":
        definitions.note_drop(noun, ref.folded, place)
    elif verb == "CREATE":
        if noun != "policy":
            definitions.note_database(ref.database)
        elements[ref.folded] = element = _created(cursor, noun, kind, ref)
        definitions.creations.setdefault((noun, ref.folded), {})[place.file] = Creation(ref, place, content_of(element))
        definitions.drops.get((noun, ref.folded), {}).pop(place.file, None)
    elif before and cursor.take("RENAME"):
        renamed = ref._replace(name=cursor.name())
        elements[renamed.folded] = replace(before, name=renamed.name)
        definitions.note_rename(noun, ref.folded, renamed.folded)
    elif before:
        elements[ref.folded] = _altered(cursor, before, ref.database)


def _created(cursor: Cursor, noun: str, kind: str, ref: ViewRef) -> WebService | Procedure | Policy:
    if noun == "policy":
        return read_new_policy(cursor, ref.name)
    blank = (
        Procedure(ref.name, "/", None, UNKNOWN) if noun == "procedure" else WebService(ref.name, kind, "/", None, ())
    )
    return _altered(cursor, blank, ref.database)


def _altered(cursor: Cursor, before: WebService | Procedure | Policy, database: str) -> WebService | Procedure | Policy:
    if isinstance(before, WebService):
        return read_service(cursor, before, database)
    if isinstance(before, Procedure):
        return read_procedure(cursor, before)
    return read_policy(cursor, before)
