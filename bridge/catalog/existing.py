"""Reads all that a plan needs to know about the catalog."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from bridge.catalog.collections import find_collection, find_collections
from bridge.catalog.entities import Detail, Entities
from bridge.catalog.jobs import read_job_lineage
from bridge.catalog.known_views import KnownViews
from bridge.catalog.other_bridge import ADVICE, find_traces
from bridge.catalog.outside import find_outside
from bridge.catalog.prefixes import find_other_servers
from bridge.catalog.reader import Found, Skipped, Walk
from bridge.catalog.schemas import with_schemas
from bridge.catalog.types import TypePlan, plan_types
from bridge.mapping.desired import Desired
from bridge.mapping.linking import Candidate, ExternalLookup
from bridge.mapping.rules.rules import Rules
from bridge.model.asset import LINEAGE_CACHE
from bridge.model.curation import TERM_TYPE, MarkKind
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import ViewRef, fold
from bridge.model.names import SERVER, AssetId, parse
from bridge.model.request import SyncRequest
from bridge.planning.column_mapping import MAPPING, Edge, read_mapping
from bridge.planning.existing import Existing, JobLineage, Vocabulary
from bridge.planning.ownership import has_claimed, propagated_marks, read_record, setting_behind
from bridge.planning.renames import parse_renamable
from metamodel import Kind

log = logging.getLogger(__name__)

_TAG_MARKS = (MarkKind.LABEL, MarkKind.CLASSIFICATION, MarkKind.TERM)


class Survey(NamedTuple):
    """The part of the catalog that was read while Denodo was being read."""

    types: TypePlan
    collection: str | None
    warnings: tuple[SyncWarning, ...]
    walk: Walk

    def lineage_caches(self) -> dict[ViewRef, str]:
        """Lists every view. One without a cache has an empty text."""
        return {_view_of(view.id): view.attributes.get(LINEAGE_CACHE, "") for view in self.walk.of_kind(Kind.VIEW)}

    def known_views(self) -> dict[ViewRef, Entity]:
        guids = self.walk.known.guids if self.walk.known else ()
        return {_view_of(view.id): view for view in self.walk.of_kind(Kind.VIEW) if view.guid in guids}

    def tagged_views(self) -> set[ViewRef]:
        """The views that have a mark from a tag, on themselves or on a column."""
        # An older record does not say which label is the environment's. A database has that label, but no tags.
        not_from_tags = {mark for database in self.walk.of_kind(Kind.DATABASE) for mark in read_record(database)}
        # A mark that the rules gave stays while no rules file is named, whether or not its tag does.
        settings = ("", "rules") if self.types.rules.has_file else ("",)

        def is_tagged(entity: Entity) -> bool:
            record = read_record(entity)
            own = record.keys() - not_from_tags - propagated_marks(entity).keys() if record else ()
            marks = (mark for mark in own if mark in entity.marks)
            return any(mark.kind in _TAG_MARKS and setting_behind(mark, record) in settings for mark in marks)

        return {_view_of(entity.id) for entity in self.walk.of_kind(Kind.VIEW, Kind.COLUMN) if is_tagged(entity)}

    def views_with_inputs(self) -> set[ViewRef]:
        """The views whose process has an input that a sync linked."""
        return {
            _view_of(process.id)
            for process in self.walk.of_kind(Kind.PROCESS)
            if not process.id.detail
            and any(has_claimed(process, "inputs", guid) for guid in process.links.get("inputs", ()))
        }


def _view_of(asset_id: AssetId) -> ViewRef:
    return ViewRef(asset_id.database, asset_id.name)


def survey_catalog(
    entities: Entities,
    request: SyncRequest,
    rules: Rules,
    skipped: Skipped | None = None,
    known: KnownViews | None = None,
) -> Survey:
    """Reads all that does not depend on Denodo's answer."""
    log.info("Reading the catalog")

    def has_server() -> bool:
        return any(entities.by_name([SERVER], Detail.BARE))

    types = plan_types(entities.http, entities.metamodel, rules, is_in_use=has_server, needs_rare_kinds=False)
    collection, warnings = find_collection(entities.http, request.collection_id)
    # Where each column has a process of its own, only the column leads to it. So the columns are needed.
    can_skip_columns = entities.http.capabilities.shows_column_mapping
    walk = Walk(entities, types.missing, skipped, known if can_skip_columns else None)
    walk.descend(cache(request.asks_for), [SERVER, *(AssetId(Kind.DATABASE, name) for name in request.named)])
    return Survey(types, collection, warnings, walk)


def types_for(entities: Entities, survey: Survey, desired: Desired) -> TypePlan:
    """The survey may have skipped the types of rare kinds. They are checked now, if the estate has such elements."""
    if not any(asset.id.kind.declared.is_rare for asset in desired.assets):
        return survey.types
    is_in_use = bool(survey.walk.of_kind(Kind.SERVER))
    return plan_types(entities.http, entities.metamodel, survey.types.rules, is_in_use=lambda: is_in_use)


def read_catalog(
    entities: Entities,
    survey: Survey,
    desired: Desired,
    request: SyncRequest,
    remembered: Iterable[str],
    *,
    follows_marks: bool,
) -> Existing:
    """Completes the survey, now that the desired assets are known. `remembered` are prefixes used here before.

    `follows_marks` also reads the marks on the columns that feed the estate: scanned ones, and other databases'.
    """
    types, collection, warnings, walk = survey
    rules, capabilities = types.rules, entities.http.capabilities
    stored = _walk_on(entities, walk, desired, request, follows_marks=follows_marks)

    lookups = [lookup for flow in desired.all_flows for lookup in (*flow.sources, *flow.consumers, *flow.written)]
    term_candidates = {name: Candidate(TERM_TYPE, name) for name in sorted(rules.terms)}
    term_lookups = [ExternalLookup((term,)) for term in term_candidates.values()]
    outside = find_outside(entities, [*lookups, *term_lookups], stored.outside)
    tables = [outside.first_of(lookup.candidates) for lookup in lookups if lookup.columns or lookup.possible]
    if follows_marks or not capabilities.shows_column_mapping:
        # Tables that are already linked are read too, because Denodo may not have confirmed them in this sync.
        tables += (
            guid for entity in stored.entities if not entity.id.makes_column for guid in entity.links.get("inputs", ())
        )
    datasets = {guid for guid in tables if guid and guid in outside.names}
    outside = with_schemas(entities, outside, datasets, with_marks=follows_marks)
    terms = {
        name: outside.guids.get(term)
        for name, term in term_candidates.items()
        if term in outside.guids or term in outside.unchecked
    }
    for name in (name for name in term_candidates if not terms.get(name)):
        message = f'The rules name the term "{name}", which the app cannot find. Create it in the glossary.'
        warnings += (SyncWarning("term_not_found", None, message),)
    names = {database.name for database in desired.estate.databases if request.asks_for(database.name)}
    stored_names = {entity.id.database for entity in stored.entities if entity.id != SERVER}
    ruled = {fold(name): wanted for name in names | stored_names if (wanted := rules.collection_of(name))}
    if request.collection_for_new:
        if not (new_names := _new_databases(names, stored_names, request, desired) - ruled.keys()):
            find_collection(entities.http, request.collection_for_new)  # A wrong name is refused before it matters.
        ruled |= dict.fromkeys(new_names, request.collection_for_new)
    collections_from_rules, collection_warnings = find_collections(entities.http, ruled)
    warnings += collection_warnings
    is_new_prefix = all(entity.id != SERVER for entity in stored.entities)
    has_servers = entities.metamodel.type_name(Kind.SERVER) not in types.missing
    other_servers = find_other_servers(entities, remembered) if is_new_prefix and has_servers else {}
    if is_new_prefix and (traces := find_traces(entities, types_count=True)):
        warnings += (SyncWarning("other_bridge", None, f"{traces}. A sync makes new ones beside them. {ADVICE}."),)
    return Existing(
        stored.entities,
        stored.neighbours,
        outside,
        Vocabulary(capabilities, terms, types.lengths),
        other_servers,
        collection,
        warnings,
        collections_from_rules,
        entities.http.collection_names,
        jobs=read_job_lineage(entities, walk.of_kind(Kind.VIEW), outside) if follows_marks else JobLineage(),
    )


def _new_databases(names: set[str], stored_names: set[str], request: SyncRequest, desired: Desired) -> set[str]:
    """Returns folded names. A database that the request renames is not new."""
    renamed = (parse_renamable(desired.prefix, new) for _, new in request.renames)
    known = stored_names | {new_id.database for new_id in renamed if new_id and new_id.kind is Kind.DATABASE}
    return set(map(fold, names)) - set(map(fold, known))


def read_more(
    entities: Entities,
    survey: Survey,
    desired: Desired,
    request: SyncRequest,
    existing: Existing,
    *,
    follows_marks: bool,
) -> Existing:
    """Reads what the plan still lacks, once it is known which views it leaves out."""
    edges = [*existing.jobs.edges, *_stored_edges(existing, desired)] if follows_marks else []
    sources = ((parse(desired.prefix, Kind.VIEW, edge.source), edge.source_column) for edge in edges)
    columns = [
        view._replace(kind=Kind.COLUMN, detail=name) for view, name in sources if view and desired.leaves_out(view)
    ]
    stored = _walk_on(entities, survey.walk, desired, request, columns, follows_marks=follows_marks)
    return replace(existing, entities=stored.entities, neighbours=stored.neighbours)


def _stored_edges(existing: Existing, desired: Desired) -> Iterator[Edge]:
    """A steward may have drawn an edge from a view that Denodo does not name as an input."""
    for entity in existing.entities:
        if entity.id.kind is Kind.PROCESS and not desired.leaves_out(entity.id):
            yield from read_mapping(entity.attributes.get(MAPPING))


def _walk_on(
    entities: Entities,
    walk: Walk,
    desired: Desired,
    request: SyncRequest,
    more: Iterable[AssetId] = (),
    *,
    follows_marks: bool,
) -> Found:
    mentioned = desired.mentioned() | {AssetId(Kind.DATABASE, name) for name in request.named} | set(more)
    if not entities.http.capabilities.shows_column_mapping:
        mentioned.update(desired.column_lineage())
    if follows_marks:
        mentioned.update(desired.origins_elsewhere())
    walk.descend(_scope(desired, request), mentioned)
    return walk.finish()


def _scope(desired: Desired, request: SyncRequest) -> Callable[[str], bool]:
    estate = desired.estate
    still_in_use = set(map(fold, estate.visible)) - {fold(database.name) for database in estate.databases}

    @cache
    def in_scope(database: str) -> bool:
        return request.asks_for(database) or (request.drops(database) and fold(database) not in still_in_use)

    return in_scope
