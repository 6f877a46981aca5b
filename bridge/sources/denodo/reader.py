"""Reads the requested databases of one server."""

import contextlib
import logging
from collections.abc import Iterator, Sequence

from bridge.config.denodo import DenodoSettings
from bridge.mapping.rules.filters import Filters
from bridge.model.errors import BridgeError
from bridge.model.estate import UNKNOWN, Database, Estate, Gap, Rights, Unknown
from bridge.sources.denodo.associations import read_associations
from bridge.sources.denodo.database import build_database, find_gaps
from bridge.sources.denodo.lineage import LineageReader
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.procedures import read_listing, read_rows
from bridge.sources.denodo.rights import read_rights
from bridge.sources.denodo.session import Refused, Session, identifier
from bridge.sources.denodo.tags import Tags, read_tags
from bridge.sources.source import ReadScope

log = logging.getLogger(__name__)


def read_server_estate(settings: DenodoSettings, scope: ReadScope) -> Estate:
    request, filters = scope.request, scope.filters
    gaps: dict[Gap, None] = {}
    with Pool(settings, scope.stop) as pool:

        def current_rights() -> Rights:
            try:
                return read_rights(pool.first, settings.username)
            except Refused as error:
                message = f"The account's rights could not be read ({error.cause}), so the bridge deletes nothing."
                gaps[Gap(None, "rights_unread", message)] = None
                return Rights()

        # A grant can change during the read, so only what holds before and after it counts.
        rights_before = current_rights()
        visible = list_databases(pool.first)
        names = [name for name in visible if request.reads(name) and filters.keeps_database(name)]
        descriptions = _descriptions(pool.first, names)
        readings = list(pool.map(lambda session, name: DatabaseReading(session, name, filters, settings.tags), names))

        def build(rights: Rights) -> list[Database]:
            return [reading.database(descriptions.get(reading.name, UNKNOWN), rights) for reading in readings]

        databases = build(rights_before)
        lineage = LineageReader(pool, settings).read(databases, scope.caches(), full=request.full)
        rights_after = current_rights()

    rights = rights_before & rights_after
    if rights_after != rights_before:
        databases = build(rights)
        lineage.caches = {}
    databases = list(map(lineage.added_to, databases))
    for reading, database in zip(readings, databases, strict=True):
        gaps |= dict.fromkeys([*reading.gaps(database, rights), *lineage.gaps(database)])
    gaps |= dict.fromkeys(filters.gaps(databases, visible))
    if cause := next(filter(None, (reading.tags_refused for reading in readings)), None):
        message = f"Tags could not be read ({cause}), so the catalog keeps those that it has."
        gaps[Gap(None, "tags_unread", f"{message} If this Denodo has none, set denodo.tags=false.")] = None
    return Estate(settings.address, rights, visible, tuple(databases), tuple(gaps))


class DatabaseReading:
    """The rows read for one database. How far they can be trusted depends on the rights that are passed in later."""

    def __init__(self, session: Session, name: str, filters: Filters, with_tags: bool) -> None:
        log.info('Reading Denodo database "%s"', name)
        self.name = name
        self._filters = filters
        listing = read_listing(session, name)
        self._associations = read_associations(session, name)
        self._tags, self.tags_refused = Tags(), ""
        try:
            if with_tags:
                self._tags = read_tags(session, name, listing.views)
        except Refused as error:
            self.tags_refused = error.cause
        self._rows = read_rows(session, name, listing)

    def database(self, description: str | Unknown | None, rights: Rights) -> Database:
        database = self._tags.added_to(build_database(self.name, description, self._rows, rights))
        return self._filters.applied_to(self._associations.added_to(database, rights))

    def gaps(self, database: Database, rights: Rights) -> Iterator[Gap]:
        yield from find_gaps(database, self._rows, rights)
        if cause := self._associations.refusal:
            message = f'The associations of "{self.name}" could not all be read ({cause}), so they stay as they are.'
            yield Gap(self.name, "associations_unread", message)


def list_databases(session: Session) -> tuple[str, ...]:
    names = sorted({row["name"] for row in session.fetch("LIST DATABASES", labels=("name",)) if row["name"]})
    if not names:
        # Every server has `admin`, and an account that signed in can connect to something.
        message = "Denodo lists no database at all. Grant the account CONNECT on those to sync."
        raise BridgeError("denodo_failed", message)
    return tuple(names)


def _descriptions(session: Session, names: Sequence[str]) -> dict[str, str | Unknown | None]:
    descriptions: dict[str, str | Unknown | None] = {}
    with contextlib.suppress(Refused):  # Denodo 7 lacks the procedure.
        rows = session.fetch("SELECT * FROM GET_DATABASES()", labels=("db_name", "description"))
        descriptions = {row["db_name"] or "": row["description"] for row in rows}
    for name in names:
        if name not in descriptions:
            with contextlib.suppress(Refused):
                for row in session.fetch(f"DESC DATABASE {identifier(name)}", labels=("description",)):
                    descriptions[name] = row["description"]
    return descriptions
