"""The reports. Each reads Denodo and the catalog as a dry run of all databases does, and writes nothing."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

from bridge.analysis.access import access_report
from bridge.analysis.coverage import coverage_report
from bridge.analysis.exposure import exposure_report
from bridge.analysis.inventory import Inventory
from bridge.analysis.report import AccessQuery, ExposureQuery, Report, ReportQuery, TagQuery
from bridge.analysis.sources import sources_report
from bridge.analysis.unused import unused_report
from bridge.config.settings import Settings
from bridge.model.request import ALL, parse_request
from bridge.operations.reading import read_both
from bridge.operations.run import Run, RunControl
from bridge.operations.workspace import open_workspace
from bridge.planning.binding import refuse_other_source
from bridge.sources.source import Extra


class ReportKind(NamedTuple):
    summary: str
    query: type[ReportQuery]
    make: Callable[[Inventory, Any], Report]
    extras: tuple[Extra, ...] = ()


REPORTS = {
    "exposure": ReportKind("Lists everything that a tag's data reaches.", ExposureQuery, exposure_report),
    "access": ReportKind("Lists who may read a view, a column or a tag.", AccessQuery, access_report, ("access",)),
    "unused": ReportKind("Lists the views that nothing is known to use.", ReportQuery, unused_report),
    "sources": ReportKind("Lists each base view's table or file, linked or not.", ReportQuery, sources_report),
    "coverage": ReportKind(
        "Gives the shares with descriptions, owners, terms and lineage.", ReportQuery, coverage_report
    ),
}


def make_report(settings: Settings, name: str, query: ReportQuery, control: RunControl) -> Report:
    kind = REPORTS[name]
    follows_marks = isinstance(query, TagQuery) and bool(query.tag or query.classification)
    inventory = take_inventory(settings, query.databases, control, follows_marks=follows_marks, extras=kind.extras)
    report = kind.make(inventory, query)
    notes = ["Only what the export holds is seen."] if inventory.estate.source.may_be_partial else []
    return replace(
        report,
        gaps=(*inventory.gaps(), *report.gaps),
        notes=(*report.notes, *notes),
        unread_databases=list(inventory.unread_databases),
    )


def take_inventory(
    settings: Settings,
    databases: Collection[str],
    control: RunControl,
    *,
    follows_marks: bool,
    extras: tuple[Extra, ...],
) -> Inventory:
    """All databases are read, because lineage crosses them. `databases` are only checked to exist."""
    # Nothing is deleted here, so an export can be taken at its word.
    run = Run(settings, parse_request({"databases": [ALL], "dryRun": True, "exportComplete": True}), stop=control.stop)
    with open_workspace(settings.catalog, settings.prefix, settings.state_dir, control) as workspace:
        desired, existing = read_both(run, workspace, follows_marks=follows_marks, extras=extras)
    address, server = desired.estate.address, existing.server
    if (
        server
        and address.names_server
        and (refusal := refuse_other_source(settings.prefix, address, server.attributes))
    ):
        raise refusal
    inventory = Inventory(desired, existing, run.request)
    for database in set(databases) - {ALL}:
        inventory.require_database(database)
    return inventory
