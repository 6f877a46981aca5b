"""Asks Denodo what the account may see."""

from bridge.denodo.connection import is_true
from bridge.denodo.session import Refused, Session
from bridge.estate import Rights, fold


def read_rights(session: Session, username: str | None) -> Rights:
    rows = session.fetch(
        "SELECT * FROM GET_CATALOG_EFFECTIVE_PERMISSIONS() WHERE input_user_name = ? AND elementname IS NULL",
        _user(session, username),
        labels=("globaladmin", "dbname", "elementname", "dbadmin", "dbconnect", "dbmetadata"),
        optional=("dbexecute",),
    )
    metadata, admin = set(), set()
    for row in rows:
        # Without CONNECT, Denodo ignores every other grant on a database.
        if row["dbname"] and not row["elementname"] and is_true(row["dbconnect"]):
            if is_true(row["dbadmin"]):
                admin.add(fold(row["dbname"]))
            if any(is_true(row[grant]) for grant in ("dbadmin", "dbmetadata", "dbexecute")):
                metadata.add(fold(row["dbname"]))
    return Rights(any(is_true(row["globaladmin"]) for row in rows), frozenset(metadata), frozenset(admin))


def _user(session: Session, username: str | None) -> str:
    """With Kerberos or OAuth, the settings do not say who is signed in."""
    rows = session.fetch("DESC SESSION", labels=(), optional=("user",))
    user = (rows[0]["user"] if rows else None) or username
    if not user:
        raise Refused("DESC SESSION", "the result names no user")
    return user
