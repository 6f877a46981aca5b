"""Chooses what the lineage graph shows: a box for each dataset, with its lines of text, and the steps between them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rich.cells import cell_len

from bridge.catalog.graph import Direction, EntitySummary, Node
from bridge.model.entity import Entity
from bridge.model.reasons import Reason
from bridge.model.search import ViewNote
from bridge.model.text import counted, one_line
from bridge.operations.asset_details import AssetDetails
from bridge.operations.tracing import Step, Trace
from metamodel import Kind

MAX_BOXES = 80
_MAX_STEPS = 400
_MAX_ROOT_COLUMNS = 8
_MAX_EXPRESSION_LINES = 4
_LINE_CELLS = 30
"""The graph's font is monospaced. A wide letter takes two cells."""

REASONS: dict[str, str] = {
    Reason.CONSTANT: "No column feeds it",
    Reason.PARAMETER: "A parameter of the query",
    Reason.PROCEDURE: "From a stored procedure",
    Reason.NO_SOURCE: "It has no source in Denodo",
    Reason.NOT_SCANNABLE: "No catalog scans this kind of source",
    Reason.NOT_IN_CATALOG: "Lineage unknown: its source is not in the catalog",
    Reason.NAME_UNKNOWN: "Lineage unknown: the catalog's name for its source is not known",
    Reason.NO_SCHEMA: "Lineage unknown: its file was scanned without columns",
    Reason.AMBIGUOUS: "Lineage unknown: the definition does not say which column is meant",
    Reason.HIDDEN_SOURCE: "Lineage unknown: the definition does not name its source",
    Reason.COLUMN_MISSING: "Lineage unknown: its source has no such column",
    Reason.UNREAD: "Lineage unknown: it could not be read",
    Reason.NOT_UNDERSTOOD: "Lineage unknown: the bridge cannot trace this query",
}
_NOTHING_IS_MISSING = (Reason.CONSTANT, Reason.PARAMETER, Reason.PROCEDURE)


class Text(NamedTuple):
    style: Literal["name", "place", "column", "expression", "note", "gap", "more"]
    lines: list[str]
    column: str | None = None
    """For a column's name: that name, as its id spells it."""
    leads_to: Literal["asset", "expand", "list", "columns"] | None = None


@dataclass
class Box:
    guid: str
    dataset: EntitySummary
    texts: list[Text] = field(default_factory=list)


def choose_boxes(trace: Trace, details: AssetDetails) -> tuple[list[Box], list[Step]]:
    """Takes the nearest steps that fit. A box says how many of its steps are left out."""
    columns: dict[str, dict[str, None]] = {trace.root.guid: {}}
    steps: list[Step] = []
    left_out = Counter[tuple[str, Direction]]()
    for step in trace.steps:
        if trace.root.column is None and step.role:
            continue  # Between whole views, the use of each column is only in the list.
        guids = {step.source.guid, step.target.guid}
        new = guids - columns.keys()
        if new != guids and len(columns) + len(new) <= MAX_BOXES and len(steps) < _MAX_STEPS:
            steps.append(step)
            columns |= {guid: {} for guid in new}
        else:
            ends: dict[str, Direction] = {step.source.guid: "downstream", step.target.guid: "upstream"}
            left_out.update(end for end in ends.items() if end[0] not in new)
    # A use leads to a box's name, at its top. So the used columns come first, and fewer edges cross.
    uses_first = sorted(steps, key=lambda step: not step.role)
    for node in (trace.root, *(end for step in uses_first for end in (step.source, step.target))):
        if node.column is not None:
            columns[node.guid][node.column] = None
    writer = _Writer(trace, steps, details)
    boxes = []
    for guid, names in columns.items():
        texts = [*writer.heading(guid), *(text for name in names for text in writer.column(Node(guid, name)))]
        if Node(guid) == trace.root:
            texts += writer.root_columns(details.columns)
        texts += writer.footer(guid, left_out)
        boxes.append(Box(guid, trace.datasets[guid], texts))
    return boxes, steps


def use_in_words(roles: Iterable[str]) -> str:
    verbs = ["sort" if role == "order" else role for role in sorted(roles) if role != "unknown"]
    return f"used to {', '.join(verbs)}" if verbs else "used in some way"


def gap_at(trace: Trace, node: Node, notes: Mapping[str, ViewNote]) -> str | None:
    """Says why the lineage ends here, or may lack something."""
    dataset = trace.datasets[node.guid]
    if node not in trace.upstream or not (dataset.id.is_ours and dataset.id.kind is Kind.VIEW):
        return None
    unlinked = notes.get(dataset.qualified_name, ViewNote()).unlinked
    has_source = trace.upstream[node]
    reason = unlinked.get(node.column or "") or unlinked.get("")
    if reason and not (has_source and reason in _NOTHING_IS_MISSING):
        return REASONS.get(reason, reason)
    if node.column is None and (gaps := sum(reason not in _NOTHING_IS_MISSING for reason in unlinked.values())):
        return f"Lineage unknown for {counted(gaps, 'column')}"
    return None if has_source else "Lineage unknown: the catalog has no source for it"


class _Writer:
    """Writes the texts in the boxes."""

    def __init__(self, trace: Trace, steps: Sequence[Step], details: AssetDetails) -> None:
        self._trace, self._notes, self._obsolete = trace, details.notes, details.obsolete
        self._roles: dict[Node, set[str]] = {}
        for step in (step for step in steps if step.role):
            self._roles.setdefault(step.source, set()).add(step.role)
        ends = (end for step in steps if step.kind == "unknown" for end in (step.source, step.target))
        self._without_columns = {end.guid for end in ends if end.column is None}

    def heading(self, guid: str) -> Iterator[Text]:
        dataset = self._trace.datasets[guid]
        if dataset.id.is_ours:
            yield Text("name", wrap(dataset.id.name), leads_to="asset")
            kind = "" if dataset.id.kind is Kind.VIEW else f"{dataset.id.kind.noun} in "
            yield Text("place", wrap(kind + dataset.id.database))
            yield from self._if_obsolete(dataset.qualified_name)
        else:
            yield Text("name", wrap(dataset.name), leads_to="asset")
            yield Text("place", wrap(dataset.type_name))
            if dataset.shown_name != dataset.name:
                yield Text("place", wrap(dataset.shown_name))

    def column(self, node: Node) -> Iterator[Text]:
        yield Text("column", wrap(node.column or ""), node.column, "asset")
        yield from _expression(self._trace.expression(node))
        yield from self._if_obsolete(self._trace.name_of(node))
        if roles := self._roles.get(node):
            yield Text("note", wrap(use_in_words(roles)))
        if gap := gap_at(self._trace, node, self._notes):
            yield Text("gap", wrap(gap))

    def footer(self, guid: str, left_out: Counter[tuple[str, Direction]]) -> Iterator[Text]:
        trace = self._trace
        if trace.root.column is not None and guid in self._without_columns:
            yield Text("gap", wrap("Lineage unknown: which of its columns are involved"))
        if gap := gap_at(trace, Node(guid), self._notes):
            yield Text("gap", wrap(gap))
        directions: tuple[Direction, ...] = ("upstream", "downstream")
        for direction in directions:
            if count := trace.beyond[guid, direction]:
                # A full graph has no room for more, so the link then starts a new graph from this box.
                yield Text("more", wrap(f"+ {count:,} more {direction}"), leads_to="asset" if left_out else "expand")
            if count := left_out[guid, direction]:
                yield Text("more", wrap(f"+ {count:,} {direction}, in the list"), leads_to="list")

    def root_columns(self, columns: Sequence[Entity]) -> Iterator[Text]:
        for column in columns[:_MAX_ROOT_COLUMNS]:
            yield Text("column", wrap(column.id.detail), column.id.detail, "asset")
            yield from _expression(column.attributes.get("expression"))
            yield from self._if_obsolete(column.qualified_name)
        if rest := len(columns[_MAX_ROOT_COLUMNS:]):
            yield Text("more", wrap(f"+ {counted(rest, 'more column')}"), leads_to="columns")

    def _if_obsolete(self, name: str) -> list[Text]:
        return [Text("gap", ["obsolete"])] if name in self._obsolete else []


def _expression(expression: str | None) -> Iterator[Text]:
    """The list and the table of columns have the whole of a long one."""
    if expression:
        lines = wrap("= " + " ".join(expression[:1000].split()))
        is_long = len(lines) > _MAX_EXPRESSION_LINES
        yield Text("expression", [*lines[: _MAX_EXPRESSION_LINES - 1], "…"] if is_long else lines)


def wrap(text: str) -> list[str]:
    """Drops nothing. It breaks after a separator where it can."""
    lines = [""]
    for word in re.split(r"(?<=[ _./,(-])", one_line(str(text))):
        for piece in [word] if cell_len(word) <= _LINE_CELLS else list(word):
            if lines[-1] and cell_len(lines[-1] + piece) > _LINE_CELLS:
                lines.append("")
            lines[-1] += piece
    return lines
