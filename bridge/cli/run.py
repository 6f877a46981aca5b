"""The `sync` and `plan` commands."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from bridge.cli.inputs import local_caller, prepare_state, read_request_file, reading_settings
from bridge.cli.plan import show_plan
from bridge.cli.show import show_reply
from bridge.config.settings import read_log, read_settings
from bridge.model.errors import EXIT_CODES, BridgeError, Rejected, SettingsError
from bridge.model.request import parse_request, read_json
from bridge.model.text import one_line
from bridge.operations.run import Run, RunControl
from bridge.operations.sync import sync
from bridge.outputs.advice import as_flags
from bridge.outputs.reply import Reply, report_error
from bridge.runtime.log import start_log


def run_sync(config: Path, defines: list[str] | None, file: Path | None, flags: dict[str, Any], as_json: bool) -> int:
    try:
        with reading_settings(config, defines) as values:
            settings, log_settings = read_settings(values), read_log(values)
        if file is None and "databases" not in flags:
            raise Rejected(
                "invalid_request",
                "Name a request file, or give --database NAME. For all databases, give --database '*'.",
            )
        run = Run(
            settings, parse_request((read_json(read_request_file(file)) if file else {}) | flags), caller=local_caller()
        )
    except SettingsError as error:
        if as_json:
            print(report_error(Rejected("invalid_settings", " ".join(error.problems))).to_json())
        raise
    except BridgeError as error:
        # A mistake in a request file is told in the file's own words.
        return _finish(report_error(error), as_json, str if file else as_flags)

    with showing_progress(run, "Signing in") as handler, stopping(run.stop):
        start_log(log_settings, console=handler)
        prepare_state(values, settings.state_dir)
        reply = sync(run)
    if reply.status == "planned" and run.plan and run.types and not as_json:
        show_plan(run.plan, run.types.names)
    return _finish(reply, as_json, partial(as_flags, is_scan=bool(run.request.source)))


def _finish(reply: Reply, as_json: bool, reword: Callable[[str], str]) -> int:
    if as_json:
        sys.stdout.buffer.write(reply.to_json().encode() + b"\n")
    else:
        show_reply(reply, reword)
    return EXIT_CODES[reply.status]


_REPORTED = (
    "bridge.operations.observers",
    "bridge.operations.restore",
    "bridge.operations.catalog_run",
    "bridge.operations.adoption.context",
)


class StepLog(logging.Handler):
    """Shows each step of a run. It skips the log lines about the outcome, because the report prints that."""

    def __init__(self, bar: Progress | None) -> None:
        super().__init__()
        self._bar = bar

    def emit(self, record: logging.LogRecord) -> None:
        if record.name in _REPORTED and not record.exc_info:
            return
        if self._bar and record.levelno == logging.INFO:
            self._bar.update(self._bar.task_ids[0], description=one_line(record.getMessage()))
        else:
            print(self.format(record), file=sys.stderr)


@contextmanager
def showing_progress(run: RunControl, first_step: str) -> Iterator[logging.Handler]:
    """Shows a progress bar on a terminal. Anywhere else, it logs a line at every 10%."""
    console = Console(stderr=True)
    if not console.is_terminal:
        tenths = {0}

        def log_tenth(done: int, planned: int) -> None:
            if (tenth := done * 10 // planned) not in tenths:
                tenths.add(tenth)
                logging.getLogger(__name__).info("Written %d of %d", done, planned)

        run.progress = log_tenth
        yield StepLog(None)
        return
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
    )
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        task = bar.add_task(first_step, total=None)
        run.progress = lambda done, planned: bar.update(task, completed=done, total=planned)
        yield StepLog(bar)


@contextmanager
def stopping(stop: threading.Event) -> Iterator[None]:
    """The first signal stops the sync once its requests in flight have finished. A second one stops it at once."""

    def ask_to_stop(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
        numbers.append(signal.SIGHUP)
    old_handlers = {number: signal.signal(number, ask_to_stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in old_handlers.items():
            signal.signal(number, handler)
