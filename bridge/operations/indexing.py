"""Plans a sync with the help of the index, and keeps the index up to date."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import bridge
import metamodel
from bridge.catalog.writer.held_back import ASSETS_REJECTED
from bridge.config.settings import Settings
from bridge.model.digests import digest_bytes, digest_of, plain
from bridge.model.errors import BridgeError
from bridge.model.index import Index
from bridge.model.outcome import Outcome
from bridge.operations.placements import with_placements
from bridge.operations.quick import QuickCheck
from bridge.operations.reading import Shortcuts, read_both
from bridge.operations.run import Run
from bridge.operations.workspace import Workspace
from bridge.planning.index.entries import PlannedSync
from bridge.planning.index.quick import too_narrow
from bridge.planning.sync import plan_sync
from bridge.state.index import IndexStore

log = logging.getLogger(__name__)


class IndexedSync:
    def __init__(self, run: Run, workspace: Workspace) -> None:
        self._run, self._workspace = run, workspace
        self._context = _context(run.settings)
        self._store = IndexStore(run.settings.state_dir, run.settings.prefix, self._context)
        self._index: Index = self._store.load()
        self._started = time.time_ns()
        self._gave_estate = run.estate is not None

    def plan(self, on_read: Callable[[], None]) -> PlannedSync:
        """Raises NothingNew if a quick sync finds no work. A plan that left too much out is made again."""
        run, request = self._run, self._run.request
        uses_index = not (request.concerns_every_asset or self._gave_estate)
        whole: set[str] = set()
        while True:
            is_quick = uses_index and request.quick and run.settings.denodo.export is None
            quick = QuickCheck(run, self._workspace.entities, self._index, self._context, whole) if is_quick else None
            planned = self._plan(Shortcuts(self._index if uses_index else {}, quick), on_read)
            if uses_index and planned.has_unplanned_dependents():
                uses_index = False
            elif names := too_narrow(planned.plan, planned.desired.estate, self._index):
                whole |= names
            else:
                return planned
            log.info("The changes reach further than the index showed, so the sync reads more")
            run.estate = None

    @contextmanager
    def writing(self, planned: PlannedSync, outcome: Outcome) -> Iterator[None]:
        self._store.save(planned.while_writing())
        try:
            yield
        except BridgeError as error:
            if error.code == ASSETS_REJECTED:  # All else was written.
                self._store.save(planned.once_written(outcome))
            raise
        self._store.save(planned.once_written(outcome))

    def _plan(self, shortcuts: Shortcuts, on_read: Callable[[], None]) -> PlannedSync:
        run, workspace = self._run, self._workspace
        settings, request = run.settings, run.request
        desired, existing = read_both(
            run, workspace, follows_marks=settings.rules.propagation.is_on, shortcuts=shortcuts
        )
        existing = with_placements(existing, desired, workspace, settings.catalog.endpoint, run.placements)
        on_read()
        plan = plan_sync(desired, existing, request, request.policy(settings.deletion), run.started)
        return PlannedSync(
            request=request,
            desired=desired,
            existing=existing,
            plan=plan,
            index=self._index,
            digests=shortcuts.view_digests,
            entity_digests=shortcuts.known.digests,
            tagged_views=shortcuts.tagged_views,
            started=self._started,
        )


def _context(settings: Settings) -> str:
    """A digest of the release, and of the settings on which a plan depends. No secret is among them."""
    denodo, catalog = settings.denodo, settings.catalog
    reading = (
        denodo.address,
        denodo.username,
        denodo.column_lineage,
        denodo.show_literals,
        denodo.sources,
        denodo.tags,
    )
    naming = (catalog.kind, catalog.endpoint, catalog.type_prefix, settings.prefix, settings.catalog_url)
    return digest_of(_release(), plain((reading, naming, settings.linking, settings.rules, settings.deletion)))


@cache
def _release() -> str:
    """The code itself is compared, because two installations from git can share a version number."""
    folders = (Path(package.__file__ or "").parent for package in (bridge, metamodel))
    return digest_bytes(*(file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py"))))
