"""The `adopt` command."""

import json
import sys
import threading
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.table import Table

from bridge.cli.inputs import prepare_state, reading_settings
from bridge.cli.run import StepLog, stopping
from bridge.cli.show import say, show_list, show_warnings
from bridge.config.settings import read_log, read_settings
from bridge.model.errors import EXIT_CODES, Rejected
from bridge.model.text import counted
from bridge.operations.adoption.adopt import adopt
from bridge.operations.adoption.context import Options, run_adoption
from bridge.operations.adoption.report import Report
from bridge.operations.adoption.undo import undo
from bridge.runtime.log import start_log
from metamodel import Kind


def run_adopt(config: Path, defines: list[str] | None, options: Options, undoing: bool, as_json: bool) -> int:
    if undoing and (options.retire or options.prefix or options.collection):
        raise Rejected("invalid_request", "--undo goes by the journal, so only --database can limit it.")
    if options.force_deletion and not undoing:
        raise Rejected("invalid_request", "--force-deletion belongs to --undo. To delete old assets, add --retire.")
    with reading_settings(config, defines) as values:
        settings, log_settings = read_settings(values), read_log(values)
    start_log(log_settings, console=StepLog(None))
    prepare_state(values, settings.state_dir)
    with stopping(stop := threading.Event()):
        report = run_adoption(undo if undoing else adopt, settings, options, stop)
    if as_json:
        sys.stdout.buffer.write(json.dumps(report.to_json(), ensure_ascii=False).encode(errors="replace") + b"\n")
    else:
        (_show_undoing if undoing else _show_adoption)(report)
        show_warnings(report.warnings)
        _show_outcome(report, options, undoing)
    return EXIT_CODES.get(report.status, 0)


def _show_adoption(report: Report) -> None:
    curated = [pair for pair in report.matched if pair["curation"]]
    lines = [f"{pair['asset']} -> {pair['twin']}  ({', '.join(pair['curation'])})" for pair in curated]
    show_list("Matched, with curation", lines)
    for heading, left in (("Ambiguous", report.ambiguous), ("No twin", report.unmatched), ("Not retired", report.kept)):
        show_list(heading, [f"{old['asset']}: {old['reason']}" for old in left])
    columns = {
        "in place": [pair for pair in report.matched if pair["inPlace"]],
        "by copy": [pair for pair in report.matched if not pair["inPlace"]],
        "ambiguous": report.ambiguous,
        "no twin": report.unmatched,
    }
    counts = {heading: Counter(row["kind"] for row in rows) for heading, rows in columns.items()}
    table = Table("", box=None, pad_edge=False)
    for heading in counts:
        table.add_column(heading, justify="right")
    for noun in (kind.noun for kind in Kind if any(column[kind.noun] for column in counts.values())):
        table.add_row(noun, *(f"{column[noun]:,}" for column in counts.values()))
    if table.row_count:
        Console().print(table)
    if report.ambiguous:
        say("Nothing ambiguous is adopted. Choose among them with --old-prefix or --old-collection.", "yellow")


def _show_undoing(report: Report) -> None:
    show_list(
        "Old assets, as they were" if report.applied else "Old assets to put back as they were",
        sorted(report.given_back),
    )
    show_list(
        "Archived and deleted" if report.applied else "Made by the adoption, to archive and delete",
        sorted(report.deleted),
    )


def _show_outcome(report: Report, options: Options, undoing: bool) -> None:
    deleted = counted(len(report.deleted), "asset")
    if report.error:
        state = "Part is done, and running this again finishes it." if report.has_written else "Nothing was written."
        say(f"{report.status.capitalize()}: {report.error.message} {state}", "bold red")
    elif not (undoing or report.matched or report.ambiguous or report.unmatched):
        is_limited = options.databases or options.prefix or options.collection
        advice = "Search lags by minutes, and needs a role on their collection"
        advice = "Check the limits, or leave them out" if is_limited else advice
        say(f"No asset of Denodo's own bridge was found. {advice}.")
    elif not report.applied:
        retiring = f", which would retire {deleted}" if options.retire else ""
        say(f"This is a dry run{retiring}. Nothing was written. To go ahead, add --apply.", "bold green")
    elif report.status == "partial":
        say("Partial: see the warnings. Put their causes right, and run this again.", "bold red")
    elif undoing:
        say(f"The adoption is undone. {deleted} went to the archive.", "bold green")
    else:
        say(f"Adopted {counted(len(report.matched), 'asset')}.", "bold green")
        if options.retire:
            undoing_it = f" To bring them back: denodo-purview-bridge restore {report.run_id}" if report.deleted else ""
            say(f"Retired {deleted}.{undoing_it}")
        elif any(not pair["inPlace"] for pair in report.matched):
            say("The old assets stay until you run this with --retire.")
