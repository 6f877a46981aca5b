"""Finds the files of an export, with the database and the properties that belong to each."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import javaproperties
import webencodings

from bridge.model.errors import BridgeError
from bridge.sources.vql.statements import split
from bridge.sources.vql.tokens import LITERAL, QUOTED_NAME, first_words, value_of

MAX_FILE_BYTES = 500 * 1024 * 1024
DEFAULT_ENCODING = "utf-8"

_CREATE_DATABASE = re.compile(
    rf"^CREATE\s+(?:OR\s+REPLACE\s+)?DATABASE\s+({QUOTED_NAME}|\w[\w$]*)", re.IGNORECASE | re.MULTILINE
)
_PREAMBLE = frozenset(("BEGIN", "CLOSE", "COMMIT", "CONNECT", "DROP", "ENTER", "EXIT", "SET"))
_QUOTED_VALUE = re.compile(f"{LITERAL}|{QUOTED_NAME}")
_DATABASE_IN_PLACEHOLDER = re.compile(r"\$\{databases\.([^.{}\n]+)\.")


class ExportError(BridgeError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__("export_unreadable", f"Cannot read {path}, so nothing was done. {problem}.")


class EncodingError(ExportError):
    """The file is not in the encoding in which it was read. `option` is where the user can name another."""

    def __init__(self, path: Path, problem: str, example: str, option: str = "denodo.export.encoding") -> None:
        super().__init__(path, f"{problem}. Save it as UTF-8, or set {option} to its encoding, such as {example}")
        self.path, self.problem, self.example = path, problem, example


class ExportFile(NamedTuple):
    name: str
    """The file's name in messages."""
    text: str
    properties: dict[str, str]
    database: str | None
    """The database that the file's folder or its placeholders name."""
    problem: str | None = None
    """Why a file of a folder may stand for elements that the export does not show."""


def read_files(
    export: Path, properties: Path | None, encoding: str, environment: str | None = None
) -> Iterator[ExportFile]:
    """The values in `properties` override those in the .properties files beside a script.

    `environment` chooses among several of those.
    """
    given_values = _read_properties(properties, encoding) if properties else {}
    is_folder = export.is_dir()
    databases_by_folder: dict[Path, str | None] = {}
    for path in _scripts(export) if is_folder else [export]:
        root = export.absolute() if is_folder else None
        database = _database_of(path.absolute().parent, root, encoding, databases_by_folder)
        name = path.relative_to(export).as_posix() if is_folder else path.name
        if is_folder and not os.path.isfile(path):
            cause = "it is not a regular file" if os.path.exists(path) else "it is a link that leads nowhere"
            yield ExportFile(name, "", {}, database, cause)
            continue
        text = _read_text(path, encoding)
        problem = _why_empty(text) if is_folder else None
        if database is None and len(named := set(_DATABASE_IN_PLACEHOLDER.findall(text))) == 1:
            database = named.pop()
        own_values: dict[str, str] = {}
        for file in _properties_beside(path, environment) if "${" in text else ():
            own_values |= _read_properties(file, encoding)
        yield ExportFile(name, text, own_values | given_values if own_values else given_values, database, problem)


def _why_empty(text: str) -> str | None:
    """A file that has only what an export puts around its definitions may have lost them."""
    cause = "it holds no statement"
    for statement in split(text):
        if statement.damage or _PREAMBLE.isdisjoint(first_words(statement.text)[:1]):
            return None
        cause = "it defines nothing"
    return cause


def _scripts(folder: Path) -> list[Path]:
    """Follows links, and reads each folder once. It also returns broken links, as each may have led to scripts."""

    def fail(error: OSError) -> None:
        raise ExportError(Path(error.filename), f"{error.strerror}. Check its permissions")

    scripts: list[Path] = []
    root, visited = folder.resolve(), set[Path]()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        place = Path(parent).resolve()
        # A link to a folder that is read anyway adds nothing. One to a folder above the export would add its siblings.
        is_walked = place.is_relative_to(root) and not any(part[0] == "." for part in place.relative_to(root).parts)
        is_detour = is_walked and place != root / Path(parent).relative_to(folder)
        if place in visited or is_detour or place in root.parents:
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        scripts += (path for path in paths if path.name.lower().endswith(".vql") or not os.path.exists(path))
    if not scripts:
        raise ExportError(folder, "It holds no .vql file. Name an export, or the folder that version control fills")
    return scripts


def _read_text(path: Path, encoding: str) -> str:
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
    try:
        # The encoding is never guessed. A wrong guess would change names, and so make their assets obsolete.
        text, _ = webencodings.decode(data, encoding, errors="strict")
    except UnicodeDecodeError as error:
        text_before = error.object[: error.start].decode(error.encoding, errors="replace")
        line = _unify_line_ends(text_before).count("\n") + 1
        actual_encoding = error.encoding if error.encoding.startswith("utf") else encoding  # A BOM may have chosen it.
        raise EncodingError(path, f"Line {line} is not valid {actual_encoding}", "windows-1252") from None
    if "\0" in text:
        line = _unify_line_ends(text.partition("\0")[0]).count("\n") + 1
        raise EncodingError(path, f"It is not text: line {line} has a NUL character", "utf-16le")
    return _unify_line_ends(text).rstrip("\x1a")


def _unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _database_of(folder: Path, root: Path | None, encoding: str, cache: dict[Path, str | None]) -> str | None:
    """Denodo's version control keeps a database in `databases/NAME/`, and creates it in `NAME.vql` there."""
    if folder not in cache:
        script = folder / f"{folder.name}.vql"
        is_in_export = root is not None and folder.is_relative_to(root)
        created = _CREATE_DATABASE.search(_read_text(script, encoding)) if is_in_export and script.is_file() else None
        inherited = _database_of(folder.parent, root, encoding, cache) if folder != folder.parent else None
        named = folder.name if folder.parent.name == "databases" and (is_in_export or script.is_file()) else None
        cache[folder] = value_of(created[1]) if created else inherited or named
    return cache[folder]


def environments_of(export: Path) -> set[str]:
    """The environments for which a script has a file NAME.ENVIRONMENT.properties beside it."""
    scripts = set(_scripts(export) if export.is_dir() else [export])
    files = (file for folder in {script.parent for script in scripts} for file in folder.glob("?*.?*.properties"))
    stems = {script.with_suffix("") for script in scripts}
    named = ((file.with_suffix("").with_suffix(""), file.with_suffix("").suffix[1:]) for file in files)
    return {environment for stem, environment in named if stem in stems} - {"default"}


def _properties_beside(script: Path, environment: str | None) -> list[Path]:
    """A later file overrides an earlier one. Version control writes a file for each environment, and a default."""
    default, plain = (script.with_suffix(suffix) for suffix in (".default.properties", ".properties"))
    if environment:
        files = [default, plain, script.with_name(f"{script.stem}.{environment}.properties")]
    else:
        environments = [] if default.exists() else list(script.parent.glob(f"{glob.escape(script.stem)}.*.properties"))
        files = [*(environments if len(environments) == 1 else ()), default, plain]
    return [file for file in files if file.is_file()]


def _unquoted(text: str) -> str:
    return value_of(text.strip()) if _QUOTED_VALUE.fullmatch(text.strip()) else text


def _read_properties(path: Path, encoding: str) -> dict[str, str]:
    try:
        return {key: _unquoted(text) for key, text in javaproperties.loads(_read_text(path, encoding)).items()}
    except ValueError:
        raise ExportError(path, r"It has a \u that is not a Unicode escape. Write a backslash as \\") from None
