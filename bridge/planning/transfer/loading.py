"""Plans a load: what a snapshot's records add to a catalog.

| The asset                        | The plan                                                               |
|----------------------------------|------------------------------------------------------------------------|
| is missing                       | makes it, with the bridge's part and the stewards'                     |
| is there                         | adds the stewards' part, wherever it has nothing from a steward        |
| is there, just as it was saved   | also adds the bridge's links and marks, in case a load was cut off     |
| is a process that links nothing  | leaves it out, as a sync would, unless it is curated                   |
| is a column's process            | makes it only for a catalog that needs one. It follows from the edges  |
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from bridge.model.asset import Asset, Link
from bridge.model.curation import Mark, MarkValue
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import CONSUMERS, AssetId, Target
from bridge.model.snapshot import Record, SavedAsset
from bridge.model.text import counted
from bridge.planning.change import Change, Differ
from bridge.planning.column_mapping import MAPPING, MAPPING_MARK, Edge, write_mapping
from bridge.planning.column_processes import column_process, input_column
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import RECORD, read_record, record_without
from bridge.planning.plan import Plan
from bridge.planning.transfer.destination import Destination
from bridge.planning.transfer.marks import Translator, describe_saved
from bridge.planning.transfer.offers import Offer
from bridge.planning.transfer.outline import Outline
from bridge.planning.transfer.synced import BridgesPart, bridges_part, with_claims
from metamodel import Kind


@dataclass(frozen=True, kw_only=True)
class TransferPlan(Plan):
    warnings: tuple[SyncWarning, ...]


def plan_load(
    records: Iterable[Record],
    outline: Outline,
    destination: Destination,
    placed: Mapping[AssetId, str | None],
    *,
    overwrites: bool,
) -> TransferPlan:
    """`outline` is that of the same records. `placed` has the new assets' collections."""
    return _Loader(outline, destination, placed, overwrites).plan(records)


class _Loader:
    def __init__(
        self, outline: Outline, destination: Destination, placed: Mapping[AssetId, str | None], overwrites: bool
    ) -> None:
        self._outline, self._destination, self._placed, self._overwrites = outline, destination, placed, overwrites
        self._targets: dict[AssetId, Target] = {id_: entity.guid for id_, entity in destination.entities.items()}
        for asset_id in sorted(outline.assets, key=lambda asset_id: asset_id.kind.rank):
            if not self._obstacle(asset_id):
                folded = asset_id.folded
                self._targets.setdefault(asset_id if folded == asset_id else folded, asset_id)
        self._translator = Translator(
            destination,
            self._targets,
            lambda asset_id: asset_id,
            "not_loaded",
            is_copy=outline.prefix != destination.prefix,
        )
        self._differ = Differ(
            destination.prefix, Vocabulary(destination.capabilities), self._targets, hides_secrets=False
        )
        self._changed_views: set[AssetId] = set()
        """The views that a sync has changed since they were saved."""
        self._conflicts: list[SyncWarning] = []
        self._column_inputs: dict[AssetId, dict[Target, None]] = defaultdict(dict)
        self._tables = {name: guid for guid, name in destination.outside.names.items()}

    def plan(self, records: Iterable[Record]) -> TransferPlan:
        changes = [self._change(record) for record in records if isinstance(record, SavedAsset)]
        changes += self._column_processes()
        return TransferPlan(
            differ=self._differ,
            changes=tuple(filter(None, changes)),
            warnings=(*self._capability_warnings(), *self._conflicts, *self._translator.warnings),
        )

    def _obstacle(self, asset_id: AssetId) -> str | None:
        """Why a missing asset cannot be made."""
        if asset_id.makes_column and self._destination.capabilities.shows_column_mapping:
            return "this catalog has no process for each column"
        if (
            (asset_id.kind.parent is Kind.VIEW or asset_id.kind.is_scanned)
            and asset_id.parent
            and asset_id.parent.folded not in self._targets
        ):
            return "the snapshot lacks its parent"
        return None

    def _change(self, record: SavedAsset) -> Change | None:
        asset_id, translator = record.id, self._translator
        entity = self._destination.entities.get(asset_id.folded)
        view = asset_id._replace(kind=Kind.VIEW, detail="")
        is_outdated = asset_id.kind is Kind.PROCESS and view.folded in self._changed_views
        obstacle = self._obstacle(asset_id) or ("a sync has changed its view since" if is_outdated else None)
        if entity is None and obstacle:
            # Without curation, such a process says nothing that the catalog's lineage does not.
            for what in describe_saved(record.curation) or (
                [] if asset_id.makes_column or is_outdated else ["the asset"]
            ):
                translator.leave_out(asset_id, what, obstacle)
            return None
        asset_id = entity.id if entity else asset_id
        curation = translator.curation(asset_id, record.curation) if record.is_curated else {}
        drawn = set(map(translator.edge, record.curation.edges))

        reported = len(translator.warnings)
        own = bridges_part(record, asset_id, translator, self._destination)
        # A process's own claims do not show that its view has lost an input.
        if entity and (is_outdated or not own.matches(entity)):
            self._changed_views |= {view.folded} if asset_id.kind in (Kind.VIEW, Kind.PROCESS) else set()
            del translator.warnings[reported:]  # The bridge's part follows Denodo here, so none of it is missed.
            own = BridgesPart({}, {}, {}, set())
        elif not (entity or curation or drawn) and _links_nothing(record, own):
            return None
        self._note_edges(asset_id, own.edges | drawn)
        asset = self._addition_to(entity, own, curation, drawn) if entity else self._new(asset_id, own, curation, drawn)
        return self._differ.change(asset, entity)

    def _new(self, asset_id: AssetId, own: BridgesPart, curation: dict[Mark, MarkValue], drawn: set[Edge]) -> Asset:
        mapping = {MAPPING: write_mapping(own.edges | drawn)} if own.edges or drawn else {}
        marks = own.marks | curation
        curator = Offer(marks, overwrites=False) if marks else None
        return Asset(
            asset_id, own.attributes | mapping, own.links, curator=curator, collection=self._placed.get(asset_id)
        )

    def _addition_to(
        self, entity: Entity, own: BridgesPart, curation: dict[Mark, MarkValue], drawn: set[Edge]
    ) -> Asset:
        if mapping := write_mapping(drawn):
            curation[MAPPING_MARK] = mapping
        missing = {
            mark: own.marks[mark] for mark in own.marks.keys() & read_record(entity).keys() - entity.marks.keys()
        }
        # A curator's marks become the stewards'. These are the bridge's, so the record is set here to keep them so.
        record = {RECORD: record_without(entity, curation)} if missing else {}
        offer = Offer(missing | curation, self._overwrites) if missing or curation else None
        self._conflicts += offer.conflicts(entity) if offer else ()
        return Asset(entity.id, record, own.links, curator=offer)

    def _note_edges(self, process: AssetId, edges: set[Edge]) -> None:
        if self._destination.capabilities.shows_column_mapping or process.kind is Kind.JOB or not edges:
            return
        view = process._replace(kind=Kind.VIEW, detail="")
        for edge in sorted(edge for edge in edges if edge.sink == view.qualified(self._destination.prefix)):
            if source := input_column(edge, self._differ, self._destination.outside, self._tables):
                self._column_inputs[view._replace(kind=Kind.COLUMN, detail=edge.sink_column)][source] = None

    def _column_processes(self) -> Iterator[Change | None]:
        """For a catalog that needs them, from a snapshot that lacks them."""
        for column, inputs in self._column_inputs.items():
            if column.folded in self._targets and column.process not in self._outline.assets:
                asset = column_process(column, Link(tuple(inputs), complete=False))._replace(marks=None)
                if entity := self._destination.entities.get(column.process.folded):
                    yield self._differ.change(Asset(entity.id, {}, asset.links), entity)
                else:
                    yield self._differ.change(with_claims(asset, self._destination.prefix), None)

    def _capability_warnings(self) -> Iterator[SyncWarning]:
        catalog = self._destination.capabilities
        collections = [each for each in self._outline.collections.values() if not each.is_root]
        if collections and not catalog.has_collections:
            names = ", ".join(sorted(each.friendly_name or each.id for each in collections))
            message = f"{catalog.name} has no collections, so all who may read its assets see those from {names}."
            yield SyncWarning("catalog_lacks", None, message)
        if self._translator.converted_contacts:
            number = counted(self._translator.converted_contacts, "contact")
            message = f"{catalog.name} has no contacts. Custom attributes stand in for {number}."
            yield SyncWarning("catalog_lacks", None, message)


def _links_nothing(record: SavedAsset, own: BridgesPart) -> bool:
    """Whether it is a process whose tables or consumers are all missing."""
    end = "outputs" if record.id.detail == CONSUMERS else "inputs"
    return record.kind is Kind.PROCESS and end not in own.links and any(link.end == end for link in record.synced.links)
