"""Lineage replies of awkward shapes."""

from bridge.operations.lineage import Lineage, LineageEdge, LineageNode


def lineage_of(count, pairs):
    """The views are numbered from 0, which is the root."""
    names = [f"{number:04}" for number in range(count)]
    nodes = [LineageNode(id=name, type="t", name=name, database="d", column=None, expression=None) for name in names]
    edges = [LineageEdge(source=names[source], target=names[target]) for source, target in pairs]
    return Lineage(root=names[0], nodes=nodes, edges=edges, truncated=False)


def fan_and_chain(length):
    """A chain of views that each also read the root."""
    views = range(1, length + 1)
    return lineage_of(length + 1, [*((0, view) for view in views), *((view - 1, view) for view in views[1:])])
