"""The procedures that tell an account its own rights, and an administrator everyone's."""

from collections.abc import Iterator, Mapping

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import Grant, Grantee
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


def _catalog_permissions(call: ProcedureCall) -> Iterator[Row]:
    """One row for each grant. Anyone but an administrator sees only their own, and gets no error."""
    estate, privileges = call.context.estate, call.context.privileges
    if not privileges.server_admin:
        for database, level in privileges.levels.items():
            own = Grant(database, None, ("connect", level.name.lower()), (), None)
            yield call.context.session.user, False, None, None, *_grant_cells(own)
        return
    for user, grantee in estate.users.items():
        if grantee.is_admin:
            yield user, True, None, None, *_grant_cells(None)
        yield from ((user, grantee.is_admin, None, None, *_grant_cells(grant)) for grant in grantee.grants)
        for role in grantee.roles:
            yield from ((user, grantee.is_admin, *cells) for cells in _role_cells(role, estate.roles))
    for role in estate.roles:
        yield from ((None, False, *cells) for cells in _role_cells(role, estate.roles))


def _role_cells(role: str, roles: Mapping[str, Grantee]) -> Iterator[Row]:
    inherited = [role]
    for name in inherited:
        grantee = roles.get(name, Grantee(False, (), ()))
        inherited += (parent for parent in grantee.roles if parent not in inherited)
        yield from ((role, None if name == role else name, *_grant_cells(grant)) for grant in grantee.grants)


def _grant_cells(grant: Grant | None) -> Row:
    grant = grant or Grant("", None, (), (), None)
    granted = {("element" if grant.view else "db") + privilege for privilege in grant.privileges}
    flags = (right in granted for right in (*_DATABASE_RIGHTS, *_ELEMENT_RIGHTS))
    return grant.database or None, grant.view, *flags, ",".join(grant.columns) or None, grant.rows, None


PROCEDURES = [
    Procedure(
        "CATALOG_PERMISSIONS",
        _catalog_permissions,
        inputs=[],
        outputs=[
            *texts("username"),
            *booleans("globaladmin"),
            *texts("userrolename", "rolename", "dbname", "elementname"),
            *booleans(*_DATABASE_RIGHTS, *_ELEMENT_RIGHTS),
            *texts("columnpermissions", "rowpermissions", "custompermissions"),
        ],
    ),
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
    ),
]
