"""Reads an export for `diff` and `demo`, which take flags instead of settings."""

from pathlib import Path
from typing import Any

from bridge.sources.vql.export import Export, read_export
from bridge.sources.vql.files import DEFAULT_ENCODING, EncodingError


def read_export_argument(path: Path, encoding: str | None, **options: Any) -> Export:
    """`options` are those of `read_export`."""
    try:
        return read_export(path, encoding=encoding or DEFAULT_ENCODING, **options)
    except EncodingError as error:
        raise EncodingError(error.path, error.problem, error.example, option="--encoding") from None
