"""An asset's page, and its lineage as a file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from flask import Blueprint, Response, render_template, request

from bridge.analysis.provenance import facts_of
from bridge.catalog.graph import Node
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Rejected
from bridge.model.names import AssetId, parse_any
from bridge.model.quoting import BYTE_ORDER_MARK, csv_line
from bridge.operations.asset_details import AssetDetails, AssetQuestion, asset_details
from bridge.operations.asset_history import AssetChange, AssetQuery, asset_history
from bridge.operations.service import Service
from bridge.operations.tracing import Trace
from bridge.planning.column_mapping import MAPPING
from bridge.planning.ownership import NOTES
from bridge.web.console import drawing
from bridge.web.console.boxes import choose_boxes, gap_at, use_in_words
from bridge.web.console.downloads import download
from bridge.web.console.formats import page_for
from bridge.web.console.paging import page_of
from metamodel import Kind

_USUAL_DEPTH, _MAX_DEPTH = 4, 100
_RECENT_CHANGES = 10
_HOW = {"flow": "flows", "use": "only used", "unknown": "columns unknown"}
_IN_THE_HEADING = ("vdbName", "vdbname", "viewType", "catalogURL", "folder")


class ListedStep(NamedTuple):
    source: str
    target: str
    how: str
    expression: str | None


def add_asset_pages(console: Blueprint, service: Service) -> None:
    prefix = service.settings.prefix

    @console.get("/view", endpoint="view")
    @console.get("/asset")
    def asset() -> str:
        question = _question(prefix)
        details = asset_details(service.settings, question)
        entity, trace = details.entity, details.trace
        changes, history_problem = recent_changes(entity)
        return render_template(
            "asset.html",
            details=details,
            entity=entity,
            trace=trace,
            question=question,
            facts_of=facts_of,
            properties=_properties(entity),
            related=_by_noun(details),
            note=details.notes.get(entity.qualified_name),
            drawing=trace and drawing.draw(*choose_boxes(trace, details)),
            padding=drawing.PADDING,
            steps=page_of(list(_listed_steps(details, trace)) if trace else []),
            changes=changes,
            history_problem=history_problem,
        )

    def recent_changes(entity: Entity) -> tuple[list[AssetChange], str | None]:
        """The newest come first. The columns that were created with their view are left out."""
        query = AssetQuery(asset=entity.id.qualified(prefix), columns=True)
        try:
            changes = asset_history(service.history, prefix, query).changes
        except BridgeError as error:
            return [], None if isinstance(error, Rejected) else error.message
        own = {(change.run_id, change.action) for change in changes if "#" not in change.asset}
        shown = [
            change
            for change in reversed(changes)
            if "#" not in change.asset or change.action == "update" or (change.run_id, change.action) not in own
        ]
        return shown[:_RECENT_CHANGES], None

    @console.get("/lineage.csv")
    def lineage_file() -> Response:
        details = asset_details(service.settings, _question(prefix))
        steps = _listed_steps(details, details.trace) if details.trace else ()
        lines = map(csv_line, (("from", "to", "how", "expression"), *steps))
        return download("lineage.csv", (BYTE_ORDER_MARK, *lines))


def _question(prefix: str) -> AssetQuestion:
    """Other parameters are ignored, because mail and chat tools add their own to a link."""
    arguments = request.args
    asset_id = parse_any(prefix, arguments.get("name", ""))
    if arguments.get("database") and arguments.get("view"):
        asset_id = AssetId(Kind.VIEW, arguments["database"], arguments["view"])
    if asset_id is None:
        raise Rejected("unknown_asset", f"This address names no asset under {prefix}. Search for it instead.")
    depth = min(max(arguments.get("depth", _USUAL_DEPTH, type=int), 1), _MAX_DEPTH)
    expanded = tuple(filter(None, arguments.get("expand", "").split(",")))
    asset_id, column = page_for(asset_id)
    return AssetQuestion(asset_id, arguments.get("column", column), depth, expanded)


def _properties(entity: Entity) -> list[tuple[str, object]]:
    left_out = (*NOTES, *_IN_THE_HEADING, MAPPING)
    names = (name for name in entity.id.kind.declared.attributes if name not in left_out)
    return [(name, entity.attributes[name]) for name in names if entity.attributes.get(name)]


def _by_noun(details: AssetDetails) -> dict[str, list[Entity]]:
    groups = defaultdict(list)
    for entity in details.related:
        # Another tool's asset is linked to a dataset only as a process, and to a job only as a dataset.
        other = "dataset" if details.entity.id.kind.is_process else "job"
        groups[entity.id.kind.noun if entity.id.is_ours else other].append(entity)
    return groups


def _listed_steps(details: AssetDetails, trace: Trace) -> Iterator[ListedStep]:
    """Where the lineage is unknown, or was not followed further, a row says so."""
    name_of = trace.name_of
    for step in trace.steps:
        how = use_in_words([step.role]) if step.role else _HOW[step.kind]
        expression = trace.expression(step.target) if step.kind == "flow" else None
        yield ListedStep(name_of(step.source), name_of(step.target), how, expression)
    for node in trace.upstream:
        if gap := gap_at(trace, node, details.notes):
            yield ListedStep("", name_of(node), gap, trace.expression(node))
    for (guid, direction), count in (+trace.beyond).items():
        ends = ("", name_of(Node(guid))) if direction == "upstream" else (name_of(Node(guid)), "")
        yield ListedStep(*ends, f"{count:,} more {direction}, not followed", None)
