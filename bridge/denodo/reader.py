"""Reads the requested databases of one server."""

import contextlib
import logging
import threading
from collections.abc import Callable, Sequence

from bridge.config.denodo import DenodoSettings
from bridge.denodo.database import build_database, find_gaps
from bridge.denodo.lineage import LineageReader
from bridge.denodo.procedures import read_rows
from bridge.denodo.rights import read_rights
from bridge.denodo.session import Refused, Session, identifier
from bridge.errors import BridgeError
from bridge.estate import UNKNOWN, Estate, Gap, Rights, Unknown

log = logging.getLogger(__name__)


def read_estate(settings: DenodoSettings, wanted: Callable[[str], bool], stop: threading.Event) -> Estate:
    gaps: dict[Gap, None] = {}
    with Session(settings, stop) as session:

        def current_rights() -> Rights:
            try:
                return read_rights(session, settings.username)
            except Refused as error:
                message = f"The account's rights could not be read ({error.cause}), so nothing is taken as deleted."
                gaps[Gap(None, "rights_unread", message)] = None
                return Rights()

        # A grant can change during the read, so only what holds before and after it counts.
        rights = current_rights()
        visible = _list_databases(session)
        names = [name for name in visible if wanted(name)]
        descriptions = _descriptions(session, names)
        rows, details = {}, {}
        lineage = LineageReader(session, settings)
        for name in names:
            log.info('Reading Denodo database "%s"', name)
            rows[name] = read_rows(session, name)
            details[name] = lineage.read(build_database(name, None, rows[name], rights))
        rights &= current_rights()

    databases = []
    for name in names:
        database = build_database(name, descriptions.get(name, UNKNOWN), rows[name], rights)
        databases.append(details[name].added_to(database))
        gaps |= dict.fromkeys([*find_gaps(database, rows[name], rights), *details[name].gaps(name)])
    return Estate(settings.address, rights, visible, tuple(databases), tuple(gaps))


def _list_databases(session: Session) -> tuple[str, ...]:
    names = sorted({row["name"] for row in session.fetch("LIST DATABASES", labels=("name",)) if row["name"]})
    if not names:
        # Every server has `admin`, and an account that signed in can connect to something.
        message = "Denodo lists no database at all. Grant the account CONNECT on those to sync."
        raise BridgeError("denodo_failed", message)
    return tuple(names)


def _descriptions(session: Session, names: Sequence[str]) -> dict[str, str | Unknown | None]:
    found: dict[str, str | Unknown | None] = {}
    with contextlib.suppress(Refused):  # Denodo 7 lacks the procedure.
        rows = session.fetch("SELECT * FROM GET_DATABASES()", labels=("db_name", "description"))
        found = {row["db_name"] or "": row["description"] for row in rows}
    for name in names:
        if name not in found:
            with contextlib.suppress(Refused):
                for row in session.fetch(f"DESC DATABASE {identifier(name)}", labels=("description",)):
                    found[name] = row["description"]
    return found
