"""All that the catalog holds about one asset, for its page."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bridge.catalog.entities import Detail, Entities, ours
from bridge.catalog.http import CatalogError
from bridge.config.settings import Settings
from bridge.model.asset import OBSOLETE_SINCE
from bridge.model.entity import Entity
from bridge.model.errors import Rejected
from bridge.model.names import AssetId
from bridge.model.search import ViewNote
from bridge.operations.lineage import read_view, root_of
from bridge.operations.page_reads import ask_catalog
from bridge.operations.tracing import Trace, trace_around
from bridge.state.search import SearchFile
from metamodel import DENODO_KINDS, LINEAGE_ENDS, Kind

MAX_RELATED = 200
_TRACED = (Kind.VIEW, Kind.TABLE, Kind.WEBSERVICE, Kind.PROCEDURE)
_SHOWN_OTHERWISE = ("columns", "dependencies", "used_by", "db", "server", "tables")


class AssetQuestion(NamedTuple):
    id: AssetId
    column: str | None
    depth: int
    expanded: Collection[str]


@dataclass(frozen=True)
class AssetDetails:
    entity: Entity
    columns: Sequence[Entity]
    related: Sequence[Entity]
    """Its data source, policies, associations, jobs and so on."""
    related_left_out: int
    trace: Trace | None
    notes: Mapping[str, ViewNote]
    """By qualified name, for the views in the trace."""
    obsolete: Collection[str]
    """The qualified names of the obsolete assets among the entity, its columns and the trace."""
    lacks_column: bool
    """Whether the column that was asked for does not exist, so that the whole asset is traced."""


def asset_details(settings: Settings, question: AssetQuestion) -> AssetDetails:
    read = partial(_read, question, SearchFile(settings.state_dir, settings.prefix))
    return ask_catalog(settings, read, owns_every_kind=question.id.kind not in DENODO_KINDS)


def _read(question: AssetQuestion, search: SearchFile, entities: Entities) -> AssetDetails:
    asset_id = question.id
    if asset_id.kind is Kind.VIEW:
        entity, columns = read_view(entities, asset_id.database, asset_id.name)
    else:
        entity, columns = _read_other(entities, asset_id)
    trace, notes = None, {}
    has_column = (question.column or "").lower() in {column.id.detail.lower() for column in columns}
    column = question.column if has_column else None
    if asset_id.kind in _TRACED:
        trace = trace_around(entities, root_of(entity, columns, column), question.depth, question.expanded)
        if entity.guid not in trace.datasets:
            raise Rejected("unknown_asset", f"{entity.qualified_name} has just been deleted from the catalog.")
        notes = search.notes({trace.datasets[node.guid].qualified_name for node in trace.upstream})
    traced = trace.datasets.items() if trace else ()
    views_processes = {guid for guid, summary in traced if summary.id.is_ours and summary.id.kind is Kind.PROCESS}
    guids = [guid for guid in dict.fromkeys(_related_guids(entity, columns)) if guid not in views_processes]
    related = sorted(entities.by_guid(guids[:MAX_RELATED], Detail.BARE, forbidden=set()), key=_by_name)
    names = {shown.qualified_name for shown in (entity, *columns)}
    names |= {trace.name_of(end) for step in trace.ranks for end in (step.source, step.target)} if trace else set()
    obsolete = search.obsolete_among(names)
    obsolete |= {shown.qualified_name for shown in (entity, *columns) if OBSOLETE_SINCE in shown.attributes}
    left_out, lacks_column = len(guids[MAX_RELATED:]), bool(question.column and not has_column)
    return AssetDetails(entity, columns, related, left_out, trace, notes, obsolete, lacks_column)


def _read_other(entities: Entities, asset_id: AssetId) -> tuple[Entity, list[Entity]]:
    try:
        found = ours(entities.by_name([asset_id], Detail.LEAN_ALONE))
    except CatalogError as error:
        if error.http_status not in (400, 404):  # These mean that the type is not installed.
            raise
        found = []
    if not found:
        raise Rejected("unknown_asset", f"The catalog has no {asset_id.qualified(entities.prefix)[:300]}.")
    column_guids = found[0].links.get("columns", ()) if asset_id.kind is Kind.TABLE else ()
    columns = ours(entities.by_guid(column_guids, Detail.LEAN))
    return found[0], sorted(columns, key=lambda column: (column.attributes.get("position", 0), column.id))


def _related_guids(entity: Entity, columns: Sequence[Entity]) -> Iterator[str]:
    left_out = (*_SHOWN_OTHERWISE, "views") if entity.id.kind is Kind.DATABASE else _SHOWN_OTHERWISE
    yield from (guid for end, guids in entity.links.items() if end not in left_out for guid in guids)
    yield from (guid for column in columns for guid in column.links.get("policies", ()))
    yield from (str(relation.target) for relation in entity.relations if relation.end in LINEAGE_ENDS)


def _by_name(entity: Entity) -> str:
    return entity.qualified_name
