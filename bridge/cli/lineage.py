"""The `lineage` command."""

import sys
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

from bridge.cli.inputs import reading_settings
from bridge.cli.show import say
from bridge.config.catalog import read_catalog_settings
from bridge.config.settings import read_log, read_prefix
from bridge.operations.lineage import Lineage, LineageNode, parse_query, trace
from bridge.runtime.log import start_log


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
            _print_tree(lineage, direction)
    if lineage.truncated:
        say("The lineage is too large, so only the nearest assets are shown.", "yellow")


def _print_tree(lineage: Lineage, direction: str) -> None:
    nodes, next_nodes = {node.id: node for node in lineage.nodes}, defaultdict(list)
    for edge in lineage.edges:
        near, far = (edge.target, edge.source) if direction == "upstream" else (edge.source, edge.target)
        next_nodes[near].append(far)
    say(f"{direction.capitalize()} of {_label(nodes[lineage.root])}", "bold")
    if not next_nodes[lineage.root]:
        say("└── nothing in the catalog", "dim")
    shown = {lineage.root}

    def branch(near: str, indent: str) -> None:
        for far in sorted(next_nodes[near]):
            is_last, is_repeat = far == max(next_nodes[near]), far in shown and bool(next_nodes[far])
            say(f"{indent}{'└── ' if is_last else '├── '}{_label(nodes[far])}{'  (see above)' if is_repeat else ''}")
            shown.add(far)
            if not is_repeat:
                branch(far, indent + ("    " if is_last else "│   "))

    branch(lineage.root, "")


def _label(node: LineageNode) -> str:
    if node.database is None:
        dataset = node.id.rpartition("#")[0] if node.column else node.id
        return f"{dataset}{f' . {node.column}' if node.column else ''}  [{node.type}]"
    return ".".join(filter(None, (node.database, node.name, node.column))) + (
        f"  = {node.expression}" if node.expression else ""
    )
