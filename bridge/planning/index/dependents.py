"""Finds the views that must be planned because something that they depend on has changed."""

from collections.abc import Iterable, Iterator

from bridge.model.column_graph import ColumnGraph
from bridge.model.index import Index, ViewEntry, node_of
from bridge.model.names import parse
from metamodel import Kind


def dataset_node(prefix: str, qualified_name: str) -> str:
    view = parse(prefix, Kind.VIEW, qualified_name)
    return node_of(view.database, view.name) if view else qualified_name.lower()


def view_entries(index: Index) -> Iterator[tuple[str, ViewEntry]]:
    """Yields each with its node."""
    return (
        (node_of(database.name, name), view) for database in index.values() for name, view in database.views.items()
    )


def with_dependents(changed: Iterable[str], index: Index, more_edges: Iterable[tuple[str, str]] = ()) -> set[str]:
    """Returns the nodes and all that is downstream. Types, descriptions and propagated marks travel all the way."""
    if not (changed := set(changed)):
        return changed
    graph = ColumnGraph()
    for node, view in view_entries(index):
        for source in view.inputs:
            graph.add(source, node)
        for sink in view.outputs:
            graph.add(node, sink)
    for source, sink in {*more_edges, *(edge for database in index.values() for edge in database.job_edges)}:
        graph.add(source, sink)
    return graph.downstream(changed)


def out_of_date(index: Index) -> set[str]:
    """The views that were planned before an input last changed, as after a sync of only the input's database."""
    views = list(view_entries(index))
    changed_at = {node: view.changed_at for node, view in views}
    changed_at |= {node_of(database.name): database.changed_at for database in index.values()}
    return {node for node, view in views if any(changed_at.get(source, 0) > view.planned_at for source in view.inputs)}
