"""Finds what may differ between two exports without being among the listed changes."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, ViewRef, fold
from bridge.model.text import some_of
from bridge.sources.vql.definitions import Place, Written
from bridge.sources.vql.diff.changes import ElementChange
from bridge.sources.vql.export import Export
from bridge.sources.vql.queries import digest
from bridge.sources.vql.tokens import first_words, is_literal, is_name, tokens_of, value_of

_WITHOUT_EFFECT = ("BEGIN", "CLOSE", "COMMIT", "CONNECT", "ENTER", "EXIT")
_HEAD = 8
"""A statement names its element within so many tokens."""


class NotCompared(NamedTuple):
    message: str
    place: Place | None = None
    may_expose: bool = False
    """Whether it could let tagged data go further."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


def unknown_addresses(old: Export, new: Export) -> Iterator[NotCompared]:
    databases = (*old.databases, *new.databases)
    sources = ((database.name, source) for database in databases for source in database.datasources)
    names = sorted({f"{database}.{source.name}" for database, source in sources if source.endpoint is UNKNOWN})
    if names:
        advice = "Name the files of values with --old-properties and --new-properties"
        yield NotCompared(f"The address of {some_of(names)} is a placeholder with no value. {advice}.")


def unexplained_statements(old: Export, new: Export, changes: Sequence[ElementChange]) -> Iterator[NotCompared]:
    """Yields each statement that only one export has, unless its element is among the changes."""
    explained, seen = _names_in(changes, old, new), set[tuple[str, str]]()
    for export, other, verdict in ((new, old, "is new or changed"), (old, new, "is gone from the new export")):
        unread = {problem.place for problem in export.problems}
        unread_grants = {problem.place for problem in export.grant_problems}
        for statement, tokens in _only_in(export, other):
            key = statement.database, _title(tokens)
            names = (token for token in tokens[:_HEAD] if is_name(token) or is_literal(token))
            is_explained = _is_only_grants(tokens) or any(
                fold(value_of(name)).rstrip("/") in explained for name in names
            )
            if (
                (statement.place in unread_grants or not is_explained)
                and statement.place not in unread
                and key not in seen
            ):
                seen.add(key)
                may_expose = statement.place in unread_grants or "SELECT" in map(str.upper, tokens)
                message = f'The statement "{key[1]} …" {verdict}, and diff does not compare what it does.'
                yield NotCompared(message, statement.place, may_expose and export is new)


def _only_in(export: Export, other: Export) -> Iterator[tuple[Written, list[str]]]:
    """Most statements are the same to the letter, so only the rest are split into tokens."""

    def unmatched(first: Export, second: Export) -> Iterator[tuple[Written, list[str]]]:
        texts = {statement[:3] for statement in second.written}
        for statement in (statement for statement in first.written if statement[:3] not in texts):
            words = first_words(statement.text)
            # LAYOUT only places the boxes in Design Studio's diagram.
            if words and words[0] not in _WITHOUT_EFFECT and words[3:4] != ["LAYOUT"]:
                tokens = tokens_of(statement.text)
                yield statement, [tokens[0], *tokens[3:]] if words[1:3] == ["OR", "REPLACE"] else tokens

    def content(statement: Written, tokens: list[str]) -> object:
        return statement.database, digest(tokens), statement.values

    others = {content(*each) for each in unmatched(other, export)}
    return (each for each in unmatched(export, other) if content(*each) not in others)


def _is_only_grants(tokens: Sequence[str]) -> bool:
    """All that such a statement does is among the grants and roles that were compared."""
    verb, noun, _, clause = (token.upper() for token in (*tokens, "", "", "")[:4])
    return verb == "ALTER" and noun in ("ROLE", "USER") and clause in ("GRANT", "REVOKE")


def _title(tokens: Sequence[str]) -> str:
    """It ends before any literal, which may be a secret."""
    return " ".join(takewhile(is_name, tokens[:4]))[:200]


def _names_in(changes: Sequence[ElementChange], old: Export, new: Export) -> set[str]:
    names = set[str]()
    for change in changes:
        kind, path = change.element
        names.update(path[1:3] if kind == "grant" else path[1:2] or path)
        names.update(tag for tags in change.fields.get("tags", ()) if isinstance(tags, list) for tag in tags)
        for export in (old, new) if kind in ("view", "column") else ():
            detail = export.details.get(ViewRef(*path[:2]).folded)
            if detail and detail.definition.wrapper:
                names.add(detail.definition.wrapper.name)
    return set(map(fold, names))
