"""Works out each view's columns, from what its definition states and from what its query selects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from bridge.model.estate import UNKNOWN, Column, ColumnRef, Unknown, Uses, ViewRef, fold
from bridge.model.reasons import Reason
from bridge.sources.vql.definitions import Definitions, Problem, StatedColumn, ViewDefinition
from bridge.sources.vql.relations import Field, QueryRelation, Resolver
from bridge.sources.vql.tokens import Unreadable, cause_of
from bridge.sources.vql.types import Type


@dataclass(frozen=True)
class Columns:
    resolved: tuple[Column, ...]
    all_shown: bool
    """False if the view may have more columns, from a query or an input that the export does not show."""
    exact: bool
    """False if Denodo may name some columns differently."""
    missing: Mapping[str, frozenset[ViewRef]] = field(default_factory=dict)
    """The columns that the query names but its inputs lack, each with the views that were searched."""
    is_uneven: bool = False
    uses: Uses | Unknown = UNKNOWN
    implemented_types: Mapping[str, str] = field(default_factory=dict)
    """For an interface view, the type that its implementation gives each column, as far as that is known."""


def resolve_columns(definitions: Definitions) -> Iterator[tuple[ViewDefinition, Columns]]:
    """Yields each view with its columns, inputs first. A query that cannot be resolved is added to the problems."""
    relations: dict[ViewRef, QueryRelation] = {}

    def relation_of(named: ViewRef) -> QueryRelation:
        ref = definitions.spelled(named)
        return relations.get(ref.folded) or _as_input(ref, QueryRelation((), (lambda _: UNKNOWN,)))

    for view in _inputs_first(definitions):
        ref = definitions.spelled(view.ref)
        parameters = QueryRelation(
            [Field(parameter.name, frozenset(), Type(parameter.type, ref.database)) for parameter in view.parameters]
        )
        resolver = Resolver(relation_of, definitions.compounds, parameters, view.plain_unions)
        query_result: QueryRelation | None = None
        try:
            query_result = resolver.resolve(view.query) if view.query and view.query is not UNKNOWN else None
        except (Unreadable, RecursionError) as error:
            element = f'the view "{ref.name[:200]}"'
            definitions.problems.append(Problem(view.place, ref.database, element, cause_of(error), view.digest))
        relation = (
            _listed_columns(view, query_result)
            if view.lists_columns
            else _queried_columns(view, query_result, parameters)
        )
        relations[ref.folded] = _as_input(ref, relation)
        is_input_unread = any(relation_of(named).unseen for named in view.inputs)
        why_unknown = _why_unknown(view, query_result, resolver, is_input_unread=is_input_unread)
        columns = [
            column._replace(reason=why_unknown if column.origins is UNKNOWN else _why_none(column, view, resolver))
            for column in _columns(view, relation, definitions.assignments.get(ref.folded, set()))
        ]
        uses = _uses(resolver, columns) if query_result else UNKNOWN
        is_whole = not relation.unseen
        implementation = query_result.fields if query_result and view.kind == "interface" else ()
        types = {column.name: column.type.name for column in implementation if column.type.name}
        yield view, Columns(tuple(columns), is_whole, relation.exact, resolver.missing, resolver.is_uneven, uses, types)


def _uses(resolver: Resolver, columns: Iterable[Column]) -> Uses:
    """A column that feeds the view, or has a known role, needs no `unknown` use."""
    explained = {use.column for use in resolver.uses if use.role != "unknown"}
    explained.update(origin for column in columns if column.origins is not UNKNOWN for origin in column.origins)
    found = (use for use in resolver.uses if use.role != "unknown" or use.column not in explained)
    return Uses(tuple(sorted(found)), resolver.are_uses_complete)


def _why_unknown(
    view: ViewDefinition, query_result: QueryRelation | None, resolver: Resolver, *, is_input_unread: bool
) -> Reason:
    if query_result is None:
        return Reason.HIDDEN_SOURCE if view.query is None else Reason.NOT_UNDERSTOOD
    if resolver.missing:
        return Reason.COLUMN_MISSING
    return Reason.UNREAD if is_input_unread else Reason.AMBIGUOUS


def _why_none(column: Column, view: ViewDefinition, resolver: Resolver) -> Reason | None:
    if column.origins or view.kind == "base":
        return None
    if view.query is None:
        return Reason.NO_SOURCE
    if any(fold(parameter.name) == fold(column.name) for parameter in view.parameters):
        return Reason.PARAMETER
    return Reason.PROCEDURE if resolver.reads_procedure and not column.expression else Reason.CONSTANT


def _inputs_first(definitions: Definitions) -> Iterator[ViewDefinition]:
    """Yields the views so that each comes after its inputs. In a cycle, one view comes before an input.

    It uses a stack and not recursion, so that a chain of views can have any length.
    """
    seen: set[ViewRef] = set()
    pending = [(key, False) for key in reversed(definitions.views)]
    while pending:
        key, inputs_done = pending.pop()
        if inputs_done:
            yield definitions.views[key]
        elif key not in seen and key in definitions.views:
            seen.add(key)
            inputs = (definitions.spelled(ref).folded for ref in definitions.views[key].inputs)
            pending += [(key, True), *((ref, False) for ref in inputs)]


def _listed_columns(view: ViewDefinition, query_result: QueryRelation | None) -> QueryRelation:
    """Returns the columns of a view that lists them all. Each is matched to the query by name, or else by position."""
    fields = []
    for position, stated in enumerate(view.columns.values()):
        source = query_result and query_result.find(stated.name)
        is_as_wide = query_result and not query_result.unseen and len(query_result.fields) == len(view.columns)
        if query_result and not source and is_as_wide and view.kind != "interface":
            source = query_result.fields[position]
        is_leaf = view.query is None and view.kind in ("base", "interface")
        source = source or Field("", frozenset() if is_leaf else UNKNOWN)
        column_type = Type(stated.type, view.ref.database)
        fields.append(
            Field(stated.name, source.origins, column_type, stated.description, stated.nullable, source.expression)
        )
    return QueryRelation(fields)


def _queried_columns(
    view: ViewDefinition, query_result: QueryRelation | None, parameters: QueryRelation
) -> QueryRelation:
    """Returns the columns of a view that takes them from its query."""
    if query_result is None:
        return QueryRelation((), (lambda _: UNKNOWN,))
    fields: dict[str, Field] = {}
    stated_columns = _stated_columns(view, query_result)
    for column in query_result.fields:
        stated = stated_columns.get(column.name)
        if stated and stated.description:
            column = column._replace(description=stated.description)
        fields.setdefault(column.name, column)
    exact = query_result.exact and len(fields) == len(query_result.fields)
    # A view's parameters are columns too.
    unselected = [parameter for parameter in parameters.fields if not query_result.find(parameter.name)]
    return QueryRelation([*fields.values(), *unselected], query_result.unseen, (), exact)


def _stated_columns(view: ViewDefinition, relation: QueryRelation) -> dict[str, StatedColumn]:
    """Returns what the definition states of each of the relation's columns."""
    return {relation.spelled(name): stated for name, stated in view.columns.items()}


def _as_input(ref: ViewRef, relation: QueryRelation) -> QueryRelation:
    """Returns the view as a query that reads it sees it: each column's origin is that column of the view."""

    def origin(name: str) -> frozenset[ColumnRef]:
        return frozenset([ColumnRef(ref, name)])

    def as_origin(column: Field) -> Field:
        return Field(column.name, origin(column.name), column.type, column.description, column.nullable)

    fields, hidden = list(map(as_origin, relation.fields)), list(map(as_origin, relation.hidden))
    return QueryRelation(fields, (origin,) if relation.unseen else (), hidden, relation.exact, frozenset([ref]))


def _columns(
    view: ViewDefinition, relation: QueryRelation, assigned_tags: set[tuple[str | None, str]]
) -> Iterator[Column]:
    parameters = {fold(parameter.name) for parameter in view.parameters}
    stated_columns, primary_key = _stated_columns(view, relation), set(map(relation.spelled, view.primary_key or ()))
    assigned = defaultdict(set)
    for name, tag in assigned_tags:
        assigned[name and relation.spelled(name)].add(tag)
    for position, column in enumerate(relation.fields, start=1):
        stated = stated_columns.get(column.name) or StatedColumn(column.name)
        stated_fields = {
            "type": view.lists_columns or fold(column.name) in parameters,
            "nullable": view.kind in ("base", "materialized") and view.lists_columns,
            "description": view.kind == "base" or stated.description,
            "primary_key": view.kind == "base" or view.primary_key is not None,
            "expression": view.kind == "base",
            "position": not relation.unseen and fold(column.name) not in parameters,
        }
        yield Column(
            name=column.name,
            type=column.type.name or UNKNOWN,
            position=position,
            nullable=column.nullable,
            description=column.description,
            origins=UNKNOWN if column.origins is UNKNOWN else tuple(sorted(column.origins)),
            expression=column.expression or (UNKNOWN if column.origins is UNKNOWN else None),
            primary_key=column.name in primary_key,
            tags=tuple(sorted(stated.tags | assigned.get(column.name, set()))),
            inferred=_inferred(tuple(name for name, is_stated in stated_fields.items() if not is_stated)),
        )


_inferred = cache(frozenset[str])
"""Columns share these sets to save memory, because there are only a few different ones."""
