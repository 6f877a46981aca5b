"""What the queries for one view gave, and that as text for the catalog to keep.

The text starts with a digest of the answers and of the view's fingerprint. It vouches only for itself, so no
order of writes can make it wrong, and a sync that uses it plans just as one that asked Denodo.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.estate import UNKNOWN, BaseViewSource, ColumnRef, Endpoint, QueriedTable, Unknown, View, ViewRef

_FORMAT = 2
"""Raise it when the answers or their text change. Older texts then miss, and are read again."""


@dataclass(slots=True)
class Answers:
    """By column name. One that is left out is unknown."""

    origins: dict[str, tuple[ColumnRef, ...]] = field(default_factory=dict)
    expressions: dict[str, str] = field(default_factory=dict)
    source_columns: dict[str, str | None] = field(default_factory=dict)
    source: BaseViewSource | Unknown | None = UNKNOWN
    problem: str | None = None
    """Why they are incomplete. Empty where that is not worth a warning."""


def fingerprint(
    ref: ViewRef, view: View, columns_of: Callable[[ViewRef], Collection[str]], circumstances: object
) -> str | None:
    """All that the answers depend on and that the bulk queries show. None where Denodo gives no date."""
    inputs = [(one, list(columns_of(one))) for one in view.inputs]
    facts = (ref, view.kind, [column.name for column in view.columns], inputs, view.datasource)
    return json.dumps([_FORMAT, view.modified, facts, circumstances], default=str) if view.modified else None


def to_text(answers: Answers, view: View, fingerprint: str) -> str | None:
    """None for answers that are too long, or that a later release may understand better."""
    source = answers.source
    if isinstance(source, BaseViewSource) and source.queried is UNKNOWN:
        return None
    places = {one: number for number, one in enumerate(view.inputs)}
    body: dict[str, Any] = {
        "origins": {name: [(places[one.view], one.name) for one in some] for name, some in answers.origins.items()},
        "expressions": answers.expressions,
        "sourceColumns": answers.source_columns,
    }
    body = {key: value for key, value in body.items() if value}
    if source is not UNKNOWN:
        body["source"] = source and source[1:]
    text = json.dumps(body, separators=(",", ":"))
    if len(text) > MAX_VALUE_BYTES - 100:
        return None
    return f"{_digest(fingerprint, text)} {text}"


def from_text(text: str, view: View, fingerprint: str, endpoint: Endpoint | None) -> Answers | None:
    """None if the view has changed, or someone has edited the text."""
    digest, _, rest = text.partition(" ")
    if digest != _digest(fingerprint, rest):
        return None
    body = json.loads(rest)
    origins = {
        name: tuple(ColumnRef(view.inputs[place], column) for place, column in some)
        for name, some in body.get("origins", {}).items()
    }
    source = body.get("source", UNKNOWN)
    if isinstance(source, list) and endpoint:
        catalog, schema, table, queried = source
        tables = queried and tuple(QueriedTable(one[0], one[1], one[2], tuple(map(tuple, one[3]))) for one in queried)
        source = BaseViewSource(endpoint, catalog, schema, table, () if queried == [] else tables)
    return Answers(origins, body.get("expressions", {}), body.get("sourceColumns", {}), source)


def _digest(fingerprint: str, text: str) -> str:
    return hashlib.sha256(f"{fingerprint}{text}".encode(errors="replace")).hexdigest()[:20]
