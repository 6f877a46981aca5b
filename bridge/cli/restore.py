"""The `restore` command."""

import json
from pathlib import Path

from bridge.cli.inputs import local_caller, prepare_state, reading_settings
from bridge.cli.show import say
from bridge.config.catalog import read_catalog_settings
from bridge.config.settings import read_log, read_prefix, read_state_dir
from bridge.model.text import counted
from bridge.operations.restore import restore
from bridge.runtime.log import start_log
from bridge.state.archive import Archive


def run_restore(config: Path, defines: list[str] | None, run: str | None, names: list[str], as_json: bool) -> None:
    with reading_settings(config, defines) as values:
        catalog, log_settings, state_dir = read_catalog_settings(values), read_log(values), read_state_dir(values)
        prefix = read_prefix(values)
    if run is not None:
        start_log(log_settings)
    prepare_state(values, state_dir)
    if run is None:
        _list(Archive(state_dir, prefix), as_json)
        return
    done = restore(catalog, prefix, state_dir, run, names, local_caller())
    if as_json:
        print(json.dumps({"status": "restored", **done.to_json()}))
        return
    for name in sorted(done.recreated | done.merged):
        say(f"  {name}" + ("  (curation added)" if name in done.merged else ""))
    for warning in done.warnings:
        say(f"Warning: {warning.asset}: {warning.message}", "yellow")
    merged = f", and put curation back on {len(done.merged):,}" if done.merged else ""
    say(f"Restored {counted(len(done.recreated), 'asset')}{merged}.", "bold green")


def _list(archive: Archive, as_json: bool) -> None:
    runs = archive.runs()
    if as_json:
        rows = [
            {"runId": run.run, "deleted": run.deleted, "restored": run.restored, "inDoubt": run.in_doubt}
            for run in runs
        ]
        print(json.dumps(rows))
        return
    for run in runs:
        in_doubt = f" and perhaps {run.in_doubt:,} more" if run.in_doubt else ""
        say(f"{run.run}  {run.deleted:,} deleted{in_doubt}, {run.restored:,} restored, such as {run.example}")
    say("Name one of these runs to restore it." if runs else f"{archive.file} holds no deletions.")
