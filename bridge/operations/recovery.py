"""Finds out what a run deleted if it was cut off before it could say."""

import logging
import threading
from dataclasses import replace
from pathlib import Path

from bridge.catalog.entities import Detail, open_catalog
from bridge.config.catalog import CatalogSettings
from bridge.model.errors import BridgeError
from bridge.state.archive import Archive
from bridge.state.history import History

log = logging.getLogger(__name__)


def close_cut_off_runs(catalog: CatalogSettings, prefix: str, state_dir: Path) -> None:
    """It writes nothing to the catalog, and never fails: what stays in doubt is asked about again next time."""
    history, archive = History(state_dir, prefix), Archive(state_dir, prefix)
    try:
        cut_off = history.cut_off_runs()
        # An adoption has no entry in the history, and so no heartbeat. It confirms its own deletions as it goes.
        in_doubt = {run: names for run, names in archive.in_doubt().items() if not history.is_alive(run)}
        try:
            _ask_the_catalog(catalog, prefix, archive, in_doubt)
        except BridgeError as error:
            log.warning("The last deletions of run %s are not confirmed yet. %s", min(in_doubt), error.message)
        for record in {run.id: run for run in (*cut_off, *map(history.run, in_doubt)) if run}.values():
            deleted = archive.deleted_names(record.id)
            history.mark_deleted(record.id, deleted)
            uncounted = len(deleted) - record.counts.get("deleted", 0)
            record.counts["deleted"] = len(deleted)
            history.save(record, history.reply(record.id), {"changes/deleted": uncounted})
    except BridgeError as error:
        log.warning("%s", error.message)


def _ask_the_catalog(
    catalog: CatalogSettings, prefix: str, archive: Archive, in_doubt: dict[str, dict[str, str]]
) -> None:
    if not in_doubt:
        return
    # The service waits for this before it listens.
    impatient = replace(catalog, max_attempts=1, timeout=min(catalog.timeout, 10))
    with open_catalog(impatient, prefix, threading.Event()) as entities:
        for run, names in in_doubt.items():
            alive = {entity.guid for entity in entities.by_guid(names, Detail.BARE)}
            archive.confirm(run, names.keys() & alive, deleted=False)
            archive.confirm(run, names.keys() - alive, deleted=True)
