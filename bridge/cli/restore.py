"""The `restore` command."""

import json
from pathlib import Path

from bridge.cli.inputs import local_caller, prepare_state, reading_settings
from bridge.cli.run import showing_progress, stopping
from bridge.cli.show import say, show_warnings
from bridge.config.catalog import read_catalog_settings
from bridge.config.settings import read_log, read_prefix, read_state_dir
from bridge.model.errors import EXIT_CODES, Rejected
from bridge.model.text import counted
from bridge.operations.restore import RestoreRun, restore
from bridge.outputs.restore_report import RestoreReport
from bridge.runtime.log import start_log
from bridge.state.archive import Archive


def run_restore(
    config: Path, defines: list[str] | None, deleting_run: str | None, names: list[str], *, dry_run: bool, as_json: bool
) -> int:
    with reading_settings(config, defines) as values:
        catalog, log_settings, state_dir = read_catalog_settings(values), read_log(values), read_state_dir(values)
        prefix = read_prefix(values)
    if deleting_run is None:
        if names or dry_run:
            raise Rejected("invalid_request", "Name the run to restore. Without options, this command lists the runs.")
        prepare_state(values, state_dir)
        _list_runs(Archive(state_dir, prefix), as_json)
        return 0

    run = RestoreRun(catalog, prefix, state_dir, deleting_run, names, dry_run, caller=local_caller())
    with showing_progress(run, "Reading the archive") as handler, stopping(run.stop):
        start_log(log_settings, console=handler)
        prepare_state(values, state_dir)
        report = restore(run)
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        _show(report)
    return EXIT_CODES.get(report.status, 0)


def _show(report: RestoreReport) -> None:
    for name in sorted(report.recreated | report.merged):
        say(f"  {name}" + ("  (curation only)" if name in report.merged else ""))
    show_warnings(report.warnings)
    assets = counted(len(report.recreated), "asset")
    merged = f", and put curation back on {len(report.merged):,}" if report.merged else ""
    if report.error:
        say(f"{report.status.capitalize()}: restored {assets}{merged}. {report.to_json()['message']}", "bold red")
    elif report.dry_run:
        say(f"This is a dry run, which would restore {assets}{merged}. Nothing was written.", "bold green")
    else:
        say(f"Restored {assets}{merged}.", "bold green")


def _list_runs(archive: Archive, as_json: bool) -> None:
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
