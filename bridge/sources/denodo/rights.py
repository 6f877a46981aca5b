"""Asks Denodo what the account may see."""

import contextlib

from bridge.model.estate import Rights, fold
from bridge.sources.connection import is_true
from bridge.sources.denodo.session import Refused, Session


def read_rights(session: Session, username: str | None) -> Rights:
    statement = "SELECT * FROM GET_CATALOG_EFFECTIVE_PERMISSIONS() WHERE input_user_name = ? AND elementname IS NULL"
    rows = session.fetch(
        statement,
        _user(session, username),
        labels=("globaladmin", "dbname", "elementname", "dbadmin", "dbconnect", "dbmetadata"),
        optional=("dbexecute", "dbwrite"),
    )
    if not rows:  # An account that has signed in has CONNECT somewhere.
        raise Refused(statement, "the result is empty")
    # Without CONNECT, Denodo ignores every other grant on a database.
    connected = [row for row in rows if not row["elementname"] and is_true(row["dbconnect"])]

    def databases_with(*grants: str) -> frozenset[str]:
        granted = (row for row in connected if any(is_true(row[grant]) for grant in grants))
        return frozenset(fold(row["dbname"] or "") for row in granted)

    return Rights(
        server_admin=any(is_true(row["globaladmin"]) for row in rows),
        metadata=databases_with("dbadmin", "dbexecute", "dbmetadata"),
        admin=databases_with("dbadmin"),
        execute=databases_with("dbadmin", "dbexecute"),
        write=databases_with("dbadmin", "dbwrite"),
    )


def _user(session: Session, username: str | None) -> str:
    """Asks Denodo who is signed in, because with Kerberos or OAuth the settings do not say."""
    with contextlib.suppress(Refused):
        for row in session.fetch("DESC SESSION", labels=("user",)):
            username = row["user"] or username
    if not username:
        raise Refused("DESC SESSION", "it names no user, and denodo.username is not set")
    return username
