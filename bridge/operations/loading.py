"""Loads a snapshot into the catalog: first what its marks need, and then its assets."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bridge.catalog.collections import find_collection, list_collections
from bridge.catalog.definitions import missing_definitions
from bridge.catalog.destination import read_destination
from bridge.catalog.glossary import missing_terms
from bridge.catalog.http import Http
from bridge.catalog.prefix_reader import read_assets
from bridge.catalog.types import plan_types
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.text import suggestion
from bridge.operations.catalog_run import CatalogRun, apply_or_show, perform
from bridge.operations.workspace import Workspace
from bridge.outputs.plan_report import PlanReport
from bridge.planning.plan import Plan
from bridge.planning.transfer.collections import CollectionChoice, place_assets
from bridge.planning.transfer.loading import plan_load
from bridge.planning.transfer.outline import Outline, outline_of
from bridge.state.prefixes import remember_prefix
from bridge.state.snapshot_file import read_snapshot
from metamodel import Kind

log = logging.getLogger(__name__)


def load_snapshot(
    run: CatalogRun, file: Path, collections: Sequence[str] = (), *, overwrites: bool = False
) -> PlanReport:
    """Each of `collections` is `OLD=NEW`, or the default collection.

    The file is read twice, so that all of it is checked before the first write, and none of it is kept.
    """
    if file.exists() and not file.is_file():
        raise Rejected("invalid_snapshot", f"{file} is not a plain file, and a load reads it twice. Name a file.")
    log.info("Checking %s", file)
    outline = outline_of(read_snapshot(file))
    request = {"file": file.name, "collections": list(collections), "overwrite": overwrites}
    databases = {asset_id.database for asset_id in outline.assets} - {""}
    with run.workspace() as workspace:
        work = partial(_load, run, workspace, file, outline, collections, overwrites)
        return perform(run, workspace, "load", request, databases, work)


def _load(
    run: CatalogRun,
    workspace: Workspace,
    file: Path,
    outline: Outline,
    collections: Sequence[str],
    overwrites: bool,
    report: PlanReport,
) -> None:
    entities, http = workspace.entities, workspace.entities.http
    has_jobs = any(asset_id.kind is Kind.JOB for asset_id in outline.assets)
    types = plan_types(http, entities.metamodel if has_jobs else entities.metamodel.without_jobs(), Rules())
    databases = {fold(asset_id.database) for asset_id in outline.assets}
    named = [asset_id for asset_id in outline.assets if not (asset_id.kind is Kind.COLUMN or asset_id.makes_column)]
    found = read_assets(entities, lambda name: fold(name) in databases, named)
    placed = {}
    if http.capabilities.has_collections:
        present = {entity.id.folded: entity for entity in found.entities}
        placed = place_assets(outline, present, list_collections(http), _choose(http, outline, collections, report))

    terms, unfit = missing_terms(entities, outline.glossaries, outline.terms)
    additions = (*missing_definitions(http, entities.metamodel, outline.definitions), *terms)
    report.warnings += unfit
    if not run.dry_run:
        remember_prefix(run.state_dir, run.prefix)
    apply_or_show(workspace, Plan(differ=workspace.differ, additions=additions), report, types)

    planned = {addition.name for addition in additions} if run.dry_run else ()
    destination = read_destination(entities, found, outline, planned)
    plan = plan_load(read_snapshot(file), outline, destination, placed, overwrites=overwrites)
    report.warnings += plan.warnings
    apply_or_show(workspace, plan, report)


def _choose(http: Http, outline: Outline, given: Sequence[str], report: PlanReport) -> CollectionChoice:
    saved = outline.collections.values()
    mapped, default = dict[str, str](), None
    for text in given:
        old, has_old, new = text.rpartition("=")
        collection, warnings = find_collection(http, new)
        report.warnings += warnings
        if not has_old:
            default = collection
        elif ids := [each.id for each in saved if old in (each.id, each.friendly_name)]:
            mapped |= dict.fromkeys(ids, collection or new)
        else:
            advice = suggestion(old, [each.friendly_name or each.id for each in saved])
            raise Rejected("unknown_collection", f'The snapshot has no collection "{old[:200]}".{advice}')
    return CollectionChoice(mapped, default)
