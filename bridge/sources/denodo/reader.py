"""Reads the requested databases of one server."""

import contextlib
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.mapping.rules.filters import Filters
from bridge.model.errors import BridgeError
from bridge.model.estate import UNKNOWN, Database, Estate, Gap, Rights, Unknown, ViewRef, fold
from bridge.model.quoting import vql_name
from bridge.model.request import SyncRequest
from bridge.model.text import some_of
from bridge.sources.denodo.access import read_access
from bridge.sources.denodo.associations import Associations, confirm_associations, read_associations
from bridge.sources.denodo.cache import Cache, Seen
from bridge.sources.denodo.database import build_database, find_gaps
from bridge.sources.denodo.lineage import LineageReader
from bridge.sources.denodo.losses import SeenOf, doubted_inputs, doubted_tags, with_catalogs_evidence
from bridge.sources.denodo.other_elements import OtherElements, read_other_elements, read_policies
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.procedures import DatabaseRows, read_listing, read_rows, unlisted
from bridge.sources.denodo.renewal import Renewals
from bridge.sources.denodo.rights import read_rights
from bridge.sources.denodo.session import Refused, Session, remedy_for
from bridge.sources.denodo.tags import Tags, list_tags, read_tags
from bridge.sources.denodo.wrappers import WrapperReader
from bridge.sources.source import ReadScope, StoredView

log = logging.getLogger(__name__)


def read_server_estate(settings: DenodoSettings, scope: ReadScope) -> Estate:
    request, filters = scope.request, scope.filters
    gaps: dict[Gap, None] = {}
    with Pool(settings, scope.stop, scope.call_log) as pool:

        def current_rights() -> Rights:
            try:
                return read_rights(pool.first, settings.username)
            except Refused as error:
                message = f"The account's rights could not be read ({error.cause}), so the bridge deletes nothing."
                advice = "Let the account call GET_CATALOG_EFFECTIVE_PERMISSIONS."
                gaps[Gap(None, "rights_unread", f"{message} {advice}")] = None
                return Rights(is_known=False)

        # A grant can change during the read, so only what holds before and after it counts.
        rights_before = current_rights()
        visible = list_databases(pool.first)
        names = [name for name in visible if request.reads(name) and filters.keeps_database(name)]
        descriptions = _descriptions(pool.first, names)
        readings = list(pool.map(lambda session, name: DatabaseReading(session, name, filters, settings.tags), names))
        stored = scope.stored_views() if scope.stored_views else {}
        caches = {ref: Cache.from_text(view.cache) for ref, view in stored.items()}
        seen = {ref: facts for reading in readings for ref, facts in reading.seen_before(stored, caches)}
        _confirm(pool, readings, set(visible), seen)

        def build(rights: Rights) -> list[Database]:
            return [reading.database(descriptions.get(reading.name, UNKNOWN), rights) for reading in readings]

        databases = build(rights_before)
        asked_about = [_sample(database, scope.sample) for database in databases]
        elements = {reading.name: reading.rows.elements for reading in readings}
        wrappers = WrapperReader(pool, elements, rights_before)
        if settings.sources:
            wrappers.read(asked_about, {} if request.full else seen)
            seen |= {ref: seen.get(ref, Seen())._replace(wrapper_source=new) for ref, new in wrappers.found.items()}
        dates = {name: listed.wrappers.get("jdbc", {}) for name, listed in elements.items()}
        renewals = Renewals(settings.state_dir if scope.stored_views else None, str(settings.address))
        lineage_reader = LineageReader(pool, settings, caches, seen, dates, renewals, rights_before)
        lineage = lineage_reader.read(list(map(wrappers.added_to, asked_about)), full=request.full)
        # Policies choose their views and columns by tags, and need the same licence.
        has_tags = settings.tags and not any(reading.tags_refused for reading in readings)
        policies, has_all_policies, policy_gaps = (
            read_policies(pool.first, rights_before) if has_tags else ((), False, [])
        )
        gaps |= dict.fromkeys(policy_gaps)
        access = read_access(pool.first, rights_before) if "access" in scope.extras else None
        tags = list_tags(pool.first) if "tags" in scope.extras else None
        rights_after = current_rights()

    rights = rights_before & rights_after
    if rights_after != rights_before:
        databases = build(rights)
        lineage.may_cache = False
    else:
        renewals.save(names)
    databases = [lineage.added_to(wrappers.added_to(database)) for database in databases]
    for reading, database in zip(readings, databases, strict=True):
        if not is_only_for_signing_in(database, settings, request, rights):
            gaps |= dict.fromkeys([*reading.gaps(database, rights), *wrappers.gaps(database), *lineage.gaps(database)])
    gaps |= dict.fromkeys([*filters.gaps(databases, visible), *pool.observations.gaps()])
    if cause := next(filter(None, (reading.tags_refused for reading in readings)), None):
        message = f"Tags could not be read ({cause}), so the catalog keeps those that it has."
        gaps[Gap(None, "tags_unread", f"{message} If this Denodo has none, set denodo.tags=false.")] = None
    estate = Estate(settings.address, rights, visible, tuple(databases), tuple(gaps), access=access, tags=tags)
    return replace(estate, policies=policies, policies_complete=has_all_policies and rights.server_admin)


def is_only_for_signing_in(database: Database, settings: DenodoSettings, request: SyncRequest, rights: Rights) -> bool:
    """Whether it is the URL's database, on which an account needs no more than CONNECT."""
    is_closed = not (database.views or database.excluded or database.failure or rights.sees_all_of(database.name))
    name = fold(database.name)
    return is_closed and name == fold(settings.database) and name not in map(fold, request.named)


def _sample(database: Database, size: int | None) -> Database:
    if size is None:
        return database
    base_views = [view for view in database.views if view.kind == "base"]
    others = [view for view in database.views if view.kind != "base"]
    return replace(database, views=(*base_views[:size], *others[:size]))


class DatabaseReading:
    """The rows read for one database. How far they can be trusted depends on the rights that are passed in later."""

    def __init__(self, session: Session, name: str, filters: Filters, with_tags: bool) -> None:
        log.info('Reading Denodo database "%s"', name)
        self.name = name
        self._filters = filters
        self._associations, self._others = Associations(), OtherElements()
        self._tags, self.tags_refused = Tags(), ""
        self._doubted_tags: Collection[str] = ()
        try:
            listing = read_listing(session, name)
        except Refused as error:
            self.rows = unlisted(error)
            return
        self._associations = read_associations(session, name)
        self._others = read_other_elements(session, name, listing.elements)
        try:
            if with_tags:
                self._tags = read_tags(session, name, listing.views)
        except Refused as error:
            self.tags_refused = error.cause
        self.rows = read_rows(session, name, listing)

    def seen_before(
        self, stored: Mapping[ViewRef, StoredView], caches: Mapping[ViewRef, Cache]
    ) -> Iterator[tuple[ViewRef, Seen]]:
        """Yields what earlier syncs saw of each view that the catalog has."""
        for view in (ViewRef(self.name, name) for name in self.rows.views):
            if view in stored:
                yield view, with_catalogs_evidence(caches[view], stored[view], view, self.rows, self._tags)

    def confirm(
        self, session: Session, all_rows: Mapping[str, DatabaseRows], visible: Collection[str], seen_of: SeenOf
    ) -> None:
        """Asks again about what the catalog would lose. Call it once every database has been read."""
        name, rows = self.name, self.rows
        self._associations = confirm_associations(session, name, self._associations, rows.elements.associations)
        self.rows = replace(rows, doubted_dependencies=dict(doubted_inputs(session, name, all_rows, visible, seen_of)))
        try:
            if self._tags.complete_views:
                self._doubted_tags = doubted_tags(session, name, rows, self._tags, seen_of)
                self._tags = self._tags.doubting(self._doubted_tags)
        except Refused as error:
            self._tags, self.tags_refused = self._tags.doubting(rows.views), error.cause

    def database(self, description: str | Unknown | None, rights: Rights) -> Database:
        database = self._tags.added_to(build_database(self.name, description, self.rows, rights))
        return self._filters.applied_to(self._others.added_to(self._associations.added_to(database, rights)))

    def gaps(self, database: Database, rights: Rights) -> Iterator[Gap]:
        yield from find_gaps(database, self.rows, rights)
        yield from self._others.gaps(self.name)
        if cause := self._associations.problem_for(rights):
            message = f'The associations of "{self.name}" could not all be read ({cause}), so they stay as they are.'
            yield Gap(self.name, "associations_unread", f"{message} {remedy_for(cause)}.")
        if views := sorted(self._doubted_tags):
            message = f"Denodo's answers on the tags of {some_of(views)} disagree, so the catalog keeps those it has."
            advice = "If the server's last tag was taken off a view, drop that tag in Denodo, or edit the view."
            yield Gap(self.name, "tags_unread", f"{message} {advice}")


def _confirm(
    pool: Pool, readings: Sequence[DatabaseReading], visible: Collection[str], seen: Mapping[ViewRef, Seen]
) -> None:
    all_rows = {reading.name: reading.rows for reading in readings}

    def seen_of(view: ViewRef) -> Seen:
        return seen.get(view, Seen())

    list(pool.map(lambda session, reading: reading.confirm(session, all_rows, visible, seen_of), readings))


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
                for row in session.fetch(f"DESC DATABASE {vql_name(name)}", labels=("description",)):
                    descriptions[name] = row["description"]
    return descriptions
