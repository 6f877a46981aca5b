"""Undoes a sync's deletions."""

import json
import logging
import threading
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from bridge.catalog.conflicts import outlasting_conflicts
from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError, Http
from bridge.catalog.other_bridge import stands_for
from bridge.catalog.reinstatement import reinstate
from bridge.catalog.restoration import Restoration, Restored
from bridge.config.catalog import CatalogSettings
from bridge.model.errors import BridgeError, Rejected
from bridge.model.estate import fold
from bridge.model.outcome import Archived
from bridge.model.request import parse_request
from bridge.operations.recording.entry import Entry, timestamp
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.run import new_run_id
from bridge.state.archive import Archive
from bridge.state.history import History
from bridge.state.journal import Journal
from bridge.state.locks import hold_databases
from bridge.state.records import RunRecord
from metamodel import Metamodel

log = logging.getLogger(__name__)


def restore(
    catalog: CatalogSettings, prefix: str, state_dir: Path, run: str, names: Sequence[str] = (), caller: str = "unknown"
) -> Restored:
    close_cut_off_runs(catalog, prefix, state_dir)
    archive = Archive(state_dir, prefix)
    chosen = _chosen(archive, run, names, prefix, _is_retirement(state_dir, prefix, run))
    request = {"run": run, "assets": list(names)}
    record = RunRecord(
        id=new_run_id(), kind="restore", status="running", caller=caller, request=request, started=timestamp()
    )
    entry, done = Entry(History(state_dir, prefix), record), Restored(run_id=record.id)
    try:
        entry.step("restoring")
        _restore(catalog, prefix, state_dir, run, archive, chosen, done)
        record.status = "restored"
    except BridgeError as error:
        record.status, record.code, record.message = error.status, error.code, error.message
        raise
    finally:
        if record.status == "running":
            record.status = "interrupted"
        record.counts = {"created": len(done.recreated), "updated": len(done.merged), "warnings": len(done.warnings)}
        entry.end(json.dumps(done.to_json()), {})
    return done


def _restore(
    catalog: CatalogSettings,
    prefix: str,
    state_dir: Path,
    run: str,
    archive: Archive,
    chosen: list[Archived],
    done: Restored,
) -> None:
    now = timestamp()
    # Its links reach into other databases.
    with (
        hold_databases(state_dir, prefix, parse_request({"databases": ["*"]})),
        Http(catalog, threading.Event()) as http,
    ):
        entities = Entities(http, Metamodel(catalog.type_prefix), prefix)
        is_retirement = _is_retirement(state_dir, prefix, run)
        if not (is_retirement or any(entities.ours(one.raw for one in chosen))):
            raise Rejected("unknown_run", f"Run {run} was under another type prefix. Nothing was written.")

        def bring_back() -> None:
            if is_retirement:
                reinstate(entities, chosen, done, archive.names())
            else:
                Restoration(entities, archive.names(), now, done).run(chosen)

        try:
            outlasting_conflicts(bring_back)
        except CatalogError as error:
            advice = "Part may be restored. The archive is unchanged, so run this again"
            raise BridgeError(error.code, f"{error.message} {advice}.") from None
    archive.mark_restored(done.brought_back(chosen))
    log.info("Restored run %s: %d assets made again, curation put on %d", run, len(done.recreated), len(done.merged))


def _is_retirement(state_dir: Path, prefix: str, run: str) -> bool:
    return run in Journal(state_dir, prefix).retirements()


def _chosen(archive: Archive, run: str, names: Sequence[str], prefix: str, is_retirement: bool) -> list[Archived]:
    """The named assets, with their children and their parents."""
    archived = [(fold(one.raw["attributes"]["qualifiedName"]), one) for one in archive.deletions(run)]
    if not archived:
        message = f'{archive.file} has no deletions of a run "{run}" under {prefix}.'
        raise Rejected("unknown_run", f"{message} Without a run, this command lists them.")
    known = {name for name, _ in archived}
    wanted = [fold(name) if fold(name) in known else fold(f"{prefix}/{name}") for name in names]
    if unknown := [given for given, name in zip(names, wanted, strict=True) if name not in known]:
        raise Rejected("unknown_asset", f"Run {run} did not delete {unknown[0]}. Nothing was written.")

    # An old asset's own name says nothing of its parent, so the one that it would have here stands in.
    places = {name: fold(stands_for(one.raw).qualified(prefix)) if is_retirement else name for name, one in archived}

    def is_chosen(place: str) -> bool:
        pairs = ((inner, outer) for name in wanted for inner, outer in permutations((place, places[name])))
        return any(inner == outer or inner.startswith((f"{outer}/", f"{outer}#")) for inner, outer in pairs)

    return [one for name, one in archived if not names or name in wanted or is_chosen(places[name])]
