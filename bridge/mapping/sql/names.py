"""Says what a name in an expression stands for: a column of some source, an alias, or no column at all."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from bridge.mapping.sql import words
from bridge.mapping.sql.relations import AMBIGUOUS, NOT_UNDERSTOOD, Relation, Trace, combined, is_plain_column
from bridge.mapping.sql.text import VARIABLE
from bridge.model.reasons import Reason

_PARAMETER = Trace.unknown(Reason.PARAMETER)
_HAVE_STRUCTS = ("bigquery", "databricks", "hive2", "redshift")
_HAVE_ROW_VALUES = ("postgresql", "bigquery")
"""In these engines, a table's alias stands for its whole row, unless a column has that name."""


@dataclass
class Scope:
    """What the names in one SELECT can refer to."""

    outer: "Scope | None"
    sources: dict[str, Relation] = field(default_factory=dict)
    """By alias, in lower case."""
    row: Relation = field(default_factory=Relation)
    """What `*` gives."""
    aliases: dict[str, Trace] = field(default_factory=dict)
    windows: Mapping[str, exp.Window] = field(default_factory=dict)


def trace_column(column: exp.Column, scope: Scope, scheme: str) -> Trace:
    if not isinstance(column.this, exp.Identifier):
        return NOT_UNDERSTOOD
    if VARIABLE in column.name.lower():
        return _PARAMETER if column.name.lower() == VARIABLE and not column.table else AMBIGUOUS
    if words.is_date_part(column):
        return Trace()
    if words.is_pseudo_column(column, scheme):
        return scope.row.listed(column.name) or Trace()
    if column.table:
        return _qualified([part.name for part in column.parts], scope, scheme)
    trace = _unqualified(column.name, scope, scheme)
    if scope.row.listed(column.name):
        return trace
    if words.may_be_keyword(column, scheme):
        return trace.in_doubt()
    # In a subquery, the name is the outer query's if the subquery's own table lacks it.
    may_be_outer = scope.row.unlisted and any(outer.row.find(column.name) for outer in _outwards(scope.outer))
    if may_be_outer and not _is_subquerys_own(column):
        return combined([trace.in_doubt() if is_plain_column(trace, column.name) else Trace(), AMBIGUOUS])
    return trace


def _qualified(path: list[str], innermost: Scope, scheme: str) -> Trace:
    """The alias may have a schema before it, and the column may have a struct's fields after it."""
    for scope in _outwards(innermost):
        for position, alias in enumerate(path[:-1]):
            if source := scope.sources.get(alias.lower()):
                if position and scheme in _HAVE_STRUCTS:
                    return AMBIGUOUS
                return source.find(path[position + 1]) or Trace.unknown(Reason.COLUMN_MISSING)
    return _unqualified(path[0], innermost, scheme) if scheme in _HAVE_STRUCTS else NOT_UNDERSTOOD


def _unqualified(name: str, innermost: Scope, scheme: str) -> Trace:
    for scope in _outwards(innermost):
        if listed := scope.row.listed(name):
            return listed
        column, other = scope.row.find(name), scope.aliases.get(name.lower())
        if scheme in _HAVE_ROW_VALUES and (source := scope.sources.get(name.lower())):
            other = source.everything()
        if column and other:
            return _either(column, other)
        if trace := column or other:
            return trace
    return Trace.unknown(Reason.COLUMN_MISSING)


def _outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope:
        yield scope
        scope = scope.outer


def _is_subquerys_own(column: exp.Column) -> bool:
    """Nobody writes a subquery only to select or to aggregate a column of the outer query."""
    return isinstance(column.parent, exp.Select | exp.Alias | exp.AggFunc | exp.Distinct)


def _either(column: Trace, other: Trace) -> Trace:
    """The name means `column` if the table has it. Otherwise it means `other`. What feeds both is sure."""
    if column == other:
        return column
    return combined([Trace(column.sure & other.sure), column.in_doubt(), AMBIGUOUS])
