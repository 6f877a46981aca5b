"""The results of the per-view lineage queries, and their form in the cache.

A sync that uses cached answers makes the same plan as one that asks Denodo.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.model.estate import (
    UNKNOWN,
    BaseViewSource,
    ColumnRef,
    Endpoint,
    QueriedTable,
    SourceQuery,
    Unknown,
    View,
    ViewRef,
)
from bridge.model.reasons import Reason
from bridge.sources.denodo.cache import compact_json, digest
from bridge.sources.denodo.definitions import Definition


class Wrapper(NamedTuple):
    """The element that names a base view's table. It can change while the view's own date stays."""

    name: str
    modified: str | None


@dataclass(slots=True)
class Answers:
    """One view's lineage. The dictionaries are keyed by column name, and a column that is absent is unknown."""

    origins: dict[str, tuple[ColumnRef, ...]] = field(default_factory=dict)
    expressions: dict[str, str] = field(default_factory=dict)
    source_columns: dict[str, str | None] = field(default_factory=dict)
    source: BaseViewSource | Unknown | None = UNKNOWN
    wrapper: Wrapper | None = None
    definition: Definition | None = None
    problem: str | None = None
    """Why the answers are incomplete. It is an empty string if that deserves no warning."""
    could_describe: bool = False
    """Whether the account had the right to read the definition."""
    lacks_expressions: bool = False
    coarse_columns: Collection[str] = ()
    """The columns for which Denodo's answer is not believed, because the view looks like a FLATTEN."""
    names_other_input: bool = False
    """Whether a column comes from a view that Denodo did not give as an input."""

    @property
    def feeding_inputs(self) -> set[ViewRef]:
        """The inputs from which a column is made."""
        return {origin.view for origins in self.origins.values() for origin in origins}

    def adds_to(self, earlier: "Answers") -> bool:
        """Whether a column has an origin that it did not have earlier."""
        return any(not set(origins) <= set(earlier.origins.get(name, ())) for name, origins in self.origins.items())


def fingerprint(
    ref: ViewRef, view: View, columns_of: Callable[[ViewRef], Collection[str]], options: object
) -> str | None:
    """Returns a digest of all that the answers depend on and that the bulk queries show.

    Returns None if Denodo gives no modification date, because a change could then go unnoticed.
    """
    inputs = [(input_view, sorted(columns_of(input_view))) for input_view in view.inputs]
    facts = (ref, view.kind, [column.name for column in view.columns], inputs, view.datasource)
    return digest(compact_json([view.modified, facts, options])) if view.modified else None


def to_text(answers: Answers, view: View) -> str | None:
    """Returns None if the answers concern a query that a later release may understand."""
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
        "sourceColumns": dict(sorted(answers.source_columns.items())),
        "wrapper": answers.wrapper,
        "definition": answers.definition,
        "couldDescribe": answers.could_describe,
        "coarseColumns": answers.coarse_columns,
        "lacksExpressions": answers.lacks_expressions,
    }
    # The check for stored secrets expects "expressions" in every cache.
    body = {key: value for key, value in body.items() if value} | {"expressions": answers.expressions}
    if source is not UNKNOWN:
        body["source"] = None if source is None else (source.catalog, source.schema, source.table, source.queried)
    return compact_json(body)


def from_text(text: str, view: View, endpoint: Endpoint | None) -> Answers:
    body = json.loads(text)
    origins = {
        name: tuple(ColumnRef(view.inputs[index], column) for index, column in stored_origins)
        for name, stored_origins in body.get("origins", {}).items()
    }
    source = body.get("source", UNKNOWN)
    if isinstance(source, list) and endpoint:
        catalog, schema, table, queried = source
        source = BaseViewSource(endpoint, catalog, schema, table, queried and _source_query(*queried))
    wrapper = Wrapper(*body["wrapper"]) if "wrapper" in body else None
    return Answers(
        origins,
        body["expressions"],
        body.get("sourceColumns", {}),
        source,
        wrapper,
        Definition.from_json(body["definition"]) if "definition" in body else None,
        could_describe="couldDescribe" in body,
        lacks_expressions="lacksExpressions" in body,
        coarse_columns=body.get("coarseColumns", ()),
    )


def _source_query(tables: list[list[Any]], untraced: list[list[str]], has_hidden_source: bool) -> SourceQuery:
    queried = (
        QueriedTable(catalog, schema, table, tuple(map(tuple, sure)), tuple(map(tuple, possible)))
        for catalog, schema, table, sure, possible in tables
    )
    return SourceQuery(tuple(queried), tuple((name, Reason(reason)) for name, reason in untraced), has_hidden_source)
