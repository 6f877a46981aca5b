"""Gives each view its columns, from what its definition states and what its query makes of other views."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from bridge.model.estate import UNKNOWN, Column, ColumnRef, ViewRef, fold
from bridge.sources.vql.definitions import Definitions, Problem, StatedColumn, ViewDefinition
from bridge.sources.vql.relations import Field, Relation, Resolver
from bridge.sources.vql.tokens import Unreadable, cause_of
from bridge.sources.vql.types import Type


@dataclass(frozen=True)
class Columns:
    found: tuple[Column, ...]
    all_shown: bool
    """False if the view may have more, from a query or a view that the export does not show."""
    exact: bool
    """False if Denodo may know some by other names, or list its parameters too."""
    missing: Mapping[str, frozenset[ViewRef]] = field(default_factory=dict)
    """Those of its inputs that it names, and that are not there."""
    is_uneven: bool = False


def resolve_columns(definitions: Definitions) -> Iterator[tuple[ViewDefinition, Columns]]:
    """Inputs first. Adds to the problems."""
    relations: dict[ViewRef, Relation] = {}

    def relation_of(named: ViewRef) -> Relation:
        ref = definitions.spelled(named)
        return relations.get(ref.folded) or _as_input(ref, Relation((), (lambda _: UNKNOWN,)))

    for view in _inputs_first(definitions):
        ref = definitions.spelled(view.ref)
        parameters = Relation([Field(one.name, frozenset(), Type(one.type, ref.database)) for one in view.parameters])
        resolver = Resolver(relation_of, definitions.compounds, parameters, view.unions_by_name)
        made: Relation | None = None
        try:
            made = resolver.resolve(view.query) if view.query and view.query is not UNKNOWN else None
        except (Unreadable, RecursionError) as error:
            element = f'the view "{ref.name[:200]}"'
            definitions.problems.append(Problem(view.place, ref.database, element, cause_of(error), view.digest))
        own = _listed(view, made) if view.lists_columns else _queried(view, made, parameters)
        relations[ref.folded] = _as_input(ref, own)
        columns = _columns(view, own, definitions.assignments.get(ref.folded, set()))
        yield view, Columns(tuple(columns), not own.unseen, own.exact, resolver.missing, resolver.is_uneven)


def _inputs_first(definitions: Definitions) -> Iterator[ViewDefinition]:
    """Without recursion, for chains of any length. In a circle, one view finds an input not yet known."""
    seen: set[ViewRef] = set()
    pending = [(key, False) for key in reversed(definitions.views)]
    while pending:
        key, is_due = pending.pop()
        if is_due:
            yield definitions.views[key]
        elif key not in seen and key in definitions.views:
            seen.add(key)
            inputs = (definitions.spelled(one).folded for one in definitions.views[key].inputs)
            pending += [(key, True), *((one, False) for one in inputs)]


def _listed(view: ViewDefinition, made: Relation | None) -> Relation:
    fields = []
    for place, stated in enumerate(view.columns.values()):
        source = made and made.find(stated.name)
        if made and not source and not made.unseen and len(made.fields) == len(view.columns):
            source = made.fields[place]
        is_leaf = view.query is None and view.kind in ("base", "interface")
        source = source or Field("", frozenset() if is_leaf else UNKNOWN)
        held = Type(stated.type, view.ref.database)
        fields.append(Field(stated.name, source.origins, held, stated.description, stated.nullable, source.expression))
    return Relation(fields)


def _queried(view: ViewDefinition, made: Relation | None, parameters: Relation) -> Relation:
    if made is None:
        return Relation((), (lambda _: UNKNOWN,))
    fields: dict[str, Field] = {}
    for one in made.fields:
        stated = view.columns.get(fold(one.name))
        fields.setdefault(
            one.name, one._replace(description=stated.description) if stated and stated.description else one
        )
    hidden = [one for one in parameters.fields if not made.find(one.name)]
    return Relation(
        list(fields.values()), made.unseen, hidden, made.exact and not hidden and len(fields) == len(made.fields)
    )


def _as_input(ref: ViewRef, own: Relation) -> Relation:
    def origin(name: str) -> frozenset[ColumnRef]:
        return frozenset([ColumnRef(ref, name)])

    fields, hidden = (
        [Field(one.name, origin(one.name), *one[2:5]) for one in some] for some in (own.fields, own.hidden)
    )
    return Relation(fields, (origin,) if own.unseen else (), hidden, own.exact, frozenset([ref]))


def _columns(view: ViewDefinition, own: Relation, assigned: set[tuple[str | None, str]]) -> Iterator[Column]:
    parameters = {fold(one.name) for one in view.parameters}
    for position, one in enumerate(own.fields, start=1):
        key = fold(one.name)
        stated = view.columns.get(key) or StatedColumn(one.name)
        facts = {
            "type": view.lists_columns or key in parameters,
            "nullable": view.kind in ("base", "materialized") and view.lists_columns,
            "description": view.kind == "base" or stated.description,
            "primary_key": view.kind == "base" or view.primary_key is not None,
            "expression": view.kind == "base",
            "position": not own.unseen,
        }
        yield Column(
            name=one.name,
            type=one.type.name or UNKNOWN,
            position=position,
            nullable=one.nullable,
            description=one.description,
            origins=UNKNOWN if one.origins is UNKNOWN else tuple(sorted(one.origins)),
            expression=one.expression or (UNKNOWN if one.origins is UNKNOWN else None),
            primary_key=key in (view.primary_key or ()),
            tags=tuple(sorted(stated.tags | {tag for column, tag in assigned if column == key})),
            inferred=_inferred(tuple(name for name, is_stated in facts.items() if not is_stated)),
        )


_inferred = cache(frozenset[str])
"""There are few such sets, so columns share them."""
