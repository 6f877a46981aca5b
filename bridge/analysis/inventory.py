"""Denodo's elements, each with its entity in the catalog, and the lineage between them."""

from collections.abc import Iterator
from functools import cached_property

from bridge.analysis.report import Gap
from bridge.mapping.desired import Desired
from bridge.mapping.flows import Flow
from bridge.model.entity import Entity
from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.model.request import SyncRequest
from bridge.model.text import suggestion
from bridge.planning.absence import Absence
from bridge.planning.existing import Existing
from bridge.planning.pairing import make_differ, pair, view_processes
from bridge.planning.processes import Process
from bridge.planning.propagation.lineage import ColumnLineage
from bridge.planning.renames import Renames
from bridge.planning.unread import unread_databases
from metamodel import Kind


class Inventory:
    """The lineage is what a sync would write now. The marks are what the catalog has now."""

    def __init__(self, desired: Desired, existing: Existing, request: SyncRequest) -> None:
        self.desired = desired = desired.numbered_as(existing.entities)
        self.existing, self.estate, self.rules = existing, desired.estate, desired.rules
        self.absence = Absence(desired.estate, request, desired.rules.filters)
        asset_ids = [asset.id for asset in desired.assets]
        self._renames = Renames(desired.prefix, asset_ids, existing.entities, self.absence)
        self.pairs = pair(desired.assets, existing.entities, self._renames)
        self.differ = make_differ(desired, existing, self.pairs)
        self._entities = {asset.id: entity for asset, entity in self.pairs if entity}
        self.unread_databases = unread_databases(self.estate, request, self._unseen(), self.absence)

    def name(self, asset_id: AssetId) -> str:
        return asset_id.qualified(self.desired.prefix)

    def is_in_denodo(self, name: str) -> bool:
        return name.startswith(f"{self.desired.prefix}/") and not name.startswith(f"{self.desired.prefix}/@")

    def entity(self, asset_id: AssetId) -> Entity | None:
        return self._entities.get(asset_id)

    def require_database(self, name: str) -> None:
        if fold(name) not in map(fold, (*self.estate.visible, *self.unread_databases)):
            advice = suggestion(name, self.estate.visible)
            raise Rejected("unknown_database", f'Denodo shows no database "{name[:200]}".{advice}')

    def gaps(self) -> Iterator[Gap]:
        """Yields what any answer may lack, because it was not read."""
        reasons = dict(self.unread_databases)
        if not self.estate.source.lists_databases:
            stored = (entity.id.database for entity in self._unseen() if entity.id.kind is Kind.DATABASE)
            reasons |= dict.fromkeys(stored, "the export does not hold it")
        for database, reason in sorted(reasons.items()):
            yield Gap(self.name(AssetId(Kind.DATABASE, database)), "database_unread", f"It was not read: {reason}.")
        yield from (Gap(None, gap.code, gap.message) for gap in self.estate.gaps if gap.code == "statement_unread")

    def unseen_views(self) -> Iterator[Gap]:
        """Yields the places where there may be views that were not read. They matter wherever lineage is followed."""
        rights, read = self.estate.rights, {database.name for database in self.estate.databases}
        for database in (name for name in self.estate.visible if name not in read):
            yield Gap(self.name(AssetId(Kind.DATABASE, database)), "excluded", "A filter leaves this database out.")
        for database in (name for name in sorted(read) if not rights.sees_all_of(name)):
            name = self.name(AssetId(Kind.DATABASE, database))
            yield Gap(name, "limited_rights", "The account lacks METADATA on it, so it may not see all its views.")
        if not rights.server_admin:
            yield Gap(None, "limited_rights", "There may be databases on which the account lacks CONNECT.")

    def consumers(self, flow: Flow) -> list[str]:
        """The qualified names of the other tools' assets that are declared or linked as reading the view."""
        outside = self.existing.outside
        declared = (
            outside.names.get(outside.first_of(lookup.candidates) or "", lookup.candidates[0].qualified_name)
            for lookup in flow.consumers
        )
        return sorted({*declared, *self._linked_consumers.get(flow.id, ())})

    def other_processes(self, flow: Flow) -> list[str]:
        """The names of the other tools' processes that read the view. A job whose edges are followed is left out."""
        entity = self.entity(flow.id)
        relations = entity.relations if entity else ()
        readers = (link for link in relations if link.end == "inputToProcesses" and not link.is_declared)
        return sorted(str(link) for link in readers if link.target not in self.existing.jobs.mapped)

    @cached_property
    def lineage(self) -> ColumnLineage:
        return ColumnLineage(self.desired, self.existing, self.pairs, self._processes, self.differ)

    @cached_property
    def _processes(self) -> list[Process]:
        return view_processes(self.desired, self.existing, self.differ, self._renames, ())

    @cached_property
    def _linked_consumers(self) -> dict[AssetId, set[str]]:
        """They include those that a steward linked, and those of a consumers file that is not given now."""
        names, consumers = self.existing.outside.names, dict[AssetId, set[str]]()
        for asset, entity, _ in self._processes:
            outputs = self.differ.after("outputs", asset.links["outputs"], entity)
            if found := {names[target] for target in outputs if isinstance(target, str) and target in names}:
                consumers.setdefault(asset.id._replace(kind=Kind.VIEW, detail=""), set()).update(found)
        return consumers

    def _unseen(self) -> Iterator[Entity]:
        paired = {entity.guid for entity in self._entities.values()}
        for entity in self.existing.entities:
            is_unpaired = entity.guid not in paired and entity.id.kind is not Kind.PROCESS
            if is_unpaired and not self.absence.is_proven(entity.id):
                yield entity
