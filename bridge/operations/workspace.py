"""What every operation that writes works with: the catalog's reader, its writer, the archive and the locks."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from bridge.catalog.archiving import from_archive
from bridge.catalog.entities import Entities, open_catalog
from bridge.catalog.types import TypePlan
from bridge.catalog.writer.writer import ProgressCallback, Writer
from bridge.config.catalog import CatalogSettings
from bridge.model.asset import Asset
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.operations.run import RunControl
from bridge.operations.search import note_written
from bridge.planning.change import Differ
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import Past, has_claims
from bridge.planning.plan import Plan, children_first, has_curation, plan_changes
from bridge.planning.sync import SyncPlan
from bridge.state.archive import Archive, RunArchive
from bridge.state.history import History
from bridge.state.index import IndexStore
from bridge.state.locks import hold_databases
from bridge.state.search import SearchFile


class Workspace:
    def __init__(self, entities: Entities, batch_size: int, state_dir: Path, run: RunControl) -> None:
        self.entities = entities
        self.archive = Archive(state_dir, entities.prefix)
        self.search = SearchFile(state_dir, entities.prefix)
        self.differ = Differ(entities.prefix, Vocabulary(entities.http.capabilities))
        """For a plan that does not come from Denodo."""
        self.progress: ProgressCallback | None = run.progress
        self._batch_size = batch_size
        self._state_dir = state_dir
        self._run_id = run.id
        run.catalog_silence = entities.http.silence

    def lock(self, databases: Collection[str] | None, *, unless: bool) -> AbstractContextManager[None]:
        """None locks all databases. A scanned source is locked as a whole."""
        if databases is not None:
            databases = {name.partition(".")[0] if name.startswith("@") else name for name in databases}
        return nullcontext() if unless else hold_databases(self._state_dir, self.entities.prefix, databases)

    def deleted_by(self, run: str) -> list[Entity]:
        return [from_archive(self.entities, history) for history in self.archive.deletions(run)]

    def last_deleted_with(self, database: AssetId) -> list[Entity]:
        """The database's entities in the run that last deleted it."""
        run = self.archive.last_deletion_of(database.qualified(self.entities.prefix))
        name = fold(database.database)
        return [entity for entity in (self.deleted_by(run) if run else ()) if fold(entity.id.database) == name]

    def pasts(self, entities: Iterable[Entity], warnings: list[SyncWarning]) -> dict[str, Past]:
        """What the history shows of the entities of format 1. Without it, more of their texts count as stewards'."""
        names = [entity.qualified_name for entity in entities if entity.id.is_ours and not has_claims(entity)]
        if not names:
            return {}
        history = History(self._state_dir, self.entities.prefix)
        try:
            (values, created), suggested = history.written_values(names), history.suggested_names()
        except BridgeError as error:
            warnings.append(SyncWarning(error.code, None, error.message))
            return {}
        return {name: Past(values.get(name, {}), name in created, suggested.get(name)) for name in names}

    def apply(self, plan: Plan, outcome: Outcome, types: TypePlan | None = None) -> Outcome:
        """`outcome` says what was written, even if this raises."""
        if plan.deletions and not isinstance(plan, SyncPlan):  # A quick sync would not notice what is gone.
            IndexStore(self._state_dir, self.entities.prefix).clear()
        writer = Writer(self.entities, self._batch_size, RunArchive(self.archive, self._run_id), self.progress)
        try:
            writer.apply(plan, outcome, types)
        finally:
            note_written(self.search, plan, outcome)
        return outcome

    # The plans that have only one part.

    def install(self, types: TypePlan) -> None:
        self.apply(Plan(differ=self.differ), Outcome(), types)

    def write(self, pairs: Iterable[tuple[Asset, Entity]]) -> Outcome:
        """Makes each entity match its asset."""
        return self.apply(plan_changes(self.differ, pairs), Outcome())

    def delete(
        self, entities: Iterable[Entity], outcome: Outcome, is_curated: Callable[[Entity], bool] = has_curation
    ) -> None:
        self.apply(Plan(differ=self.differ, deletion_waves=children_first(entities), is_curated=is_curated), outcome)


@contextmanager
def open_workspace(
    catalog: CatalogSettings, prefix: str, state_dir: Path, run: RunControl, *, owns_every_kind: bool = False
) -> Iterator[Workspace]:
    with open_catalog(catalog, prefix, run.stop, owns_every_kind=owns_every_kind) as entities:
        yield Workspace(entities, catalog.batch_size, state_dir, run)
