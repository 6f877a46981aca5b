"""Looks up other tools' assets by name. They are read, and never written."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bridge.assets.flows import Wish
from bridge.assets.linking import Candidate
from bridge.catalog.entities import NAME_OVERHEAD, Entities, url_sized
from bridge.catalog.http import CatalogError
from bridge.catalog.references import live_references
from bridge.estate import fold
from bridge.plan.existing import Outside


def find_outside(entities: Entities, wishes: Iterable[Wish], linked: Mapping[str, Candidate]) -> Outside:
    """`linked` is what the bridge's assets already link to, by guid."""
    guids = {candidate: guid for guid, candidate in linked.items()}
    names = {guid: candidate.qualified_name for guid, candidate in linked.items()}
    asked: dict[str, dict[str, None]] = defaultdict(dict)
    for wish in wishes:
        for candidate in wish.candidates:
            if candidate in guids:
                break  # Only a better candidate could still change the link.
            asked[candidate.type_name][candidate.qualified_name] = None

    unchecked = set()
    for type_name, wanted in asked.items():
        pending = list(url_sized(wanted, overhead=NAME_OVERHEAD))
        while pending:
            group = pending.pop()
            try:
                found = entities.named(type_name, group, links=False)
            except CatalogError as error:
                if error.http_status in (400, 404):
                    break  # The account has no such type.
                if error.http_status != 403:
                    raise
                if len(group) > 1:
                    pending += (group[: len(group) // 2], group[len(group) // 2 :])
                else:
                    unchecked.add(Candidate(type_name, group[0]))
                continue
            names |= {raw["guid"]: raw["attributes"]["qualifiedName"] for raw in found}
            # A catalog that ignores case answers with its own spelling.
            by_name = {names[raw["guid"]].lower(): raw["guid"] for raw in found} | {
                names[raw["guid"]]: raw["guid"] for raw in found
            }
            for name in group:
                if guid := by_name.get(name) or by_name.get(name.lower()):
                    guids[Candidate(type_name, name)] = guid
    return Outside(guids, names, frozenset(unchecked))


def find_columns(entities: Entities, tables: Iterable[str]) -> dict[tuple[str, str], str]:
    """Guids by the table's guid and the column's folded name."""
    return {
        (raw["guid"], fold(column.get("displayText", ""))): column["guid"]
        for raw in entities.by_guid(dict.fromkeys(tables), forbidden=set())
        for column in live_references((raw.get("relationshipAttributes") or {}).get("columns"))
    }
