"""The `report` and `write-back` commands."""

import json
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from bridge.analysis.report import Format, ReportQuery
from bridge.analysis.write_back.choice import Choice
from bridge.cli.inputs import prepare_state, reading_settings
from bridge.cli.show import say, show_list
from bridge.config.settings import Settings, read_log, read_settings
from bridge.model.errors import BridgeError, SettingsError
from bridge.model.text import counted
from bridge.operations.reports import REPORTS, make_report
from bridge.operations.run import RunControl
from bridge.operations.write_back import write_back
from bridge.outputs.report import remarks, write_report
from bridge.outputs.write_back import policy_warning
from bridge.runtime.log import start_log


def _start(config: Path, defines: list[str] | None) -> Settings:
    with reading_settings(config, defines) as values:
        settings, log_settings = read_settings(values), read_log(values)
    start_log(log_settings)
    prepare_state(values, settings.state_dir)
    return settings


def print_report(
    config: Path, defines: list[str] | None, name: str, arguments: Mapping[str, object], output_format: Format
) -> int:
    try:
        query = REPORTS[name].query.parse(arguments)
        settings = _start(config, defines)
        report = make_report(settings, name, query, RunControl())
    except (BridgeError, SettingsError) as error:
        if output_format == "json":
            print(json.dumps(_failure(error)))
        raise
    sys.stdout.buffer.write(write_report(report, output_format, settings.prefix))
    if output_format == "csv":
        print(*remarks(report), sep="\n", file=sys.stderr)
    return 1 if report.unread_databases else 0


def _failure(error: BridgeError | SettingsError) -> dict[str, str]:
    if isinstance(error, SettingsError):
        return {"status": "rejected", "code": "invalid_settings", "message": " ".join(error.problems)}
    return {"status": error.status, "code": error.code, "message": error.message}


def run_write_back(config: Path, defines: list[str] | None, file: Path, databases: list[str], choice: Choice) -> int:
    scope = ReportQuery.parse({"database": databases})
    proposal, unread = write_back(_start(config, defines), file, scope, choice, threading.Event())
    for warning in filter(None, map(policy_warning, proposal.tags)):
        say(f"Warning: {warning}", "yellow")
    for name, reason in proposal.skipped[:30]:
        say(f"Warning: {name}: {reason}", "yellow")
    if proposal.skipped[30:]:
        say(f"And {len(proposal.skipped) - 30:,} more, which the file lists.", "yellow")
    show_list("Databases that could not be read", unread)
    tags = [change for change in proposal.tags if not change.is_left_out]
    if proposal.is_empty:
        say(f"Wrote {file}, which has nothing to run.", "bold green")
    else:
        added, removed = sum(len(change.added) for change in tags), sum(len(change.removed) for change in tags)
        changes = f"{counted(added, 'tag')} to add, {removed:,} to remove, and"
        say(f"Wrote {file}: {changes} {counted(len(proposal.descriptions), 'description')}.", "bold green")
        say("Denodo is not changed. Review the file, and have an administrator run it.")
    return 1 if unread else 0
