"""Tags, keys and associations."""

import itertools
import json
from urllib.parse import quote

import pytest

from bridge.mapping.marks import label_of
from bridge.sandbox.purview import DropConnection, Reply
from tests.support.data_map import add_term
from tests.support.paths import shared_file
from tests.support.world import PREFIX, codes, is_upsert, once, view_name

ORDERS = view_name("sales", "orders")
EMAIL = f"{ORDERS}#email"
MAPPED = "tags:\n  PII: {classification: MICROSOFT.PERSONAL.NAME, term: Personal@Glossary}\n"
MAPPED += "  機密: {label: secret, classification: Acme_Secret}"


def labels(world, name=EMAIL):
    return world.catalog()[name]["labels"]


def tag(world, *tags):
    world.view("sales", "orders")["columns"][1]["tags"] = list(tags)


def test_the_awkward_tags_become_labels_with_a_stable_spelling(synced):
    assert labels(synced) == ["GDPR_Art_9--" + label_of("GDPR: Art. 9")[-10:], "pii"]
    assert labels(synced, view_name("sales", "weblogs")) == [label_of("機密")] == ["tag--c3b124642d"]


def test_the_bank_has_all_its_tags_keys_and_associations(routed):
    routed.estate = json.loads(shared_file("estates/bank.json").read_bytes())
    assert routed.sync()["associations"]["created"] == 8
    catalog = routed.catalog()
    assert sum(len(found["labels"]) for found in catalog.values()) == 50
    for database in routed.estate["databases"]:
        for view in database["views"]:
            name = view_name(database["name"], view["name"])
            assert catalog[name]["labels"] == sorted(view["tags"])
            for column in view["columns"]:
                found = catalog[f"{name}#{quote(column['name'], safe='')}"]
                assert found["labels"] == sorted(column["tags"])
                assert found["attributes"].get("isPrimaryKey", False) == (column["name"] in view["primaryKey"])
        for association in database["associations"]:
            name = f"{PREFIX}/{association['left']['view'][0]}/associations/{association['name']}"
            assert all(
                name in catalog[view_name(*association[end]["view"])]["links"]["associations"]
                for end in ("left", "right")
            )
            found = catalog[name]["attributes"]
            assert found["columnPairs"] == ",".join(map("=".join, association["mappings"]))
            assert found.get("isForeignKey", False) == association["referential"]
    routed.assert_settled()


def test_a_tag_can_become_a_classification_and_a_term_and_is_withdrawn_again(synced):
    synced.rules(MAPPED)
    assert codes(synced.sync()) == {"term_not_found"}
    add_term(synced.purview, "Personal@Glossary")
    synced.sync()
    email, weblogs = (synced.catalog()[name] for name in (EMAIL, view_name("sales", "weblogs")))
    assert (email["classifications"], email["links"]["meanings"]) == (
        ["MICROSOFT.PERSONAL.NAME"],
        ["Personal@Glossary"],
    )
    assert (weblogs["classifications"], weblogs["labels"]) == (["Acme_Secret"], ["secret"])
    synced.assert_settled()
    tag(synced)
    assert synced.sync()["columns"]["updated"] == 1
    email = synced.catalog()[EMAIL]
    assert (email["labels"], email["classifications"], list(email["links"])) == ([], [], ["view"])
    assert "appliedMarks" not in email["attributes"]
    synced.assert_settled()


def test_a_built_in_classification_that_does_not_exist_halts(world):
    world.rules("tags: {pii: {classification: MICROSOFT.NO.SUCH}}")
    assert (world.sync(expect="halted")["code"], world.writes) == ("unknown_classification", 0)


def test_what_a_steward_applied_first_is_never_claimed(synced):
    synced.curate(EMAIL)
    synced.rules("tags: {gold: {classification: MICROSOFT.PERSONAL.EMAIL}}")
    tag(synced, "GOLD")
    synced.sync()
    tag(synced)
    synced.sync()
    assert (labels(synced), synced.catalog()[EMAIL]["classifications"]) == (["gold"], ["MICROSOFT.PERSONAL.EMAIL"])


def test_a_label_that_a_steward_adds_during_the_sync_is_not_claimed(synced):
    path = f"/atlas/v2/entity/guid/{synced.entity(EMAIL)['guid']}/labels"
    synced.purview.before_call = once(lambda _: synced.api("PUT", path, ["new"]), is_upsert)
    tag(synced, "new")
    synced.sync()
    tag(synced)
    synced.sync()
    assert labels(synced) == ["new"]


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before_call", "after_call"])
@pytest.mark.exhaustive_cases("before_call")
def test_a_sync_cut_off_at_any_write_leaves_no_mark_unrecorded(synced, moment):
    synced.rules(MAPPED)
    synced.overrides["purview.max-attempts"] = "1"
    add_term(synced.purview, "Personal@Glossary")
    for tags in (["pii"], ["other"]):
        for number in itertools.count(1):
            tag(synced, *({"pii", "other"} - set(tags)))
            synced.sync()
            writes = itertools.count(1)
            setattr(
                synced.purview,
                moment,
                lambda c, w=writes, n=number: Reply(503) if c.is_write and next(w) >= n else None,
            )
            tag(synced, *tags)
            finished = synced.sync(expect=None)["status"] == "synced"
            setattr(synced.purview, moment, None)
            tag(synced)
            synced.sync()
            email = synced.catalog()[EMAIL]
            assert (email["labels"], email["classifications"], list(email["links"])) == ([], [], ["view"])
            if finished:
                break
        assert number > 4


def test_a_lost_reply_to_each_call_on_marks_does_no_harm(synced, waits):
    synced.rules(MAPPED)
    add_term(synced.purview, "Personal@Glossary")
    seen = []

    def lose_first_reply(call):
        if call.is_write and (call.method, call.path) not in seen:
            seen.append((call.method, call.path))
            raise DropConnection

    synced.purview.after_call = lose_first_reply
    synced.sync()
    tag(synced)
    synced.sync()
    synced.assert_settled()


@pytest.mark.parametrize("quirk", [{"tags_licensed": False}, {"version": 8}], ids=str)
def test_tags_that_cannot_be_read_stay_with_one_warning(synced, quirk):
    synced.quirks(synced.denodo, **quirk)
    tag(synced)
    before = synced.catalog()
    synced.sync()  # The tagged views have new dates, and so get new lineage caches.
    assert synced.catalog() == before
    assert [w["code"] for w in synced.assert_settled()["warnings"] if w["code"] != "source_not_found"] == [
        "tags_unread"
    ]
    synced.overrides["denodo.tags"] = "false"
    assert codes(synced.assert_settled()) == set()


def test_tags_past_the_limit_of_labels_are_reported(synced):
    tag(synced, *(f"t{number}" for number in range(60)))
    assert (codes(synced.sync()), len(labels(synced))) == ({"no_room"}, 50)
    synced.assert_settled()


@pytest.fixture
def associated(world):
    def end(view, principal):
        return {"view": view.split("."), "role": "r", "principal": principal, "multiplicity": "1"}

    world.database("sales")["associations"] = [
        {
            "name": name,
            "referential": True,
            "left": end("sales.orders", True),
            "right": end(other, False),
            "mappings": [["id", "id"]],
        }
        for name, other in (("near", "sales.three_way"), ("far", "sales_eu.orders"))
    ]
    world.sync()
    return world


@pytest.mark.parametrize("version", [7, 9])
@pytest.mark.parametrize(
    ("grants", "unread"),
    [({"sales": "metadata", "sales_eu": "metadata"}, []), ({"sales": "admin"}, []), ({"sales": ["orders"]}, ["sales"])],
    ids=str,
)
@pytest.mark.many_cases
def test_keys_and_associations_that_are_hidden_stay(associated, grants, unread, version):
    near = associated.entity(f"{PREFIX}/sales/associations/near")["attributes"]
    assert (near["isForeignKey"], near["referencedView"], near["rightView"]) == (
        True,
        "sales.orders",
        "sales.three_way",
    )
    associated.quirks(associated.denodo, version=version, desc_wrapper_needs_admin=True)
    associated.grant(grants)
    associated.assert_settled("sales", forceDeletion=True, unread=unread)


def test_a_dropped_association_is_tidied_but_one_of_an_obsolete_view_waits_for_it(associated):
    associated.database("sales")["associations"].pop()
    assert associated.sync("sales")["deletedAssets"] == [f"{PREFIX}/sales/associations/far"]
    associated.database("sales")["associations"].pop()
    associated.drop_view("sales", "three_way")
    assert associated.sync(onObsolete="keep")["deletedAssets"] == []
    assert f"{PREFIX}/sales/associations/near" in associated.sync(forceDeletion=True)["deletedAssets"]
