"""Gives a reason for each base view and each column that has no lineage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bridge.mapping.flows import Flow
from bridge.mapping.linking import ExternalLookup
from bridge.model.errors import SyncWarning
from bridge.model.estate import UNKNOWN, BaseViewSource, Column, DataSourceRef, SourceQuery
from bridge.model.names import AssetId
from bridge.model.reasons import Reason
from bridge.model.text import some_of
from bridge.planning.change import Differ
from bridge.planning.existing import Outside
from metamodel import Kind

_CAUSES = {
    Reason.AMBIGUOUS: "the definition does not show which input column is meant",
    Reason.NOT_UNDERSTOOD: "the query uses a construct that the bridge does not trace",
    Reason.COLUMN_MISSING: "the source has no such column, as far as the catalog shows",
}
"""The reasons that deserve a warning, because a column that does feed the view has no edge."""


class Coverage(NamedTuple):
    unlinked: Mapping[Reason, list[str]]
    """Qualified names by reason. A view stands for all of its columns."""
    warnings: list[SyncWarning]


def find_coverage(flows: Iterable[Flow], outside: Outside, differ: Differ) -> Coverage:
    unlinked: dict[Reason, list[str]] = defaultdict(list)
    warnings: list[SyncWarning] = []
    for flow in flows:
        name, columns = flow.id.qualified(differ.prefix), flow.view.columns
        found, _ = outside.resolve(flow.sources)
        if flow.view.kind == "base" and not found:
            unlinked[why_not_found(flow.sources, outside) or flow.source_reason or Reason.NO_SOURCE].append(name)
            continue
        reasons = dict(
            _base_columns(flow, found, outside) if flow.view.kind == "base" else _derived_columns(flow, differ)
        )
        warnings += _warnings(name, reasons, flow)
        if not columns:
            unlinked[Reason.UNREAD].append(name)
        elif len(reasons) == len(columns) and len(shared := set(reasons.values())) == 1:
            unlinked[shared.pop()].append(name)
        else:
            for column, reason in reasons.items():
                unlinked[reason].append(flow.id._replace(kind=Kind.COLUMN, detail=column).qualified(differ.prefix))
    return Coverage({reason: sorted(unlinked[reason]) for reason in Reason if reason in unlinked}, warnings)


def why_not_found(lookups: Iterable[ExternalLookup], outside: Outside) -> Reason | None:
    are_checked = [outside.unchecked.isdisjoint(lookup.candidates) for lookup in lookups]
    return None if not are_checked else Reason.NOT_IN_CATALOG if all(are_checked) else Reason.UNREAD


def _derived_columns(flow: Flow, differ: Differ) -> Iterator[tuple[str, Reason]]:
    in_catalog = {view for view in flow.view.inputs if differ.resolve(AssetId.of(view))}
    for column in flow.view.columns:
        if column.origins is UNKNOWN:
            yield column.name, column.reason or Reason.UNREAD
        elif not column.origins:
            yield column.name, column.reason or Reason.CONSTANT
        elif not all(origin.view in in_catalog for origin in column.origins):
            yield column.name, Reason.NOT_IN_CATALOG


def _base_columns(flow: Flow, found: Mapping[ExternalLookup, str], outside: Outside) -> Iterator[tuple[str, Reason]]:
    """A column that has some edges is listed too, if it may lack others."""
    query = flow.view.source.queried if isinstance(flow.view.source, BaseViewSource) else None
    untraced = dict(query.untraced) if isinstance(query, SourceQuery) else {}
    linked: set[str] = set()
    gaps: dict[str, Reason] = {}
    unconfirmed: dict[str, Reason] = {}
    for lookup in flow.sources:
        if lookup not in found:
            why = why_not_found([lookup], outside) or Reason.UNREAD
            gaps |= {column: why for _, column in lookup.columns}
            unconfirmed |= {column: why for _, column in lookup.possible}
            continue
        linked.update(column for _, column in outside.column_pairs(lookup, found[lookup]))
        if schema := outside.schemas.get(found[lookup]):
            gaps |= {column: Reason.COLUMN_MISSING for name, column in lookup.columns if not schema.spelled(name)}
            unconfirmed = {column: Reason.COLUMN_MISSING for _, column in lookup.possible} | unconfirmed
        else:
            gaps |= {column: Reason.AMBIGUOUS if query else Reason.NO_SCHEMA for _, column in lookup.possible}

    def reason_for(column: Column) -> Reason | None:
        if column.source_column is UNKNOWN:
            return Reason.UNREAD
        stated = untraced.get(column.source_column or "")
        if column.name in linked:
            return gaps.get(column.name) or (None if stated is Reason.PARAMETER else stated)
        return stated or gaps.get(column.name) or unconfirmed.get(column.name) or flow.source_reason or Reason.CONSTANT

    return ((column.name, reason) for column in flow.view.columns if (reason := reason_for(column)))


def _warnings(view: str, reasons: Mapping[str, Reason], flow: Flow) -> Iterator[SyncWarning]:
    """The reader of a derived view's definition has warned of the other causes."""
    datasource = flow.view.datasource
    # A file's columns are matched only by name, so one that does not match is no sign of a fault.
    is_file = isinstance(datasource, DataSourceRef) and datasource.kind != "jdbc"
    for reason, cause in _CAUSES.items():
        columns = sorted(column for column, each in reasons.items() if each is reason)
        if columns and not is_file and (flow.view.kind == "base" or reason is Reason.AMBIGUOUS):
            yield SyncWarning("column_untraced", view, f"The lineage of {some_of(columns)} is incomplete: {cause}.")
