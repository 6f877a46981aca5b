"""Reads Denodo and the catalog, for a sync or for a question about both."""

import gc
from collections.abc import Collection, Mapping, Set
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial

from bridge.catalog.entities import Entities
from bridge.catalog.existing import Survey, read_catalog, read_more, survey_catalog, types_for
from bridge.catalog.known_views import KnownViews
from bridge.catalog.reader import Skipped
from bridge.mapping.desired import Desired, desired_assets
from bridge.model.errors import Rejected, Stopped
from bridge.model.estate import Estate, Listing, ViewRef, fold
from bridge.model.index import Index
from bridge.operations.quick import NothingNew, QuickCheck
from bridge.operations.run import Run
from bridge.operations.workspace import Workspace
from bridge.planning.existing import Existing
from bridge.planning.index.settled import settled_views, view_digests, without_settled
from bridge.runtime.parallel import thread_pool
from bridge.sources.reading import read_estate
from bridge.sources.source import Extra, StoredView
from bridge.state.prefixes import remembered_prefixes


@dataclass
class Shortcuts:
    """Lets a sync leave views out. The read fills in what the index needs to know."""

    index: Index
    quick: QuickCheck | None
    known: KnownViews = field(default_factory=lambda: KnownViews(()))
    view_digests: Mapping[ViewRef, str] = field(default_factory=dict)
    tagged_views: Set[ViewRef] = frozenset()


def read_both(
    run: Run,
    workspace: Workspace,
    *,
    follows_marks: bool,
    extras: Collection[Extra] = (),
    shortcuts: Shortcuts | None = None,
) -> tuple[Desired, Existing]:
    """Also sets the run's estate and types."""
    gc.set_threshold(200_000, 20, 100)  # This makes millions of values and few cycles.
    settings, entities = run.settings, workspace.entities
    run.estate, survey = _read_at_once(run, entities, extras, shortcuts)
    make_desired = partial(
        desired_assets, run.estate, settings.prefix, settings.catalog_url, settings.linking, settings.rules
    )
    known_views = survey.known_views()
    desired = make_desired(settled=known_views.keys())
    run.types = types_for(entities, survey, desired)
    prefixes = remembered_prefixes(settings.state_dir)
    existing = read_catalog(entities, survey, desired, run.request, prefixes, follows_marks=follows_marks)
    if shortcuts:
        shortcuts.view_digests = view_digests(desired, existing, shortcuts.known.digests)
        settled = settled_views(desired, existing, shortcuts.view_digests, shortcuts.index, known_views.keys())
        if unsettled := [view for ref, view in known_views.items() if ref not in settled]:
            survey.walk.read_columns(unsettled)
            desired = make_desired(settled=settled)
        if unsettled or (follows_marks and (settled or shortcuts.quick)):
            existing = read_more(entities, survey, desired, run.request, existing, follows_marks=follows_marks)
        existing = without_settled(existing, desired)
    return desired, replace(existing, pasts=workspace.pasts(existing.entities, run.outcome.warnings))


def stored_views(survey: Survey, also_tagged: Set[ViewRef] = frozenset()) -> dict[ViewRef, StoredView]:
    tagged, linked = survey.tagged_views() | also_tagged, survey.views_with_inputs()
    return {view: StoredView(cache, view in tagged, view in linked) for view, cache in survey.lineage_caches().items()}


def _read_at_once(
    run: Run, entities: Entities, extras: Collection[Extra], shortcuts: Shortcuts | None
) -> tuple[Estate, Survey]:
    """Denodo's reader waits for the catalog's caches, which say which views need no query.

    In a quick sync, the catalog's reader first waits for Denodo's lists.
    """
    settings, request = run.settings, run.request
    index, quick = (shortcuts.index, shortcuts.quick) if shortcuts else ({}, None)
    surveys: list[Future[Survey]] = []
    is_catalogs_turn = False
    with thread_pool(1) as beside:

        def start_survey(skipped: Skipped) -> None:
            if shortcuts:
                whole = (database for key, database in index.items() if key not in skipped)
                shortcuts.known.index_digests = {
                    view.catalog_digest for each in whole for view in each.views.values()
                } - {""}
            known = shortcuts.known if shortcuts else None
            surveys.append(beside.submit(survey_catalog, entities, request, settings.rules, skipped, known))

        def choose_skipped(listing: Listing) -> Mapping[str, Collection[str]]:
            nonlocal is_catalogs_turn
            is_catalogs_turn = True
            chosen = quick.skipped_views(listing) if quick else {}
            is_catalogs_turn = False
            narrow = {database: views for database, views in chosen.items() if views}
            start_survey(
                {fold(each): {name.lower(): view.guid for name, view in narrow[each].items()} for each in narrow}
            )
            return narrow

        def once_surveyed() -> Mapping[ViewRef, StoredView]:
            nonlocal is_catalogs_turn
            is_catalogs_turn = True
            survey = surveys[0].result()
            is_catalogs_turn = False
            stored = stored_views(survey, _with_tags(survey.known_views(), index))
            if shortcuts:
                shortcuts.tagged_views = {ref for ref, view in stored.items() if view.had_tags}
            return stored

        if not quick:
            start_survey({})
        try:
            estate = run.estate or read_estate(
                settings.denodo,
                request,
                settings.rules.filters,
                run.stop,
                once_surveyed,
                extras,
                choose_skipped if quick else None,
            )
        except NothingNew:
            raise
        except BaseException as error:
            run.denodo_failed = not (is_catalogs_turn or isinstance(error, Stopped | Rejected))
            entities.http.abandon(error)
            raise
    return estate, surveys[0].result()


def _with_tags(known_views: Collection[ViewRef], index: Index) -> set[ViewRef]:
    """The columns of these views were not decoded, so the index says whether they have marks from tags."""
    entries = ((view, index[fold(view.database)].views.get(view.name)) for view in known_views)
    return {view for view, entry in entries if entry and entry.had_tags}
