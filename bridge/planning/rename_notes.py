"""The note on a database's asset that lists the renames under way, so that any sync can finish them.

It is a JSON list of rows: the old name and detail, the new name and detail, the kind, and the old and new database.
A row may end early. Its databases are then the note's own, and its kind is a view or a column.
"""

import json
from collections.abc import Iterable, Iterator

from bridge.model.asset import MAX_VALUE_BYTES, PENDING_RENAMES
from bridge.model.entity import Entity
from bridge.model.errors import Rejected
from bridge.model.names import AssetId
from metamodel import Kind


def write_note(renames: Iterable[tuple[AssetId, AssetId]]) -> str:
    rows = [[*old[2:], *new[2:], old.kind, old.database, new.database] for old, new in sorted(renames)]
    note = json.dumps(rows, ensure_ascii=False)
    if len(note.encode()) > MAX_VALUE_BYTES:
        raise Rejected("invalid_rename", "These renames are too long to note in the catalog. Send half at a time.")
    return note


def read_note(database: Entity) -> Iterator[tuple[AssetId, AssetId]]:
    """A note that someone has spoiled lists nothing."""
    try:
        for row in json.loads(database.attributes.get(PENDING_RENAMES, "[]")):
            old_name, old_detail, new_name, new_detail, *rest = map(str, row)
            kind = Kind(rest[0]) if rest else Kind.COLUMN if old_detail else Kind.VIEW
            old_database, new_database = rest[1:] or (database.id.database, database.id.database)
            yield AssetId(kind, old_database, old_name, old_detail), AssetId(kind, new_database, new_name, new_detail)
    except (ValueError, TypeError, RecursionError):
        return
