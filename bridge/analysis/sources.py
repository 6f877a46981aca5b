"""The sources report: each base view's table or file, and why it is not linked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import Report, ReportQuery, table_of
from bridge.mapping.flows import Flow
from bridge.model.estate import UNKNOWN, BaseViewSource, DataSourceRef
from bridge.model.reasons import Reason
from bridge.model.text import counted
from bridge.planning.coverage import why_not_found

_REMEDIES = {
    Reason.NOT_IN_CATALOG: "Scan this host. If it is scanned under another name, give that in lineage.host-alias.HOST.",
    Reason.NAME_UNKNOWN: "Say how the catalog names its tables, in lineage.template.ADAPTER.",
    Reason.UNREAD: "Run doctor. The bridge may lack a right, in Denodo or in the catalog.",
}


class Row(NamedTuple):
    asset: str
    data_source: str | None
    host: str | None
    linked: bool
    reason: str | None
    source: str | None
    catalog_names: list[str]
    """The name of the linked asset, or else the names that were looked up."""


class Misses(NamedTuple):
    host: str | None
    reason: str
    views: int
    remedy: str | None


def sources_report(inventory: Inventory, query: ReportQuery) -> Report:
    flows = [flow for flow in inventory.desired.flows if flow.view.kind == "base" and query.shows(flow.id.database)]
    rows = [row for flow in flows for row in _rows(inventory, flow)]
    rows.sort(key=lambda row: (row.linked, row.host or "", row.asset))
    unlinked = {row.asset for row in rows if not row.linked}
    summary = f"Linked to all their sources: {len(flows) - len(unlinked):,} of {counted(len(flows), 'base view')}."
    return Report(summary, table_of(Row, rows), groups={"missesByHost": table_of(Misses, _misses(rows))})


def _rows(inventory: Inventory, flow: Flow) -> Iterator[Row]:
    """A query may read several tables, and each gets a row."""
    outside, datasource, source = inventory.existing.outside, flow.view.datasource, flow.view.source
    location = source.endpoint.location if isinstance(source, BaseViewSource) else None
    tables = source.table_names() if isinstance(source, BaseViewSource) else UNKNOWN
    row = Row(
        inventory.name(flow.id),
        f"{datasource.database}.{datasource.name}" if isinstance(datasource, DataSourceRef) else None,
        (location and location.host) or None,
        source=", ".join(tables) if tables and tables is not UNKNOWN else str(location) if location else None,
        linked=False,
        reason=flow.source_reason or Reason.NO_SOURCE,
        catalog_names=[],
    )
    for lookup in flow.sources:
        row_of_table = row._replace(source=lookup.table or row.source)
        if guid := outside.first_of(lookup.candidates):
            yield row_of_table._replace(linked=True, reason=None, catalog_names=[outside.names[guid]])
        else:
            tried = list(dict.fromkeys(candidate.qualified_name for candidate in lookup.candidates))
            yield row_of_table._replace(reason=why_not_found([lookup], outside), catalog_names=tried)
    if flow.source_reason or not flow.sources:
        yield row


def _misses(rows: Iterable[Row]) -> list[Misses]:
    views = defaultdict(set)
    for row in rows:
        if row.reason:
            views[row.host, Reason(row.reason)].add(row.asset)
    misses = (Misses(host, reason, len(names), _REMEDIES.get(reason)) for (host, reason), names in views.items())
    return sorted(misses, key=lambda miss: (miss.remedy is None, -miss.views, miss.host or "", miss.reason))
