"""Reads a CSV file in the forms that spreadsheets save."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from bridge.config.decoding import decode
from bridge.mapping.rules.template import heading

_MAX_BYTES = 20 * 1024 * 1024


class TableRow(NamedTuple):
    line: int
    cells: dict[str, str]
    """The cells by their normalized heading. An empty cell is left out."""


def read_table(file: Path, needed: Collection[str], warn: Callable[[str], None]) -> list[TableRow]:
    """Returns the rows below the first row that has every needed heading.

    A ValueError's text continues a sentence that starts with the file's name.
    """
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("is a workbook. Save it as CSV")
    if len(data) > _MAX_BYTES:
        raise ValueError("is larger than 20 MB")
    decoded = decode(data)
    text, wanted = unicodedata.normalize("NFC", decoded.text), set(map(heading, needed))
    if control := re.search("[\0-\b\x0e-\x1f]", text.rstrip("\x1a")):
        raise ValueError(f"has a control character on line {text.count(chr(10), 0, control.start()) + 1}")
    if not decoded.is_unicode:
        warn(f"{file} is not Unicode, so it is read as Western European. For other letters, save it as CSV UTF-8.")
    if not text.rstrip("\x1a").strip():
        warn(f"{file} is empty, so it counts as having no rows. To confirm that, put its headings in it.")
        return []
    # The separator is the one under which the headings appear.
    for separator in ",;\t|":
        lone_cells: list[int] = []
        if (rows := _rows(text.rstrip("\x1a"), separator, wanted.issubset, lone_cells)) is not None:
            if lone_cells:
                where = f'no "{separator}" on line {lone_cells[0]}'
                warn(f"{file} has {where}, so all of that line is read as one cell.")
            return rows
    no_header = f"no row with the headings {', '.join(needed)}"
    if max(map(len, text.splitlines()), default=0) > csv.field_size_limit():
        raise ValueError(f"has a line of more than {csv.field_size_limit():,} characters, and {no_header}")
    raise ValueError(f"has {no_header}")


def _rows(
    text: str, separator: str, is_header: Callable[[list[str]], bool], lone_cells: list[int]
) -> list[TableRow] | None:
    """Adds to `lone_cells` each line that has no separator, because it may have been typed with another one."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t", strict=True
    )
    header: list[str] | None = None
    rows, line = [], 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            names = list(map(heading, cells))
            if header is None:
                header = names if is_header(names) else None
                if header and (twice := [name for name, count in Counter(header).items() if name and count > 1]):
                    raise ValueError(f"has the heading {twice[0]} twice, on line {line}")
            elif any(cells[len(header) :]):
                raise ValueError(f'has more cells than headings on line {line}. Quote any that holds "{separator}"')
            elif any("\n" in cell and separator in cell.partition("\n")[0] for cell in cells):
                raise ValueError(f"has a quote on line {line} that is not closed")
            elif any(cells) and names != header:
                rows.append(TableRow(line, {name: cell for name, cell in zip(header, cells, strict=False) if cell}))
                if len(cells) == 1 < len(header):
                    lone_cells.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        if not header:
            return None  # This may only be the wrong separator.
        if "field limit" in str(error):
            limit = f"more than {csv.field_size_limit():,} characters"
            raise ValueError(f"has a cell of {limit} on line {line}. Shorten it, or close its quote") from None
        raise ValueError(f"has a stray or unclosed quote on line {line} ({error})") from None
    return rows if header else None
