"""Reads Denodo and the catalog, for a sync or for a question about both."""

import gc
from collections.abc import Collection, Mapping
from dataclasses import replace

from bridge.catalog.entities import Entities
from bridge.catalog.existing import Survey, read_catalog, survey_catalog, types_for
from bridge.mapping.desired import Desired, desired_assets
from bridge.model.errors import Rejected, Stopped
from bridge.model.estate import Estate, ViewRef
from bridge.operations.run import Run
from bridge.operations.workspace import Workspace
from bridge.planning.existing import Existing
from bridge.runtime.parallel import thread_pool
from bridge.sources.reading import read_estate
from bridge.sources.source import Extra, StoredView
from bridge.state.prefixes import remembered_prefixes


def read_both(
    run: Run, workspace: Workspace, *, follows_marks: bool, extras: Collection[Extra] = ()
) -> tuple[Desired, Existing]:
    """Also sets the run's estate and types."""
    gc.set_threshold(200_000, 20, 100)  # This makes millions of values and few cycles.
    settings, entities = run.settings, workspace.entities
    run.estate, survey = _read_at_once(run, entities, extras)
    desired = desired_assets(run.estate, settings.prefix, settings.catalog_url, settings.linking, settings.rules)
    run.types = types_for(entities, survey, desired)
    prefixes = remembered_prefixes(settings.state_dir)
    existing = read_catalog(entities, survey, desired, run.request, prefixes, follows_marks=follows_marks)
    return desired, replace(existing, pasts=workspace.pasts(existing.entities, run.outcome.warnings))


def stored_views(survey: Survey) -> dict[ViewRef, StoredView]:
    tagged, linked = survey.tagged_views(), survey.views_with_inputs()
    return {view: StoredView(cache, view in tagged, view in linked) for view, cache in survey.lineage_caches().items()}


def _read_at_once(run: Run, entities: Entities, extras: Collection[Extra]) -> tuple[Estate, Survey]:
    """Denodo's reader waits for the catalog's caches, which say which views need no query."""
    settings, request = run.settings, run.request
    with thread_pool(1) as beside:
        survey = beside.submit(survey_catalog, entities, request, settings.rules)

        def once_surveyed() -> Mapping[ViewRef, StoredView]:
            return stored_views(survey.result())

        try:
            estate = run.estate or read_estate(
                settings.denodo, request, settings.rules.filters, run.stop, once_surveyed, extras
            )
        except BaseException as error:
            # While it waits for the lineage caches, the reader also meets the catalog's failures.
            is_catalogs = survey.done() and survey.exception() is error
            run.denodo_failed = not (is_catalogs or isinstance(error, Stopped | Rejected))
            entities.http.abandon(error)
            raise
    return estate, survey.result()
