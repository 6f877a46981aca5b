"""Turns a view's flow into its processes, keeping the column lineage that Denodo could not confirm."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.mapping.desired import MAX_NAME_BYTES, shorten
from bridge.mapping.flows import Flow
from bridge.model.asset import EXPORTED, FILLED_BY, SOURCE_DIGEST, Asset, Link, Marks, Value
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import UNKNOWN, BaseViewSource, SourceQuery, Uses, fold, number_of
from bridge.model.names import CONSUMERS, AssetId, Target, parse
from bridge.model.reasons import Reason
from bridge.planning.change import Differ, linked_to
from bridge.planning.claims import claim_for
from bridge.planning.column_mapping import MAPPING, NO_EDGES, Edge, read_mapping, spread, write_mapping
from bridge.planning.column_uses import USES, StoredUse, read_uses, write_uses
from bridge.planning.existing import Existing
from bridge.planning.outgoing import outgoing
from bridge.planning.ownership import has_claimed
from metamodel import Kind

NO_TARGETS = Link((), complete=True, complete_outside=True)


class Process(NamedTuple):
    asset: Asset
    entity: Entity | None
    needed: bool
    """False if the process is in the catalog, but Denodo shows no lineage that calls for it."""

    def edges(self, differ: Differ) -> set[Edge]:
        """The column edges that it will have, the stewards' included."""
        return {*read_mapping(self.asset.attributes.get(MAPPING)), *differ.stewards_edges(self.entity).values()}


def processes_of(
    flow: Flow,
    marks: Marks,
    stored: Mapping[str, Entity],
    differ: Differ,
    existing: Existing,
    to_delete: Container[Target],
) -> Iterator[Process]:
    """Yields the view's main process, any overflow processes for a large mapping, and the process to its consumers.

    `stored` holds the view's processes in the catalog, by `AssetId.detail`. `to_delete` holds the guids of the entities
    that the plan will delete.
    """
    view_link = Link((flow.id,), complete=False)

    def process(
        detail: str, inputs: Link, outputs: Link, edges: Sequence[Edge], needed: bool, **notes: Value
    ) -> Iterator[Process]:
        attributes: dict[str, Value] = {
            "name": shorten(f"{flow.id.name} ({detail})" if detail else flow.id.name, MAX_NAME_BYTES),
            "vdbName": flow.id.database,
            "viewName": flow.id.name,
            **notes,
        }
        if detail != CONSUMERS:
            attributes[MAPPING] = write_mapping(edges) or (
                _mapping_without_edges(flow, stored.get("")) if needed else None
            )
        asset = Asset(
            flow.id._replace(kind=Kind.PROCESS, detail=detail),
            attributes,
            {"inputs": inputs, "outputs": outputs},
            marks,
            frozenset() if differ.infers_values else None,
        )
        if needed or detail in stored:
            yield Process(asset, stored.get(detail), needed)

    sources, all_checked = existing.outside.resolve(flow.sources)
    # An export can trace more than a server can: a column that the server does not mention, or a file in a folder.
    has_export_lineage = not differ.infers_values and any(EXPORTED in entity.attributes for entity in stored.values())
    sources_complete = flow.sources_known and all_checked and not (has_export_lineage and _reads_folder(flow))
    if sources_complete and _lacks_lineage_setting(flow, len(sources), stored.get(""), differ):
        sources_complete = False
    loaded_from = _loaded_from(flow, stored.get(""), differ)
    # Denodo's predefined procedures have no assets.
    procedures = (target for target in map(differ.resolve, flow.procedures) if target and target not in to_delete)
    inputs = Link(
        (*flow.inputs.targets, *loaded_from, *procedures, *sources.values()), flow.inputs.complete, sources_complete
    )
    linked = {differ.name_of(target): target for target in differ.after("inputs", inputs, stored.get(""))}
    drawn = {detail: differ.stewards_edges(entity) for detail, entity in stored.items()}
    pairs = defaultdict[str, list[tuple[str, str]]](list)
    for lookup, guid in sources.items():
        # The edges from a source whose columns cannot be read stay as they are.
        if guid not in existing.outside.unread_schemas or guid not in linked_to(stored.get(""), "inputs"):
            pairs[guid] += existing.outside.column_pairs(lookup, guid)
    incoming = {detail: entity for detail, entity in stored.items() if detail != CONSUMERS}
    all_edges = _edges(flow, pairs, linked, _bridges_edges(incoming, drawn), differ, has_export_lineage)
    kept = (edge for edge in all_edges if linked.get(edge.source, "") not in to_delete)
    # A steward's edges stay in the process in which they were drawn, so room is left for them.
    reserved = max((len((write_mapping(edges.values()) or "").encode()) for edges in drawn.values()), default=0)
    groups = list(spread(kept, reserved))
    notes: dict[str, Value] = {SOURCE_DIGEST: _source_digest(flow) if sources else None} if sources_complete else {}
    notes |= _uses(flow, stored.get(""), differ, has_export_lineage)
    if flow.view.is_load_query_known or flow.view.kind != "base":
        notes[FILLED_BY] = "query" if flow.view.kind == "base" and flow.view.inputs else None
    yield from process("", inputs, view_link, groups[0] if groups else (), bool(inputs.targets), **notes)

    # Edges that do not fit in one attribute go to overflow processes. Each has only the inputs that it maps.
    overflow = {str(number): group for number, group in enumerate(groups[1:], start=2)}
    for detail in sorted((overflow.keys() | stored.keys()) - {"", CONSUMERS}):
        edges = overflow.get(detail, [])
        targets = tuple(dict.fromkeys(linked[edge.source] for edge in edges if edge.source in linked))
        yield from process(detail, NO_TARGETS._replace(targets=targets), view_link, edges, bool(edges))

    consumers = stored.get(CONSUMERS)
    old_edges = list(_bridges_edges({CONSUMERS: consumers} if consumers else {}, drawn))
    outputs, edges = outgoing(flow, consumers, old_edges, differ, existing.outside)
    mapping = {MAPPING: write_mapping(edges)} if edges or old_edges else {}
    yield from process(CONSUMERS, view_link, outputs, (), bool(outputs.targets), **mapping)


def _uses(flow: Flow, process: Entity | None, differ: Differ, has_export_lineage: bool) -> dict[str, Value]:
    """If the definition was not read, the stored uses stay. Only an export's still count as complete."""
    uses = flow.view.uses
    if flow.view.kind == "base" and not flow.view.inputs and isinstance(flow.view.source, BaseViewSource):
        # The bridge does not record what a base view's own SQL query joins or filters by.
        uses = UNKNOWN if process and process.attributes.get(FILLED_BY) else Uses((), not flow.view.source.queried)
    if uses is not UNKNOWN:
        names = {
            view: differ.name_of(target) for view in flow.view.inputs if (target := differ.resolve(AssetId.of(view)))
        }
        found = (
            StoredUse(names[use.column.view], use.column.name, use.role)
            for use in uses.found
            if use.column.view in names
        )
        return {USES: write_uses(found, is_complete=uses.are_complete)}
    if (
        differ.infers_values
        or has_export_lineage
        or flow.view.kind == "base"
        or not (process and USES in process.attributes)
    ):
        return {}
    return {USES: write_uses(read_uses(process.attributes[USES])[0], is_complete=False)}


def _loaded_from(flow: Flow, process: Entity | None, differ: Differ) -> list[str]:
    """The views that fill a remote table. They stay if its definition was not read."""
    if flow.view.is_load_query_known or flow.view.kind != "base" or not (process and process.attributes.get(FILLED_BY)):
        return []
    return [
        guid for guid in linked_to(process, "inputs") if guid in differ.ids and has_claimed(process, "inputs", guid)
    ]


def _source_digest(flow: Flow) -> str | None:
    source = flow.view.source
    if not isinstance(source, BaseViewSource):
        return None
    queried = (
        sorted(str(table[:3]) for table in source.queried.tables) if isinstance(source.queried, SourceQuery) else []
    )
    return claim_for(source.endpoint.location, source.catalog, source.schema, source.table, *queried)


def _lacks_lineage_setting(flow: Flow, found: int, process: Entity | None, differ: Differ) -> bool:
    """Whether Denodo names the same sources as before, but fewer are found. A `lineage.*` setting is missing then."""
    if process is None or process.attributes.get(SOURCE_DIGEST, "") != _source_digest(flow):
        return False
    claimed = (guid for guid in linked_to(process, "inputs") if has_claimed(process, "inputs", guid))
    return found < sum(guid not in differ.ids for guid in claimed)


def _bridges_edges(stored: Mapping[str, Entity], drawn: Mapping[str, Container[Edge]]) -> Iterator[Edge]:
    for detail, process in stored.items():
        yield from (edge for edge in read_mapping(process.attributes.get(MAPPING)) if edge not in drawn[detail])


def _reads_folder(flow: Flow) -> bool:
    location = flow.view.source.endpoint.location if isinstance(flow.view.source, BaseViewSource) else None
    return location is not None and location.path is not None and f"/{location.path}".endswith("/")


def _mapping_without_edges(flow: Flow, process: Entity | None) -> str | None:
    """An empty mapping says that no column comes from an input. No mapping says that this is not known."""
    has_no_origins = all(column.origins == () for column in flow.view.columns)
    is_known = flow.view.kind != "base" and flow.view.columns_complete and has_no_origins
    return NO_EDGES if is_known or (process and process.attributes.get(MAPPING) == NO_EDGES) else None


def _edges(
    flow: Flow,
    sources: Mapping[str, Sequence[tuple[str, str]]],
    linked: Mapping[str, Target],
    stored: Iterable[Edge],
    differ: Differ,
    has_export_lineage: bool,
) -> set[Edge]:
    """Returns the edges that Denodo shows, and those of the bridge's stored edges that Denodo may be hiding.

    `sources` holds the pairs of columns for each table or file, by its guid.
    """
    sink = flow.id.qualified(differ.prefix)
    views = {
        view: target
        for view, wanted in zip(flow.view.inputs, flow.inputs.targets, strict=True)
        if (target := differ.resolve(wanted))
    }
    names = {view: differ.name_of(target) for view, target in views.items()}
    edges = {Edge(differ.name_of(guid), sink, *pair) for guid, pairs in sources.items() for pair in pairs}
    unread_columns = set()
    for column in flow.view.columns:
        if flow.view.kind == "base":
            is_unread = column.source_column is UNKNOWN
        else:
            is_unread = has_export_lineage and column.is_unmentioned
        # An edge that a server drew for such a column is likely to be wrong. An export's is from the definition.
        is_refuted = column.reason is Reason.AMBIGUOUS and (differ.infers_values or not has_export_lineage)
        if (column.origins is UNKNOWN and not is_refuted) or is_unread:
            unread_columns.add(column.name)
        if column.origins is not UNKNOWN:
            origins = (origin for origin in column.origins if origin.view in names)
            edges |= {Edge(names[origin.view], sink, origin.name, column.name) for origin in origins}

    confirmed = {*views.values(), *sources}
    columns = {fold(column.name): column.name for column in flow.view.columns}
    columns |= {column.name: column.name for column in flow.view.columns}
    # A name in an old mapping may have changed in case since.
    current = {fold(name): name for name in (*linked, sink)}
    has_unreadable_input = any(name == target for name, target in linked.items())
    for old in stored:
        source = current.get(fold(differ.renamed(old.source)), "")
        sink_column = columns.get(old.sink_column) or columns.get(fold(old.sink_column))
        if not source and has_unreadable_input:
            edges.add(old)  # Its source may be an input whose name the bridge is not allowed to read.
        elif source in linked:
            is_unconfirmed = linked[source] not in confirmed or sink_column in unread_columns
            may_be_hidden = not sink_column and not flow.view.columns_complete
            if (sink_column and is_unconfirmed) or may_be_hidden:
                edges.add(Edge(source, sink, old.source_column, sink_column or old.sink_column))
    return edges


def missing_outside_assets(flow: Flow, existing: Existing, prefix: str) -> Iterator[SyncWarning]:
    for role, lookups in (("source", (*flow.sources, *flow.written)), ("consumer", flow.consumers)):
        for lookup in lookups:
            if not existing.outside.first_of(lookup.candidates):
                names = (candidate.qualified_name for candidate in lookup.candidates)
                tried = ", ".join(dict.fromkeys(name for name in names if not _is_numbered(prefix, name)))
                if existing.outside.unchecked.isdisjoint(lookup.candidates):
                    code, problem = f"{role}_not_found", f"Its {role} is not in the catalog"
                elif not existing.outside.too_long.isdisjoint(lookup.candidates):
                    code, problem = f"{role}_unchecked", f"Its {role}'s name is too long to look up in the catalog"
                else:
                    code, problem = (
                        f"{role}_unchecked",
                        f"The bridge may not read its {role}. On Purview, it needs Data Reader there",
                    )
                yield SyncWarning(code, flow.id.qualified(prefix), f"{problem}. Tried: {tried}")


def _is_numbered(prefix: str, name: str) -> bool:
    """Whether it is the name that a scanned table would have only as a case twin."""
    table = parse(prefix, Kind.TABLE, name)
    return table is not None and number_of(table.database) + number_of(table.name) > 2
