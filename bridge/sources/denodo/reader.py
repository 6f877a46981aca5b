"""Reads the requested databases of one server."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.model.errors import BridgeError
from bridge.model.estate import UNKNOWN, Database, Estate, Gap, Listing, Policy, Rights, Unknown, ViewRef, fold
from bridge.model.quoting import vql_name
from bridge.model.request import SyncRequest
from bridge.sources.denodo.access import read_access
from bridge.sources.denodo.cache import Cache, Seen
from bridge.sources.denodo.database_reading import DatabaseReading
from bridge.sources.denodo.lineage import LineageReader
from bridge.sources.denodo.other_elements import read_policies
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.renewal import Renewals
from bridge.sources.denodo.rights import read_rights
from bridge.sources.denodo.session import Refused, Session
from bridge.sources.denodo.stamps import services_by_view
from bridge.sources.denodo.tags import list_tags
from bridge.sources.denodo.wrappers import WrapperReader
from bridge.sources.source import ReadScope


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
        # Policies choose their views and columns by tags, and need the same licence.
        has_tags = settings.tags and not any(reading.tags_refused for reading in readings)
        policies, has_all_policies, policy_gaps = (
            read_policies(pool.first, rights_before) if has_tags else ((), False, [])
        )
        gaps |= dict.fromkeys(policy_gaps)
        listing = _listing(visible, readings, descriptions, policies, rights_before)
        skipped = scope.choose_skipped(listing) if scope.choose_skipped else {}
        list(pool.map(lambda session, reading: reading.read_views(session, skipped.get(reading.name, ())), readings))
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
    unconfirmed = [reading.name for reading in readings if reading.has_unconfirmed_tags]
    estate = Estate(settings.address, rights, visible, tuple(databases), tuple(gaps), access=access, tags=tags)
    return replace(
        estate,
        policies=policies,
        policies_complete=has_all_policies and rights.server_admin,
        listing=_without_stamps(listing, names if rights_after != rights_before else unconfirmed),
    )


def _listing(
    visible: tuple[str, ...],
    readings: Sequence[DatabaseReading],
    descriptions: Mapping[str, str | Unknown | None],
    policies: Sequence[Policy],
    rights: Rights,
) -> Listing:
    services = services_by_view(reading.others for reading in readings)
    databases = {
        reading.name: reading.listed(services, rights, (descriptions.get(reading.name), policies))
        for reading in readings
    }
    tags = frozenset(tag for reading in readings for names in reading.tags.names.values() for tag in names)
    return Listing(visible, databases, tags)


def _without_stamps(listing: Listing, names: Collection[str]) -> Listing:
    """Makes the next quick sync read these databases again."""
    blank = {name: listing.databases[name]._replace(stamp="") for name in names}
    return listing._replace(databases={**listing.databases, **blank})


def is_only_for_signing_in(database: Database, settings: DenodoSettings, request: SyncRequest, rights: Rights) -> bool:
    """Whether it is the URL's database, on which an account needs no more than CONNECT."""
    is_closed = not (database.has_views or database.failure or rights.sees_all_of(database.name))
    name = fold(database.name)
    return is_closed and name == fold(settings.database) and name not in map(fold, request.named)


def _sample(database: Database, size: int | None) -> Database:
    if size is None:
        return database
    base_views = [view for view in database.views if view.kind == "base"]
    others = [view for view in database.views if view.kind != "base"]
    return replace(database, views=(*base_views[:size], *others[:size]))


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
