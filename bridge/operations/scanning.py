"""Reads a scanned source and the catalog, and plans. The rest of a scan is a sync's."""

import gc
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bridge.catalog.collections import find_collection
from bridge.catalog.definitions import attribute_names, has_type
from bridge.catalog.entities import Detail, Entities, ours
from bridge.catalog.outside import find_outside
from bridge.catalog.scanned import read_scanned
from bridge.catalog.types import plan_types
from bridge.config.sources import SourceSettings
from bridge.mapping.linking import ExactCandidate, ExternalLookup
from bridge.mapping.scanned import scanned_assets
from bridge.mapping.tables import MAX_TWINS, Table, sources_with, table_candidates, tables_behind, written_table
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Halted, Rejected, SyncWarning
from bridge.model.estate import UNKNOWN, BaseViewSource, SourceQuery, WrittenTable, fold, numbered
from bridge.model.names import AssetId
from bridge.model.request import ALL, parse_request
from bridge.model.scan import Scan
from bridge.model.text import counted, some_of, suggestion
from bridge.operations.run import Run
from bridge.operations.workspace import Workspace
from bridge.planning.existing import Existing, Outside, Vocabulary
from bridge.planning.scan import ScanPlan, plan_scan
from bridge.sources.jdbc.metadata import connected
from bridge.sources.jdbc.reader import read_scan
from bridge.sources.reading import read_estate
from metamodel import SCANNED_KINDS, USER_DESCRIPTION, Kind


def read_and_plan_scan(run: Run, workspace: Workspace) -> tuple[ScanPlan, Existing]:
    """Also sets the run's types."""
    gc.set_threshold(200_000, 20, 100)  # This makes millions of values and few cycles.
    settings, request, entities, source = run.settings, run.request, workspace.entities, _source(run)
    http = entities.http
    if missing := [kind.value for kind in SCANNED_KINDS if not has_type(http, kind.value)]:
        advice = "Put Atlas's models/2000-RDBMS in its models folder, and start it again"
        raise Halted("types_missing", f"The catalog lacks the types {some_of(missing)}. {advice}.")
    # Tags come only from Denodo, so their classifications and terms are not needed.
    rules = replace(settings.rules, tags={})
    run.types = plan_types(http, entities.metamodel.without_jobs(), rules)
    collection, warnings = find_collection(http, request.collection_id)
    choice = _TableChoice(run, source, entities)
    with connected(source, settings.denodo) as metadata:
        scan = read_scan(metadata, source, request, choice, run.stop)

    def in_scope(asset_id: AssetId) -> bool:
        return asset_id.source == source.name and (
            asset_id.kind is Kind.INSTANCE or request.reads(str(asset_id.schema))
        )

    instance, show_literals = AssetId.scanned(source.name), settings.denodo.show_literals
    schemas = [AssetId.scanned(source.name, schema.name) for schema in scan.schemas]
    tables = [
        AssetId(Kind.TABLE, id_.database, table.name)
        for id_, each in zip(schemas, scan.schemas, strict=True)
        for table in each.tables
    ]
    stored = read_scanned(entities, [instance, *schemas, *tables], in_scope)
    _require_schemas(run, [*scan.excluded, *(each.name for each in scan.schemas), *(each.id.schema for each in stored)])
    known = [*stored, *_referenced_elsewhere(scan, entities)]
    wanted = scanned_assets(scan, settings.prefix, rules, known, show_literals=show_literals)
    targets = {target for asset in wanted.assets for link in asset.links.values() for target in link.targets}
    elsewhere = (target for target in targets if isinstance(target, AssetId) and not in_scope(target))
    deleted = [] if stored else workspace.last_deleted_with(instance)
    existing = Existing(
        entities=tuple(stored),
        neighbours=tuple(entities.by_name(elsewhere, Detail.BARE)),
        outside=Outside({}, {}, frozenset()),
        vocabulary=Vocabulary(http.capabilities, lengths=run.types.lengths),
        other_servers={},
        collection=collection,
        collection_names=http.collection_names,
        warnings=(*warnings, *choice.warnings),
        placements={entity.id.folded: entity.collection for entity in deleted if entity.collection},
    )
    plan = plan_scan(
        wanted,
        existing,
        request,
        request.policy(settings.deletion),
        run.started,
        prefix=settings.prefix,
        sees_all_schemas=scan.sees_all_schemas,
        has_user_description=USER_DESCRIPTION in attribute_names(http, [Kind.TABLE.value]),
    )
    return plan, existing


def _source(run: Run) -> SourceSettings:
    name, sources = run.request.source or "", run.settings.sources
    if name not in sources:
        advice = suggestion(name, sources) or f" Set source.{name}.url."
        raise Rejected("unknown_source", f'The settings have no source "{name}".{advice}')
    return sources[name]


def _require_schemas(run: Run, known: Sequence[str]) -> None:
    for name in run.request.databases:
        if name != ALL and fold(name) not in map(str.lower, known):
            message = f'Neither the source nor the catalog has a schema "{name[:200]}".{suggestion(name, known)}'
            raise Rejected("unknown_database", message)


def _referenced_elsewhere(scan: Scan, entities: Entities) -> Iterable[Entity]:
    """The tables that foreign keys lead to, in schemas that were not read. Only the catalog knows their numbers."""
    keys = (key for schema in scan.schemas for table in schema.tables if table.keys for key in table.keys.foreign)
    ids = [
        AssetId(Kind.TABLE, AssetId.scanned(scan.source, key.schema).database, numbered(key.table, number))
        for key in keys
        if key.schema in scan.excluded
        for number in range(1, MAX_TWINS + 1)
    ]
    return ours(entities.by_name(ids, Detail.BARE))


class _TableChoice:
    """Leaves out the tables that another tool's scan has. With `only-used`, also those that Denodo does not use."""

    def __init__(self, run: Run, source: SourceSettings, entities: Entities) -> None:
        self._source, self._entities, self._prefix = source, entities, run.settings.prefix
        self._linking = replace(run.settings.linking, scanned={})
        self.warnings: list[SyncWarning] = []
        self._used = _used_tables(run, source, self.warnings) if source.only_used else None

    def __call__(self, schema: str, names: Sequence[str]) -> Iterable[str]:
        wanted = [name for name in names if self._used is None or (schema, name) in self._used]
        spellings = Counter(map(str.lower, names))
        lookups = {name: self._lookup(schema, name, has_twin=spellings[name.lower()] > 1) for name in wanted}
        outside = find_outside(self._entities, lookups.values(), {})
        # A template may name the bridge's own asset.
        others = {guid for guid, name in outside.names.items() if not name.startswith(f"{self._prefix}/")}
        taken = {name for name, lookup in lookups.items() if outside.first_of(lookup.candidates) in others}
        forbidden = outside.unchecked - outside.too_long
        unchecked = {name for name in lookups.keys() - taken if not forbidden.isdisjoint(lookups[name].candidates)}
        unchecked -= self._with_assets(schema, unchecked)
        for code, tables, problem in (
            ("already_scanned", taken, "The catalog has {} from another scan"),
            ("scan_unchecked", unchecked, "The app may not check whether another scan has {}"),
        ):
            if tables:
                cause = problem.format(counted(len(tables), "table"))
                message = f"{cause}, so the bridge adds no asset for {some_of(sorted(tables))}."
                self.warnings.append(
                    SyncWarning(code, AssetId.scanned(self._source.name, schema).qualified(self._prefix), message)
                )
        return lookups.keys() - taken - unchecked

    def _lookup(self, schema: str, name: str, *, has_twin: bool) -> ExternalLookup:
        location = self._source.location
        candidates = table_candidates(Table(location, location.database, schema, name, ()), "", None, self._linking)
        return ExternalLookup(tuple(ExactCandidate(*each) for each in candidates) if has_twin else candidates)

    def _with_assets(self, schema: str, names: Iterable[str]) -> set[str]:
        database = AssetId.scanned(self._source.name, schema).database
        numbers = range(1, MAX_TWINS + 1)
        ids = [AssetId(Kind.TABLE, database, numbered(name, number)) for name in names for number in numbers]
        return {str(entity.id.name) for entity in ours(self._entities.by_name(ids, Detail.BARE))}


def _used_tables(run: Run, source: SourceSettings, warnings: list[SyncWarning]) -> set[tuple[str | None, str]]:
    """The schema and the name of each table that a base view reads, or a summary fills."""
    settings, tables = run.settings, list[Table]()
    denodo = replace(settings.denodo, column_lineage=False, sources=True)
    estate = read_estate(denodo, parse_request({"databases": [ALL]}), settings.rules.filters, run.stop)
    is_complete = all(database.complete or estate.is_closed(database) for database in estate.databases)
    for view in (view for database in estate.databases for view in database.views):
        if isinstance(view.source, BaseViewSource) and (view.source.table or view.source.queried):
            location, queried = view.source.endpoint.location, view.source.queried
            behind = tables_behind(view, view.source, location) if location else None
            tables += behind or ()
            is_complete &= behind is not None and not (isinstance(queried, SourceQuery) and queried.has_hidden_source)
        if isinstance(view.writes, WrittenTable):
            tables += filter(None, [written_table(view.writes)])
        is_complete &= not (view.kind == "base" and view.source is UNKNOWN)
    if not is_complete:
        problem = "The tables of some base views are not known, so the scan may leave out a table that is used"
        if run.request.prune:
            raise BridgeError("usage_unknown", f'{problem}. Scan without "prune".')
        warnings.append(SyncWarning("usage_unknown", None, f"{problem}. `report sources` lists those views."))
    return {(table.schema, table.name) for table in tables if source.name in sources_with(table, settings.linking)}
