"""What must hold between the catalog before a run and the catalog after it."""

from tests.support.histories.names import database_of, mentions, stem, view_of
from tests.support.histories.snapshot import LINK_ENDS, STEWARDS, facts_of, targets
from tests.support.histories.stewards import CLASSIFICATION, FIRST_NUMBER
from tests.support.world import PREFIX


def assert_denodos_elements_stay(before, after, elements, lineage, renamed):
    """An asset that Denodo still has keeps its guid and its lineage. Only the twin of a `renamed` asset may go."""
    kept = {name for name in elements & before.guids.keys() if not mentions(name, renamed)}
    lost = {name for name in kept if after.guids.get(name) != before.guids[name]}
    assert not lost, f"Denodo still has {lost}."
    lost = (lineage & before.facts) - after.facts
    # While a twin is replaced, the lineage that leads to it has other names.
    lost = {fact for fact in lost if not mentions(f"{fact.asset} {fact.value}", renamed)}
    assert not lost, f"Denodo still has {lost}."


def archived_facts(before, after, documents):
    """The facts that went to the archive with the entities deleted between the two moments."""
    deleted = before.entities.keys() - after.entities.keys()
    assert deleted <= {document["guid"] for document in documents}, "An asset was deleted without being archived."
    facts = {fact for each in documents if each["guid"] in deleted for fact in facts_of(each, after.names)}
    # A link is archived with whichever of its two ends is deleted.
    for entity in before.entities.values():
        if any(guid in deleted for end in LINK_ENDS for guid in targets(entity, end)):
            links = facts_of(entity, {guid: before.names[guid] for guid in (entity["guid"], *deleted)})
            facts |= {fact for fact in links if fact.field in LINK_ENDS}
    return {fact.by_stems() for fact in facts}


def lost_to_a_conflict(fact, work, after, conflicts):
    """Whether a late rename found another steward's value in the same field, kept that, and said so."""
    if fact.field in ("text", "label", "classification", "edge", *LINK_ENDS) or fact.asset not in conflicts:
        return False
    return any(other[:2] == fact[:2] for other in work & after.facts_by_stems)


def assert_new_parts_join_their_views(before, after, placed, elements, is_finished):
    """One that comes back may return to where a steward had put it. One that seems renamed joins its old asset."""
    gone = set(before.ours("column")) - elements
    set_apart = [name for name in gone if before.collection(name) != _home(before, name)]
    for name in after.ours("column", "process"):
        view = view_of(name)
        if after.guids[name] not in before.entities and view in after.guids:
            siblings = (other for other in set_apart if stem(view_of(other)) == stem(view))
            allowed = {after.collection(view), *map(before.collection, siblings)}
            if not is_finished:  # The view's own move may be what was cut off.
                allowed |= {before.collection(other) for other in before.ours("view") if stem(other) == stem(view)}
            collection = after.collection(name)
            assert collection in allowed or (stem(name), collection) in placed, (
                f"{name} is outside its view's collection."
            )


def _home(catalog, name):
    database = f"{PREFIX}/{database_of(name)}"
    return database in catalog.guids and catalog.collection(database)


def assert_nothing_moved(before, after, renamed):
    for guid in before.entities.keys() & after.entities.keys():
        name = before.names[guid]
        if not mentions(name, renamed):
            assert after.entities[guid].get("collectionId") == before.entities[guid].get("collectionId"), name


def assert_new_databases_are_placed(before, after, homes, named):
    """`homes` has the collection in which each database was last."""
    for name in set(after.ours("db")) - before.guids.keys():
        collection, in_use = after.collection(name), set(map(before.collection, before.ours("db")))
        if name in homes:
            assert collection == homes[name], f"{name} came back in another collection."
        elif in_use and database_of(name) not in named:
            assert collection in in_use, f"{name} is published in the root collection."


def assert_what_settings_made_stays(before, after, elements):
    """For a bridge that has no rules, consumers or environment."""
    for name in elements & before.guids.keys():
        if (guid := before.guids[name]) in after.entities:
            old, new = before.entities[guid], after.entities[guid]
            for key in ("classifications", "contacts", "businessAttributes"):
                assert not old.get(key) or new.get(key), f"{name} lost its {key}."
            if consumers := before.guids.get(f"{name}/consumers"):
                assert consumers in after.entities, f"{name} lost its consumers."


def assert_same_as_a_first_sync(synced, first, drawn):
    """Apart from collections, curation, and the processes that it keeps. `drawn` is all that stewards ever did."""
    facts, wanted = (_denodos_facts(catalog) for catalog in (synced, first))
    # A view can be restored without its database. No sync reaches it until that database is back.
    stranded = {name for name in synced.ours() if name != PREFIX and _home(synced, name) is False}
    facts = {fact for fact in facts if fact.asset not in stranded and fact.value not in stranded}
    typed = {fact[:2] for fact in facts if _is_typed(fact, drawn) and fact.field != "description"}
    drawn |= _column_lineage(drawn)
    # Curation keeps a base view's process, and drawn lineage keeps any.
    kept = {name for name in synced.ours("process") if name not in first.guids} - stranded
    assert all(any(fact.asset == stem(name) for fact in drawn) for name in kept), f"Nothing keeps one of {kept}."

    def without_curation(found):
        found = (fact for fact in found if fact.asset not in kept and fact.by_stems() not in drawn)
        return {fact for fact in found if not _is_typed(fact, drawn) and fact[:2] not in typed}

    facts, wanted = without_curation(facts), without_curation(wanted)
    assert facts == wanted, (
        f"It also has {sorted(facts - wanted, key=str)}, and lacks {sorted(wanted - facts, key=str)}."
    )
    assert [name for name in synced.ours() if synced.named(name)["attributes"]["qualifiedName"] != name] == []
    assert len(synced.guids) == len(synced.entities), "Two assets stand for one element."


_NOT_COMPARED = {
    *("linkedInputs", "linkedOutputs", "lineageCache", "writtenName", "writtenValues", "sourceDigest"),
    *("formerCollections", "formerNames", "appliedMarks", "columnMapping"),
}
"""The bridge's notes, which depend on guids and on the past. A mapping is compared by its edges."""


def _denodos_facts(catalog):
    facts = (fact for fact in catalog.facts if fact.asset.startswith(PREFIX) and fact.field not in _NOT_COMPARED)
    return {fact for fact in facts if fact.value != ""}


def _is_typed(fact, drawn):
    if isinstance(fact.value, bool):
        return fact.by_stems() in drawn
    if isinstance(fact.value, int):
        return fact.value >= FIRST_NUMBER
    return fact.field != "label" and bool(STEWARDS.search(fact.value)) and fact.value != CLASSIFICATION


def _column_lineage(drawn):
    """On Atlas, a steward's edge also shows as an input of the column's process."""
    edges = (fact for fact in drawn if fact.field == "edge")
    pairs = ((fact, *fact.value.split(" ")) for fact in edges)
    return {fact._replace(asset=f"{sink}/lineage", field="inputs", value=source) for fact, source, sink in pairs}
