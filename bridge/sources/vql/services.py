"""Reads what CREATE and ALTER say of a REST or SOAP web service. Its credentials are passed over."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from bridge.model.estate import Published, ViewRef, WebService
from bridge.sources.vql.tokens import Cursor, Unreadable, is_literal, is_name, is_word
from bridge.sources.vql.views import read_description, read_folder, read_ref


def read_service(cursor: Cursor, service: WebService, database: str) -> WebService:
    """Applies the statement's clauses to `service`."""
    published = dict(service.published)
    while cursor:
        if cursor.take("FOLDER"):
            service = replace(service, folder=read_folder(cursor))
        elif cursor.take("DESCRIPTION"):
            service = replace(service, description=read_description(cursor))
        elif cursor.take("AUTHENTICATION") and cursor.peek() == "(":
            method = cursor.group()
            words = takewhile(is_word, (method.peek(ahead) for ahead in range(2)))
            service = replace(service, authentication=" ".join(words).lower() or None)
        elif cursor.take("RESOURCES"):
            published |= dict(_resource(item, database) for item in cursor.items() if item.take("VIEW"))
        elif cursor.take("SET", "VIEW"):
            published |= dict([_resource(cursor, database)])
        elif cursor.take("DROP", "VIEW"):
            cursor.take("IF", "EXISTS")
            published.pop(read_ref(cursor, database), None)
        elif cursor.take("OPERATION"):
            cursor.label()
            for view, columns in _operation(cursor.group(), database):
                published[view] = tuple(dict.fromkeys((*published.get(view, ()), *columns)))
        elif cursor:
            cursor.skip()
    return replace(service, published=tuple(Published(*item) for item in sorted(published.items())))


def _resource(cursor: Cursor, database: str) -> Published:
    view = read_ref(cursor, database)
    has_fields = cursor.seek("FIELDS")
    return Published(view, tuple(item.label() for item in cursor.items()) if has_fields else ())


def _operation(cursor: Cursor, database: str) -> Iterator[Published]:
    """A SOAP operation acts on a view, a wrapper or a procedure. Only a view has an asset to link to."""
    if not cursor.seek("SCHEMA"):
        raise Unreadable("an operation has no SCHEMA")
    cursor.take("=")
    if not cursor.take("VIEW"):
        return
    view = _view_named(cursor, database)
    inputs, outputs = cursor.copy(), cursor.copy()
    columns: list[str] = []
    if inputs.seek("INPUTS") or (inputs := cursor.copy()).seek("INPUT"):
        if inputs.peek() != "(":
            inputs.skip()
        columns += _input_columns(inputs.group())
    if outputs.seek("ARRAY", "OF") and (register := outputs.group()).seek("REGISTER", "OF"):
        columns += (item.label() for item in register.items())
    yield Published(view, tuple(columns))


def _view_named(cursor: Cursor, database: str) -> ViewRef:
    if not is_literal(cursor.peek()):
        return read_ref(cursor, database)
    before, _, name = cursor.literal().rpartition(".")
    return ViewRef(before.strip('"') or database, name.strip('"'))


def _input_columns(cursor: Cursor) -> Iterator[str]:
    """An input is `[ORDERBY | OFFSET | FETCH] name column [: type] operator [OBL]`. The first three name no column."""
    while cursor:
        is_column = not any(cursor.take(word) for word in ("ORDERBY", "OFFSET", "FETCH"))
        cursor.label()
        column = cursor.label()
        if cursor.take(":"):
            cursor.skip()
        if is_literal(cursor.peek()) or not is_name(cursor.peek()):
            cursor.skip()
        cursor.take("OBL")
        if cursor.peek() == "(":
            cursor.skip()
        cursor.take(",")
        if is_column:
            yield column
