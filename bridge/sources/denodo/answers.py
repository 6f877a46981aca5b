"""The results of the per-view lineage queries, and their form as a cache that the catalog stores with the view.

The cached text starts with a digest of the results and of the view's fingerprint. The text is valid on its own, so no
order of writes can make it wrong. A sync that uses the cache makes the same plan as one that asks Denodo.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.estate import UNKNOWN, BaseViewSource, ColumnRef, Endpoint, QueriedTable, Unknown, View, ViewRef

_FORMAT = 2
"""Raise this when the answers or their text change. Older caches then miss, and their views are read again."""


@dataclass(slots=True)
class Answers:
    """One view's lineage. The dictionaries are keyed by column name, and a column that is absent is unknown."""

    origins: dict[str, tuple[ColumnRef, ...]] = field(default_factory=dict)
    expressions: dict[str, str] = field(default_factory=dict)
    source_columns: dict[str, str | None] = field(default_factory=dict)
    source: BaseViewSource | Unknown | None = UNKNOWN
    problem: str | None = None
    """Why the answers are incomplete. It is an empty string if that deserves no warning."""


def fingerprint(
    ref: ViewRef, view: View, columns_of: Callable[[ViewRef], Collection[str]], options: object
) -> str | None:
    """Returns all that the answers depend on and that the bulk queries show.

    Returns None if Denodo gives no modification date, because a change could then go unnoticed.
    """
    inputs = [(input_view, list(columns_of(input_view))) for input_view in view.inputs]
    facts = (ref, view.kind, [column.name for column in view.columns], inputs, view.datasource)
    return json.dumps([_FORMAT, view.modified, facts, options], default=str) if view.modified else None


def to_text(answers: Answers, view: View, fingerprint: str) -> str | None:
    """Returns None if the answers are too long, or concern a query that a later release may understand."""
    source = answers.source
    if isinstance(source, BaseViewSource) and source.queried is UNKNOWN:
        return None
    # An input is stored as its index in `view.inputs`, which keeps the text short.
    indexes = {input_view: index for index, input_view in enumerate(view.inputs)}
    body: dict[str, Any] = {
        "origins": {
            name: [(indexes[origin.view], origin.name) for origin in origins]
            for name, origins in answers.origins.items()
        },
        "expressions": answers.expressions,
        "sourceColumns": answers.source_columns,
    }
    body = {key: value for key, value in body.items() if value}
    if source is not UNKNOWN:
        body["source"] = None if source is None else (source.catalog, source.schema, source.table, source.queried)
    text = json.dumps(body, separators=(",", ":"))
    if len(text) > MAX_VALUE_BYTES - 100:
        return None
    return f"{_digest(fingerprint, text)} {text}"


def from_text(text: str, view: View, fingerprint: str, endpoint: Endpoint | None) -> Answers | None:
    """Returns None if the view has changed, or if someone has edited the text."""
    digest, _, rest = text.partition(" ")
    if digest != _digest(fingerprint, rest):
        return None
    body = json.loads(rest)
    origins = {
        name: tuple(ColumnRef(view.inputs[index], column) for index, column in stored_origins)
        for name, stored_origins in body.get("origins", {}).items()
    }
    source = body.get("source", UNKNOWN)
    if isinstance(source, list) and endpoint:
        catalog, schema, table, queried = source
        tables = None if queried is None else tuple(_queried_table(*stored) for stored in queried)
        source = BaseViewSource(endpoint, catalog, schema, table, tables)
    return Answers(origins, body.get("expressions", {}), body.get("sourceColumns", {}), source)


def _queried_table(catalog: str | None, schema: str | None, table: str, pairs: list[list[str]]) -> QueriedTable:
    return QueriedTable(catalog, schema, table, tuple((column, output) for column, output in pairs))


def _digest(fingerprint: str, text: str) -> str:
    return hashlib.sha256(f"{fingerprint}{text}".encode(errors="replace")).hexdigest()[:20]
