"""Reads an export for `diff` and `demo`, which take flags instead of settings."""

from pathlib import Path

from bridge.sources.vql.export import Export, read_export
from bridge.sources.vql.files import DEFAULT_ENCODING, EncodingError


def read_export_argument(path: Path, encoding: str | None, database: str | None = None) -> Export:
    try:
        return read_export(path, database=database, encoding=encoding or DEFAULT_ENCODING)
    except EncodingError as error:
        raise EncodingError(error.path, error.problem, error.example, option="--encoding") from None
