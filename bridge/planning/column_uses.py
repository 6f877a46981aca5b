"""A process's `columnUses`: the input columns that its view joins, filters, groups or orders by, as JSON.

{"uses": {"<input's qualified name>": {"job_id": ["join"]}}, "complete": true}
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from bridge.model.asset import MAX_VALUE_BYTES

USES = "columnUses"


class StoredUse(NamedTuple):
    dataset: str
    column: str
    role: str


def write_uses(uses: Iterable[StoredUse], *, is_complete: bool) -> str:
    """If they do not fit in one attribute, it says only that they are incomplete."""
    by_dataset: dict[str, dict[str, list[str]]] = {}
    for dataset, column, role in sorted(set(uses)):
        by_dataset.setdefault(dataset, {}).setdefault(column, []).append(role)
    text = json.dumps({"uses": by_dataset, "complete": is_complete}, ensure_ascii=False, separators=(",", ":"))
    return text if len(text.encode(errors="replace")) <= MAX_VALUE_BYTES else write_uses((), is_complete=False)


def read_uses(text: object) -> tuple[list[StoredUse], bool]:
    """Returns the uses, and whether they are all. A missing or edited text gives none, and is not complete."""
    try:
        body = json.loads(str(text))
        uses = [
            StoredUse(dataset, column, str(role))
            for dataset, columns in body["uses"].items()
            for column, roles in columns.items()
            for role in roles
        ]
        return uses, body["complete"] is True
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return [], False
