"""The procedure that tells an account its own rights."""

from collections.abc import Iterator

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.privileges import Level
from bridge.sandbox.denodo.procedure import Procedure, ProcedureCall
from bridge.sandbox.denodo.results import ResultField, Row, booleans, texts

# No grant gives WRITE or CREATE alone, so those go with administration.
_DATABASE_RIGHTS = {
    "dbadmin": Level.ADMIN,
    "dbconnect": Level.CONNECT,
    "dbcreate": Level.ADMIN,
    "dbexecute": Level.EXECUTE,
    "dbwrite": Level.ADMIN,
    "dbmetadata": Level.METADATA,
}
_ELEMENT_RIGHTS = {
    "elementmetadata": Level.METADATA,
    "elementexecute": Level.EXECUTE,
    "elementwrite": Level.ADMIN,
}


def _get_permissions(call: ProcedureCall) -> Iterator[Row]:
    context, user = call.context, call.text("input_user_name")
    privileges = context.privileges
    if user != context.session.user:
        if privileges.server_admin:
            raise VqlError(f"The user '{user}' does not exist")
        raise VqlError("Only an administrator can ask about the privileges of another user")

    if not context.quirks.permissions_have_rows:
        return
    for database in context.visible_databases(call.text("input_database_name")):
        level = privileges.level(database.name)
        account = user, privileges.server_admin, database.name
        on_database = [
            level >= needed if context.quirks.implied_privileges_shown else needed in (level, Level.CONNECT)
            for needed in _DATABASE_RIGHTS.values()
        ]
        yield *account, None, None, *on_database, *[None] * len(_ELEMENT_RIGHTS)

        on_element = [max(level, Level.METADATA) >= needed for needed in _ELEMENT_RIGHTS.values()]
        if level >= Level.METADATA:
            for source in database.datasources.values():
                yield *account, source.name, "Data source", *on_database, *on_element
        for view in call.visible_views([database]):
            yield *account, view.name, "View", *on_database, *on_element


PROCEDURES = [
    Procedure(
        "GET_CATALOG_EFFECTIVE_PERMISSIONS",
        _get_permissions,
        inputs=texts("input_user_name", "input_database_name"),
        mandatory=["input_user_name"],
        outputs=[
            *texts("username"),
            *booleans("globaladmin"),
            *texts("dbname"),
            ResultField("elementname", keeps_null=True),
            *texts("elementype"),  # the manual's spelling
            *booleans(*_DATABASE_RIGHTS, *_ELEMENT_RIGHTS),
        ],
    )
]
