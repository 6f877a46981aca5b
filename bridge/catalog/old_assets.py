"""Finds the old assets: those that Denodo's own bridge made."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from bridge.catalog.curation import relations
from bridge.catalog.entities import Entities
from bridge.catalog.http import Json
from bridge.catalog.other_bridge import OLD_TYPES, old_types, prefixes_of, stands_for
from bridge.catalog.search import search_type
from bridge.model.names import AssetId
from bridge.state.journal import Adopted
from metamodel import Kind

log = logging.getLogger(__name__)


class Old(NamedTuple):
    id: AssetId
    """What its attributes say that it stands for. A process stands for the lineage of the view that it makes."""
    name: str
    """Its qualified name before any takeover."""
    raw: Json

    @property
    def guid(self) -> str:
        return str(self.raw["guid"])

    @property
    def key(self) -> tuple[str, str]:
        return self.raw["typeName"], self.name


def find_old_assets(
    entities: Entities, journal: Iterable[Adopted], is_synced: Callable[[str], bool], closed: set[str]
) -> list[Old]:
    """Those that were taken over too. `is_synced` says whether the bridge has assets of its own in a database.

    The guids of those that the app may not read are put in `closed`.
    """
    log.info("Looking for the assets of Denodo's own bridge")
    taken = {one.original["guid"]: one for one in journal if one.original}
    hits = (guid for type_name in old_types(entities.http) for guid in search_type(entities.http, type_name))
    raws = _with_their_neighbours(entities, [*taken, *hits], closed)
    prefixes = prefixes_of(raws.values(), entities)

    def is_old(raw: Json) -> bool:
        # Under the same prefix, an old name can happen to have this bridge's format.
        if own := next(entities.ours([raw]), None):
            return raw["guid"] in taken or not is_synced(own.id.database)
        return raw["guid"] not in prefixes

    # A takeover changes an entity, so it is judged by what it was.
    first = {guid: taken[guid].original or raw if guid in taken else raw for guid, raw in raws.items() if is_old(raw)}
    # Without the journal, the view that an old process makes may count as the bridge's.
    views = {guid: raw for guid, raw in raws.items() if any(entities.ours([raw]))} | first
    found = (
        Old(_stands_for(raw, views), raw["attributes"]["qualifiedName"], raws[guid]) for guid, raw in first.items()
    )
    return sorted(found, key=lambda old: (old.id.kind.rank, old.id, old.name))


def _with_their_neighbours(entities: Entities, guids: list[str], closed: set[str]) -> dict[str, Json]:
    """Search may leave out columns and processes, so links are followed too."""
    raws: dict[str, Json] = {}
    asked: set[str] = set()
    while guids := [guid for guid in dict.fromkeys(guids) if guid not in asked and guid not in raws]:
        asked.update(guids)
        found = {
            raw["guid"]: _slim(raw) for raw in _unseen(entities, guids, raws, closed) if raw["typeName"] in OLD_TYPES
        }
        raws |= found
        links = (link.reference for raw in found.values() for link in relations(raw))
        guids = [reference["guid"] for reference in links if reference.get("typeName") in OLD_TYPES]
    return raws


def _unseen(entities: Entities, guids: list[str], known: Mapping[str, Json], closed: set[str]) -> Iterator[Json]:
    """In parts, as a view brings its columns along, which then need no call."""
    seen = set(known)
    for start in range(0, len(guids), 2000):
        for raw in entities.by_guid(
            [guid for guid in guids[start : start + 2000] if guid not in seen], forbidden=closed
        ):
            seen.add(raw["guid"])
            yield raw


def _slim(raw: Json) -> Json:
    """Most of an entity is empty attributes, and there may be hundreds of thousands of entities."""
    parts = ("attributes", "relationshipAttributes")
    return raw | {part: {key: one for key, one in (raw.get(part) or {}).items() if one is not None} for part in parts}


def _stands_for(raw: Json, others: Mapping[str, Json]) -> AssetId:
    own = stands_for(raw)
    if own.kind is not Kind.PROCESS:
        return own
    outputs = (others.get(link.reference["guid"]) for link in relations(raw) if link.attribute == "outputs")
    views = {_stands_for(one, others) for one in outputs if one and OLD_TYPES[one["typeName"]] is Kind.VIEW}
    return views.pop().process if len(views) == 1 else AssetId(Kind.PROCESS)
