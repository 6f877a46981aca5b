"""Takes the state files from version 1 to version 2.

Version 1 could hold secrets in the values that the bridge copied from Denodo. Only those values are cleaned: what
stewards wrote, and other tools' assets, stay unchanged. A row whose text is damaged is left for `doctor` to report.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bridge.model.names import parse
from bridge.model.redaction import clean_attribute, clean_stored_attributes, redact_uris
from metamodel import Kind

_KINDS_BY_NOUN = {kind.noun: kind for kind in Kind}

IS_RENAME = """action = 'update' AND instr(details, '"qualifiedName"')"""
HISTORY_INDEXES = (
    "CREATE INDEX IF NOT EXISTS changes_by_asset ON changes (lower(asset))",
    f"CREATE INDEX IF NOT EXISTS renames ON changes (run) WHERE {IS_RENAME}",
)


def archive_to_version_2(connection: sqlite3.Connection) -> None:
    _rewrite(connection, "assets", "planned", "prefix", _clean_entity)
    _rewrite(connection, "assets", "deleted", "prefix", _clean_entity)
    if not connection.execute("SELECT 1 FROM pragma_table_info('assets') WHERE name = 'confirmed'").fetchone():
        connection.execute("ALTER TABLE assets ADD COLUMN confirmed INTEGER")
        connection.execute("ALTER TABLE assets ADD COLUMN receipt TEXT")
        connection.execute("UPDATE assets SET confirmed = 1 WHERE deleted IS NOT NULL")
        connection.execute(
            "CREATE INDEX assets_in_doubt ON assets (prefix) WHERE deleted IS NOT NULL AND confirmed IS NULL"
        )


def history_to_version_2(connection: sqlite3.Connection) -> None:
    _rewrite(connection, "changes", "details", "kind", _clean_change)
    for statement in HISTORY_INDEXES:
        connection.execute(statement)
    views = connection.execute("SELECT rowid, database, name, folder, description FROM views").fetchall()
    for rowid, database, name, folder, description in views:
        if description and (clean := redact_uris(description)) != description:
            words = f"{database}.{name} {folder} {clean}".casefold()
            connection.execute("UPDATE views SET description = ?, words = ? WHERE rowid = ?", (clean, words, rowid))


def journal_to_version_2(connection: sqlite3.Connection) -> None:
    _rewrite(connection, "assets", "original", "prefix", lambda original, _: without_denodos_secrets(original))


def without_denodos_secrets(original: dict[str, Any]) -> dict[str, Any]:
    """Hides the secrets in a journal entry's original asset: in Denodo's description, and in any copy of it."""
    if not original.get("denodosText"):
        return original
    denodos_text, attributes = redact_uris(original["denodosText"]), original["attributes"]
    names = ("description", "userDescription")
    copies = {name: denodos_text for name in names if clean_attribute(name, attributes.get(name)) == denodos_text}
    return original | {"denodosText": denodos_text, "attributes": attributes | copies}


def _rewrite(
    connection: sqlite3.Connection, table: str, column: str, context: str, clean: Callable[[Any, str], Any]
) -> None:
    """`clean` gets the column's JSON value and the row's `context` column. It must not change its argument."""

    def cleaned(text: bytes, context_value: str) -> str | None:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            value = json.loads(text.decode(errors="replace"))
            if (new := clean(value, context_value)) != value:
                return json.dumps(new)
        return None

    connection.create_function("cleaned", 2, cleaned)
    # The column is passed as bytes, because one value that is not UTF-8 would otherwise fail the whole statement.
    call = f"cleaned(CAST({column} AS BLOB), {context})"
    connection.execute(f"UPDATE {table} SET {column} = {call} WHERE {call} IS NOT NULL")


def _clean_entity(entity: dict[str, Any], prefix: str) -> dict[str, Any]:
    kind, attributes = Kind(entity["typeName"].rpartition("_")[2]), entity["attributes"]
    if not parse(prefix, kind, attributes["qualifiedName"]):
        return entity  # An asset of Denodo's own bridge, which an adoption retired.
    return entity | {"attributes": attributes | clean_stored_attributes(kind, attributes)}


def _clean_change(details: dict[str, Any], noun: str) -> dict[str, Any]:
    cleaned = dict(details)
    for side in details.keys() & {"before", "after"}:
        cleaned[side] = details[side] | clean_stored_attributes(_KINDS_BY_NOUN[noun], details[side])
    if "fields" in details:
        cleaned["fields"] = [
            [name, clean_attribute(name, before), clean_attribute(name, after), cause]
            for name, before, after, cause in details["fields"]
        ]
    return cleaned
