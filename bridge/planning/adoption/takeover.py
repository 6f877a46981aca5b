"""Writes to old assets in place: gives them the bridge's names or keeps them from syncs, and gives them back."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from bridge.catalog.curation import PROCESS_ENDS, Relation, relations
from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError, Json
from bridge.catalog.old_assets import Old
from bridge.catalog.other_bridge import OLD_TYPES
from bridge.catalog.relationships import Relationships
from bridge.catalog.revival import amendment
from bridge.catalog.writer.marks import call_steps, inline_json
from bridge.model.asset import KEPT_BY, Marks
from bridge.model.errors import BridgeError
from bridge.model.names import AssetId
from bridge.operations.adoption.items import link_key, stewards_text
from bridge.planning.adoption.matching import Match
from bridge.planning.change import CLAIMS, claim
from bridge.planning.existing import Entity, Vocabulary
from bridge.planning.marks import is_inline, mark_steps
from metamodel import Kind

log = logging.getLogger(__name__)

_ATTEMPTS = 8

Amend = Callable[[Json, str | None], Json | None]
"""Given an entity as it is now, and what clears a text: the upsert that it still needs."""


def take_over(entities: Entities, matches: Sequence[Match], is_synced: Callable[[str], bool], batch_size: int) -> None:
    """The sync that follows fills in the rest."""
    by_guid = {match.old.guid: match for match in matches}
    views = {match.twin: match.old.guid for match in matches if match.twin.kind is Kind.VIEW}

    def amend(raw: Json, blank: str | None) -> Json | None:
        _, twin, _, denodos_text = by_guid[raw["guid"]]
        entity, name = entities.as_entity(raw, twin), twin.qualified(entities.prefix)
        # A column whose two descriptions are the same has the bridge's, and follows Denodo from now on.
        own_text = stewards_text(raw, denodos_text) or (denodos_text if twin.kind is Kind.COLUMN else None)
        attributes: Json = {"qualifiedName": name, "description": denodos_text, "userDescription": own_text}
        for end in PROCESS_ENDS if twin.kind is Kind.PROCESS else ():
            drawn = (one.reference for one in relations(raw) if one.attribute == end)
            attributes[CLAIMS[end]] = " ".join(claim(one["guid"]) for one in drawn if one.get("typeName") in OLD_TYPES)
        if twin.kind is Kind.COLUMN and (view := views.get(twin._replace(kind=Kind.VIEW, detail=""))):
            entity = replace(entity, links={"view": (view,)})
        return _upsert(entities, entity, attributes, {}, blank)

    def is_due(match: Match) -> bool:
        """Any new name shows that it is done, unless the old one happens to be the same."""
        name = match.twin.qualified(entities.prefix)
        if match.old.name == name:
            return not is_synced(match.twin.database)
        return bool(match.old.raw["attributes"]["qualifiedName"] == match.old.name)

    if due := [match.old.raw for match in matches if is_due(match)]:
        log.info("Taking %d assets over in place", len(due))
        _amend_all(entities, due, amend, batch_size)


def keep(entities: Entities, namesakes: Sequence[Old], every: Sequence[Old], batch_size: int) -> None:
    """Syncs take these for their own, so they are told not to delete them. One that Denodo has loses that note."""
    holders = (old for old in every if old.id.kind is Kind.VIEW)
    views = {
        one.reference["guid"]: old.guid for old in holders for one in relations(old.raw) if one.attribute == "columns"
    }

    def amend(raw: Json, blank: str | None) -> Json | None:
        entity = entities.as_entity(raw, AssetId(OLD_TYPES[raw["typeName"]]))
        if entity.id.kind is Kind.COLUMN:
            if entity.guid not in views:
                return None  # It cannot be written, and no sync will find it.
            entity = replace(entity, links={"view": (views[entity.guid],)})
        return _upsert(entities, entity, {KEPT_BY: "adopt"}, {}, blank)

    _amend_all(entities, [old.raw for old in namesakes], amend, batch_size)


def give_back(entities: Entities, relationships: Relationships, originals: Mapping[str, Json], batch_size: int) -> None:
    """Undoes what the takeover and syncs wrote. What stewards have done since stays."""
    metamodel, capabilities = entities.metamodel, entities.http.capabilities
    current = {raw["guid"]: raw for raw in entities.by_guid(originals) if raw["guid"] in originals}

    def value(raw: Json) -> Entity:
        return entities.as_entity(raw, AssetId(OLD_TYPES[raw["typeName"]]))

    def amend(raw: Json, blank: str | None) -> Json | None:
        entity, was = value(raw), originals[raw["guid"]]
        if entity.id.kind is Kind.COLUMN and KEPT_BY in entity.attributes and "view" not in entity.links:
            return None  # It has outlived its view, and cannot be written without one.
        attributes = {name: was["attributes"].get(name) for name in metamodel.own_attributes(entity.id.kind)}
        written = (None, entity.attributes.get("description"), stewards_text(was, was.get("denodosText")))
        if entity.attributes.get("userDescription") in written:
            attributes["userDescription"] = was["attributes"].get("userDescription")
        steps = mark_steps(Marks({}), entity, Vocabulary({}, {}, capabilities)).steps
        contacts = [step for step in steps if is_inline(step, capabilities, creating=False)]
        return _upsert(
            entities,
            entity,
            attributes,
            {"contacts": inline_json(contacts, entity)["contacts"]} if contacts else {},
            blank,
        )

    # Marks and a process's ends go while the records still say which are the bridge's.
    log.info("Giving %d assets back", len(current))
    for guid, raw in current.items():
        steps = mark_steps(Marks({}), value(raw), Vocabulary({}, {}, capabilities)).steps
        call_steps(entities.http, guid, (step for step in steps if not is_inline(step, capabilities, creating=False)))
    _relink(entities, relationships, current, originals, lambda link: link.attribute not in ("view", "columns"))
    _amend_all(entities, [raw for raw in entities.by_guid(current) if raw["guid"] in current], amend, batch_size)
    # A column can be written only while it has a view.
    _relink(entities, relationships, current, originals, lambda link: link.attribute == "view")


def _relink(
    entities: Entities,
    relationships: Relationships,
    current: Mapping[str, Json],
    originals: Mapping[str, Json],
    is_due: Callable[[Relation], bool],
) -> None:
    def links(raw: Json, *, claimed_only: bool) -> Iterator[tuple[str, Relation]]:
        kind = OLD_TYPES[raw["typeName"]]
        for link in filter(is_due, relations(raw)):
            guid, end = link.reference["guid"], entities.metamodel.end(kind, link.attribute)
            is_claimed = link.attribute in CLAIMS and claim(guid) in (
                raw["attributes"].get(CLAIMS[link.attribute]) or ""
            )
            is_old_lineage = link.attribute in CLAIMS and link.reference.get("typeName") in OLD_TYPES
            if (end and end.relationship == link.type_name) or (is_claimed if claimed_only else is_old_lineage):
                yield link_key(link, guid), link

    added: dict[tuple[str, str, str], tuple[str, Relation]] = {}
    lost = added.copy()
    for guid, raw in current.items():
        had = {link_key(link, link.reference["guid"]) for link in relations(originals[guid])}
        has = {link_key(link, link.reference["guid"]) for link in relations(raw)}
        for found, known, into in (
            (links(raw, claimed_only=True), had, added),
            (links(originals[guid], claimed_only=False), has, lost),
        ):
            into |= {
                relationships.ends(guid, link, link.reference["guid"]): (guid, link)
                for key, link in found
                if key not in known
            }
    for guid, link in added.values():
        relationships.remove(guid, link)
    targets = sorted({link.reference["guid"] for _, link in lost.values()})
    alive = {raw["guid"] for raw in entities.by_guid(targets, links=False, forbidden=set())}
    for guid, link in lost.values():
        if link.reference["guid"] in alive:
            relationships.make(guid, link, link.reference["guid"])


def _upsert(
    entities: Entities, entity: Entity, attributes: Mapping[str, object], extras: Json, blank: str | None
) -> Json | None:
    stored = entity.attributes
    changed = {name: value for name, value in attributes.items() if (value or None) != (stored.get(name) or None)}
    if blank is not None:  # Null did not clear it. That leaves a number or a flag as it is.
        changed = {name: value or blank for name, value in changed.items() if value or isinstance(stored[name], str)}
    return amendment(entities, entity, changed, extras) if changed or extras else None


def _amend_all(entities: Entities, raws: Sequence[Json], amend: Amend, batch_size: int) -> None:
    def collection(raw: Json) -> str:
        return raw.get("collectionId") or ""

    for _, group in groupby(sorted(raws, key=collection), key=collection):
        same = [raw for raw in group if amend(raw, None)]
        for start in range(0, len(same), batch_size):
            _amend_batch(entities, same[start : start + batch_size], amend)


def _amend_batch(entities: Entities, batch: Sequence[Json], amend: Amend) -> None:
    """Until a read shows that all took it."""
    guids, blank, cause = {raw["guid"] for raw in batch}, None, "the catalog did not keep the change"
    for _ in range(_ATTEMPTS):
        bodies = [(raw.get("collectionId"), body) for raw in batch if (body := amend(raw, blank))]
        if not bodies:
            return
        try:
            # A steward may have moved one since it was read.
            entities.upsert([body for collection, body in bodies if collection == bodies[0][0]], bodies[0][0])
            blank = ""
        except CatalogError as error:
            if error.http_status not in (409, 412):
                raise
            cause = error.cause
        batch = [raw for raw in entities.by_guid(guids) if raw["guid"] in guids]
    raise BridgeError("catalog_failed", f"{batch[0]['attributes']['qualifiedName']} could not be renamed: {cause}.")
