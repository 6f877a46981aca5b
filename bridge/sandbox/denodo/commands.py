"""The statements other than SELECT."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bridge.sandbox.denodo.context import Context
from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import Database, DataSource, ViewRef
from bridge.sandbox.denodo.privileges import Level
from bridge.sandbox.denodo.procedures import available_procedures
from bridge.sandbox.denodo.results import ResultField, Row, integers, texts
from bridge.sandbox.denodo.vql import Command


class Handler(NamedTuple):
    run: Callable[[Context, Command], list[Row]]
    fields: Sequence[ResultField]


def _list_databases(context: Context, _: Command) -> list[Row]:
    return [(database.name,) for database in context.visible_databases()]


def _list_procedures(context: Context, _: Command) -> list[Row]:
    return [(procedure.name,) for procedure in available_procedures(context.quirks.version).values()]


def _list_tags(context: Context, _: Command) -> list[Row]:
    context.check_tags()
    return [(name,) for name in context.estate.tags]


def _list_policies(context: Context, _: Command) -> list[Row]:
    context.check_tags()
    is_hidden = context.quirks.policies_need_admin and not context.privileges.server_admin
    return [] if is_hidden else [(name,) for name in context.estate.policies]


def _desc_policy(context: Context, command: Command) -> list[Row]:
    if (command.name,) not in _list_policies(context, command):
        raise VqlError(f"The policy '{command.name}' does not exist")
    return [(context.estate.policies[command.name],)]


def _desc_view(context: Context, command: Command) -> list[Row]:
    """A real server needs WRITE, which among the simulator's grants only ADMIN includes."""
    database = command.database or ""
    context.check_connect(database)
    if not context.privileges.has(Level.ADMIN, database):
        raise VqlError(f"The user does not have WRITE privileges on the view '{command.name}'")
    view = context.estate.view(ViewRef(database, command.name))
    if view is None or view.vql is None:
        raise VqlError(f"The estate file gives no VQL for the view '{command.name}'")
    return [(view.vql,)]


def _connect(context: Context, command: Command) -> list[Row]:
    context.check_connect(command.name)
    session, limit = context.session, context.quirks.max_sessions
    if limit is not None and 1 + len(session.outer_databases) >= limit:
        raise VqlError("Too many sessions are open")
    session.outer_databases.append(session.database)
    session.database = command.name
    return []


def _close(context: Context, _: Command) -> list[Row]:
    if not context.session.outer_databases:
        raise VqlError("There is no session to close")
    context.session.database = context.session.outer_databases.pop()
    return []


def _set_query_timeout(context: Context, command: Command) -> list[Row]:
    context.session.query_timeout_seconds = int(command.name) / 1000
    return []


def _desc_session(context: Context, _: Command) -> list[Row]:
    return [(context.session.database, context.session.user)]


def _desc_database(context: Context, command: Command) -> list[Row]:
    context.check_connect(command.name)
    database = context.estate.databases.get(command.name)
    return [(command.name, database.description if database else None)]


def _desc_tag(context: Context, command: Command) -> list[Row]:
    context.check_tags()
    if command.name not in context.estate.tags:
        raise VqlError(f"The tag '{command.name}' does not exist")
    description = context.estate.tags[command.name]
    return [(f"name={_literal(command.name)} description={_literal(description)}",)]


def _desc_jdbc_source(context: Context, command: Command) -> list[Row]:
    source = _datasource(context, command)
    return [(source.name, source.uri, None, None, None, source.adapter, None, "SELECT 1", 4, 20)]


def _desc_file_source(context: Context, command: Command) -> list[Row]:
    source = _datasource(context, command)
    route = _route_clause(source.uri) if source.uri and context.quirks.routes_as_clauses else source.uri
    return [(source.name, "com.denodo.parser.connection.Route@5f1c" if context.quirks.routes_are_opaque else route)]


def _desc_wrapper(context: Context, command: Command) -> list[Row]:
    database = _described_database(context, command, needs_admin=context.quirks.desc_wrapper_needs_admin)
    for view in database.views.values():
        if view.datasource and (view.wrapper, context.estate.wrapper_kind(view)) == (command.name, command.kind):
            is_qualified = context.quirks.wrapper_qualifies_datasource and view.datasource.database != database.name
            datasource = f"{view.datasource.database}.{view.datasource.name}" if is_qualified else view.datasource.name
            return [(view.wrapper, command.kind, datasource, ",".join(view.columns))]
    raise VqlError(f"The wrapper '{command.name}' does not exist in '{database.name}'")


def _datasource(context: Context, command: Command) -> DataSource:
    database = _described_database(context, command, needs_admin=context.quirks.desc_datasource_needs_admin)
    kind = command.verb.split()[-1]
    if (kind, command.name) not in database.datasources:
        raise VqlError(f"The {kind.upper()} data source '{command.name}' does not exist in '{database.name}'")
    return database.datasources[kind, command.name]


def _described_database(context: Context, command: Command, *, needs_admin: bool) -> Database:
    if command.database and not context.quirks.desc_accepts_database:
        raise VqlError("Syntax error near .: expected the end of the statement")
    name = command.database or context.session.database
    context.check_connect(name)
    needed = Level.ADMIN if needs_admin else Level.METADATA
    if not context.privileges.has(needed, name):
        raise VqlError(f"The user does not have {needed.name} privileges on the database '{name}'")
    return context.estate.databases.get(name) or Database(name, None, {}, {}, {})


def _route_clause(uri: str) -> str:
    if uri.startswith(("http:", "https:")):
        return f"HTTP 'http.CommonsHttpClientConnection' GET {_literal(uri)}"
    if uri.startswith(("s3:", "s3a:")):
        return f"S3 'hdfs.S3Connection' {_literal(uri)}"
    if "://" in uri:
        return f"HDFS 'hdfs.HdfsConnection' {_literal(uri)}"
    return f"LOCAL 'LocalConnection' {_literal(uri)}"


def _literal(text: str | None) -> str:
    return "null" if text is None else "'" + text.replace("'", "''") + "'"


_FILE_SOURCE = Handler(_desc_file_source, texts("name", "data route"))

COMMANDS = {
    "list databases": Handler(_list_databases, texts("name")),
    "list procedures": Handler(_list_procedures, texts("name")),
    "list tags": Handler(_list_tags, texts("name")),
    "list global_security_policies": Handler(_list_policies, texts("name")),
    "desc vql global_security_policy": Handler(_desc_policy, texts("result")),
    "desc vql view": Handler(_desc_view, texts("result")),
    "connect database": Handler(_connect, []),
    "close": Handler(_close, []),
    "set querytimeout": Handler(_set_query_timeout, []),
    # The manual gives further columns for each kind, between the third and the last.
    "desc wrapper": Handler(_desc_wrapper, texts("name", "type", "data source name", "output schema")),
    "desc session": Handler(_desc_session, texts("database", "user")),
    "desc database": Handler(_desc_database, texts("name", "description")),
    "desc tag": Handler(_desc_tag, texts("result")),
    "desc datasource jdbc": Handler(
        _desc_jdbc_source,
        [
            *texts("name", "database uri", "driver class name", "user name", "classpath"),
            *texts("database name", "database version", "ping query"),
            *integers("initial size", "max active"),
        ],
    ),
    "desc datasource df": _FILE_SOURCE,
    "desc datasource json": _FILE_SOURCE,
    "desc datasource xml": _FILE_SOURCE,
}
