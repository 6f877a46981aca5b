"""Plans what becomes of a twin: the asset that a sync made under a new name, before the rename was declared.

The old asset is the twin's *heir*. The plan sets the twin aside under a name of its own, renames the heir, gives it the
twin's curation, and deletes the twin last. A twin that is set aside is known by its name, so any later sync finishes.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bridge.model.asset import LINEAGE_CACHE, Asset
from bridge.model.curation import DESCRIPTION, Curation, Edits, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import AssetId
from bridge.planning.change import Change, Differ
from bridge.planning.merging import Merge, merge
from bridge.planning.ownership import curation_of, denodos_fields
from bridge.planning.pairing import Pairs
from bridge.planning.renames import Renames, aside_id, is_aside
from bridge.planning.survivors import parent_guid
from metamodel import Kind

_JOINED = (DESCRIPTION, Mark(MarkKind.FIELD, "description"))


def find_twins(entities: Sequence[Entity], renames: Renames) -> dict[str, Entity]:
    """By guid. A twin's columns are twins too, as they go with it. Its process is one only if the heir has one."""
    twins = {entity.guid: entity for entity in entities if is_aside(entity.id)}
    if renames.has_any:
        ids = ((entity, renames.present_id(entity), renames.current_id(entity)) for entity in entities)
        # Where several stand for one element, the heir is the one that has the most of its old name left.
        rivals = defaultdict(list)
        for entity, present, current in (found for found in ids if found[0].guid not in twins):
            rivals[current.folded].append((present.name != current.name, present.detail != current.detail, entity))
        for group in (sorted(group, key=lambda rival: rival[:2]) for group in rivals.values() if len(group) > 1):
            twins |= {entity.guid: entity for *old_parts, entity in group if old_parts != list(group[-1][:2])}
    if not twins:
        return {}
    columns = (entity for entity in entities if entity.id.kind is Kind.COLUMN and parent_guid(entity) in twins)
    return twins | {column.guid: column for column in columns}


class LateRenames:
    def __init__(
        self,
        twins: Mapping[str, Entity],
        others: Sequence[Entity],
        renames: Renames,
        drawn_links: Mapping[str, Sequence[Relation]],
    ) -> None:
        """`others` are the entities that are not twins."""
        self._twins, self._renames = twins, renames
        self._heirs = {renames.current_id(entity).folded: entity for entity in others} if twins else {}
        self._offers: dict[AssetId, list[tuple[Entity, Curation]]] = defaultdict(list)
        """By the heir's folded id, each twin with its curation."""
        for twin in twins.values():
            drawn = {link.mark: link for link in drawn_links.get(twin.guid, ())}
            if curation := self._between_heirs(curation_of(twin) | drawn, twin):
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
            attributes = {name: twin.attributes.get(name) for name in denodos_fields(heir_id.kind)}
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

    def heirs_to_move(self, entities: Sequence[Entity]) -> list[tuple[Entity, str]]:
        """If a steward has moved a twin out of its database's collection, and not its heir, the heir follows."""
        homes = {entity.id.folded.database: entity.collection for entity in entities if entity.id.kind is Kind.DATABASE}
        moves = {}
        for twin in self._twins.values():
            heir, home = self._heirs.get(self._renames.current_id(twin).folded), homes.get(twin.id.folded.database)
            if heir and twin.collection and twin.collection != home == heir.collection:
                moves[heir.guid] = heir, twin.collection
        return list(moves.values())

    def deletions(self, prefix: str) -> list[Entity]:
        """They have the names under which they are deleted, as the heirs have the others by then."""
        return [
            replace(twin, id=aside, attributes={**twin.attributes, "qualifiedName": aside.qualified(prefix)})
            for twin in self._twins.values()
            for aside in [aside_id(twin)]
        ]

    def conflicts(self, prefix: str) -> Iterator[SyncWarning]:
        for heir_id in sorted(self._offers.keys() & self._heirs.keys()):
            heir = self._heirs[heir_id]
            for mark in self._merge(heir_id, heir).conflicts:
                message = f"Stewards gave it and its twin each a {mark.title}. Its own stays, and the archive has both."
                yield SyncWarning("curation_conflict", self._renames.current_id(heir).qualified(prefix), message)

    def _edits(self, heir_id: AssetId, heir: Entity | None) -> Edits:
        return self._merge(heir_id, heir).edits

    def _merge(self, heir_id: AssetId, heir: Entity | None) -> Merge:
        held, edits, conflicts = curation_of(heir) if heir else Curation(), Curation(), list[Mark]()
        for _, curation in self._offers[heir_id]:
            merged = merge(curation, held | edits, heir, _JOINED)
            edits, conflicts = edits | merged.edits, conflicts + merged.conflicts
        return Merge(edits, conflicts)

    def _between_heirs(self, curation: Curation, twin: Entity) -> Curation:
        """A link to another twin leads to that one's heir instead. A link to the twin's own heir is dropped."""
        own_heir, marks = self._heirs.get(self._renames.current_id(twin).folded), dict[Mark, MarkValue]()
        for mark, value in curation.items():
            if not isinstance(value, Relation):
                marks[mark] = value
                continue
            other = self._twins.get(str(value.target))
            other_heir = other and self._heirs.get(self._renames.current_id(other).folded)
            link = replace(value, target=other_heir.guid) if other_heir else value
            if not (own_heir and link.target == own_heir.guid):
                marks[link.mark] = link
        return Curation(marks)
