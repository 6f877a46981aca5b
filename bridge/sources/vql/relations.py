"""Works out a query's columns, and the columns of other views that each is made from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, ColumnRef, Role, Unknown, Use, ViewRef, fold
from bridge.sources.vql.queries import Input, Operands, Pairing, Path, Projection, Query, Recursive, Select, Union
from bridge.sources.vql.tokens import Unreadable
from bridge.sources.vql.types import Compound, Type, members_of

MAX_COLUMNS = 10_000

Origins = frozenset[ColumnRef] | Unknown


class Field(NamedTuple):
    """A column of a query or a view, while its origins are being worked out."""

    name: str
    origins: Origins
    type: Type = Type()
    description: str | Unknown | None = None
    nullable: bool | Unknown = UNKNOWN
    expression: str | None = None


@dataclass(frozen=True)
class QueryRelation:
    """The columns of a query or a view."""

    fields: Sequence[Field]
    unseen: tuple[Callable[[str], Origins], ...] = ()
    """One function for each input whose columns the export does not show. It gives the origins of such a column."""
    hidden: Sequence[Field] = ()
    """The columns that a query can name, but that `*` leaves out."""
    exact: bool = True
    """False if Denodo may name some columns differently."""
    views: frozenset[ViewRef] = frozenset()

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        last_to_first = (*self.fields, *self.hidden)[::-1]
        return {fold(column.name): column for column in last_to_first} | {
            column.name: column for column in last_to_first
        }

    def find(self, name: str) -> Field | None:
        """Finds a column by name. An exact match wins over one that differs in case."""
        return self._by_name.get(name) or self._by_name.get(fold(name))

    def spelled(self, name: str) -> str:
        column = self.find(name)
        return column.name if column else name

    def key_of(self, name: str) -> str:
        """Pairs a column with those of other relations. It ignores case, unless the column has a case twin."""
        return fold(name) if self.spelled(fold(name)) == name else name


@dataclass
class _Scope:
    """The inputs in which one SELECT looks up names. `outer` is the scope of the enclosing query."""

    inputs: list[tuple[str, QueryRelation]]
    shared: frozenset[str]
    outer: "_Scope | None"
    outputs: Mapping[str, Field] = field(default_factory=dict)
    """The query's own columns by folded name, which it may group or sort by."""
    _by_alias: dict[str, list[tuple[str, QueryRelation]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for alias, relation in self.inputs:
            self._by_alias.setdefault(fold(alias), []).append((alias, relation))

    def aliased(self, name: str) -> list[QueryRelation]:
        """Returns the inputs of that name. An exact match wins over one that differs in case."""
        inputs = self._by_alias.get(fold(name), [])
        return [relation for alias, relation in inputs if alias == name] or [relation for _, relation in inputs]

    def shares(self, name: str) -> bool:
        return "*" in self.shared or fold(name) in self.shared


def _all_origins(origins: Iterable[Origins]) -> Origins:
    combined: set[ColumnRef] = set()
    for part in origins:
        if part is UNKNOWN:
            return UNKNOWN
        combined |= part
    return frozenset(combined)


def _merged(fields: Sequence[Field]) -> Field:
    first = fields[0]
    if len(fields) == 1:
        return first
    return Field(first.name, _all_origins(column.origins for column in fields), first.type, first.description)


class Resolver:
    """Resolves the query of one view."""

    def __init__(
        self,
        relation_of: Callable[[ViewRef], QueryRelation],
        compounds: Mapping[tuple[str, str], Compound],
        parameters: QueryRelation,
        plain_unions: Pairing,
    ) -> None:
        self._relation_of, self._compounds, self._parameters = relation_of, compounds, parameters
        self._plain_unions = plain_unions
        self._resolved: dict[int, QueryRelation] = {}
        self._started: set[int] = set()
        self.reads_procedure = False
        self.uses: set[Use] = set()
        """Each column that the query names is here with the role `unknown`, besides any other role."""
        self.are_uses_complete = True
        self.missing: dict[str, frozenset[ViewRef]] = {}
        """Columns that the query names and that are not there, with the views in which they were looked for."""
        self.is_uneven = False
        """Whether a union by position has branches of different widths, which Denodo refuses."""

    def resolve(self, query: Query, outer: _Scope | None = None) -> QueryRelation:
        if id(query) not in self._resolved:  # A query in a WITH clause can be named many times.
            if isinstance(query, Select):
                relation = self._select(query, outer)
            elif isinstance(query, Recursive):
                relation = self._recursive(query, outer)
            else:
                relation = self.resolve(query.first, outer)
                for matched, other in query.others:
                    relation = self._union(relation, self.resolve(other, outer), matched)
            self._resolved[id(query)] = relation
        return self._resolved[id(query)]

    def _recursive(self, query: Recursive, outer: _Scope | None) -> QueryRelation:
        """Starts from the first branch, and resolves the whole query again until that adds no origin."""
        if not isinstance(query.body, Union) or id(query) in self._started:
            raise Unreadable("its recursive query does not start from a branch of its own")
        self._started.add(id(query))
        relation = _renamed(self.resolve(query.body.first, outer), query.renames)
        resolved_before = dict(self._resolved)
        for _ in range(len(relation.fields) + 1):
            self._resolved, self._started = resolved_before | {id(query): relation}, set()
            before, relation = relation, _renamed(self.resolve(query.body, outer), query.renames)
            if relation.fields == before.fields:
                break
        return relation

    def _union(self, left: QueryRelation, right: QueryRelation, matched: Pairing | None) -> QueryRelation:
        has_unseen = bool(left.unseen or right.unseen)
        uneven = len(left.fields) != len(right.fields) and not has_unseen
        left_names, right_names = ([fold(column.name) for column in side.fields] for side in (left, right))
        pairing = matched or ("name" if uneven else self._plain_unions)
        if pairing == "name" or (pairing == "same names" and not has_unseen and set(left_names) == set(right_names)):
            names = {side.key_of(column.name): column.name for side in (left, right) for column in side.fields}
            fields = []
            for key, name in names.items():
                columns = (*self._find_columns(name, [left]), *self._find_columns(name, [right]))
                fields.append(_merged([column for column in columns if key in (column.name, fold(column.name))]))
        elif has_unseen or uneven:
            self.is_uneven |= uneven and left.exact and right.exact
            fields = [Field(column.name, UNKNOWN) for column in left.fields]
        else:
            fields = [_merged(pair) for pair in zip(left.fields, right.fields, strict=True)]
            if pairing == "unknown":
                # Where a name stands at another position in the other branch, the two readings differ.
                moved = set(left_names) & set(right_names)
                for position, names_there in enumerate(zip(left_names, right_names, strict=True)):
                    if len(set(names_there)) > 1 and not moved.isdisjoint(names_there):
                        fields[position] = fields[position]._replace(origins=UNKNOWN)
        unseen = (lambda _: UNKNOWN,) if has_unseen else ()
        return QueryRelation(_check_width(fields), unseen, (), left.exact and right.exact, left.views | right.views)

    def _select(self, query: Select, outer: _Scope | None) -> QueryRelation:
        scope = _Scope([(source.alias, self._input(source, outer)) for source in query.inputs], query.shared, outer)
        fields: list[Field] = []
        unseen: tuple[Callable[[str], Origins], ...] = ()
        exact = bool(query.projections) and all(projection.named for projection in query.projections)
        for projection in query.projections:
            if projection.name != "*":
                fields.append(self._projected(projection, scope))
                continue
            relations = [relation for _, relation in scope.inputs]
            if projection.spreads:
                relations = [self._members(self._field(projection.operands.paths[0], scope))]
            elif projection.operands.paths:
                relations = scope.aliased(projection.operands.paths[0][0])
            if not relations:
                raise Unreadable("a * in its query matches no view")
            fields = _check_width([*fields, *_expand_star(relations, scope)])
            # Two are enough: with more than one, the origin of an unseen column is unknown anyway.
            unseen = (*unseen, *(origins_of for relation in relations for origins_of in relation.unseen))[:2]
            exact = exact and all(relation.exact for relation in relations)
        self._note_uses(query.conditions, scope)
        scope.outputs = {fold(column.name): column for column in fields}
        self._note_uses(query.groupings, scope)
        for role, position in query.positions:
            self._note_use(
                role, fields[position - 1].origins if 0 < position <= len(fields) and not unseen else UNKNOWN
            )
        self._note_shared_columns(query.shared, [relation for _, relation in scope.inputs])
        if query.outer:
            fields = [column._replace(nullable=True) if column.nullable is False else column for column in fields]
        views = frozenset(view for _, relation in scope.inputs for view in relation.views)
        return QueryRelation(_check_width(fields), unseen, (), exact, views)

    def _note_uses(self, clauses: Iterable[tuple[Role, Operands]], scope: _Scope) -> None:
        for role, operands in clauses:
            # In ORDER BY, the query's own columns come before those of its inputs.
            own = [
                path for path in operands.paths if role == "order" and not path[1:] and fold(path[0]) in scope.outputs
            ]
            for path in own:
                self._note_use(role, scope.outputs[fold(path[0])].origins)
            others = (
                operands._replace(paths=tuple(path for path in operands.paths if path not in own)) if own else operands
            )
            for origins in self._each_origin(others, scope):
                self._note_use(role, origins)

    def _note_use(self, role: Role, origins: Origins) -> None:
        if origins is UNKNOWN:
            self.are_uses_complete = False
        else:
            self.uses.update(Use(column, role) for column in origins)

    def _note_shared_columns(self, shared: Set[str], inputs: Sequence[QueryRelation]) -> None:
        """The columns of USING, and those of a natural join."""
        names = set(shared) - {"*"}
        for name in names:
            if len(self._find_columns(name, inputs, each=True)) < 2:
                self._note_missing(name, inputs)
        if "*" in shared:
            counts = Counter(fold(column.name) for relation in inputs for column in relation.fields)
            names |= {name for name, count in counts.items() if count > 1}
            self.are_uses_complete &= not any(relation.unseen for relation in inputs)
        for column in (column for name in names for column in self._find_columns(name, inputs, each=True)):
            self._note_use("join", column.origins)

    def _members(self, register: Field) -> QueryRelation:
        members = members_of(register.type, self._compounds)
        if members is None:
            return QueryRelation((), (lambda _: register.origins,))
        return QueryRelation([Field(name, register.origins, member_type) for name, member_type in members.items()])

    def _input(self, source: Input, outer: _Scope | None) -> QueryRelation:
        if source.reads is None:
            self.reads_procedure = True
            return QueryRelation((), (lambda _: frozenset(),))
        reads = source.reads
        relation = self._relation_of(reads) if isinstance(reads, ViewRef) else self.resolve(reads, outer)
        relation = _renamed(relation, source.renames)
        done: list[Path] = []
        for path in source.flattened:
            inside = path[1:] if len(path) > 1 and fold(path[0]) == fold(source.alias) else path
            relation = self._flatten(relation, _path_now(inside, done, relation), source.elements_only and not done)
            done.append(inside)
        return relation

    def _flatten(self, relation: QueryRelation, path: Path, elements_only: bool) -> QueryRelation:
        """Replaces the array with the members of its elements.

        Each register on the path to the array is replaced with its other members. A member whose name is taken gets the
        path as a prefix.
        """
        array = next(iter(self._find_columns(path[0], [relation])), None) or self._note_missing(path[0], [relation])
        self._note_use("unknown", array.origins)
        if elements_only:
            relation = QueryRelation((), views=relation.views)
        fields = [column for column in relation.fields if column.name != array.name]
        taken_names, hidden, current_type = {fold(column.name) for column in fields}, list(relation.hidden), array.type
        for depth in range(1, len(path) + 1):
            members = members_of(current_type, self._compounds)
            if members is None:
                return replace(relation, fields=fields, unseen=(*relation.unseen, lambda _: array.origins))
            current_type = Type()
            for name, member in members.items():
                prefixed = Field("_".join([*path[:depth], name]), array.origins, member)
                if depth < len(path) and fold(name) == fold(path[depth]):
                    current_type = member
                elif depth < len(path) and elements_only:
                    continue
                elif fold(name) in taken_names:
                    fields.append(prefixed)
                else:
                    fields.append(prefixed._replace(name=name))
                    hidden.append(prefixed)
                    taken_names.add(fold(name))
        return replace(relation, fields=_check_width(fields), hidden=hidden)

    def _projected(self, projection: Projection, scope: _Scope) -> Field:
        name, expression = projection.name, projection.expression
        if projection.is_path:
            return self._field(projection.operands.paths[0], scope)._replace(name=name, expression=expression)
        if not projection.builds:
            return Field(name, self._origins(projection.operands, scope), Type(projection.type), expression=expression)
        relations = [relation for _, relation in scope.inputs]
        if projection.operands.paths == (("*",),):
            parts = list(_expand_star(relations, scope)) + [
                Field("", UNKNOWN) for relation in relations if relation.unseen
            ]
        else:
            parts = [self._field(path, scope)._replace(name=path[-1]) for path in projection.operands.paths]
        members = {part.name: part.type for part in parts}
        compound_type = Type() if "" in members else Type(members=members)
        return Field(name, _all_origins(part.origins for part in parts), compound_type, expression=expression)

    def _origins(self, operands: Operands, scope: _Scope) -> Origins:
        return _all_origins(list(self._each_origin(operands, scope)))

    def _each_origin(self, operands: Operands, scope: _Scope) -> Iterator[Origins]:
        yield from (self._field(path, scope).origins for path in operands.paths)
        for query in operands.existence_tests:
            self.resolve(query, scope)
        for query in operands.subqueries:
            relation = self.resolve(query, scope)
            yield from [UNKNOWN] if relation.unseen else (column.origins for column in relation.fields)

    def _field(self, path: Path, scope: _Scope) -> Field:
        column, members = self._column(path, scope)
        self._note_use("unknown", column.origins)
        for name in members:
            member_types = {
                fold(key): member_type for key, member_type in (members_of(column.type, self._compounds) or {}).items()
            }
            # A member counts as missing only if CREATE TYPE defined the type, because only that lists all members.
            if member_types and column.type.members is None and fold(name) not in member_types:
                return self._note_missing(f"{column.name}.{name}", ())
            column = Field(name, column.origins, member_types.get(fold(name), Type()))
        return column

    def _column(self, path: Path, innermost: _Scope) -> tuple[Field, Path]:
        """Returns the column that the path starts with, and the rest of the path, which names members."""
        scopes = [innermost]
        while scopes[-1].outer:
            scopes.append(scopes[-1].outer)
        for scope in scopes:
            for alias_index in range(min(2, len(path) - 1)):  # The view may have its database before it.
                if relations := scope.aliased(path[alias_index]):
                    name = path[alias_index + 1]
                    matches = self._find_columns(name, relations) or self._find_columns(name, [self._parameters])
                    # If the view lacks the column, the first name may instead be a register that shares its alias.
                    if matches or alias_index or not self._find_columns(path[0], relations):
                        column = matches[0] if matches else self._note_missing(name, relations)
                        return column, path[alias_index + 2 :]
        name = path[0]
        if parameter := self._parameters.find(name):
            return parameter, path[1:]
        inputs = [relation for _, relation in innermost.inputs]
        # Over a subquery without an alias, Denodo writes a column with the name of the view inside.
        wrapping = [
            relation
            for relation in inputs
            if path[1:] and any(fold(view.name) == fold(name) for view in relation.views)
        ]
        if wrapping and not any(relation.find(name) for relation in inputs):
            return self._unique_column(path[1], wrapping), path[2:]
        for scope in scopes:
            if matches := self._find_columns(name, [relation for _, relation in scope.inputs]):
                if not scope.shares(name):
                    matches = [column for column in matches if column.name == name] or matches
                is_ambiguous = len(matches) > 1 and not scope.shares(name)
                return (Field(name, UNKNOWN) if is_ambiguous else _merged(matches)), path[1:]
            if output := scope.outputs.get(fold(name)):
                return output, ()
        if len(path) > 1 and innermost.aliased(""):
            return self._unique_column(path[1], innermost.aliased("")), path[2:]
        return self._note_missing(name, inputs), ()

    def _unique_column(self, name: str, relations: Sequence[QueryRelation]) -> Field:
        matches = self._find_columns(name, relations) or [self._note_missing(name, relations)]
        return matches[0] if len(matches) == 1 else Field(name, UNKNOWN)

    def _find_columns(self, name: str, relations: Sequence[QueryRelation], *, each: bool = False) -> list[Field]:
        """Returns the columns of that name. If there is none, it returns one that an input with unseen columns may
        have.

        With `each`, it also returns one for every input that may have the name.
        """
        matches = [column for relation in relations if (column := relation.find(name))]
        unseen = [origins_of for relation in relations if not relation.find(name) for origins_of in relation.unseen]
        if each:
            return [*matches, *(Field(name, UNKNOWN) for _ in unseen)]
        if matches or not unseen:
            return matches
        return [Field(name, unseen[0](name) if len(unseen) == 1 else UNKNOWN, description=UNKNOWN)]

    def _note_missing(self, name: str, relations: Sequence[QueryRelation]) -> Field:
        self.missing[name] = self.missing.get(name, frozenset()).union(*(relation.views for relation in relations))
        return Field(name, UNKNOWN, description=UNKNOWN)


def _renamed(relation: QueryRelation, names: Sequence[str]) -> QueryRelation:
    if not names:
        return relation
    renamed = [column._replace(name=name) for column, name in zip(relation.fields, names, strict=False)]
    if relation.unseen:
        renamed = [Field(name, UNKNOWN) for name in names]
    return replace(relation, fields=[*renamed, *relation.fields[len(renamed) :]], unseen=())


def _path_now(path: Path, flattened: Sequence[Path], relation: QueryRelation) -> Path:
    """An array within one that was flattened is a column by now. It has its path as a prefix if its name was taken."""
    outer = max((done for done in flattened if path[: len(done)] == done and path != done), key=len, default=None)
    if outer is None:
        return path
    name, *members = path[len(outer) :]
    prefixed = "_".join([*outer[-1:], name])
    return prefixed if any(column.name == prefixed for column in relation.fields) else name, *members


def _expand_star(relations: Sequence[QueryRelation], scope: _Scope) -> Iterator[Field]:
    shared: dict[str, list[Field]] = {}
    others: list[Field] = []
    for relation in relations:
        for column in relation.fields:
            if scope.shares(column.name):
                shared.setdefault(relation.key_of(column.name), []).append(column)
            else:
                others.append(column)
        _check_width(others)
    # As in SQL, the columns that a join shares come once, and first.
    merged = sorted(shared.values(), key=lambda fields: len(fields) == 1)
    return (column._replace(expression=None) for column in (*map(_merged, merged), *others))


def _check_width(fields: list[Field]) -> list[Field]:
    if len(fields) > MAX_COLUMNS:
        raise Unreadable(f"it has more than {MAX_COLUMNS:,} columns")
    return fields
