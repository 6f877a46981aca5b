"""Reads data sources and wrappers. Their statements hold credentials, so only the options named here are read."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bridge.model.estate import UNKNOWN, DataSource, DataSourceRef, Endpoint, Unknown, fold
from bridge.model.location import Location, locate
from bridge.sources.vql.definitions import Wrapper
from bridge.sources.vql.tokens import PLACEHOLDER, Cursor, is_literal, is_name, value_of
from bridge.sources.vql.views import read_description, read_folder, read_ref

_FILE_KINDS = ("df", "json", "xml")
_FILE_SYSTEM = re.compile("file system uri", re.IGNORECASE)
_FILE_PARAMETER = re.compile(r"(\w+ )?file (location|path)|(\w+ )?path", re.IGNORECASE)
"""The names that Denodo's wrappers for Excel and for distributed file systems give their parameters."""
_PLACEHOLDER = re.compile(PLACEHOLDER)
_KEYWORD_FIRST = re.compile(r"[A-Z0-9]+(\s+'|$)")
"""Matches a placeholder's value that is a part of the clause, and not a text."""


class StatementOptions:
    """The options of one statement. Placeholders in them are filled in from the export's properties file."""

    def __init__(self, cursor: Cursor, properties: Mapping[str, str]) -> None:
        self._properties = properties
        self._cursors: dict[str, Cursor] = {}
        while cursor:
            word = cursor.skip()[0].upper()
            if is_name(word):
                self._cursors.setdefault(word, cursor.copy())
            if cursor.take("=") and cursor.peek() != "(":
                cursor.skip()  # Skip the value, which may look like an option's name.

    def __contains__(self, word: str) -> bool:
        return word in self._cursors

    def after(self, word: str) -> Cursor:
        """Returns a cursor at the option's value."""
        cursor = self._cursors[word].copy()
        cursor.take("=")
        return cursor

    def within(self, cursor: Cursor) -> "StatementOptions":
        """The options of one part of the statement."""
        return StatementOptions(cursor, self._properties)

    def text(self, word: str) -> str | Unknown | None:
        token = self.after(word).peek() if word in self else "''"
        return self.filled(value_of(token) if is_literal(token) else token) or None

    def filled(self, text: str) -> str | Unknown:
        """Fills in the placeholders, or returns UNKNOWN if one of them has no value."""
        if any(placeholder[2:-1] not in self._properties for placeholder in _PLACEHOLDER.findall(text)):
            return UNKNOWN
        return _PLACEHOLDER.sub(lambda match: self._properties[match[0][2:-1]], text)


def read_datasource(ref: DataSourceRef, options: StatementOptions, before: DataSource | None = None) -> DataSource:
    """Reads a CREATE, or applies an ALTER to `before`."""
    datasource = before or DataSource(ref.name, ref.kind, "/", None, Endpoint(None, None))
    if "FOLDER" in options:
        datasource = replace(datasource, folder=read_folder(options.after("FOLDER")))
    if "DESCRIPTION" in options:
        datasource = replace(datasource, description=read_description(options.after("DESCRIPTION")))
    if ref.kind == "jdbc" and ("DATABASEURI" in options or not before):
        uri, adapter, user = map(options.text, ("DATABASEURI", "DATABASENAME", "USERNAME"))
        if uri is UNKNOWN or adapter is UNKNOWN:
            return replace(datasource, endpoint=UNKNOWN)
        if before and before.endpoint is not UNKNOWN:
            adapter, user = adapter or before.endpoint.adapter, user or before.endpoint.user
        return replace(datasource, endpoint=Endpoint(adapter, locate(uri or ""), None if user is UNKNOWN else user))
    if ref.kind in _FILE_KINDS and "ROUTE" in options:
        return replace(datasource, endpoint=_route_endpoint(options))
    return datasource


def _route_endpoint(options: StatementOptions) -> Endpoint | Unknown:
    """Reads only the start of a ROUTE: its kind, class, optional method and address. The rest may hold a password."""
    cursor, clause = options.after("ROUTE"), list[str]()
    while cursor and len(clause) < 4 and sum(map(is_literal, clause)) < 2:
        clause.append(cursor.skip()[0])
    if "FILENAMEPATTERN" in options:
        clause += ["FILENAMEPATTERN", options.after("FILENAMEPATTERN").peek()]
    words = []
    for token in clause:
        text = options.filled(value_of(token) if is_literal(token) else token)
        if text is UNKNOWN:
            return UNKNOWN
        is_text = is_literal(token) or (text != token and not _KEYWORD_FIRST.match(text))
        words.append("'" + text.replace("'", "''") + "'" if is_text else text)
    return Endpoint(None, locate(" ".join(words)))


def read_wrapper(ref: DataSourceRef, options: StatementOptions, before: Wrapper | None = None) -> Wrapper:
    """Reads a CREATE, or applies an ALTER to `before`."""
    datasource = before.datasource if before else None
    if "DATASOURCENAME" in options:
        database, name = read_ref(options.after("DATASOURCENAME"), ref.database)
        datasource = DataSourceRef(database, ref.kind, name)
    columns = dict(before.columns) if before and "OUTPUTSCHEMA" not in options else {}
    if ref.kind == "jdbc" and "OUTPUTSCHEMA" in options:
        for item in options.after("OUTPUTSCHEMA").items():
            name = item.name()
            columns[name] = item.literal() if item.sees("=") else name
            columns.setdefault(fold(name), columns[name])
    if ref.kind == "custom":
        file = _custom_file(options) if "PARAMETERS" in options or not before else before.file
        return Wrapper(datasource, (None, None, None), None, False, columns, file)
    if before and not any(word in options for word in ("RELATIONNAME", "SQLSENTENCE", "PROCEDURENAME")):
        return before._replace(datasource=datasource, columns=columns)
    catalog, schema, table, sql = map(options.text, ("CATALOGNAME", "SCHEMANAME", "RELATIONNAME", "SQLSENTENCE"))
    if catalog is UNKNOWN or schema is UNKNOWN or table is UNKNOWN or sql is UNKNOWN:
        return Wrapper(datasource, UNKNOWN, None, False, columns)
    return Wrapper(datasource, (catalog, schema, table), sql, "PROCEDURENAME" in options, columns)


def file_system_of(options: StatementOptions) -> Location | None:
    return _custom_parameter(options, _FILE_SYSTEM)


def _custom_file(options: StatementOptions) -> Location | None:
    return _custom_parameter(options, _FILE_PARAMETER)


def _custom_parameter(options: StatementOptions, name: re.Pattern[str]) -> Location | None:
    """Reads the first parameter of that name as a location. The other parameters may hold a password."""
    if "PARAMETERS" not in options or options.after("PARAMETERS").peek() != "(":
        return None
    for item in options.after("PARAMETERS").items():
        if is_literal(item.peek()) and name.fullmatch(item.literal()) and item.take("="):
            if item.sees("ROUTE"):
                endpoint = _route_endpoint(options.within(item))
                return None if endpoint is UNKNOWN else endpoint.location
            text = options.filled(value_of(item.peek()) if is_literal(item.peek()) else item.peek())
            return None if text is UNKNOWN else locate(text)
    return None
