"""Column lineage as Atlas draws it: a process for each column, with the columns that it is made from."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from bridge.assets.asset import Asset, Link, Marks, Target, Value
from bridge.assets.desired import MAX_NAME_BYTES, shorten
from bridge.assets.names import AssetId, parse
from bridge.estate import fold
from bridge.plan.change import Differ
from bridge.plan.existing import Entity, Outside
from bridge.plan.mapping import MAPPING, read_mapping
from bridge.plan.processes import NOTHING, Process
from metamodel import Kind


def column_processes(
    view_processes: Iterable[Process],
    stored: Mapping[AssetId, Entity],
    differ: Differ,
    outside: Outside,
    going: Container[Target],
) -> Iterator[Process]:
    """From the views' mappings, which already keep what Denodo could not confirm. `stored` is by folded id."""
    tables = {name: guid for guid, name in outside.names.items()}
    views: set[AssetId] = set()
    inputs: dict[AssetId, dict[Target, None]] = defaultdict(dict)
    for process in view_processes:
        view = process.asset.id._replace(kind=Kind.VIEW, detail="")
        views.add(view.folded)
        sink = view.qualified(differ.prefix)
        for edge in sorted(read_mapping(process.asset.attributes.get(MAPPING))):
            if source := parse(differ.prefix, Kind.VIEW, edge.source):
                target = differ.resolve(source._replace(kind=Kind.COLUMN, detail=edge.source_column))
            else:
                target = outside.columns.get((tables.get(edge.source, ""), fold(edge.source_column)))
            column = view._replace(kind=Kind.COLUMN, detail=edge.sink_column)
            if target and target not in going and edge.sink == sink and differ.resolve(column):
                inputs[column][target] = None

    unused = dict(stored)
    for column, targets in inputs.items():
        yield Process(_asset(column, tuple(targets)), unused.pop(column.process.folded, None), needed=True)
    for home, entity in unused.items():
        if home._replace(kind=Kind.VIEW, detail="") in views and entity.id.parent:
            yield Process(_asset(entity.id.parent, ()), entity, needed=False)


def _asset(column: AssetId, inputs: tuple[Target, ...]) -> Asset:
    attributes: dict[str, Value] = {
        "name": shorten(f"{column.name}.{column.detail}", MAX_NAME_BYTES),
        "vdbName": column.database,
        "viewName": column.name,
    }
    links = {"inputs": NOTHING._replace(targets=inputs), "outputs": Link((column,), complete=False)}
    return Asset(column.process, attributes, links, Marks({}))
