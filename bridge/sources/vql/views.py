"""Reads what CREATE and ALTER say of a view, apart from its body."""

from collections.abc import Iterator

from bridge.model.estate import DataSourceRef, ViewRef
from bridge.model.redaction import redact_uris
from bridge.sources.vql.definitions import StatedColumn, ViewDefinition
from bridge.sources.vql.tokens import Cursor, Unreadable, is_name
from bridge.sources.vql.types import sql_type

_QUERY_FOLLOWS = ("AS", "SOURCES")


def read_ref(cursor: Cursor, database: str) -> ViewRef:
    *before, name = cursor.path()
    return ViewRef(before[-1] if before else database, name)


def read_description(cursor: Cursor) -> str | None:
    return redact_uris(cursor.literal()) or None


def read_folder(cursor: Cursor) -> str:
    return "/" + cursor.literal().lower().strip("/")


def read_columns(cursor: Cursor) -> Iterator[StatedColumn]:
    """Reads a column list. A column is `name:type (properties) TAGS (names)`, or is declared as in SQL.

    Only the name is required.
    """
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
            elif item.peek() == "(" and item.peek(1).isdecimal():
                column.size, column.decimals = [*(_number(each.peek()) for each in item.items()), None][:2]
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
        elif item.take("SOURCETYPESIZE", "="):
            column.size = _number(item.peek())
        elif item.take("SOURCETYPEDECIMALS", "="):
            column.decimals = _number(item.peek())


def _number(token: str) -> int | None:
    digits = token.strip("'")
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None


def read_header(cursor: Cursor, view: ViewDefinition) -> Cursor | None:
    """Reads a CREATE up to its query, and leaves the cursor there. Returns an interface's implementation, if any."""
    if cursor.take("I18N"):
        cursor.skip()
    if view.kind not in ("derived", "metric") and cursor.peek() == "(":
        keys = (item for item in cursor.copy().items() if item.seek("PRIMARY", "KEY") and item.peek() == "(")
        view.primary_key = next((frozenset(_names(item)) for item in keys), None)
        view.columns = {column.name: column for column in read_columns(cursor)}
        view.lists_columns = True
    if view.kind in ("base", "interface") and not view.columns:
        raise Unreadable("it lists no columns")
    return read_options(cursor, view, creating=True)


def read_options(cursor: Cursor, view: ViewDefinition, *, creating: bool = False) -> Cursor | None:
    """Reads the options of a CREATE or an ALTER, and skips those that a catalog has no use for.

    Returns a cursor at an interface's implementation, if there is one.
    """
    implementation = None
    while cursor and cursor.peek().upper() not in _QUERY_FOLLOWS:
        if cursor.take("FOLDER"):
            view.folder = read_folder(cursor)
        elif cursor.take("DESCRIPTION"):
            view.description = read_description(cursor)
        elif cursor.take("PRIMARY", "KEY"):
            view.primary_key = frozenset(_names(cursor))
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
        elif cursor.take("DATA_LOAD_QUERY"):
            view.load_query = cursor.literal() if view.kind == "base" else None
        elif cursor.take("INDEX"):
            cursor.skip()  # Skip the index's name, which may look like an option.
        elif not creating and cursor.take("WHERE"):
            # Skip the condition, because its columns may look like options.
            cursor.rest()
        elif cursor.peek() == "(" and creating and not view.lists_columns:
            view.columns = {column.name: column for column in read_columns(cursor)}
        elif cursor.peek() == "(" and cursor.peek(1).upper() in ("ALTER", "ADD", "DROP"):
            _column_changes(cursor.group(), view)
        elif cursor.peek() == "(" and view.kind == "interface" and not creating:
            view.columns = {column.name: column for column in read_columns(cursor)}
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
            if column := view.column_named(clauses.name()):
                del view.columns[column.name]
        elif not clauses.take(","):
            raise Unreadable("it changes a column in a way that the bridge does not know")


def _stated_column(view: ViewDefinition, name: str) -> StatedColumn:
    return view.column_named(name) or view.columns.setdefault(name, StatedColumn(name))


def _alter_column(cursor: Cursor, view: ViewDefinition) -> None:
    name = cursor.name()
    if view.lists_columns and not view.column_named(name):
        raise Unreadable("it changes a column that the view lacks")
    column = _stated_column(view, name)
    if cursor.take("RENAME") and view.kind in ("base", "materialized"):
        old_keys = {key for key in view.primary_key or () if view.column_named(key) is column}
        column.wrapper_field, column.name = column.wrapper_field or column.name, cursor.name()
        view.renamed_columns.append((name, column.name))
        view.columns = {stated.name: stated for stated in view.columns.values()}
        if view.primary_key and old_keys:
            view.primary_key = view.primary_key - old_keys | {column.name}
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
        _stated_column(view, name).tags = _names(item)
