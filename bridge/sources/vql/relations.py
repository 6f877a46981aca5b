"""Works out a query's columns, and the columns of other views that each is made from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, ColumnRef, Unknown, ViewRef, fold
from bridge.sources.vql.queries import Input, Path, Projection, Query, Select, Uses
from bridge.sources.vql.tokens import Unreadable
from bridge.sources.vql.types import Compound, Type, members_of

MAX_COLUMNS = 10_000

Origins = frozenset[ColumnRef] | Unknown


class Field(NamedTuple):
    name: str
    origins: Origins
    type: Type = Type()
    description: str | Unknown | None = None
    nullable: bool | Unknown = UNKNOWN
    expression: str | None = None


@dataclass(frozen=True)
class Relation:
    fields: Sequence[Field]
    unseen: tuple[Callable[[str], Origins], ...] = ()
    """One for each source of further columns that the export does not show. It gives such a column's origins."""
    hidden: Sequence[Field] = ()
    """Those that can be named, but that `*` leaves out."""
    exact: bool = True
    """False if Denodo may have other names for some."""
    views: frozenset[ViewRef] = frozenset()

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        every = (*self.fields, *self.hidden)[::-1]
        return {fold(one.name): one for one in every} | {one.name: one for one in every}

    def find(self, name: str) -> Field | None:
        return self._by_name.get(name) or self._by_name.get(fold(name))


@dataclass
class _Scope:
    inputs: list[tuple[str, Relation]]
    shared: frozenset[str]
    outer: "_Scope | None"
    own: frozenset[str] = frozenset()
    """The query's own columns, which it may group or sort by."""
    by_alias: dict[str, list[Relation]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for alias, relation in self.inputs:
            self.by_alias.setdefault(fold(alias), []).append(relation)

    def shares(self, name: str) -> bool:
        return "*" in self.shared or fold(name) in self.shared


def _all(origins: Iterable[Origins]) -> Origins:
    found: set[ColumnRef] = set()
    for some in origins:
        if some is UNKNOWN:
            return UNKNOWN
        found |= some
    return frozenset(found)


def _merged(fields: Sequence[Field]) -> Field:
    first = fields[0]
    if len(fields) == 1:
        return first
    return Field(first.name, _all(one.origins for one in fields), first.type, first.description)


class Resolver:
    """For one view."""

    def __init__(
        self,
        relation_of: Callable[[ViewRef], Relation],
        compounds: Mapping[tuple[str, str], Compound],
        parameters: Relation,
        unions_by_name: bool,
    ) -> None:
        self._relation_of, self._compounds, self._parameters = relation_of, compounds, parameters
        self._unions_by_name = unions_by_name
        self._done: dict[int, Relation] = {}
        self.missing: dict[str, frozenset[ViewRef]] = {}
        """Columns that the query names and that are not there, with the views in which they were looked for."""
        self.is_uneven = False
        """Whether a union by position has branches of different widths, which Denodo refuses."""

    def resolve(self, query: Query, outer: _Scope | None = None) -> Relation:
        if id(query) not in self._done:  # One in a WITH can be named many times.
            if isinstance(query, Select):
                relation = self._select(query, outer)
            else:
                relation = self.resolve(query.first, outer)
                for matched, other in query.others:
                    relation = self._union(relation, self.resolve(other, outer), matched)
            self._done[id(query)] = relation
        return self._done[id(query)]

    def _union(self, left: Relation, right: Relation, matched: str | None) -> Relation:
        is_open = bool(left.unseen or right.unseen)
        uneven = len(left.fields) != len(right.fields) and not is_open
        if matched == "name" or (matched is None and (self._unions_by_name or uneven)):
            names = {fold(one.name): one.name for one in (*left.fields, *right.fields)}.values()
            fields = [_merged([*self._look(name, [left]), *self._look(name, [right])]) for name in names]
        elif is_open or uneven:
            self.is_uneven |= uneven and left.exact and right.exact
            fields = [Field(one.name, UNKNOWN) for one in left.fields]
        else:
            fields = [_merged(pair) for pair in zip(left.fields, right.fields, strict=True)]
        unseen = (lambda _: UNKNOWN,) if is_open else ()
        return Relation(_limited(fields), unseen, (), left.exact and right.exact, left.views | right.views)

    def _select(self, query: Select, outer: _Scope | None) -> Relation:
        scope = _Scope([(one.alias, self._input(one, outer)) for one in query.inputs], query.shared, outer)
        fields: list[Field] = []
        unseen: tuple[Callable[[str], Origins], ...] = ()
        exact = bool(query.projections) and all(one.named for one in query.projections)
        for projection in query.projections:
            if projection.name != "*":
                fields.append(self._projected(projection, scope))
                continue
            relations = [relation for _, relation in scope.inputs]
            if projection.spreads:
                relations = [self._members(self._field(projection.uses.paths[0], scope))]
            elif projection.uses.paths:
                relations = scope.by_alias.get(fold(projection.uses.paths[0][0]), [])
            if not relations:
                raise Unreadable("a * in its query stands for no view")
            fields = _limited([*fields, *_star(relations, scope)])
            unseen = (*unseen, *(one for relation in relations for one in relation.unseen))[:2]
            exact = exact and all(relation.exact for relation in relations)
        self._origins(query.conditions, scope)
        scope.own = frozenset(fold(one.name) for one in fields)
        self._origins(query.groupings, scope)
        for name in query.shared - {"*"}:
            if len(self._look(name, [relation for _, relation in scope.inputs], each=True)) < 2:
                self._miss(name, [relation for _, relation in scope.inputs])
        if query.outer:
            fields = [one._replace(nullable=True) if one.nullable is False else one for one in fields]
        views = frozenset(view for _, relation in scope.inputs for view in relation.views)
        return Relation(_limited(fields), unseen, (), exact, views)

    def _members(self, register: Field) -> Relation:
        members = members_of(register.type, self._compounds)
        if members is None:
            return Relation((), (lambda _: register.origins,))
        return Relation([Field(name, register.origins, held) for name, held in members.items()])

    def _input(self, source: Input, outer: _Scope | None) -> Relation:
        if source.reads is None:
            return Relation((), (lambda _: frozenset(),))
        reads = source.reads
        relation = self._relation_of(reads) if isinstance(reads, ViewRef) else self.resolve(reads, outer)
        if source.renames:
            renamed = [one._replace(name=name) for one, name in zip(relation.fields, source.renames, strict=False)]
            if relation.unseen:
                renamed = [Field(name, UNKNOWN) for name in source.renames]
            relation = replace(relation, fields=[*renamed, *relation.fields[len(renamed) :]], unseen=())
        for path in source.flattened:
            inside = path[1:] if len(path) > 1 and fold(path[0]) == fold(source.alias) else path
            relation = self._flatten(relation, inside, source.elements_only)
        return relation

    def _flatten(self, relation: Relation, path: Path, elements_only: bool) -> Relation:
        """The array gives way to its elements' members, and each register on the way to it to its other members."""
        array = next(iter(self._look(path[0], [relation])), None) or self._miss(path[0], [relation])
        if elements_only:
            relation = Relation((), views=relation.views)
        fields = [one for one in relation.fields if fold(one.name) != fold(path[0])]
        taken, hidden, held = {fold(one.name) for one in fields}, list(relation.hidden), array.type
        for depth in range(1, len(path) + 1):
            members = members_of(held, self._compounds)
            if members is None:
                return replace(relation, fields=fields, unseen=(*relation.unseen, lambda _: array.origins))
            held = Type()
            for name, member in members.items():
                long = Field("_".join([*path[:depth], name]), array.origins, member)
                if depth < len(path) and fold(name) == fold(path[depth]):
                    held = member
                elif depth < len(path) and elements_only:
                    continue
                elif fold(name) in taken:
                    fields.append(long)
                else:
                    fields.append(long._replace(name=name))
                    hidden.append(long)
                    taken.add(fold(name))
        return replace(relation, fields=_limited(fields), hidden=hidden)

    def _projected(self, projection: Projection, scope: _Scope) -> Field:
        name, expression = projection.name, projection.expression
        if projection.is_path:
            return self._field(projection.uses.paths[0], scope)._replace(name=name, expression=expression)
        if not projection.builds:
            return Field(name, self._origins(projection.uses, scope), Type(projection.type), expression=expression)
        relations = [relation for _, relation in scope.inputs]
        if projection.uses.paths == (("*",),):
            parts = list(_star(relations, scope)) + [Field("", UNKNOWN) for one in relations if one.unseen]
        else:
            parts = [self._field(path, scope)._replace(name=path[-1]) for path in projection.uses.paths]
        members = {one.name: one.type for one in parts}
        held = Type() if "" in members else Type(members=members)
        return Field(name, _all(one.origins for one in parts), held, expression=expression)

    def _origins(self, uses: Uses, scope: _Scope) -> Origins:
        origins = [self._field(path, scope).origins for path in uses.paths]
        for query in uses.subqueries:
            relation = self.resolve(query, scope)
            origins += [UNKNOWN] if relation.unseen else [one.origins for one in relation.fields]
        return _all(origins)

    def _field(self, path: Path, scope: _Scope) -> Field:
        found, members = self._column(path, scope)
        for name in members:
            held = {fold(key): one for key, one in (members_of(found.type, self._compounds) or {}).items()}
            # Only CREATE TYPE surely names all members.
            if held and found.type.members is None and fold(name) not in held:
                return self._miss(f"{found.name}.{name}", ())
            found = Field(name, found.origins, held.get(fold(name), Type()))
        return found

    def _column(self, path: Path, innermost: _Scope) -> tuple[Field, Path]:
        """The column that the path starts with, and the rest of it."""
        scopes = [innermost]
        while scopes[-1].outer:
            scopes.append(scopes[-1].outer)
        for scope in scopes:
            for place in range(min(2, len(path) - 1)):  # The view may have its database before it.
                if relations := scope.by_alias.get(fold(path[place])):
                    name = path[place + 1]
                    found = self._look(name, relations) or self._look(name, [self._parameters])
                    if found or place or not self._look(path[0], relations):
                        return found[0] if found else self._miss(name, relations), path[place + 2 :]
        name = path[0]
        if parameter := self._parameters.find(name):
            return parameter, path[1:]
        inputs = [relation for _, relation in innermost.inputs]
        # Over a subquery without an alias, Denodo writes a column with the name of the view inside.
        around = [one for one in inputs if path[1:] and any(fold(view.name) == fold(name) for view in one.views)]
        if around and not any(one.find(name) for one in inputs):
            return self._only(path[1], around), path[2:]
        for scope in scopes:
            if found := self._look(name, [relation for _, relation in scope.inputs]):
                return _merged(found) if len(found) == 1 or scope.shares(name) else Field(name, UNKNOWN), path[1:]
            if fold(name) in scope.own:
                return Field(name, UNKNOWN), ()
        if len(path) > 1 and "" in innermost.by_alias:
            return self._only(path[1], innermost.by_alias[""]), path[2:]
        return self._miss(name, inputs), ()

    def _only(self, name: str, relations: Sequence[Relation]) -> Field:
        found = self._look(name, relations) or [self._miss(name, relations)]
        return found[0] if len(found) == 1 else Field(name, UNKNOWN)

    def _look(self, name: str, relations: Sequence[Relation], *, each: bool = False) -> list[Field]:
        """Those that surely have the name, else the one that may. With `each`, also all that may."""
        found = [one for relation in relations if (one := relation.find(name))]
        unseen = [one for relation in relations if not relation.find(name) for one in relation.unseen]
        if each:
            return [*found, *(Field(name, UNKNOWN) for _ in unseen)]
        if found or not unseen:
            return found
        return [Field(name, unseen[0](name) if len(unseen) == 1 else UNKNOWN, description=UNKNOWN)]

    def _miss(self, name: str, relations: Sequence[Relation]) -> Field:
        self.missing[name] = self.missing.get(name, frozenset()).union(*(one.views for one in relations))
        return Field(name, UNKNOWN, description=UNKNOWN)


def _star(relations: Sequence[Relation], scope: _Scope) -> Iterator[Field]:
    shared: dict[str, list[Field]] = {}
    others: list[Field] = []
    for relation in relations:
        for one in relation.fields:
            if scope.shares(one.name):
                shared.setdefault(fold(one.name), []).append(one)
            else:
                others.append(one)
        _limited(others)
    # As in SQL, the columns that a join shares come once, and first.
    merged = sorted(shared.values(), key=lambda fields: len(fields) == 1)
    return (one._replace(expression=None) for one in (*map(_merged, merged), *others))


def _limited(fields: list[Field]) -> list[Field]:
    if len(fields) > MAX_COLUMNS:
        raise Unreadable(f"it has more than {MAX_COLUMNS:,} columns")
    return fields
