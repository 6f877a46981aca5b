"""Keeps users' text as text, in a spreadsheet, in Markdown and in VQL."""

import csv
import io
import json
import re
from collections.abc import Iterable

from bridge.model.text import one_line

BYTE_ORDER_MARK = "\ufeff"
"""At the start of a CSV file, it makes Excel read UTF-8."""


def csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_csv_cell, values))
    return line.getvalue()


def _csv_cell(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # The quote stops a spreadsheet from running the cell as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def markdown_code(text: str) -> str:
    """A code span keeps text from becoming a link, a mention or HTML. A bar must still be escaped in a table."""
    text = re.sub(r"(\\*)\|", lambda match: match[1] * 2 + r"\|", one_line(text))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def vql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def vql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
