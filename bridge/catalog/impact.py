"""Finds what lies downstream of the views and columns that a plan would delete."""

from bridge.catalog.entities import Entities
from bridge.catalog.graph import Graph, Node
from bridge.model.outcome import Impact
from bridge.planning.sync import SyncPlan
from metamodel import Kind

_MAX_LISTED = 200


def find_impact(entities: Entities, plan: SyncPlan) -> list[Impact]:
    obsolete_views = {entity.guid for entity in plan.obsolete if entity.id.kind is Kind.VIEW}
    roots = {}
    for entity in plan.obsolete:
        if entity.id.kind is Kind.VIEW:
            roots[entity.qualified_name] = Node(entity.guid)
        elif entity.id.kind is Kind.COLUMN and (parents := set(entity.links.get("view", ())) - obsolete_views):
            roots[entity.qualified_name] = Node(parents.pop(), entity.id.detail)

    graph = Graph(entities, "downstream")
    # One walk from all roots reads the entities in bulk. Each root is then followed in memory.
    downstream_of: dict[Node, list[Node]] = {}
    for near, far in graph.walk(roots.values()):
        downstream_of.setdefault(near, []).append(far)

    obsolete_names = {entity.qualified_name for entity in plan.obsolete}
    impacts = []
    for name, root in sorted(roots.items()):
        reached, seen, names = [root], {root}, []
        for node in reached:
            reached += (far for far in downstream_of.get(node, ()) if far not in seen)
            seen.update(downstream_of.get(node, ()))
            if node != root and graph.name_of(node) not in obsolete_names:
                names.append(graph.name_of(node))
            if len(names) > _MAX_LISTED:
                break
        if names:
            impacts.append(Impact(name, names[:_MAX_LISTED], graph.truncated or len(names) > _MAX_LISTED))
    return impacts
