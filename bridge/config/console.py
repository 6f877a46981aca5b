"""The console's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bridge.config.declarations import ConsoleKeys
from bridge.config.table import read_table
from bridge.config.values import Values


@dataclass(frozen=True)
class ConsoleSettings:
    people: Mapping[str, str] = field(default_factory=dict)
    """Names, by Entra object id in lower case."""
    catalog_link: str | None = None


def read_console(values: Values) -> ConsoleSettings:
    keys = values.section(ConsoleKeys)
    try:
        rows = read_table(keys.people, ("id", "displayName"), values.warnings.append) if keys.people else []
    except ValueError as error:
        values.problem("console.people", f"names {keys.people}, which {error}")
        rows = []
    named = (row.cells for row in rows if {"id", "displayname"} <= row.cells.keys())
    return ConsoleSettings({cells["id"].lower(): cells["displayname"] for cells in named}, keys.catalog_link)
