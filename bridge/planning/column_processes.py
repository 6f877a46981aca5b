"""Column lineage as Atlas draws it: a process for each column, with the columns that it is made from."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from bridge.mapping.desired import MAX_NAME_BYTES, shorten
from bridge.mapping.flows import Flow
from bridge.model.asset import Asset, Link, Marks, Value
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, Column
from bridge.model.names import AssetId, Target, parse
from bridge.planning.change import Differ
from bridge.planning.column_mapping import Edge
from bridge.planning.existing import Outside
from bridge.planning.processes import Process
from bridge.planning.renames import Renames, pair_by_name
from metamodel import Kind


def column_processes(
    flows: Iterable[Flow],
    view_processes: Iterable[Process],
    stored: Sequence[Entity],
    renames: Renames,
    differ: Differ,
    outside: Outside,
    to_delete: Container[Target],
) -> Iterator[Process]:
    """Yields the columns' processes. `to_delete` holds the guids of the entities that the plan will delete.

    A process in the catalog loses an input only if its column's lineage was read in full.
    """
    inputs = _inputs(view_processes, differ, outside, to_delete)
    tables_read = outside.schemas.keys()
    confirmed = {}
    for flow in flows:
        sources_read = _sources_read(flow, outside, tables_read)
        for column in flow.view.columns:
            column_id = flow.id._replace(kind=Kind.COLUMN, detail=column.name)
            # This skips a column that has no asset, because its name differs from another's only in case.
            if differ.name_of(differ.resolve(column_id) or "") == column_id.qualified(differ.prefix):
                confirmed[column_id] = _is_confirmed(flow, column, sources_read)

    entities = pair_by_name([column.process for column in confirmed], stored, renames)
    for (column_id, is_confirmed), entity in zip(confirmed.items(), entities, strict=True):
        targets = tuple(inputs.get(column_id, ()))
        if targets or entity:
            link = Link(targets, is_confirmed, is_confirmed)
            yield Process(column_process(column_id, link), entity, needed=bool(targets) or not is_confirmed)


def _inputs(
    view_processes: Iterable[Process], differ: Differ, outside: Outside, to_delete: Container[Target]
) -> dict[AssetId, dict[Target, None]]:
    """Returns each column's input columns, as the column mappings of the views' processes give them."""
    tables = {name: guid for guid, name in outside.names.items()}
    inputs: dict[AssetId, dict[Target, None]] = defaultdict(dict)
    for process in view_processes:
        view = process.asset.id._replace(kind=Kind.VIEW, detail="")
        sink = view.qualified(differ.prefix)
        for edge in sorted(process.edges(differ)):
            target = input_column(edge, differ, outside, tables)
            if target and target not in to_delete and edge.sink == sink:
                inputs[view._replace(kind=Kind.COLUMN, detail=edge.sink_column)][target] = None
    return inputs


def input_column(edge: Edge, differ: Differ, outside: Outside, tables: Mapping[str, str]) -> Target | None:
    """`tables` has the guids of other tools' assets, by name."""
    if source := parse(differ.prefix, Kind.VIEW, edge.source):
        return differ.resolve(source._replace(kind=Kind.COLUMN, detail=edge.source_column))
    table = parse(differ.prefix, Kind.TABLE, edge.source)
    own = table and differ.resolve(table._replace(kind=Kind.TABLE_COLUMN, detail=edge.source_column))
    return own or outside.column_guid(tables.get(edge.source, ""), edge.source_column)


def _sources_read(flow: Flow, outside: Outside, tables_read: Container[str]) -> bool:
    """Whether each source table either had its columns read, or is known not to be in the catalog."""
    return flow.sources_known and all(
        table in tables_read
        if (table := outside.first_of(lookup.candidates))
        else outside.unchecked.isdisjoint(lookup.candidates)
        for lookup in flow.sources
    )


def _is_confirmed(flow: Flow, column: Column, sources_read: bool) -> bool:
    """Whether the column's lineage was read in full."""
    if flow.view.kind == "base":
        return sources_read and column.source_column is not UNKNOWN
    return flow.view.inputs_complete and column.origins is not UNKNOWN


def column_process(column: AssetId, inputs: Link) -> Asset:
    attributes: dict[str, Value] = {
        "name": shorten(f"{column.name}.{column.detail}", MAX_NAME_BYTES),
        "vdbName": column.database,
        "viewName": column.name,
    }
    return Asset(column.process, attributes, {"inputs": inputs, "outputs": Link((column,), complete=False)}, Marks({}))
