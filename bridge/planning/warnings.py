"""The warnings that say what a plan leaves undone, and why."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence

from bridge.mapping.desired import Desired, shorten
from bridge.model.asset import KEPT_BY, RESTORED_AT, WRITTEN_VALUES, Asset, Marks
from bridge.model.capabilities import Capabilities
from bridge.model.curation import MarkKind
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.model.request import SyncRequest
from bridge.model.text import counted, some_of
from bridge.planning.absence import Absence
from bridge.planning.change import Change, Differ, is_single
from bridge.planning.column_mapping import MAPPING
from bridge.planning.existing import Existing
from bridge.planning.fields import is_foreign_text
from bridge.planning.marks import mark_steps
from bridge.planning.ownership import stewards_fields
from metamodel import Kind

OVERDUE = "curated_work_kept"


def mark_warnings(asset: Asset, entity: Entity | None, differ: Differ) -> Iterator[SyncWarning]:
    def warning(code: str, message: str) -> SyncWarning:
        return SyncWarning(code, asset.id.qualified(differ.prefix), message)

    if asset.marks and asset.marks.given and (no_room := mark_steps(asset.marks, entity, differ.vocabulary).no_room):
        yield warning(
            "no_room", f"It has as many labels or contacts as the catalog allows, so it lacks {some_of(no_room)}."
        )
    for (kind, key), given in asset.marks.given.items() if asset.marks else ():
        if kind is MarkKind.ATTRIBUTE and len(given.value) > differ.vocabulary.lengths[key]:
            yield warning(
                "text_shortened", f"The {given.cause} gives more than {key} can hold, so its end is left out."
            )


def link_warnings(asset: Asset, entity: Entity | None, differ: Differ, absence: Absence) -> Iterator[SyncWarning]:
    def warning(code: str, message: str) -> SyncWarning:
        return SyncWarning(code, asset.id.qualified(differ.prefix), message)

    for name, link in asset.links.items() if asset.id.kind is not Kind.PROCESS else ():
        wanted = {target: differ.resolve(target) for target in link.targets if isinstance(target, AssetId)}
        for missing in (target for target, resolved in wanted.items() if not resolved):
            # A skipped view has no asset only if a filter excludes it.
            is_excluded = absence.is_excluded(missing) or absence.is_skipped(missing)
            if missing.database != asset.id.database or not is_excluded:
                advice = f'Sync "{missing.database}" together with this database or before it, and the link is made'
                message = f"It uses {missing.qualified(differ.prefix)}, which is not in the catalog. {advice}."
                yield warning("link_target_missing", message)
        # Hidden data sources are reported once for the database, not for each view.
        confirmed = set(wanted.values())
        if is_single(asset.id.kind, name) and any(confirmed) and confirmed.isdisjoint(differ.after(name, link, entity)):
            yield warning(
                "edit_kept", f"A steward's {name} stays in place of Denodo's. To get Denodo's, remove the link."
            )
        for kept in differ.after(name, link, entity) if name == "dependencies" else ():
            if entity and kept not in confirmed and differ.is_bridges_link(entity, name, str(kept)):
                message = f"Denodo did not confirm its input {differ.name_of(kept)}, but may be hiding it."
                yield warning("link_kept", f"{message} The link is kept.")


def field_warnings(asset: Asset, entity: Entity, change: Change | None, differ: Differ) -> Iterator[SyncWarning]:
    """Lists the stewards' values that stand in place of Denodo's, and once the old texts that may be stewards'."""
    stored, written = entity.attributes, change.attributes if change else {}
    name = asset.id.qualified(differ.prefix) if change else entity.qualified_name
    if WRITTEN_VALUES in written and "description" in differ.unproven_fields(entity, asset.attributes):
        place = "userDescription" if asset.attributes.get("description") else "description"
        problem = f"Neither {differ.origin} nor the history has its description"
        message = f"{problem}, so it is kept as a steward's, in {place}."
        yield SyncWarning("old_text_kept", name, f"{message} If it is only outdated, delete it.")
    unwritten = [
        field
        for field, value in asset.attributes.items()
        if value is not None and stored.get(field) != value and field not in written
    ]
    if unwritten:
        stewards = stewards_fields(entity) | differ.unproven_fields(entity, asset.attributes)
        stewards |= {MAPPING} if is_foreign_text(stored.get(MAPPING)) else set()
        for field in filter(stewards.__contains__, unwritten):
            denodos = shorten(str(asset.attributes[field]), 200)
            problem = f"A steward's {field} stays in place of {differ.origin}'s, \"{denodos}\""
            message = f"{problem}. To get {differ.origin}'s, clear the field."
            yield SyncWarning("edit_kept", name, message)


def overdue_warnings(overdue: Sequence[Entity], suggestions: Container[AssetId]) -> Iterator[SyncWarning]:
    for entity in overdue:
        advice = 'To delete it, approve a plan, or send "forceDeletion": true with "graceDays": 0'
        if entity.id in suggestions:
            advice = f'It seems to be renamed: see "renameSuggestions". {advice}'
        message = f"Its grace period is over, but it holds stewards' work, so it goes only when someone asks. {advice}."
        yield SyncWarning(OVERDUE, entity.qualified_name, message)


def database_warnings(desired: Desired, existing: Existing, request: SyncRequest) -> Iterator[SyncWarning]:
    stored = [entity.id.database for entity in existing.entities if entity.id.kind is Kind.DATABASE]
    if stored and not existing.server:
        message = "The server asset was deleted, and is made again. A database is linked to it when it is next synced."
        yield SyncWarning("server_restored", desired.prefix, f"{message} One that Denodo has dropped must be named.")
    databases_read = {fold(database.name): database for database in desired.estate.databases}
    for name in request.drop_databases:
        database = databases_read.get(fold(name))
        is_emptied = (
            (database.complete and not database.views) if database else request.asks_for(name) and request.prune
        )
        if fold(name) in map(fold, desired.estate.visible) and not is_emptied:
            yield SyncWarning(
                "database_not_dropped", None, f'"dropDatabases" names "{name}", in which Denodo may still have views.'
            )
        elif fold(name) not in map(fold, stored):
            yield SyncWarning("database_not_dropped", None, f'"dropDatabases" names "{name}", which the catalog lacks.')


def capability_warnings(
    marks: Iterable[Marks | None],
    capabilities: Capabilities,
    request: SyncRequest,
    *,
    rules_give_collections: bool = False,
) -> Iterator[SyncWarning]:
    """Yields one warning that lists the features that were asked for, but that this catalog lacks."""
    lacks = []
    if (request.collection_id or request.collection_for_new) and not capabilities.has_collections:
        key = "collectionId" if request.collection_id else "collectionForNew"
        lacks.append(f'no collections, so "{key}" is ignored')
    elif rules_give_collections and not capabilities.has_collections:
        lacks.append("no collections, so the rules' collections are ignored")
    if not capabilities.has_contacts and any(
        mark.kind is MarkKind.CONTACT for asset_marks in marks if asset_marks for mark in asset_marks.given
    ):
        lacks.append("no contacts, so the rules' owners and experts are not written")
    if lacks:
        yield SyncWarning("catalog_lacks", None, f"{capabilities.name} has {', and '.join(lacks)}.")


def retention_warnings(retained: Sequence[Entity], absence: Absence, prefix: str) -> Iterator[SyncWarning]:
    """Explains why entities stay in the catalog although the sync has no asset for them."""
    retained = [entity for entity in retained if KEPT_BY not in entity.attributes]
    excluded = Counter(entity.id.database for entity in retained if absence.is_excluded(entity.id))
    for database, number in excluded.items():
        advice = 'To remove them, send "prune": true, and approve the deletion'
        message = f"A filter excludes {counted(number, 'asset')} that the catalog has. {advice}."
        yield SyncWarning("excluded", AssetId(Kind.DATABASE, database).qualified(prefix), message)
    absent = [
        entity for entity in retained if not absence.is_excluded(entity.id) and RESTORED_AT not in entity.attributes
    ]
    if absence.partial:
        if lacking := sum(entity.id.kind is not Kind.PROCESS for entity in absent):
            message = f"The catalog has {counted(lacking, 'asset')} that the export lacks. They stay, as an export may"
            yield SyncWarning(
                "export_partial", None, f'{message} be partial. If it is not, send "exportComplete": true.'
            )
        return
    for entity in absent:
        if entity.id.kind is Kind.DATABASE:
            name = entity.id.database
            cause = f'Denodo does not list "{name}": it was dropped, or the account lost CONNECT'
            cause = cause if absence.lists_databases else f'The export does not hold "{name}"'
            advice = 'It stays in the catalog. If it was dropped, name it in "dropDatabases"'
            yield SyncWarning("database_hidden", entity.qualified_name, f"{cause}. {advice}.")
