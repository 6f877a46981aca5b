"""Works out what the index should remember of a sync: before it writes, and after it has written everything."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from bridge.mapping.case_twins import has_number
from bridge.mapping.desired import Desired
from bridge.model.entity import Entity
from bridge.model.estate import CaseTwin, Database, DataSourceRef, Gap, View, ViewRef, fold
from bridge.model.index import DatabaseEntry, Index, ViewEntry, node_of
from bridge.model.names import SERVER, AssetId, parse, parse_any
from bridge.model.outcome import Outcome
from bridge.model.request import SyncRequest
from bridge.planning.existing import Existing
from bridge.planning.index.dependents import dataset_node, with_dependents
from bridge.planning.index.quick import listing_of, reaches, request_digest
from bridge.planning.ownership import has_claims
from bridge.planning.sync import SyncPlan
from metamodel import Kind

_REPEATED_FOR_SETTLED_VIEWS = ("source_not_found", "consumer_not_found", "column_untraced")
"""These warnings come from a view's flow, which a settled view still has."""
_WARNINGS_WITHOUT_ASSET = ("lookup_missing", "rule_value_invalid", "catalog_lacks")
"""These do not say which view they come from."""
_GAPS_FROM_GRANTS = ("limited_rights", "datasources_hidden")
"""A quick sync need not try these again, because a new grant changes the database's stamp."""


@dataclass(frozen=True)
class PlannedSync:
    """All that the index is told about one sync."""

    request: SyncRequest
    desired: Desired
    existing: Existing
    plan: SyncPlan
    index: Index
    digests: Mapping[ViewRef, str]
    entity_digests: Mapping[str, str]
    tagged_views: Set[ViewRef]
    started: int

    def has_unplanned_dependents(self) -> bool:
        """Whether the plan shows a new way, such as a summary's table, by which marks reach a view that it left out."""
        index = self.index
        known_edges = {edge for database in index.values() for edge in database.job_edges}
        sinks = {sink for _, sink in self._job_edges - known_edges}
        for view in self.plan.edges:
            sinks |= self._outputs(view).difference(self._known(view.database, view.name).outputs)
        left_out = [*self.desired.settled]
        left_out += (ViewRef(each.name, name) for each in self.desired.estate.databases for name in each.skipped)
        return not with_dependents(sinks, index).isdisjoint(node_of(*view) for view in left_out)

    def while_writing(self) -> dict[str, DatabaseEntry | None]:
        """Blanks the stamps of what is about to be written. If the sync is cut off, a quick one then finishes it."""
        by_database = defaultdict(list)
        for asset_id in self._written - {SERVER}:
            by_database[fold(asset_id.database)].append(asset_id)
        # None deletes a database's file, which may be there although it was made under other settings.
        return {
            key: self._blanked(self.index[key], written) if key in self.index else None
            for key, written in by_database.items()
        }

    def _blanked(self, entry: DatabaseEntry, written: Sequence[AssetId]) -> DatabaseEntry:
        names = [str(asset_id.name) for asset_id in written if asset_id.kind is Kind.VIEW]
        blank = partial(replace, stamp="", catalog_digest="", changed_at=self.started)
        views = entry.views | {name: blank(entry.views.get(name, ViewEntry())) for name in names}
        return replace(entry, stamp=entry.stamp if len(names) == len(written) else "", views=views)

    def once_written(self, outcome: Outcome) -> dict[str, DatabaseEntry | None]:
        """By folded name. None forgets a database that neither side has."""
        estate = self.desired.estate
        guids = {entity.id: entity.guid for entity in self.existing.entities if entity.id.kind is not Kind.COLUMN}
        guids |= {change.asset.id: change.entity.guid for change in self.plan.changes if change.entity}
        deleted = {entity.guid for entity in outcome.deleted}
        guids = {asset_id: guid for asset_id, guid in guids.items() if guid not in deleted} | outcome.created
        databases = {
            fold(asset_id.database): guid for asset_id, guid in guids.items() if asset_id.kind is Kind.DATABASE
        }
        leftovers = {fold(entity.id.database) for entity in self.plan.obsolete if entity.guid not in deleted}
        leftovers |= set(map(fold, self.plan.held))
        leftovers |= {fold(database.name) for database in estate.databases if estate.is_closed(database)}
        in_doubt = {fold(entity.id.database) for entity, _ in outcome.spared} | set(map(fold, self.plan.unread))
        in_doubt |= {fold(gap.database) for gap in self._gaps if gap.database and not gap.views}
        failed = {
            _or_its_view(asset_id) for name in outcome.failed if (asset_id := parse_any(self.desired.prefix, name))
        }
        # The writer leaves out whatever was still to be moved or deleted beside an asset that the catalog refused.
        in_doubt |= {
            fold(entity.id.database) for entity in self.plan.deletions if failed and entity.guid not in deleted
        }
        read = {fold(database.name): database for database in estate.databases}

        entries: dict[str, DatabaseEntry | None] = {}
        for key in filter(self.request.reads, {*read, *databases, *self.index, *map(fold, self.request.named)}):
            database, known = read.get(key), self.index.get(key)
            name = database.name if database else key
            is_narrow = known is not None and database is not None and bool(database.skipped)
            has_leftovers = key in leftovers or (is_narrow and known is not None and known.has_leftovers)
            stamp = listing_of(estate.listing, name).stamp if estate.listing and key not in in_doubt else ""
            entry = DatabaseEntry(
                name=name,
                stamp=stamp,
                guid=databases.get(key),
                has_leftovers=has_leftovers,
                request=request_digest(self.request, name, has_leftovers=has_leftovers),
                views=dict(self._views(database, guids)) if database else {},
                job_edges=tuple(sorted(self._job_edges.union(known.job_edges if known and is_narrow else ()))),
                changed_at=known.changed_at if known and known.stamp == stamp else self.started,
            )
            if refused := [asset_id for asset_id in failed if fold(asset_id.database) == key]:
                entry = self._blanked(entry, refused)
            is_wanted = database or entry.guid or (stamp == "filtered" and key in map(fold, self.request.named))
            entries[key] = entry if is_wanted else None
        return entries

    def _views(self, database: Database, guids: Mapping[AssetId, str]) -> Iterator[tuple[str, ViewEntry]]:
        estate, known = self.desired.estate, self.index.get(fold(database.name))
        stamps = listing_of(estate.listing, database.name).views if estate.listing else {}
        unread = {name for gap in self._gaps if gap.database == database.name for name in gap.views}
        unread |= {exclusion.view.name for exclusion in database.excluded.values() if not exclusion.is_decided}
        reach = reaches(estate, database)
        views = {view.name: view for view in database.views}
        # A filter lists one name for twins that it leaves out, so the others are found in the listing.
        for name in {**stamps, **views}:
            entry = self._known(database.name, name)
            stamp = "" if name in unread else stamps.get(name, "")
            if name.lower() in database.skipped and known:
                yield name, entry
            elif (database.name, name) in self.desired.settled:
                yield name, entry if entry.stamp == stamp else replace(entry, stamp=stamp)
            elif view := views.get(name):
                guid = guids.get(AssetId(Kind.VIEW, database.name, name))
                yield str(name), self._planned(database.name, view, stamp, guid, reach.get(name, ""))
            else:
                guid = guids.get(AssetId(Kind.VIEW, database.name, name))
                changed_at = entry.changed_at if entry.stamp == stamp else self.started
                yield name, ViewEntry(stamp, guid, is_excluded=True, changed_at=changed_at, planned_at=self.started)

    def _planned(self, database: str, view: View, stamp: str, guid: str | None, reach: str) -> ViewEntry:
        ref, node, known = ViewRef(database, view.name), node_of(database, view.name), self._known(database, view.name)
        digest, prefix = self.digests.get(ref, ""), self.desired.prefix
        edges = self.plan.edges.get(AssetId.of(ref), ())
        # A data source, a procedure and a summary's table stand for their databases.
        elements = (view.datasource, *view.procedures, getattr(view.writes, "datasource", None))
        inputs = {node_of(*each) for each in view.inputs} | {dataset_node(prefix, source) for source, _ in edges}
        inputs |= {node_of(each.database) for each in elements if isinstance(each, DataSourceRef | ViewRef)}
        outputs = self._outputs(AssetId.of(ref))
        # Marks can reach another view through these outputs, and only this view's processes show that.
        is_always_read = node in self._case_twins or bool(outputs)
        is_settled = digest and not (is_always_read or node in self._unsettled or self._has_anonymous_warning)
        has_changed = AssetId.of(ref) in self._written or stamp != known.stamp or (digest and digest != known.digest)
        return ViewEntry(
            stamp=stamp,
            guid=guid,
            digest=digest,
            catalog_digest=self.entity_digests.get(guid or "", "") if is_settled else "",
            had_tags=ref in self.tagged_views,
            inputs=tuple(sorted(inputs - {node})),
            outputs=tuple(sorted(outputs)),
            reach=reach,
            is_always_read=is_always_read,
            changed_at=self.started if has_changed else known.changed_at,
            planned_at=self.started,
        )

    def _outputs(self, view: AssetId) -> set[str]:
        """The nodes of the other datasets to which its processes lead, such as a summary's table."""
        prefix, sinks = self.desired.prefix, {sink for _, sink in self.plan.edges.get(view, ())}
        nodes = {dataset_node(prefix, sink) for sink in sinks if not parse(prefix, Kind.WEBSERVICE, sink)}
        return nodes - {node_of(view.database, view.name)}

    def _known(self, database: str, view: str) -> ViewEntry:
        entry = self.index.get(fold(database))
        return entry.views.get(view, ViewEntry()) if entry else ViewEntry()

    @cached_property
    def _gaps(self) -> list[Gap]:
        return [gap for gap in self.desired.estate.gaps if gap.code not in _GAPS_FROM_GRANTS]

    @cached_property
    def _written(self) -> set[AssetId]:
        """A view stands for its columns and processes."""
        plan = self.plan
        changes = (*plan.opening, *plan.set_aside, *plan.changes, *plan.closing)
        entities = (*plan.deletions, *(entity for entity, _ in plan.moved))
        return {*(_or_its_view(change.asset.id) for change in changes), *(_or_its_view(each.id) for each in entities)}

    @cached_property
    def _unsettled(self) -> set[str]:
        """The nodes of the views for which the plan has something to write or to report."""
        plan, prefix = self.plan, self.desired.prefix
        warned = {each.asset for each in plan.warnings if each.asset and each.code not in _REPEATED_FOR_SETTLED_VIEWS}
        of_format_1 = (entity for entity in self.existing.entities if not has_claims(entity))
        entities: Iterable[Entity] = (*plan.obsolete, *plan.retained, *of_format_1)
        ids = (
            *self._written,
            *(entity.id for entity in entities),
            *filter(None, (parse_any(prefix, name) for name in warned)),
        )
        return {node_of(each.database, each.name) for each in ids if Kind.VIEW in (each.kind, each.kind.parent)}

    @cached_property
    def _has_anonymous_warning(self) -> bool:
        return any(warning.code in _WARNINGS_WITHOUT_ASSET for warning in self.plan.warnings)

    @cached_property
    def _case_twins(self) -> set[str]:
        """Their numbers depend on which of them the catalog has."""
        views = ((flow.id, flow.view) for flow in self.desired.flows)
        numbered = {
            node_of(view_id.database, view.name)
            for view_id, view in views
            if any(isinstance(name, CaseTwin) for name in (view.name, *(column.name for column in view.columns)))
        }
        stored = (entity.id for entity in self.existing.entities if has_number(entity.id))
        return numbered | {node_of(each.database, each.name) for each in stored}

    @cached_property
    def _job_edges(self) -> set[tuple[str, str]]:
        datasets = {(edge.source, edge.sink) for edge in self.existing.jobs.edges}
        return {
            (dataset_node(self.desired.prefix, source), dataset_node(self.desired.prefix, sink))
            for source, sink in datasets
        }


def _or_its_view(asset_id: AssetId) -> AssetId:
    return asset_id._replace(kind=Kind.VIEW, detail="") if asset_id.kind.parent is Kind.VIEW else asset_id
