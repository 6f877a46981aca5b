"""Makes retired assets of Denodo's own bridge again, going by whatever their types' relationships are."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bridge.catalog.curation import Relation, all_relations, relations
from bridge.catalog.entities import NAME_OVERHEAD, Entities, url_sized
from bridge.catalog.http import Json
from bridge.catalog.marks import read_marks
from bridge.catalog.relationships import Relationships
from bridge.catalog.restoration import Restored
from bridge.catalog.revival import BATCH, WHOLE, classifications_of
from bridge.errors import SyncWarning
from bridge.outcome import Archived


def reinstate(entities: Entities, archived: Sequence[Archived], done: Restored) -> None:
    """Every step can be repeated."""
    relationships = Relationships(entities.http)
    links = {one.raw["guid"]: all_relations(one) for one in archived}
    mentioned = {*links, *(link.reference["guid"] for some in links.values() for link in some)}
    alive = {raw["guid"] for raw in entities.by_guid(sorted(mentioned), links=False, forbidden=set())}
    lost = [one.raw for one in archived if one.raw["guid"] not in alive]
    guids = {guid: guid for guid in alive} | dict(_successors(entities, lost))
    # A child in a composition cannot be made without its parent.
    parents = {
        guid: [link for link in some if relationships.containment(link, held=True) == "COMPOSITION"]
        for guid, some in links.items()
    }
    waiting = [raw for raw in lost if raw["guid"] not in guids]
    while ready := [raw for raw in waiting if all(one.reference["guid"] in guids for one in parents[raw["guid"]])]:
        for collection, group in groupby(sorted(ready, key=_collection), key=_collection):
            bodies = [_body(raw, parents[raw["guid"]], guids, number) for number, raw in enumerate(group, start=1)]
            for start in range(0, len(bodies), BATCH):
                entities.upsert(bodies[start : start + BATCH], collection)
        guids |= _successors(entities, ready)
        done.recreated.update(map(_name, ready))
        made = {raw["guid"] for raw in ready}
        waiting = [raw for raw in waiting if raw["guid"] not in made]
    for raw in waiting:
        message = "It is not restored, because its parent is gone. Restore the run that deleted that, then this one."
        done.warnings[SyncWarning("link_not_restored", _name(raw), message)] = None

    back = [raw for raw in lost if raw["guid"] in guids]
    current = entities.by_guid(guids[raw["guid"]] for raw in back)
    drawn = {relationships.ends(raw["guid"], one, one.reference["guid"]) for raw in current for one in relations(raw)}
    for raw in back:
        for link in links[raw["guid"]]:
            guid, target = guids[raw["guid"]], guids.get(link.reference["guid"])
            if target is None:
                done.note_lost_link(_name(raw), link)
            elif (key := relationships.ends(guid, link, target)) not in drawn:
                relationships.make(guid, link, target)
                drawn.add(key)


def _name(raw: Json) -> str:
    return str(raw["attributes"]["qualifiedName"])


def _collection(raw: Json) -> str:
    return raw.get("collectionId") or ""


def _successors(entities: Entities, raws: Sequence[Json]) -> Iterator[tuple[str, str]]:
    """Each archived guid with that of the entity which has its type and name now."""
    for type_name in sorted({raw["typeName"] for raw in raws}):
        old = {_name(raw): raw["guid"] for raw in raws if raw["typeName"] == type_name}
        for names in url_sized(old, NAME_OVERHEAD):
            found = entities.named(type_name, names, links=False)
            yield from ((old[_name(raw)], raw["guid"]) for raw in found if _name(raw) in old)


def _body(raw: Json, parents: Sequence[Relation], guids: dict[str, str], number: int) -> Json:
    linked = {"inputs", "outputs", *(raw.get("relationshipAttributes") or ())}
    return {
        **{key: raw[key] for key in ("typeName", *WHOLE) if raw.get(key)},
        "guid": f"-{number}",
        "lastModifiedTS": "0",
        "attributes": {name: value for name, value in raw["attributes"].items() if name not in linked},
        "classifications": classifications_of(raw, read_marks(raw)),
        "relationshipAttributes": {
            one.attribute: {"guid": guids[one.reference["guid"]], "relationshipType": one.type_name} for one in parents
        },
    }
