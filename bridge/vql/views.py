"""Reads the statements that create and alter views."""

from collections.abc import Iterator
from itertools import pairwise

from bridge.estate import UNKNOWN, DataSourceRef, ViewRef, fold
from bridge.redaction import redact_uris
from bridge.vql.definitions import StatedColumn, ViewDefinition
from bridge.vql.queries import Input, Projection, QueryReader, Select, Uses, digest
from bridge.vql.tokens import Cursor, Unreadable, is_name
from bridge.vql.types import sql_type

_CLOSING_WORDS = (
    ("WITH", "CHECK", "OPTION"),
    ("WITH", "CASCADED", "CHECK", "OPTION"),
    ("WITH", "LOCAL", "CHECK", "OPTION"),
    ("CHECK_INDIRECT_ACCESS", "ON"),
    ("CHECK_INDIRECT_ACCESS", "OFF"),
)
_QUERY_FOLLOWS = ("AS", "SOURCES")


def read_ref(cursor: Cursor, database: str) -> ViewRef:
    *before, name = cursor.path()
    return ViewRef(before[-1] if before else database, name)


def read_description(cursor: Cursor) -> str | None:
    return redact_uris(cursor.literal()) or None


def read_folder(cursor: Cursor) -> str:
    return "/" + cursor.literal().lower().strip("/")


def read_columns(cursor: Cursor) -> Iterator[StatedColumn]:
    """`name:type (properties) TAGS (names)`, of which only the name is a must, or a column as SQL declares it."""
    for item in cursor.items():
        if item.sees("PRIMARY", "KEY") or (item.sees("CONSTRAINT") and item.peek(2).upper() == "PRIMARY"):
            continue
        column, words = StatedColumn(item.name()), []
        if item.take(":"):
            column.type = item.path()[-1]
        while item:
            if item.take("TAGS"):
                column.tags = _names(item)
            elif item.take("NOT", "NULL"):
                column.nullable = False
            elif item.peek() == "(":
                _properties(item, column)
            else:
                words += item.skip()
        column.type = column.type or sql_type(words)
        yield column


def _names(cursor: Cursor) -> set[str]:
    return {item.label() for item in cursor.items()}


def _properties(cursor: Cursor, column: StatedColumn) -> None:
    for item in cursor.items():
        if item.take("NOTNULL"):
            column.nullable = False
        elif item.take("DESCRIPTION"):
            column.description = read_description(item)


def read_header(cursor: Cursor, view: ViewDefinition) -> Cursor | None:
    """All of a CREATE but its query. Returns an interface's implementation, or leaves the cursor at the query."""
    if cursor.take("I18N"):
        cursor.skip()
    if view.kind not in ("derived", "metric") and cursor.peek() == "(":
        keys = (item for item in cursor.copy().items() if item.seek("PRIMARY", "KEY") and item.peek() == "(")
        view.primary_key = next((frozenset(map(fold, _names(item))) for item in keys), None)
        view.columns = {fold(column.name): column for column in read_columns(cursor)}
        view.lists_columns = True
    if view.kind in ("base", "interface") and not view.columns:
        raise Unreadable("it lists no columns")
    return read_options(cursor, view, creating=True)


def read_options(cursor: Cursor, view: ViewDefinition, *, creating: bool = False) -> Cursor | None:
    """Those of CREATE and ALTER alike. Options that say nothing to a catalog are passed over."""
    implementation = None
    while cursor and cursor.peek().upper() not in _QUERY_FOLLOWS:
        if cursor.take("FOLDER"):
            view.folder = read_folder(cursor)
        elif cursor.take("DESCRIPTION"):
            view.description = read_description(cursor)
        elif cursor.take("PRIMARY", "KEY"):
            view.primary_key = frozenset(map(fold, _names(cursor)))
        elif cursor.take("DROP", "PRIMARY", "KEY") or cursor.take("DROP", "CONSTRAINT"):
            view.primary_key = frozenset()
        elif cursor.take("TAGS"):
            view.tags = _names(cursor)
        elif cursor.take("SET", "IMPLEMENTATION"):
            implementation = cursor.copy()
            cursor.path()
            if cursor.peek() == "(":
                cursor.skip()
        elif cursor.take("DROP", "IMPLEMENTATION"):
            view.query, view.inputs, view.digest = None, (), ""
        elif cursor.take("SEARCHMETHOD"):
            cursor.skip()
            if cursor.peek() == "(" and (method := cursor.group()).seek("WRAPPER") and method.peek() == "(":
                wrapper = method.group()
                kind, (database, name) = wrapper.name(), read_ref(wrapper, view.ref.database)
                view.wrapper = DataSourceRef(database, kind, name)
        elif cursor.take("INDEX"):
            cursor.skip()  # Its name, like a condition's columns, may be that of an option.
        elif not creating and cursor.take("WHERE"):
            cursor.rest()
        elif cursor.peek() == "(" and creating and not view.lists_columns:
            view.columns = {fold(column.name): column for column in read_columns(cursor)}
        elif cursor.peek() == "(" and cursor.peek(1).upper() in ("ALTER", "ADD", "DROP"):
            _column_changes(cursor.group(), view)
        elif is_name(cursor.skip()[0]) and cursor.peek() == "(":
            cursor.skip()  # The brackets belong to the word before them.
    return implementation


def _column_changes(clauses: Cursor, view: ViewDefinition) -> None:
    while clauses:
        if clauses.take("ALTER", "COLUMN"):
            _alter_column(clauses, view)
        elif clauses.take("ALTER", "TAGS"):
            _alter_tags(clauses.group(), view)
        elif clauses.take("DROP", "COLUMN"):
            view.columns.pop(fold(clauses.name()), None)
        elif not clauses.take(","):
            raise Unreadable("it changes a column in a way that the bridge does not know")


def _alter_column(cursor: Cursor, view: ViewDefinition) -> None:
    name = cursor.name()
    if view.lists_columns and fold(name) not in view.columns:
        raise Unreadable("it changes a column that the view lacks")
    column = view.columns.setdefault(fold(name), StatedColumn(name))
    if cursor.take("RENAME") and view.kind in ("base", "materialized"):
        column.wrapper_field, column.name = column.wrapper_field or column.name, cursor.name()
        view.columns = {fold(one.name): one for one in view.columns.values()}
        if view.primary_key and fold(name) in view.primary_key:
            view.primary_key = view.primary_key - {fold(name)} | {fold(column.name)}
    elif cursor.take("MODIFY"):
        column.type = cursor.name()
        column.nullable = cursor.take("TRUE") or (column.nullable and not cursor.take("FALSE"))
        cursor.take("FALSE")
    elif cursor.take("DROP", "DESCRIPTION"):
        column.description = None
    else:
        cursor.expect("ADD")
        _properties(cursor, column)


def _alter_tags(cursor: Cursor, view: ViewDefinition) -> None:
    cursor.expect("VIEW")
    view.tags = _names(cursor)
    cursor.expect("COLUMNS")
    for column in view.columns.values():
        column.tags = set()
    for item in cursor.items():
        name = item.name()
        item.take("TAGS")
        view.columns.setdefault(fold(name), StatedColumn(name)).tags = _names(item)


def read_body(cursor: Cursor, implementation: Cursor | None, view: ViewDefinition) -> None:
    """If this fails, the view is still known, but not its query."""
    if not (implementation or cursor or view.kind in ("derived", "summary", "metric")):
        return
    view.query, view.inputs, reader = UNKNOWN, (), QueryReader(view.ref.database)
    view.digest = ""
    if implementation:
        view.query = _implementation(implementation, view, reader)
    elif view.kind == "metric":
        view.digest, view.query = digest(cursor.copy().rest()), _metrics(cursor, view, reader)
    else:
        cursor.expect("AS")
        tokens = _query_tokens(cursor, view)
        parameters = (f"{one.name}:{one.type}" for one in view.parameters)
        view.digest, view.query = digest([*tokens, *parameters]), reader.query(tokens)
    view.inputs = tuple(reader.views)


def _query_tokens(cursor: Cursor, view: ViewDefinition) -> list[str]:
    """Without the closing clauses, which may stand on either side of ORDER BY."""
    tokens: list[str] = []
    while cursor:
        word = cursor.peek().upper()
        if word == "USING" and cursor.take("USING", "PARAMETERS"):
            view.parameters = tuple(map(_parameter, cursor.items()))
        elif word == "TRACE" and not cursor.peek(1) and tokens[-1:] != ["."]:
            cursor.skip()  # Anywhere else it is a name.
        elif not any(word == words[0] and cursor.take(*words) for words in _CLOSING_WORDS):
            tokens += cursor.skip()
    return list(_without_contexts(tokens))


def _without_contexts(tokens: list[str]) -> Iterator[str]:
    """A subquery may have a CONTEXT of its own, and any can hold a password."""
    depth = 0
    for token, after in pairwise([*tokens, ""]):
        if depth:
            depth += (after in ("(", "{", "[")) - (token in (")", "}", "]"))
        elif after == "(" and token.upper() == "CONTEXT":
            depth = 1
        else:
            yield token


def _parameter(item: Cursor) -> StatedColumn:
    name = item.name()
    item.take("MULTIVALUED")
    item.expect(":")
    return StatedColumn(name, item.name())


def _implementation(cursor: Cursor, view: ViewDefinition, reader: QueryReader) -> Select:
    target = read_ref(cursor, view.ref.database)
    reader.views[target] = None
    mapped: dict[str, Projection] = {}
    for item in cursor.items() if cursor.peek() == "(" else ():
        name = item.name()
        item.expect("=")
        mapped[fold(name)] = reader.projection(name, item.rest())
    projections = (
        mapped.get(key) or Projection(column.name, Uses(((column.name,),)), is_path=True)
        for key, column in view.columns.items()
    )
    return Select(tuple(projections), (Input(target.name, target),))


def _metrics(cursor: Cursor, view: ViewDefinition, reader: QueryReader) -> Select:
    cursor.expect("SOURCES")
    inputs = []
    for item in cursor.items():
        alias = item.name()
        item.expect("AS")
        target = read_ref(item, view.ref.database)
        reader.views[target] = None
        inputs.append(Input(alias, target))

    def projections(items: Iterator[Cursor]) -> Iterator[Projection]:
        for item in items:
            name = item.label()
            if item.take("AS"):
                yield reader.projection(name, item.rest())
            else:
                yield from projections(item.items())  # A group of dimensions.

    found = [
        one
        for clause in ("DIMENSIONS", "METRICS")
        if (at := cursor.copy()).seek(clause)
        for one in projections(at.items())
    ]
    return Select(tuple(found), tuple(inputs))
