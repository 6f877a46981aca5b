"""The report of the views that nothing is known to use."""

from typing import NamedTuple

from bridge.analysis.exposure import unread_services
from bridge.analysis.inventory import Inventory
from bridge.analysis.report import Gap, Report, ReportQuery, table_of
from bridge.model.estate import ViewRef, or_none
from bridge.model.names import AssetId
from bridge.model.text import counted

_DIRECT_QUERIES = (
    "Direct queries are not seen: a report, an application or a person may read any of these views. "
    "Check Denodo's query log before you drop one."
)


class Row(NamedTuple):
    asset: str
    kind: str
    folder: str | None
    modified: str | None


def unused_report(inventory: Inventory, query: ReportQuery) -> Report:
    used, gaps = set[ViewRef](), [*inventory.unseen_views(), *unread_services(inventory)]
    for database in inventory.estate.databases:
        for view in (*database.views, *(exclusion.view for exclusion in database.excluded.values())):
            ref = ViewRef(database.name, view.name)
            used.update({each.folded for each in view.inputs} - {ref.folded})
            if view.kind != "base" and not view.inputs_complete:
                name = inventory.name(AssetId.of(ref))
                gaps.append(Gap(name, "inputs_unknown", "It is not known which views it reads."))
    flows = [flow for flow in inventory.desired.flows if query.shows(flow.id.database)]
    rows = sorted(
        Row(inventory.name(flow.id), flow.view.kind, or_none(flow.view.folder), flow.view.modified)
        for flow in flows
        if ViewRef(*flow.id[1:3]).folded not in used
        and not (flow.services or inventory.consumers(flow) or inventory.other_processes(flow))
    )
    notes = [_DIRECT_QUERIES]
    if any(row.kind == "summary" for row in rows):
        notes.append("Denodo uses a summary by itself, to speed up queries on other views.")
    summary = f"Not known to be used: {len(rows):,} of {counted(len(flows), 'view')}."
    return Report(summary, table_of(Row, rows), gaps, notes)
