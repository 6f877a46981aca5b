"""Copies old assets' curation to their twins. The journal notes each mark before it is written, and once it is seen."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from bridge.catalog.entities import Detail
from bridge.catalog.types import plan_types
from bridge.model.adoption import Carried, OldAsset, OldKey
from bridge.model.asset import Asset
from bridge.model.curation import Curation, MarkKind
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError
from bridge.model.names import parse
from bridge.operations.adoption.context import Adoption
from bridge.planning.adoption.carrying import Merge, Offer, carry, merge_offers, old_curation
from bridge.planning.adoption.matching import Pair
from bridge.planning.marks import edit_steps

log = logging.getLogger(__name__)

Offers = Mapping[str, dict[OldKey, Offer]]
"""By the twin's guid."""


def carry_curation(adoption: Adoption, pairs: Sequence[Pair], all_old: Sequence[OldAsset]) -> Callable[[Entity], bool]:
    """Returns a test of whether all of an old entity's curation has been seen on its twin."""
    entities, journal = adoption.entities, adoption.journal.assets()
    copies = {pair.old.entity.guid: pair for pair in pairs if not pair.in_place}
    twins = _twin_guids(adoption, pairs, all_old) if copies else {}
    carried: dict[OldKey, Carried] = {}

    def unsettled(old: Entity) -> Curation:
        pair = copies[old.guid]
        curation = old_curation(old, pair.denodos_text, entities.relationship_types([old]), twins)
        return curation.where(lambda mark, value: carried[pair.old.key].settled.get(mark) != value)

    offers: dict[str, dict[OldKey, Offer]] = defaultdict(dict)
    for guid, (old, *_) in copies.items():
        if guid not in twins:
            adoption.report.warn(
                "twin_missing", old.name, "Its twin is not in the catalog, so nothing is carried over."
            )
            continue
        earlier = journal[old.key].carried
        carried[old.key] = earlier if earlier and earlier.twin == twins[guid] else Carried(twins[guid])
        if curation := unsettled(old.entity):
            offers[twins[guid]][old.key] = Offer(curation, carried[old.key])
    adoption.journal.note_carried({key: value for key, value in carried.items() if value != journal[key].carried})
    if offers:
        log.info("Carrying curation over to %d assets", len(offers))
        carried |= _apply(adoption, offers)
    return lambda old: old.guid in twins and not unsettled(old)


def _twin_guids(adoption: Adoption, pairs: Sequence[Pair], all_old: Sequence[OldAsset]) -> dict[str, str]:
    """By the old asset's guid. It includes the twins from other runs, as a link may lead to one of those."""
    journal, prefix = adoption.journal.assets(), adoption.settings.prefix
    earlier = {
        old.entity.guid: parse(prefix, old.element.kind, journal[old.key].twin) for old in all_old if old.key in journal
    }
    ids = {guid: twin for guid, twin in earlier.items() if twin} | {pair.old.entity.guid: pair.twin for pair in pairs}
    guids = {twin.id: twin.guid for twin in adoption.entities.by_name(ids.values(), Detail.BARE)}
    return {guid: guids[twin] for guid, twin in ids.items() if twin in guids}


def _apply(adoption: Adoption, offers: Offers) -> dict[OldKey, Carried]:
    twins, warn = list(adoption.entities.current(offers).values()), adoption.report.warn
    _open_managed_attributes(adoption, offers, twins)
    carried = {key: merge.carried for _, key, merge in _merges(offers, twins)}
    adoption.journal.note_carried(carried)
    assets = (Asset(twin.id, {}, curator=partial(carry, list(offers[twin.guid].values()))) for twin in twins)
    refused = adoption.workspace.write(zip(assets, twins, strict=True)).refused

    for twin, key, merge in _merges(offers, adoption.entities.current(twin.guid for twin in twins).values()):
        missing = [step.mark for step in edit_steps(merge.edits, twin)]
        for mark in merge.conflicts:
            warn("curation_conflict", key[1], f"Its twin has a steward's own {mark.title}, which stays.")
        for mark in missing:
            reason = refused.get(twin.id, {}).get(mark, "the catalog did not keep it")
            warn("curation_refused", key[1], f"Its {mark.title} could not be carried over: {reason}")
        seen = offers[twin.guid][key].curation.without(missing)
        carried[key] = carried[key]._replace(settled=carried[key].settled | seen)
    adoption.journal.note_carried(carried)
    return carried


def _merges(offers: Offers, twins: Iterable[Entity]) -> Iterator[tuple[Entity, OldKey, Merge]]:
    for twin in twins:
        for key, merge in zip(offers[twin.guid], merge_offers(list(offers[twin.guid].values()), twin), strict=True):
            yield twin, key, merge


def _open_managed_attributes(adoption: Adoption, offers: Offers, twins: Sequence[Entity]) -> None:
    marks = ((mark, twin) for twin in twins for offer in offers[twin.guid].values() for mark in offer.curation)
    if openings := {(mark.key, twin.id.kind) for mark, twin in marks if mark.kind is MarkKind.ATTRIBUTE}:
        entities = adoption.entities
        types = plan_types(entities.http, entities.metamodel, adoption.settings.rules, openings)
        try:
            adoption.workspace.install(types)
        except BridgeError as error:
            if error.code != "types_forbidden":  # Then each value is refused, and reported with its asset.
                raise
