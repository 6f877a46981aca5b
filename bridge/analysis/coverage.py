"""The coverage report: how much of each database and view is described, owned, defined by a term and traced."""

from collections import Counter, defaultdict
from collections.abc import Container
from typing import NamedTuple

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import Report, ReportQuery, table_of
from bridge.mapping.flows import Flow
from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, MarkKind
from bridge.model.entity import Entity
from bridge.model.estate import Unknown
from bridge.model.names import AssetId, encode
from bridge.model.reasons import Reason
from bridge.model.text import counted
from bridge.planning.coverage import find_coverage
from metamodel import Kind

_NOTHING_TO_TRACE = (Reason.CONSTANT, Reason.PARAMETER)
_NOTE = (
    "Descriptions and terms are shares of the views and columns, owners of the views, and lineage of the columns "
    "that are neither constants nor parameters."
)


class Row(NamedTuple):
    asset: str
    kind: str
    views: int
    columns: int
    descriptions: float | None
    owners: float | None
    terms: float | None
    lineage: float | None


def coverage_report(inventory: Inventory, query: ReportQuery) -> Report:
    flows = [flow for flow in inventory.desired.flows if query.shows(flow.id.database)]
    unlinked = find_coverage(flows, inventory.existing.outside, inventory.differ).unlinked
    untraced = {name for names in unlinked.values() for name in names}
    exempt = {name for reason in _NOTHING_TO_TRACE for name in unlinked.get(reason, ())}
    view_rows, by_database = [], defaultdict[str, Counter[str]](Counter)
    for flow in flows:
        counts = _count(inventory, flow, untraced, exempt)
        view_rows.append(_row(inventory.name(flow.id), "view", counts))
        by_database[flow.id.database].update(counts)
    database_rows = (
        _row(inventory.name(AssetId(Kind.DATABASE, database.name)), "database", by_database[database.name])
        for database in inventory.estate.databases
        if query.shows(database.name)
    )
    total = _row("", "", sum(by_database.values(), Counter()))
    shares = (f"{name} {share:.1%}" for name, share in list(total._asdict().items())[-4:] if share is not None)
    summary = ", ".join([counted(total.views, "view"), counted(total.columns, "column"), *shares]) + "."
    return Report(summary, table_of(Row, [*sorted(database_rows), *sorted(view_rows)]), notes=[_NOTE])


def _count(inventory: Inventory, flow: Flow, untraced: Container[str], exempt: Container[str]) -> Counter[str]:
    view, entity = inventory.name(flow.id), inventory.entity(flow.id)
    described, termed = int(_is_described(flow.view.description, entity)), int(_has_term(entity))
    traceable = traced = 0
    for column in flow.view.columns:
        name = f"{view}#{encode(column.name)}"
        column_entity = inventory.entity(AssetId(Kind.COLUMN, flow.id.database, flow.id.name, column.name))
        described += _is_described(column.description, column_entity)
        termed += _has_term(column_entity)
        traceable += view not in exempt and name not in exempt
        traced += view not in untraced and name not in untraced
    sizes = Counter(views=1, columns=len(flow.view.columns), traceable=traceable)
    return sizes + Counter(described=described, owned=_is_owned(entity), termed=termed, traced=traced)


def _is_described(denodos_text: str | Unknown | None, entity: Entity | None) -> bool:
    stored = (entity.value_of(DESCRIPTION), entity.value_of(PLAIN_DESCRIPTION)) if entity else ()
    return any(isinstance(text, str) and text.strip() for text in (denodos_text, *stored))


def _has_term(entity: Entity | None) -> bool:
    return entity is not None and any(mark.kind is MarkKind.TERM for mark in entity.marks)


def _is_owned(entity: Entity | None) -> bool:
    if entity is None:
        return False
    contacts = (mark for mark in entity.marks if mark.kind is MarkKind.CONTACT)
    return "owner" in entity.attributes or any(contact.role == "Owner" for contact in contacts)


def _row(asset: str, kind: str, counts: Counter[str]) -> Row:
    views, columns = counts["views"], counts["columns"]
    return Row(
        asset,
        kind,
        views,
        columns,
        _share(counts["described"], views + columns),
        _share(counts["owned"], views),
        _share(counts["termed"], views + columns),
        _share(counts["traced"], counts["traceable"]),
    )


def _share(part: int, whole: int) -> float | None:
    """It is rounded down, so that 100% means all."""
    return part * 1000 // whole / 1000 if whole else None
