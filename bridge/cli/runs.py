"""The `runs` command."""

import json
import sys
from datetime import datetime
from functools import partial
from pathlib import Path

from bridge.cli.inputs import prepare_state, reading_settings
from bridge.cli.show import say, show_list, show_reply, show_warnings
from bridge.config.settings import read_prefix, read_state_dir
from bridge.model.errors import Rejected, SyncWarning
from bridge.outputs.advice import as_flags
from bridge.outputs.reply import Reply
from bridge.state.archive import Archive
from bridge.state.export import csv_lines, json_lines
from bridge.state.history import History
from bridge.state.records import RunRecord


def show_runs(
    config: Path,
    defines: list[str] | None,
    run: str | None,
    limit: int,
    export: str | None,
    since: datetime | None,
    as_json: bool,
) -> None:
    with reading_settings(config, defines) as values:
        state_dir, prefix = read_state_dir(values), read_prefix(values)
    prepare_state(values, state_dir)
    history = History(state_dir, prefix)
    if run is None:
        runs = history.runs(sys.maxsize if export else limit, since=f"{since:%Y-%m-%d}" if since else "")
    elif record := history.run(run):
        runs = [record]
    else:
        raise Rejected("unknown_run", f'{history.file} has no run "{run}". To list the runs, leave out the id.')

    if export:
        lines = (csv_lines if export == "csv" else json_lines)(history, reversed(runs))
        sys.stdout.buffer.writelines(line.encode(errors="replace") for line in lines)
    elif as_json:
        records = [record.model_dump(by_alias=True) for record in runs]
        print(
            json.dumps(records[0] | {"reply": json.loads(history.reply(run) or "null")} if run else {"runs": records})
        )
    elif run:
        _show(runs[0], history.reply(run), Archive(state_dir, prefix))
    else:
        for record in runs:
            say(_line(record))
        say("" if runs else f"{history.file} holds no run.")


def _line(run: RunRecord) -> str:
    counts = " ".join(
        f"{sign}{run.counts.get(key, 0):,}" for sign, key in zip("+~-", ("created", "updated", "deleted"), strict=True)
    )
    subject = ", ".join(run.request.get("databases") or [run.request.get("run", "")])
    subject = f"{run.request['source']}: {subject}" if run.request.get("source") else subject
    return f"{run.id}  {run.kind:8}{run.ending:12}{counts:20}{subject}  by {run.caller}" + (
        f"  ({run.ticket})" if run.ticket else ""
    )


def _show(run: RunRecord, reply: str | None, archive: Archive) -> None:
    say(_line(run), "bold")
    say(f"Request: {json.dumps(run.request, ensure_ascii=False)}")
    say(
        f"From {run.started} to {run.ended or '...'}: "
        + ", ".join(f"{step} {time} s" for step, time in run.seconds.items())
    )
    if run.cancelled_by:
        say(f"{run.cancelled_by} cancelled it.")
    if reply and run.is_sync:
        show_reply(Reply.model_validate_json(reply), partial(as_flags, is_scan="source" in run.request))
    else:
        show_list("Deleted", archive.deleted_names(run.id))
        show_warnings(SyncWarning(**warning) for warning in json.loads(reply or "{}").get("warnings", ()))
        if run.message:
            say(run.message)
    say(f"To list every change: denodo-purview-bridge runs {run.id} --export csv")
