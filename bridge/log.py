"""Sends the log to standard error and, if asked, to a rotating file."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler

from bridge.config.settings import LogSettings
from bridge.errors import SettingsError
from bridge.redaction import redact_uris
from bridge.text import one_line

RUN_ID: ContextVar[str | None] = ContextVar("run_id", default=None)


def _text(record: logging.LogRecord) -> str:
    text = record.getMessage()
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
    """Where an unexpected exception came from. Its own text is left out: it could hold anything."""
    places = []
    trace = error.__traceback__
    while trace:
        places.append(f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}")
        trace = trace.tb_next
    return f"{type(error).__name__} at {' < '.join(reversed(places[-6:]))}"


def start_log(settings: LogSettings, *, console: logging.Handler | None = None) -> None:
    handlers = [console or logging.StreamHandler()]
    if settings.file:
        try:
            settings.file.parent.mkdir(parents=True, exist_ok=True)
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
    for handler in handlers:
        handler.setFormatter(_JsonFormatter() if settings.as_json else _Formatter())
    # Libraries stay silent: their debug lines hold headers, and their errors reach the log as ours.
    logging.basicConfig(handlers=handlers, level=logging.CRITICAL, force=True)
    logging.getLogger("bridge").setLevel(settings.level)
