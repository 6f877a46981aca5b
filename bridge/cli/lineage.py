"""The `lineage` command."""

import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.cli.inputs import reading_settings
from bridge.cli.show import say
from bridge.config.catalog import read_catalog_settings
from bridge.config.settings import read_log, read_prefix
from bridge.operations.lineage import Lineage, LineageNode, parse_query, trace
from bridge.runtime.log import start_log

_VERBS = {"join": "joins on", "filter": "filters by", "group": "groups by", "order": "orders by"}


def print_lineage(config: Path, defines: list[str] | None, arguments: dict[str, Any], as_json: bool) -> None:
    with reading_settings(config, defines) as values:
        catalog, log_settings = read_catalog_settings(values), read_log(values)
        prefix = read_prefix(values)
    start_log(log_settings)
    query = parse_query(arguments)
    lineage = trace(catalog, prefix, query, threading.Event())
    if as_json:
        sys.stdout.buffer.write(lineage.model_dump_json(by_alias=True).encode() + b"\n")
        return
    for direction in ("upstream", "downstream"):
        if query.direction in (direction, "both"):
            print_tree(lineage, direction)
    _print_uses(lineage)
    if lineage.truncated:
        say("The lineage is too large, so only the nearest assets are shown.", "yellow")


def _print_uses(lineage: Lineage) -> None:
    nodes = {node.id: node for node in lineage.nodes}
    if lineage.uses:
        say("Also used", "bold")
    for use in sorted(lineage.uses, key=lambda use: (use.target, use.source, use.role)):
        column = nodes[use.source].model_copy(update={"expression": None})
        say(f"  {_label(nodes[use.target])} {_VERBS.get(use.role, 'names')} {_label(column)}")
    if not lineage.uses_complete:
        say("More views may join or filter by these columns: the bridge could not read every definition.", "yellow")


def print_tree(lineage: Lineage, direction: str) -> None:
    """A node's branches are shown once, where it is nearest to the root. So the tree is no deeper than the query."""
    nodes, next_nodes = {node.id: node for node in lineage.nodes}, defaultdict(list)
    pairs = {(edge.source, edge.target) for edge in lineage.edges}
    for near, far in sorted(pair[::-1] if direction == "upstream" else pair for pair in pairs):
        next_nodes[near].append(far)
    say(f"{direction.capitalize()} of {_label(nodes[lineage.root])}", "bold")
    if not next_nodes[lineage.root]:
        say("└── no value flows, but see below" if lineage.uses else "└── nothing in the catalog", "dim")
    parents = _nearest_parents(lineage.root, next_nodes)
    expanded = {lineage.root}
    stack = [(lineage.root, far, "") for far in reversed(next_nodes[lineage.root])]
    while stack:
        near, far, indent = stack.pop()
        is_last, note = far == next_nodes[near][-1], ""
        if parents[far] == near:
            expanded.add(far)
            stack += ((far, farther, indent + ("    " if is_last else "│   ")) for farther in reversed(next_nodes[far]))
        elif next_nodes[far]:
            note = "  (see above)" if far in expanded else "  (see below)"
        say(f"{indent}{'└── ' if is_last else '├── '}{_label(nodes[far])}{note}")


def _nearest_parents(root: str, next_nodes: Mapping[str, list[str]]) -> dict[str, str | None]:
    """Returns, for each node, the one before it on a shortest path from the root."""
    parents: dict[str, str | None] = {root: None}
    queue = [root]
    for near in queue:
        new = [far for far in next_nodes[near] if far not in parents]
        parents |= dict.fromkeys(new, near)
        queue += new
    return parents


def _label(node: LineageNode) -> str:
    if node.database is None:
        dataset = node.id.rpartition("#")[0] if node.column else node.id
        return f"{dataset}{f' . {node.column}' if node.column else ''}  [{node.type}]"
    return ".".join(filter(None, (node.database, node.name, node.column))) + (
        f"  = {node.expression}" if node.expression else ""
    )
