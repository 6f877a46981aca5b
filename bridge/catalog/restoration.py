"""Brings archived assets back with their links. Every step can be repeated, so it can be run again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from urllib.parse import quote

from bridge.catalog.curation import Relation, all_relations, is_curated, relations
from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError, Json
from bridge.catalog.relationships import Relationships
from bridge.catalog.revival import amend, merge, recreate
from bridge.model.asset import PARENT_LINK, RESTORED_AT, Mark, MarkKind
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.names import CONSUMERS, AssetId, parse
from bridge.model.outcome import Archived
from bridge.planning.change import CLAIMS, claim
from bridge.planning.existing import Entity
from bridge.planning.marks import stewards_marks
from metamodel import Kind

_CHILDREN = ("databases", "datasources", "views", "associations", "columns", "outputFromProcesses", "inputToProcesses")


@dataclass
class Restored:
    """Grows over the attempts."""

    run_id: str
    recreated: set[str] = field(default_factory=set)
    merged: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    """The guids in the archive of those that could not be made again."""
    warnings: dict[SyncWarning, None] = field(default_factory=dict)

    def note_lost_link(self, asset: str, link: Relation) -> None:
        name = link.reference.get("displayText") or link.reference["guid"]
        message = f"Its link to {name} is not restored, because that is gone from the catalog too."
        self.warnings[SyncWarning("link_not_restored", asset, message)] = None

    def brought_back(self, archived: Iterable[Archived]) -> list[str]:
        return [one.raw["guid"] for one in archived if one.raw["guid"] not in self.left_out]

    def to_json(self) -> Json:
        lists = {"restoredAssets": sorted(self.recreated), "mergedAssets": sorted(self.merged)}
        return {**lists, "warnings": list(map(asdict, self.warnings)), "runId": self.run_id}


class Restoration:
    def __init__(self, entities: Entities, archived_names: Mapping[str, str], now: str, done: Restored) -> None:
        self._entities = entities
        self._archived_names = archived_names
        self._now = now
        self._done = done
        self._guids: dict[str, str] = {}
        """The guid in the catalog for each one in the archive."""
        self._raw: dict[str, Json] = {}
        self._live: dict[str, Entity] = {}
        self._relationships = Relationships(entities.http)

    def run(self, archived: Sequence[Archived]) -> None:
        history = {one.raw["guid"]: one for one in archived}
        links = {guid: all_relations(one) for guid, one in history.items()}
        mentioned = {*history, *(one.reference["guid"] for some in links.values() for one in some)}
        self._keep(self._entities.by_guid(sorted(mentioned), forbidden=set()))
        self._guids |= {guid: guid for guid in self._raw}
        self._find_successors(mentioned - self._guids.keys())
        # One that is still there under its own guid was never deleted.
        lost = [old for old in self._entities.ours(one.raw for one in archived) if old.guid not in self._raw]

        self._drop_undefined([history[old.guid].raw for old in lost])

        deleted = {old.guid for old in lost}
        for kind in Kind:
            absent = (old for old in lost if old.id.kind is kind and old.guid not in self._guids)
            self._recreate(
                [(history[old.guid].raw, old, self._parent(old, links[old.guid])) for old in absent], deleted
            )
        lost = [old for old in lost if old.guid in self._guids]
        for old in lost:
            guid = self._guids[old.guid]
            if merge(self._entities, history[old.guid].raw, old, self._raw[guid], self._live[guid]):
                self._done.merged.add(self._live[guid].qualified_name)
        drawn = {
            self._relationships.ends(guid, one, one.reference["guid"])
            for guid, raw in self._raw.items()
            for one in relations(raw)
        }
        for old in lost:
            self._relink(old, links[old.guid], drawn)

    def _drop_undefined(self, raws: Sequence[Json]) -> None:
        """A classification whose definition was deleted since would fail every entity in its batch."""
        for name in sorted({one["typeName"] for raw in raws for one in raw.get("classifications") or ()}):
            try:
                self._entities.http.call("GET", f"/atlas/v2/types/typedef/name/{quote(name)}")
            except CatalogError as error:
                if error.http_status != 404:
                    raise
                message = f"The catalog no longer defines {name}. Define it and restore again to get it back."
                self._done.warnings[SyncWarning("classification_not_restored", None, message)] = None
                for raw in raws:
                    raw["classifications"] = [
                        one for one in raw.get("classifications") or () if one["typeName"] != name
                    ]

    def _recreate(self, absent: Sequence[tuple[Json, Entity, str | None]], deleted: set[str]) -> None:
        """Each under its parent as that is named now, unless the parent has it already in another case."""
        entities, new = self._entities, []
        parents = {guid: self._live[self._guids[guid]] for _, _, guid in absent if guid}
        children = {guid for parent in parents.values() for name in _CHILDREN for guid in parent.links.get(name, ())}
        siblings = {one.id.folded: one.guid for one in entities.ours(entities.by_guid(sorted(children), links=False))}
        for raw, old, guid in absent:
            parent = parents.get(guid or "")
            own = _under(old.id, parent.id) if parent else old.id
            came_back = parent and guid in deleted and RESTORED_AT not in parent.attributes
            if own.folded in siblings:
                self._guids[old.guid] = siblings[own.folded]
            # What Denodo's new element lacks is worth adding to it only for its curation.
            elif not came_back or is_curated(raw, old, entities.metamodel):
                attributes = {**old.attributes, "qualifiedName": own.qualified(entities.prefix)}
                new.append((raw, replace(old, id=own, attributes=attributes), parent.guid if parent else None))
        self._keep(entities.by_guid(set(self._guids.values()) - self._raw.keys()))
        self._done.recreated.update(entity.qualified_name for _, entity, _ in new)
        recreate(entities, new, self._guids, self._now)
        made = {entity.id: entity.guid for entity in self._keep(entities.by_name(one.id for _, one, _ in new))}
        self._guids |= {old.guid: made[old.id] for _, old, _ in new}

    def _keep(self, found: Iterable[Json]) -> list[Entity]:
        raws = {raw["guid"]: raw for raw in found}
        self._raw |= raws
        entities = list(self._entities.ours(raws.values()))
        self._live |= {entity.guid: entity for entity in entities}
        return entities

    def _find_successors(self, guids: Iterable[str]) -> None:
        """What has a deleted asset's name now: itself restored, or Denodo's element come back."""
        names = ((guid, self._archived_names.get(guid, "")) for guid in guids)
        ids = {guid: one for guid, name in names for kind in Kind if (one := parse(self._entities.prefix, kind, name))}
        found = {entity.id.folded: entity.guid for entity in self._keep(self._entities.by_name(set(ids.values())))}
        self._guids |= {guid: found[one.folded] for guid, one in ids.items() if one.folded in found}

    def _parent(self, old: Entity, links: list[Relation]) -> str | None:
        """Its guid in the archive, if the catalog has it or its successor."""
        name = PARENT_LINK.get(old.id.kind) or ("inputs" if old.id.detail == CONSUMERS else "outputs")
        named = (one for one in links if one.attribute == name and self._is_the_bridges(old, one, set()))
        guid = next((one.reference["guid"] for one in named if self._id_of(one.reference["guid"])), None)
        if guid is None and old.id.kind is Kind.COLUMN:
            advice = "Restore the run that deleted the view first, then this one again"
            raise Rejected("parent_missing", f"The view of {old.qualified_name} is not in the catalog. {advice}.")
        return guid

    def _relink(self, old: Entity, links: list[Relation], drawn: set[tuple[str, str, str]]) -> None:
        """A restored asset gets all its links. One that Denodo has again gets only the stewards'."""
        entity = self._live[self._guids[old.guid]]
        users = {self._id_of(one.reference["guid"]) for one in links if one.attribute == "used_by"}
        for link in links:
            target, own = self._guids.get(link.reference["guid"]), self._is_the_bridges(old, link, users)
            if own and RESTORED_AT not in entity.attributes:
                continue
            if target is None:
                self._done.note_lost_link(old.qualified_name, link)
                continue
            key, other = self._relationships.ends(entity.guid, link, target), self._live.get(target)
            if key in drawn or (old.id.kind is Kind.DATASOURCE and other and other.links.get("datasource")):
                continue
            if own and other and link.attribute == "inputToProcesses":
                self._claim(other.guid, entity.guid)
            self._relationships.make(entity.guid, link, target)
            drawn.add(key)
            if RESTORED_AT not in entity.attributes:
                self._done.merged.add(entity.qualified_name)

    def _id_of(self, old_guid: str) -> AssetId | None:
        entity = self._live.get(self._guids.get(old_guid, ""))
        return entity.id if entity else None

    def _is_the_bridges(self, old: Entity, link: Relation, users: set[AssetId | None]) -> bool:
        guid = link.reference["guid"]
        if link.attribute in CLAIMS:
            return claim(guid) in old.attributes.get(CLAIMS[link.attribute], "")
        if link.attribute == "meanings":
            return Mark(MarkKind.TERM, guid) not in stewards_marks(old)
        if self._entities.metamodel.kind_of(link.reference.get("typeName", "")) is Kind.PROCESS:
            process = self._id_of(guid)
            if process is None or process.makes_column or process.folded.parent == old.id.folded:
                return True
            return link.attribute == "inputToProcesses" and process.detail != CONSUMERS and process.parent in users
        return self._entities.metamodel.end(old.id.kind, link.attribute) is not None

    def _claim(self, process_guid: str, input_guid: str) -> None:
        """Or the next sync would take the link for a steward's, and keep it for ever."""
        for process in self._entities.ours(self._entities.by_guid([process_guid])):
            claims = process.attributes.get(CLAIMS["inputs"], "")
            if claim(input_guid) not in claims:
                amend(self._entities, process, {CLAIMS["inputs"]: f"{claims} {claim(input_guid)}".strip()}, {})


def _under(child: AssetId, parent: AssetId) -> AssetId:
    if parent.kind is Kind.SERVER:
        return child
    if parent.kind is Kind.COLUMN:
        return parent.process
    return child._replace(database=parent.database, name=parent.name if parent.kind is Kind.VIEW else child.name)
