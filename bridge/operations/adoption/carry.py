"""Copies old assets' curation to their twins. The journal notes each mark before it is written, and once it is seen."""

import logging
from collections.abc import Mapping, Sequence

from bridge.catalog.entities import Detail
from bridge.catalog.types import plan_types
from bridge.model.adoption import Carried, OldAsset
from bridge.model.asset import Asset
from bridge.model.curation import Curation, Edits, MarkKind
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError
from bridge.model.names import parse
from bridge.operations.adoption.context import Adoption
from bridge.planning.adoption.carrying import offer, old_curation, with_additions
from bridge.planning.adoption.matching import Pair
from bridge.planning.marks import edit_steps

log = logging.getLogger(__name__)


class Carrier:
    def __init__(self, adoption: Adoption, pairs: Sequence[Pair], all_old: Sequence[OldAsset]) -> None:
        self._adoption, journal = adoption, adoption.journal.assets()
        self._copies = {pair.old.entity.guid: pair for pair in pairs if not pair.in_place}
        # A link may lead to an old asset that another run adopted, so those twins are looked up too.
        noted = (old for old in all_old if old.key in journal and self._copies)
        ids = {
            old.entity.guid: parse(adoption.entities.prefix, old.element.kind, journal[old.key].twin) for old in noted
        }
        ids |= {guid: pair.twin for guid, pair in self._copies.items()}
        guids = {twin.id: twin.guid for twin in adoption.entities.by_name(filter(None, ids.values()), Detail.BARE)}
        self._twins = {guid: guids[twin] for guid, twin in ids.items() if twin in guids}
        """The twin's guid, by the old asset's."""
        self._carried: dict[str, Carried] = {}
        for guid in self._copies.keys() & self._twins.keys():
            earlier = journal[self._copies[guid].old.key].carried
            self._carried[guid] = (
                earlier if earlier and earlier.twin == self._twins[guid] else Carried(self._twins[guid])
            )

    def is_carried(self, old: Entity) -> bool:
        """Whether all of its curation has been seen on its twin."""
        return old.guid in self._twins and not self._unsettled(old)

    def run(self) -> None:
        for old in (pair.old for guid, pair in self._copies.items() if guid not in self._twins):
            message = "Its twin is not in the catalog, so nothing is carried over."
            self._adoption.report.warn("twin_missing", old.name, message)
        olds = (pair.old.entity for guid, pair in self._copies.items() if guid in self._twins)
        waiting = {old.guid: curation for old in olds if (curation := self._unsettled(old))}
        while waiting:  # Several old processes may share a twin, so they take turns.
            turn = {self._twins[guid]: guid for guid in reversed(waiting)}
            log.info("Carrying curation over to %d assets", len(turn))
            self._carry(turn, {twin: waiting.pop(guid) for twin, guid in turn.items()})

    def _unsettled(self, old: Entity) -> Curation:
        types, settled = self._adoption.entities.relationship_types([old]), self._carried[old.guid].settled
        curation = old_curation(old, self._copies[old.guid].denodos_text, types, self._twins)
        return curation.where(lambda mark, value: settled.get(mark) != value)

    def _carry(self, old_guids: Mapping[str, str], offers: Mapping[str, Curation]) -> None:
        """Both are by the twin's guid."""
        adoption, carried = self._adoption, self._carried

        def edits(twin: Entity | None) -> Edits:
            return offer(offers[twin.guid], carried[old_guids[twin.guid]], twin).edits if twin else {}

        twins = adoption.entities.current(offers).values()
        self._open_managed_attributes(offers, list(twins))
        self._note(
            {old_guids[twin.guid]: with_additions(carried[old_guids[twin.guid]], edits(twin), twin) for twin in twins}
        )
        refused = adoption.workspace.write((Asset(twin.id, {}, curator=edits), twin) for twin in twins).refused

        seen = {}
        for twin in adoption.entities.current(offers).values():
            guid = old_guids[twin.guid]
            merged, warn = offer(offers[twin.guid], carried[guid], twin), adoption.report.warn
            name, missing = self._copies[guid].old.name, [step.mark for step in edit_steps(merged.edits, twin)]
            for mark in merged.conflicts:
                warn("curation_conflict", name, f"Its twin has a steward's own {mark.title}, which stays.")
            for mark in missing:
                reason = refused.get(twin.id, {}).get(mark, "the catalog did not keep it")
                warn("curation_refused", name, f"Its {mark.title} could not be carried over: {reason}")
            seen[guid] = carried[guid]._replace(settled=carried[guid].settled | offers[twin.guid].without(missing))
        self._note(seen)

    def _note(self, carried: Mapping[str, Carried]) -> None:
        self._adoption.journal.note_carried({self._copies[guid].old.key: entry for guid, entry in carried.items()})
        self._carried |= carried

    def _open_managed_attributes(self, offers: Mapping[str, Curation], twins: Sequence[Entity]) -> None:
        marks = ((mark, twin) for twin in twins for mark in offers[twin.guid])
        if openings := {(mark.key, twin.id.kind) for mark, twin in marks if mark.kind is MarkKind.ATTRIBUTE}:
            entities, rules = self._adoption.entities, self._adoption.settings.rules
            try:
                self._adoption.workspace.install(plan_types(entities.http, entities.metamodel, rules, openings))
            except BridgeError as error:
                if error.code != "types_forbidden":  # Then each value is refused, and reported with its asset.
                    raise
