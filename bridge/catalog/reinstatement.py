"""Makes retired assets of Denodo's own bridge again, going by whatever their types' relationships are."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from bridge.catalog.curation import Relation, all_relations, relations
from bridge.catalog.entities import NAME_OVERHEAD, Entities, url_sized
from bridge.catalog.http import Json
from bridge.catalog.relationships import Relationships
from bridge.catalog.restoration import Restored
from bridge.catalog.revival import BATCH, WHOLE, classifications_of
from bridge.catalog.writer.marks import read_marks
from bridge.model.errors import SyncWarning
from bridge.model.outcome import Archived
from bridge.runtime.parallel import in_parallel

Key = tuple[str, str]
"""A type and a qualified name, which a restored asset keeps."""


def key_of(raw: Json) -> Key:
    return raw["typeName"], _name(raw)


def living(entities: Entities, keys: Collection[Key]) -> dict[Key, str]:
    """The guid of each that the catalog has."""
    calls = [
        (type_name, names)
        for type_name, some in groupby(sorted(keys), key=lambda key: key[0])
        for names in url_sized((name for _, name in some), NAME_OVERHEAD)
    ]
    found = in_parallel(lambda call: entities.named(*call, links=False), calls, entities.http.concurrency)
    return {key_of(raw): raw["guid"] for some in found for raw in some}


def reinstate(entities: Entities, archived: Sequence[Archived], done: Restored, names: Mapping[str, str]) -> None:
    """Every step can be repeated. `names` has those of other deleted guids, which may have been restored already."""
    relationships = Relationships(entities.http)
    links = {one.raw["guid"]: all_relations(one) for one in archived}
    references = [link.reference for some in links.values() for link in some]
    keys = {one["guid"]: (one.get("typeName", ""), names[one["guid"]]) for one in references if one["guid"] in names}
    keys |= {one.raw["guid"]: key_of(one.raw) for one in archived}
    # What the archive has is looked up by name: each deleted guid can fail a whole read.
    others = sorted({one["guid"] for one in references} - keys.keys())
    guids = {raw["guid"]: raw["guid"] for raw in entities.by_guid(others, links=False, forbidden=set())}

    def find_successors(wanted: Iterable[Key]) -> None:
        found = living(entities, {key for key in wanted if key[0]})
        guids.update({guid: found[key] for guid, key in keys.items() if key in found})

    find_successors(keys.values())
    lost = [one.raw for one in archived if guids.get(one.raw["guid"]) != one.raw["guid"]]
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
        find_successors(map(key_of, ready))
        done.recreated.update(map(_name, ready))
        made = {raw["guid"] for raw in ready}
        waiting = [raw for raw in waiting if raw["guid"] not in made]
    done.left_out = {raw["guid"] for raw in waiting}
    for raw in waiting:
        message = "It is not restored, because its parent is gone. Restore that first, or along with it."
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
