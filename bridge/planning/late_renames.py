"""Plans what becomes of a twin: the asset that a sync made under a new name, before the rename was declared.

The old asset is the twin's *heir*. The plan sets the twin aside under a name of its own, renames the heir, gives it the
twin's curation, and deletes the twin last. A twin that is set aside is known by its name, so any later sync finishes.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bridge.mapping.desired import Desired
from bridge.model.asset import LINEAGE_CACHE, OBSOLETE_SINCE, Asset
from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, Curation, Edits, Mark, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.planning.aside import aside_id, is_aside, without_aside
from bridge.planning.at_risk import drawn_links
from bridge.planning.change import Change, Differ
from bridge.planning.column_mapping import MAPPING_MARK, read_mapping, renamed_edge, write_mapping
from bridge.planning.existing import Existing
from bridge.planning.merging import Merge, merge
from bridge.planning.ownership import Past, curation_by_evidence, curation_of, synced_fields
from bridge.planning.pairing import Pairs
from bridge.planning.renames import Renames
from bridge.planning.survivors import parent_guid
from metamodel import Kind

_JOINED = (DESCRIPTION, PLAIN_DESCRIPTION)


def find_twins(entities: Sequence[Entity], renames: Renames) -> dict[str, Entity]:
    """By guid. A twin's columns are twins too, as they go with it. Its process is one only if the heir has one."""
    twins = {entity.guid: entity for entity in entities if is_aside(entity.id)}
    if renames.has_any:
        rivals = defaultdict(list)
        for entity in (entity for entity in entities if entity.guid not in twins):
            rivals[renames.current_id(entity).folded].append(entity)
        for group in (group for group in rivals.values() if len(group) > 1):
            heir = min(group, key=partial(_seniority, renames))
            if renames.present_id(heir) != renames.current_id(heir):  # Otherwise no rename has brought them together.
                twins |= {entity.guid: entity for entity in group if entity is not heir}
    if not twins:
        return {}
    columns = (entity for entity in entities if entity.id.kind is Kind.COLUMN and parent_guid(entity) in twins)
    return twins | {column.guid: column for column in columns}


def _seniority(renames: Renames, entity: Entity) -> tuple[bool, bool, bool, str, str]:
    """The heir is the one whose name is furthest from the new one, and then the one obsolete for longest."""
    present, current = renames.present_id(entity), renames.current_id(entity)
    since = entity.attributes.get(OBSOLETE_SINCE, "not yet")
    has_new_part = present.database == current.database, present.name == current.name, present.detail == current.detail
    return *has_new_part, since, entity.qualified_name


class LateRenames:
    def __init__(
        self,
        twins: Mapping[str, Entity],
        existing: Existing,
        renames: Renames,
        desired: Desired,
    ) -> None:
        """`existing` has the twins among its neighbours."""
        self._twins, self._renames, self._root = twins, renames, existing.root_collection
        self._heirs = {renames.current_id(entity).folded: entity for entity in existing.entities} if twins else {}
        links = drawn_links((*existing.entities, *existing.neighbours)) if twins else {}
        denodo_values = {asset.id: asset.attributes for asset in desired.assets} if twins else {}
        self._offers: dict[AssetId, list[tuple[Entity, Curation]]] = defaultdict(list)
        """By the heir's folded id, each twin with its curation."""
        for twin in twins.values():
            drawn = {link.mark: link for link in links.get(twin.guid, ())}
            past = existing.pasts.get(twin.qualified_name, Past())
            own = curation_by_evidence(twin, denodo_values.get(twin.id, {}), past)
            if curation := self._between_heirs(own | drawn, twin):
                self._offers[renames.current_id(twin).folded].append((twin, curation))

    def with_caches(self, pairs: Pairs) -> Pairs:
        """The source compared its answers with the twin's lineage cache, so that is the one that the heir needs."""
        twins = (twin for twin in self._twins.values() if LINEAGE_CACHE in twin.attributes)
        if not (caches := {twin.id: {LINEAGE_CACHE: twin.attributes[LINEAGE_CACHE]} for twin in twins}):
            return pairs
        return [
            (asset._replace(attributes={**caches[asset.id], **asset.attributes}) if asset.id in caches else asset, heir)
            for asset, heir in pairs
        ]

    def with_new_heirs(self, pairs: Pairs) -> Pairs:
        """A column that only the twin's view has is made again in the heir, with its curation."""
        if not (orphaned := self._offers.keys() - self._heirs.keys()):
            return pairs
        assets = {asset.id.folded: asset for asset, _ in pairs if asset.id.folded in orphaned}
        for heir_id in sorted(orphaned - assets.keys()):  # Denodo has dropped these, but nobody asked to delete them.
            twin = self._offers[heir_id][0][0]
            attributes = {name: twin.attributes.get(name) for name in synced_fields(heir_id.kind)}
            assets[heir_id] = Asset(self._renames.current_id(twin), attributes)
        heirs = [(asset._replace(curator=partial(self._edits, heir_id)), None) for heir_id, asset in assets.items()]
        return [*(pair for pair in pairs if pair[0].id.folded not in orphaned), *heirs]

    def set_aside(self, differ: Differ) -> Iterator[Change]:
        return filter(None, (differ.change(Asset(aside_id(twin), {}), twin) for twin in self._twins.values()))

    def merges(self, differ: Differ) -> Iterator[Change]:
        """These must follow the renames, which replace whole sets of links."""
        for heir_id in sorted(self._offers.keys() & self._heirs.keys()):
            heir = self._heirs[heir_id]
            asset = Asset(self._renames.current_id(heir), {}, curator=partial(self._edits, heir_id))
            yield from filter(None, [differ.change(asset, heir)])

    def placements(self, homes: Mapping[str, str | None]) -> dict[AssetId, str]:
        """By folded id. An heir that is in its database's collection follows a twin that a steward has moved.

        An heir in the root follows any twin, so that the twin's curation does not become more visible.
        """
        placed, databases = {}, (twin for twin in self._twins.values() if twin.id.kind is Kind.DATABASE)
        twins_homes = {**homes, **{fold(without_aside(twin.id).database): twin.collection for twin in databases}}
        for twin in self._twins.values():
            heir_id = self._renames.current_id(twin).folded
            heir = self._heirs.get(heir_id)
            is_moved = twin.collection != twins_homes.get(fold(without_aside(twin.id).database))
            follows = is_moved and (heir is None or heir.collection == homes.get(heir.id.folded.database))
            leaves_root = heir is not None and twin.collection != heir.collection == self._root
            if twin.collection and (follows or leaves_root):
                placed[heir_id] = twin.collection
        return placed

    def heirs_to_move(self, homes: Mapping[str, str | None]) -> list[tuple[Entity, str]]:
        return [
            (self._heirs[heir_id], id_) for heir_id, id_ in self.placements(homes).items() if heir_id in self._heirs
        ]

    def deletions(self, prefix: str) -> list[Entity]:
        """They have the names under which they are deleted, as the heirs have the others by then."""
        return [
            replace(twin, id=aside, attributes={**twin.attributes, "qualifiedName": aside.qualified(prefix)})
            for twin in self._twins.values()
            for aside in [aside_id(twin)]
        ]

    def conflicts(self, prefix: str) -> Iterator[SyncWarning]:
        for twin in (twin for twin in self._twins.values() if twin.id.kind is Kind.DATABASE):
            heir = self._heirs.get(self._renames.current_id(twin).folded)
            if heir and twin.collection != heir.collection and self._root not in (twin.collection, heir.collection):
                message = (
                    f'It stays in the collection "{heir.collection}", although its twin was in "{twin.collection}".'
                )
                yield SyncWarning("collection_kept", self._renames.current_id(heir).qualified(prefix), message)
        for heir_id in sorted(self._offers.keys() & self._heirs.keys()):
            heir = self._heirs[heir_id]
            for mark in self._merge(heir_id, heir).conflicts:
                message = f"Stewards gave it and its twin each a {mark.title}. Its own stays, and the archive has both."
                yield SyncWarning("curation_conflict", self._renames.current_id(heir).qualified(prefix), message)

    def _edits(self, heir_id: AssetId, heir: Entity | None) -> Edits:
        return self._merge(heir_id, heir).edits

    def _merge(self, heir_id: AssetId, heir: Entity | None) -> Merge:
        held, edits, conflicts = curation_of(heir) if heir else Curation(), Curation(), dict[Mark, MarkValue]()
        for _, curation in self._offers[heir_id]:
            merged = merge(curation, held | edits, heir, _JOINED)
            edits, conflicts = edits | merged.edits, conflicts | merged.conflicts
        return Merge(edits, conflicts)

    def _between_heirs(self, curation: Curation, twin: Entity) -> Curation:
        """A link or an edge to a renamed asset leads to its heir instead. A link to the twin's own heir is dropped."""
        own_heir, marks = self._heirs.get(self._renames.current_id(twin).folded), dict[Mark, MarkValue]()
        for mark, value in curation.items():
            if mark == MAPPING_MARK:
                edges = [renamed_edge(edge, self._renames.apply_to_name) for edge in read_mapping(value)]
                marks[mark] = write_mapping(edges) or value
                continue
            if not isinstance(value, Relation):
                marks[mark] = value
                continue
            other = self._twins.get(str(value.target))
            other_heir = other and self._heirs.get(self._renames.current_id(other).folded)
            link = replace(value, target=other_heir.guid) if other_heir else value
            if not (own_heir and link.target == own_heir.guid):
                marks[link.mark] = link
        return Curation(marks)
