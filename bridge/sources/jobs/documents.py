"""Takes a job's JSON from a request or a file, within the stated limits."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from bridge.model.errors import Rejected
from bridge.model.jobs import sortable_time

T = TypeVar("T")

MAX_SENT_BYTES = 5_000_000
MAX_UNPACKED_BYTES = 20_000_000
MAX_FILE_BYTES = 200_000_000
MAX_DEPTH = 200
MAX_DAYS_AHEAD = 365
MAX_NAME_LENGTH = 4000

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]

_NO_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', re.DOTALL)
_VALUE_START = re.compile(r"\S")
_LINE_WITH_DOCUMENT = re.compile(r"^[{\[]", re.MULTILINE)


def invalid(problem: str) -> Rejected:
    return Rejected("invalid_event", f"{problem}.")


def too_large(problem: str) -> Rejected:
    return Rejected("too_large", f"{problem}. Have the producer leave out large facets, such as spark.logicalPlan.")


def read_body(body: bytes, content_encoding: str) -> Any:
    if len(body) > MAX_SENT_BYTES:
        raise too_large(f"The body is over {MAX_SENT_BYTES:,} bytes")
    if content_encoding.lower() in ("gzip", "x-gzip"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_UNPACKED_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise Rejected("invalid_json", "The header says gzip, but the body cannot be unpacked.") from None
    elif content_encoding.lower() not in ("", "identity"):
        raise Rejected("not_json", "Send the body plain, or with `Content-Encoding: gzip`.")
    if len(body) > MAX_UNPACKED_BYTES:
        raise too_large(f"Unpacked, the body is over {MAX_UNPACKED_BYTES:,} bytes")
    if _is_too_deep(body):
        raise too_large(f"The JSON is nested more than {MAX_DEPTH} deep")
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Rejected("invalid_json", f"The body is not JSON: {_cause(error)}.") from None


def read_file(file: Path) -> Iterator[tuple[int, Any]]:
    """Yields each JSON value with its line. In place of one that is damaged, it yields a `Rejected`, and goes on."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise Rejected("too_large", f"{file} is over {MAX_FILE_BYTES:,} bytes. Split it.")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise Rejected("invalid_request", f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise Rejected("invalid_json", f"{file} is not UTF-8 text. Save it as UTF-8, and unpacked.") from None
    decoder, position, line = json.JSONDecoder(), 0, 1
    while start := _VALUE_START.search(text, position):
        line += text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            value = Rejected("invalid_json", f"It is not JSON: {_cause(error)}.")
            following = _LINE_WITH_DOCUMENT.search(text, start.end())
            position = following.start() if following else len(text)
        yield line, value
        line += text.count("\n", start.start(), position)


def checked(document: Any, shape: type[T]) -> T:
    """The error names the field at fault, and quotes no value."""
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        raise invalid(str(error)[:300]) from None
    except UnicodeError:
        raise invalid("A text in it is not valid Unicode") from None


def plausible(time: str, field: str) -> str:
    """A run that is dated far ahead would stay its job's latest, so that no real run could change the lineage."""
    if time > sortable_time(datetime.now(UTC) + timedelta(days=MAX_DAYS_AHEAD)):
        raise invalid(f"The time is over {MAX_DAYS_AHEAD} days ahead. Check the job's clock - at `$.{field}`")
    return time


def _is_too_deep(body: bytes) -> bool:
    if body.count(b"{") + body.count(b"[") <= MAX_DEPTH:
        return False
    steps = (1 if bracket in b"{[" else -1 for bracket in _NO_BRACKETS.sub(b"", body))
    return any(depth > MAX_DEPTH for depth in accumulate(steps))


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    return "it is nested too deep" if isinstance(error, RecursionError) else "it has a byte or a number that is invalid"
