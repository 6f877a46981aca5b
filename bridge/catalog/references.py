"""References to other entities, as a read shows them."""

from typing import Any

from bridge.catalog.http import Json


def live_references(value: Any) -> list[Json]:
    """A catalog that deletes softly keeps dead links, and may mark either the link or its target."""
    references = [
        one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict) and "guid" in one
    ]
    return [one for one in references if "DELETED" not in (one.get("entityStatus"), one.get("relationshipStatus"))]
