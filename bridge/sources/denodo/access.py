"""Reads the grants of a server's roles and users."""

from collections import defaultdict
from itertools import pairwise

from bridge.model.access import Access, Grant, Holder, Restriction, Scope
from bridge.model.estate import Rights
from bridge.model.redaction import hide_literals
from bridge.sources.connection import Row, is_true
from bridge.sources.denodo.parts import ROW_LIMIT
from bridge.sources.denodo.session import Refused, Session

_PRIVILEGES = ("admin", "connect", "metadata", "execute", "write", "insert", "update", "delete")
_RESTRICTIONS = {"columnpermissions": "columns", "rowpermissions": "rows", "custompermissions": "custom policy"}
_REQUIRED = ("username", "userrolename", "dbname", "elementname", "dbconnect", "dbexecute", "elementexecute")
_OPTIONAL = (
    *("globaladmin", "rolename", "elementype", "elementtype", *_RESTRICTIONS),
    *(level + privilege for level in ("db", "element") for privilege in _PRIVILEGES),
)


def read_access(session: Session, rights: Rights) -> Access:
    try:
        rows = session.fetch("SELECT * FROM CATALOG_PERMISSIONS()", labels=_REQUIRED, optional=_OPTIONAL)
    except Refused as error:
        return Access(problems=(f"The grants could not be read ({error.cause}). Use an administrator, or an export.",))
    grants: dict[Holder, dict[Scope, Grant]] = defaultdict(dict)
    roles: dict[Holder, set[str]] = defaultdict(set)
    for row in rows:
        # A row names the user, the role that the user holds, and the role from which that one inherits the grant.
        named = (
            Holder("user", row["username"] or ""),
            *(Holder("role", row[key] or "") for key in ("userrolename", "rolename")),
        )
        if not (chain := [holder for holder in dict.fromkeys(named) if holder.name]):
            continue
        for member, role in pairwise(chain):
            roles[member].add(role.name)
            grants.setdefault(member, {})
        if is_true(row["globaladmin"]):
            grants[chain[0]][Scope()] = Grant(frozenset(["ADMIN"]))
        _add_grants(row, grants[chain[-1]])
    problems = []
    if not rights.server_admin:
        problems.append("Denodo shows other accounts' grants only to an administrator. Use one, or an export.")
    if len(rows) == ROW_LIMIT:
        problems.append(f"Denodo's list of grants stops at {ROW_LIMIT:,} rows. Use an export.")
    return Access(dict(grants), dict(roles), tuple(problems))


def _add_grants(row: Row, grants: dict[Scope, Grant]) -> None:
    database, element = (row["dbname"] or "").lower(), (row["elementname"] or "").lower()
    is_view = "view" in (row["elementype"] or row["elementtype"] or "view").lower()
    if not database or (element and not is_view):
        return
    level, scope = "element" if element else "db", Scope(database, element)
    privileges = {privilege.upper() for privilege in _PRIVILEGES if is_true(row[level + privilege])}
    # The form of these texts is not documented, so they are shown and not parsed.
    restrictions = [
        Restriction(f"{noun}: {hide_literals(text)}") for label, noun in _RESTRICTIONS.items() if (text := row[label])
    ]
    before = grants.get(scope, Grant())
    grants[scope] = Grant(
        before.privileges | privileges, None, tuple(dict.fromkeys((*before.restrictions, *restrictions)))
    )
