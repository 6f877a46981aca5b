"""Works out the process that leads from a view to what reads it: reports, web services, and a summary's table."""

from collections.abc import Collection
from typing import NamedTuple

from bridge.mapping.flows import Flow
from bridge.model.asset import Link
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, fold
from bridge.model.names import Target
from bridge.planning.change import Differ, linked_to
from bridge.planning.column_mapping import Edge, spread
from bridge.planning.existing import Outside


class Outgoing(NamedTuple):
    outputs: Link
    edges: list[Edge]


def outgoing(
    flow: Flow, process: Entity | None, stored: Collection[Edge], differ: Differ, outside: Outside
) -> Outgoing:
    """`stored` are the bridge's edges in the process. Reports have none, which tells them from a summary's table."""
    view = flow.id.qualified(differ.prefix)
    consumers, are_consumers_checked = outside.resolve(flow.consumers)
    tables, are_tables_checked = outside.resolve(flow.written)
    services = {target: columns for service, columns in flow.services.items() if (target := differ.resolve(service))}
    wanted: dict[Target, None] = dict.fromkeys((*consumers.values(), *tables.values(), *services))
    mapped = {fold(edge.sink) for edge in stored}

    def is_unconfirmed(guid: str) -> bool:
        name = fold(differ.name_of(guid))
        if guid in differ.ids:
            return fold(differ.ids[guid].database) not in flow.service_databases
        if name in mapped:
            return flow.view.writes is UNKNOWN or not are_tables_checked
        # The consumers file may still have it under a name that the view has lost.
        return not flow.consumers_known or name in flow.unplaced_consumers

    kept = [guid for guid in linked_to(process, "outputs") if guid not in wanted and is_unconfirmed(guid)]
    edges = {Edge(view, differ.name_of(service), name, name) for service, names in services.items() for name in names}
    for lookup, guid in tables.items():
        edges |= {Edge(view, differ.name_of(guid), own, column) for column, own in lookup.columns}
    kept_names, columns = {fold(differ.name_of(guid)) for guid in kept}, {column.name for column in flow.view.columns}
    edges |= {
        edge._replace(source=view)
        for edge in stored
        if fold(edge.sink) in kept_names and (edge.source_column in columns or not flow.view.columns_complete)
    }
    # Without a mapping, each column counts as feeding the whole output. That is safer than a part of the mapping.
    groups = list(spread(edges))
    return Outgoing(Link((*wanted, *kept), True, are_consumers_checked), groups[0] if len(groups) == 1 else [])
