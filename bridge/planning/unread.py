"""Decides which of the requested databases a sync must report as unread."""

from collections import Counter
from collections.abc import Iterable

from bridge.model.asset import KEPT_BY, RESTORED_AT
from bridge.model.entity import Entity
from bridge.model.estate import Database, Estate, fold
from bridge.model.request import SyncRequest
from bridge.model.text import counted
from bridge.planning.absence import Absence
from metamodel import Kind


def unread_databases(
    estate: Estate, request: SyncRequest, retained: Iterable[Entity], absence: Absence
) -> dict[str, str]:
    """Returns the reason for each unread database, by name.

    `retained` are the entities that the catalog keeps although the source did not show them. A partial export does not
    count as unread. Nor does a database in which the account has always seen only some views.
    """
    named = {fold(name) for name in request.databases}
    unseen = [
        entity
        for entity in retained
        if not (absence.is_excluded(entity.id) or entity.attributes.keys() & {KEPT_BY, RESTORED_AT})
    ]
    unlisted = [entity.id.database for entity in unseen if entity.id.kind is Kind.DATABASE]
    hidden: Counter[str] = Counter()
    if not estate.source.lists_databases:
        reasons = {name: "the export does not hold it" for name in unlisted if fold(name) in named}
    else:
        reasons = dict.fromkeys(unlisted, "Denodo does not list it")
        hidden.update(fold(entity.id.database) for entity in unseen if _is_hidden(entity, estate))
    # With "*", a single closed database is usually the one that the account only signs in to, so it is not reported.
    all_are_closed = all(map(estate.is_closed, estate.databases))
    for database in estate.databases:
        is_wanted = all_are_closed or fold(database.name) in named
        if reason := _reason(database, hidden[fold(database.name)], is_wanted and estate.is_closed(database)):
            reasons[database.name] = reason
    return dict(sorted(reasons.items()))


def _is_hidden(entity: Entity, estate: Estate) -> bool:
    """Whether the entity's absence makes its database unread.

    If the account has full rights, missing columns affect only their view, which gets a warning of its own.
    """
    if entity.id.kind is Kind.COLUMN:
        return not estate.rights.sees_all_of(entity.id.database)
    return entity.id.kind in (Kind.VIEW, Kind.DATASOURCE)


def _reason(database: Database, hidden_assets: int, is_closed: bool) -> str | None:
    if database.failure:
        return database.failure
    if hidden_assets:
        return f"the account can no longer see {counted(hidden_assets, 'asset')} that the catalog has"
    if not all(exclusion.is_decided for exclusion in database.excluded.values()):
        return "a filter needs tags or folders that could not be read"
    if is_closed:
        return "the account can see no view in it"
    return None
