"""Plans a carry: copies the curation of one view, database or prefix to another, matching by name."""

from collections.abc import Iterable
from typing import NamedTuple

from bridge.model.asset import WRITTEN_VALUES, Asset
from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, Mark, MarkKind, describe
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import AssetId, Target
from bridge.model.snapshot import Reference, SavedAsset, SavedEdge
from bridge.planning.change import Differ
from bridge.planning.column_mapping import MAPPING_MARK, write_mapping
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import synced_fields
from bridge.planning.plan import plan_changes
from bridge.planning.transfer.destination import Destination
from bridge.planning.transfer.loading import TransferPlan
from bridge.planning.transfer.marks import Translator, describe_edge, describe_saved
from bridge.planning.transfer.offers import Offer
from metamodel import Kind


class Place(NamedTuple):
    """A view, a scanned table, a database, or the server asset of a prefix, with all that is in it."""

    prefix: str
    root: AssetId

    def __str__(self) -> str:
        return self.root.qualified(self.prefix)

    def has_database(self, name: str) -> bool:
        return self.root.kind is Kind.SERVER or fold(name) == fold(self.root.database)

    def holds(self, asset_id: AssetId) -> bool:
        if self.root.kind not in (Kind.VIEW, Kind.TABLE):
            return self.has_database(asset_id.database)
        is_inside = self.root.kind in (asset_id.kind, asset_id.kind.parent) and fold(asset_id.name) == fold(
            self.root.name
        )
        return is_inside and self.has_database(asset_id.database)


def twin_id(asset_id: AssetId, source: Place, target: Place) -> AssetId:
    """An asset outside the source keeps its id, which then names the asset of that name under the target's prefix."""
    if not source.holds(asset_id):
        return asset_id
    return asset_id._replace(database=target.root.database or asset_id.database, name=target.root.name or asset_id.name)


def plan_carry(
    records: Iterable[SavedAsset], source: Place, target: Place, destination: Destination, *, overwrites: bool
) -> TransferPlan:
    targets: dict[AssetId, Target] = {asset_id: entity.guid for asset_id, entity in destination.entities.items()}
    translator = Translator(
        destination, targets, lambda asset_id: twin_id(asset_id, source, target), "not_carried", is_copy=True
    )
    pairs: list[tuple[Asset, Entity | None]] = []
    warnings: list[SyncWarning] = []

    def has_column(dataset: Reference, name: str) -> bool:
        """Only the columns of the target's databases have been read."""
        if (asset_id := translator.id_of(dataset)) is None:
            return True
        is_known = asset_id.kind is Kind.VIEW and target.has_database(asset_id.database)
        return (asset_id._replace(kind=Kind.COLUMN, detail=name) if is_known else asset_id).folded in targets

    def fits(owner: AssetId, edge: SavedEdge) -> bool:
        if not (has_column(edge.source, edge.source_column) and has_column(edge.sink, edge.sink_column)):
            translator.leave_out(owner, describe_edge(edge), "one of its columns has no twin")
        elif translator.name_of(edge.source) == translator.name_of(edge.sink):
            translator.leave_out(owner, describe_edge(edge), "it would link the view to itself")
        else:
            return True
        return False

    for record in (record for record in records if record.is_curated):
        if (twin := destination.entities.get(twin_id(record.id, source, target).folded)) is None:
            message = f"It has no twin, so this is not carried: {'; '.join(describe_saved(record.curation))}"
            warnings.append(SyncWarning("no_twin", record.id.qualified(source.prefix), message))
            continue
        marks = translator.curation(twin.id, record.curation)
        for mark, reason in _bound_to_its_element(record, twin.id).items():
            if mark in marks:
                translator.leave_out(twin.id, describe(mark, marks.pop(mark)), reason)
        if mapping := write_mapping(translator.edge(edge) for edge in record.curation.edges if fits(twin.id, edge)):
            marks[MAPPING_MARK] = mapping
        offer = Offer(marks, overwrites)
        warnings += offer.conflicts(twin)
        pairs.append((Asset(twin.id, {}, curator=offer), twin))
    differ = Differ(destination.prefix, Vocabulary(destination.capabilities), targets, hides_secrets=False)
    changes = plan_changes(differ, pairs).changes
    return TransferPlan(differ=differ, changes=changes, warnings=(*warnings, *translator.warnings))


def _bound_to_its_element(record: SavedAsset, twin: AssetId) -> dict[Mark, str]:
    """The fields that may not hold for the twin, each with the reason."""
    fields, reasons = record.curation.fields, {}
    if record.id.folded.name != twin.folded.name:
        corrected = (name for name in synced_fields(record.kind) if name not in ("description", DESCRIPTION.key))
        reasons = {
            Mark(MarkKind.FIELD, name): "it replaces a value that Denodo gave another view" for name in corrected
        }
    if WRITTEN_VALUES not in record.synced.notes and "description" in fields:
        doubt = "it may be Denodo's text. Sync the source once, and carry again"
        is_repeated = fields.get(DESCRIPTION.key) == fields["description"]
        reasons |= dict.fromkeys((PLAIN_DESCRIPTION, DESCRIPTION) if is_repeated else (PLAIN_DESCRIPTION,), doubt)
    return reasons
