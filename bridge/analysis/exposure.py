"""The exposure report: everything that a tag's or a classification's data reaches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bridge.analysis.inventory import Inventory
from bridge.analysis.policies import Policies
from bridge.analysis.report import Gap, Report, TagQuery, table_of
from bridge.analysis.spread import Spread
from bridge.mapping.flows import Flow
from bridge.model.names import AssetId
from bridge.model.text import counted
from metamodel import Kind


class Row(NamedTuple):
    asset: str
    kind: str
    tag: str
    marked: bool | None
    """None where the bridge does not look for marks: on a web service or a consumer."""
    marked_by: str | None
    policies: list[str]
    path: list[str]


def exposure_report(inventory: Inventory, query: TagQuery) -> Report:
    spread, policies = Spread(inventory, query), Policies(inventory)
    rows = sorted(_Rows(inventory, spread, policies, query).all(), key=lambda row: (row.asset, row.tag))
    assets = defaultdict(set)
    for row in rows:
        assets[row.kind].add(row.asset)
    unmarked = len({row.asset for row in rows if row.kind == "column" and not row.marked})
    summary = (
        f"It reaches {counted(len(assets['column']), 'column')}, {unmarked:,} of them unmarked, "
        f"{counted(len(assets['web service']), 'web service')} and {counted(len(assets['consumer']), 'consumer')}."
    )
    gaps = (*spread.gaps(), *unread_services(inventory), *policies.gaps())
    return Report(summary, table_of(Row, rows), gaps, list(spread.notes()))


def unread_services(inventory: Inventory) -> Iterator[Gap]:
    for database in inventory.estate.databases:
        if database.views and not database.services_complete:
            name = inventory.name(AssetId(Kind.DATABASE, database.name))
            yield Gap(name, "services_unread", "It may have web services that could not be read.")


class _Rows:
    def __init__(self, inventory: Inventory, spread: Spread, policies: Policies, query: TagQuery) -> None:
        self._inventory, self._spread, self._policies, self._query = inventory, spread, policies, query

    def all(self) -> Iterator[Row]:
        lineage, shown = self._inventory.lineage, set[str]()
        readers: dict[tuple[str, str], Row] = {}
        for flow in (flow for flow in self._inventory.desired.flows if self._query.shows(flow.id.database)):
            view = self._inventory.name(flow.id)
            for tag, marker in self._spread.views.get(flow.id, {}).items():
                yield Row(view, "view", tag, True, marker, [], [view])
            reached = {own: name for own, name in lineage.columns_of(view).items() if name in self._spread.columns}
            shown.update(reached.values())
            for row in self._readers(flow, reached) if reached else ():
                # Of several ways to a reader, one that no policy restricts matters most.
                known = readers.setdefault((row.asset, row.tag), row)
                if (len(row.policies), len(row.path)) < (len(known.policies), len(known.path)):
                    readers[row.asset, row.tag] = row
        yield from readers.values()
        ends = lineage.graph.downstream(shown)
        ends.update(name for column in shown for reached in self._spread.columns[column] for name in reached.path)
        for name, found in self._spread.columns.items():
            if name in lineage.unread_columns:
                is_shown, kind = self._query.shows(lineage.unread_columns[name].id.database), "column"
            elif name in lineage.columns:
                is_shown, kind = name in shown, "column"
            else:
                # A web service has one row, and not one for each of its fields.
                is_shown, kind = name in ends and not self._inventory.is_in_denodo(name), "outside column"
            for tag, path, marked_by in found if is_shown else ():
                yield Row(name, kind, tag, bool(marked_by), marked_by, self._policy_names(name), path)

    def _readers(self, flow: Flow, reached: dict[str, str]) -> Iterator[Row]:
        """A reader whose columns are not known counts as reading them all."""
        for service, published in flow.services.items():
            columns = [name for own, name in reached.items() if not published or own in published]
            yield from self._reader_rows(self._inventory.name(service), "web service", columns)
        for consumer in self._inventory.consumers(flow):
            yield from self._reader_rows(consumer, "consumer", list(reached.values()))

    def _reader_rows(self, reader: str, kind: str, columns: Sequence[str]) -> Iterator[Row]:
        for column in columns:
            for tag, path, _ in self._spread.columns[column]:
                yield Row(reader, kind, tag, None, None, self._policy_names(column), [*path, reader])

    def _policy_names(self, column: str) -> list[str]:
        return [policy.name for policy in self._policies.on(column)]
