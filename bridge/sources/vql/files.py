"""Finds the files of an export, with the database and the properties that belong to each."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import javaproperties

from bridge.model.errors import BridgeError
from bridge.model.text import decode
from bridge.sources.vql.tokens import QUOTED_NAME, value_of

MAX_FILE_BYTES = 500 * 1024 * 1024

_CREATES = re.compile(
    rf"^CREATE\s+(?:OR\s+REPLACE\s+)?DATABASE\s+({QUOTED_NAME}|\w[\w$]*)", re.IGNORECASE | re.MULTILINE
)
_IN_PLACEHOLDER = re.compile(r"\$\{databases\.([^.{}\n]+)\.")


class ExportError(BridgeError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__("export_unreadable", f"Cannot read {path}, so nothing was done. {problem}.")


class ExportFile(NamedTuple):
    name: str
    """As messages give it."""
    text: str
    properties: dict[str, str]
    database: str | None
    """The one that its place or its placeholders put it in."""


def read_files(export: Path, properties: Path | None) -> Iterator[ExportFile]:
    given = _properties(properties) if properties else {}
    is_folder, homes = export.is_dir(), dict[Path, str | None]()
    for path in _scripts(export) if is_folder else [export]:
        text = _text(path)
        database = _home(path.absolute().parent, export.absolute() if is_folder else None, homes)
        if database is None and len(named := set(_IN_PLACEHOLDER.findall(text))) == 1:
            database = named.pop()
        own = {key: value for one in _beside(path) for key, value in _properties(one).items()} if "${" in text else {}
        name = path.relative_to(export).as_posix() if is_folder else path.name
        yield ExportFile(name, text, own | given if own else given, database)


def _scripts(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise ExportError(Path(error.filename), f"{error.strerror}. Check its permissions")

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += (Path(parent, name) for name in sorted(names) if name.lower().endswith(".vql") and name[0] != ".")
    if not found:
        raise ExportError(folder, "It holds no .vql file. Name an export, or the folder that version control fills")
    return found


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES
            data = b"" if too_large else stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ExportError(path, f"{error.strerror}. Check the path and its permissions") from None
    if too_large or len(data) > MAX_FILE_BYTES:
        raise ExportError(path, f"It is over {MAX_FILE_BYTES // 2**20} MB. Export it without jars, or by database")
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise ExportError(path, "It is an archive. Unpack it, and name the .vql file or the folder")
    text = decode(data)
    if "\0" in text:
        raise ExportError(path, "It is not text. Name a .vql file, saved as UTF-8 or UTF-16")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _home(folder: Path, root: Path | None, homes: dict[Path, str | None]) -> str | None:
    """Version control keeps a database in `databases/NAME/`, and creates it in `NAME.vql` there."""
    if folder not in homes:
        own = folder / f"{folder.name}.vql"
        inside = root is not None and folder.is_relative_to(root)
        created = _CREATES.search(_text(own)) if inside and own.is_file() else None
        above = _home(folder.parent, root, homes) if folder != folder.parent else None
        named = folder.name if folder.parent.name == "databases" and (inside or own.is_file()) else None
        homes[folder] = value_of(created[1]) if created else above or named
    return homes[folder]


def _beside(script: Path) -> list[Path]:
    """The weakest first. Version control writes one for each environment, and a default."""
    default, plain = (script.with_suffix(suffix) for suffix in (".default.properties", ".properties"))
    environments = [] if default.exists() else list(script.parent.glob(f"{glob.escape(script.stem)}.*.properties"))
    return [one for one in (*(environments if len(environments) == 1 else ()), default, plain) if one.is_file()]


def _properties(path: Path) -> dict[str, str]:
    try:
        return dict(javaproperties.loads(_text(path)))
    except ValueError:
        raise ExportError(path, r"It has a \u that is no Unicode escape. Write a backslash as \\") from None
