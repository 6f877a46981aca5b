"""Writes and reads a snapshot's file: one JSON record on each line, between a header and a checksum."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bridge.model.errors import BridgeError, Rejected
from bridge.model.snapshot import FORMAT, VERSION, End, Header, Line, Part, Record, SavedAsset
from bridge.runtime.files import replace_file

MAX_LINE = 16 * 1024 * 1024
"""In characters. Purview holds at most 2 MB for an asset, without its links."""

_LINE: TypeAdapter[Record | End] = TypeAdapter(Line)


def json_schema() -> dict[str, Any]:
    title = f"One line of a {FORMAT}, version {VERSION}"
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **_LINE.json_schema()}


def write_snapshot(file: Path, records: Iterable[Record]) -> None:
    def lines() -> Iterator[str]:
        digest = hashlib.sha256()
        for line in map(_line_of, records):
            digest.update(f"{line}\n".encode())
            yield line
        yield _line_of(End(record="end", sha256=digest.hexdigest()))

    try:
        replace_file(file, lines())
    except OSError as error:
        raise BridgeError("snapshot_failed", f"Cannot write {file}: {error.strerror}.") from None


def _line_of(record: Part) -> str:
    return record.model_dump_json(by_alias=True, exclude_defaults=True)


def read_snapshot(file: Path) -> Iterator[Record]:
    """Yields the header first. Damage can show as late as the last line, so read all before acting on any."""
    digest, has_header, end = hashlib.sha256(), False, None
    for number, line in _lines(file):
        if end:
            raise _damaged(file, f"line {number} comes after its last record")
        if not has_header:
            _check_header(file, line)
        record = _parse(file, number, line)
        if isinstance(record, End):
            end = record
            continue
        if has_header and isinstance(record, Header):
            raise _damaged(file, f"line {number} starts a second snapshot")
        has_header = True
        digest.update(f"{line}\n".encode())
        yield record
    if not end:
        raise _damaged(file, "it is cut off" if has_header else "it is empty")
    if end.sha256 not in (None, digest.hexdigest()):
        advice = 'If you edited it on purpose, remove "sha256" from its last line'
        raise Rejected("invalid_snapshot", f"{file} does not match its checksum, so it has been changed. {advice}.")


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open("rb") as stream:
            text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)))
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), start=1):
                if len(line) > MAX_LINE:
                    raise _damaged(file, f"line {number} is longer than {MAX_LINE:,} characters")
                if trimmed := line.strip():
                    yield number, trimmed
    except OSError as error:
        raise Rejected("invalid_snapshot", f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise _damaged(file, "it is not text in UTF-8") from None


def _check_header(file: Path, line: str) -> None:
    header = None
    with suppress(ValueError, RecursionError):
        header = json.loads(line)
    if not (isinstance(header, dict) and header.get("format") == FORMAT):
        advice = "Give a file that `snapshot save` wrote, with one record on each line"
        raise Rejected("invalid_snapshot", f"{file} does not start with a snapshot's header. {advice}.")
    if isinstance(version := header.get("version"), int) and version > VERSION:
        problem = f"{file} is a snapshot of version {version}, and this release reads up to version {VERSION}"
        raise Rejected("newer_format", f"{problem}. Upgrade the bridge.")


def _parse(file: Path, number: int, line: str) -> Record | End:
    try:
        record = _LINE.validate_json(line)
        if isinstance(record, SavedAsset):
            record.id  # noqa: B018  This checks the name.
        return record
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"][1:]))[:200]
        cause = "it is not whole JSON" if problem["type"] == "json_invalid" else f"{field}: {problem['msg'][:200]}"
        raise _damaged(file, f"on line {number}, {cause.removeprefix(': ')}") from None
    except ValueError as error:
        raise _damaged(file, f"on line {number}, {error}") from None


def _damaged(file: Path, cause: str) -> Rejected:
    return Rejected("invalid_snapshot", f"{file} is damaged: {cause}. Use another copy, or save it again.")
