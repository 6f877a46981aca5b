"""Sends the log to standard error and, if asked, to a rotating file."""

import json
import logging
import re
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bridge.model.errors import SettingsError
from bridge.model.redaction import hide_literals, redact_uris
from bridge.model.text import one_line
from bridge.runtime.private import make_private

RUN_ID: ContextVar[str | None] = ContextVar("run_id", default=None)


@dataclass(frozen=True)
class LogSettings:
    level: int
    file: Path | None
    max_bytes: int
    max_history: int
    as_json: bool


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "bridge"


def _is_shown(record: logging.LogRecord) -> bool:
    """Hides libraries' log lines, which can hold headers and statements. The bridge logs their errors itself.

    This is a filter and not a level, because some libraries set their own level from the environment.
    """
    return _is_ours(record) or record.levelno >= logging.CRITICAL


def _text(record: logging.LogRecord) -> str:
    text = record.getMessage()
    if not _is_ours(record):
        text = hide_literals(text)
    if record.exc_info and record.exc_info[1]:
        text += f" ({describe_fault(record.exc_info[1])})"
    return redact_uris(text)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record)} {record.levelname:<7} {one_line(_text(record))}"


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": _text(record),
            "runId": RUN_ID.get(),
            "correlationId": getattr(record, "correlation_id", None),
        }
        return json.dumps({key: value for key, value in fields.items() if value is not None})


def describe_fault(error: BaseException) -> str:
    """Says where an unexpected exception came from. Its text is left out, because it could hold a secret."""
    places = []
    trace = error.__traceback__
    while trace:
        places.append(f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}")
        trace = trace.tb_next
    return f"{type(error).__name__} at {' < '.join(reversed(places[-6:]))}"


def start_plain_log() -> None:
    """Starts the log that is used until the settings are read, and by commands that have no settings."""
    _install([logging.StreamHandler()], _Formatter(), logging.WARNING)


def start_log(settings: LogSettings, *, console: logging.Handler | None = None) -> None:
    handlers = [console or logging.StreamHandler()]
    if settings.file:
        try:
            settings.file.parent.mkdir(parents=True, exist_ok=True)
            for file in settings.file.parent.iterdir():
                if re.fullmatch(rf"{re.escape(settings.file.name)}(\.\d+)?", file.name):
                    make_private(file)
            handlers.append(
                RotatingFileHandler(
                    settings.file,
                    maxBytes=settings.max_bytes,
                    backupCount=settings.max_history,
                    encoding="utf-8",
                )
            )
        except OSError as error:
            problem = f"{error.strerror}. Change logging.file.name, or let the bridge write there."
            raise SettingsError(settings.file, [problem]) from None
    _install(handlers, _JsonFormatter() if settings.as_json else _Formatter(), settings.level)


def _install(handlers: list[logging.Handler], formatter: logging.Formatter, level: int) -> None:
    for handler in handlers:
        handler.addFilter(_is_shown)
        handler.setFormatter(formatter)
    logging.basicConfig(handlers=handlers, level=logging.CRITICAL, force=True)
    logging.captureWarnings(True)
    logging.getLogger("bridge").setLevel(level)
