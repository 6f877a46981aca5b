"""Tags and classifications follow the column lineage, and go when their cause does."""

import json

import pytest

from bridge.sandbox.purview import Reply
from tests.scenarios.test_sources import refuse
from tests.support.paths import shared_file
from tests.support.sensitive import (
    EMAIL_CLASS,
    PROPAGATE,
    REACHED,
    TABLE,
    classified,
    classify,
    column,
    declassify,
    labelled,
    scan_buyer,
    sensitive_estate,
    view_over,
)
from tests.support.world import warnings_about


@pytest.fixture
def shop(world):
    world.estate = sensitive_estate()
    world.rules(PROPAGATE)
    return world


def tag_email(world, *tags):
    world.view("shop", "buyer")["columns"][1]["tags"] = list(tags)


def origin_of(world, name):
    return json.loads(world.attribute(column(name), "propagatedFrom") or "null")


def label(world, name, text="pii"):
    world.api("PUT", f"/atlas/v2/entity/guid/{world.guids()[column(name)]}/labels", [text])


def test_in_the_bank_exactly_the_columns_made_from_a_tagged_one_are_marked(world):
    world.estate = json.loads(shared_file("estates/bank.json").read_bytes())
    columns = {
        (database["name"], view["name"], each["name"]): each
        for database in world.estate["databases"]
        for view in database["views"]
        for each in view["columns"]
    }
    tagged = {key for key, each in columns.items() if "pii" in each["tags"]}

    def holds_pii(key):
        return key in tagged or any(holds_pii(tuple(origin)) for origin in columns[key].get("from") or ())

    expected = {".".join(key) for key in columns if holds_pii(key)}
    stewards = "denodo_hol_bank.customer_assets.phone_number"
    world.sync()
    assert (len(labelled(world)), len(expected)) == (34, 47)
    label(world, stewards)

    world.rules(PROPAGATE)
    world.sync()
    assert labelled(world) == expected
    assert origin_of(world, "denodo_hol_bank.customer_assets.email") == {
        "label": {"pii": column("denodo_hol_bank.bv_bank_customers.email")}
    }
    world.assert_settled()

    for key in tagged:
        columns[key]["tags"].remove("pii")
    world.sync()
    assert labelled(world) == {stewards}
    assert origin_of(world, "denodo_hol_bank.customer_assets.email") is None
    world.assert_settled()


@pytest.mark.parametrize("columns_are_referred", [True, False])
def test_a_scanned_classification_reaches_the_published_view_and_goes_with_its_cause(shop, columns_are_referred):
    shop.quirks(shop.purview, columns_are_referred=columns_are_referred)
    scan_buyer(shop)
    shop.sync()
    assert classified(shop) == {*REACHED, f"{TABLE}.email"}
    assert origin_of(shop, "web.published.address")["classification"] == {EMAIL_CLASS: f"{TABLE}#email"}
    shop.assert_settled()
    declassify(shop, f"{TABLE}#email")
    shop.sync()
    assert (classified(shop), labelled(shop)) == (set(), REACHED)


def test_a_stewards_mark_goes_down_and_never_up(shop):
    shop.sync()
    classify(shop, column("shop.contact.mail"))
    shop.sync()
    assert classified(shop) == {"shop.contact.mail", "web.published.address"}
    shop.assert_settled()
    declassify(shop, column("shop.contact.mail"))
    shop.sync()
    assert classified(shop) == set()


def test_a_tag_takes_its_classification_along(shop):
    shop.rules(f"tags: {{pii: {{classification: {EMAIL_CLASS}}}}}\npropagate: {{tags: [pii]}}")
    shop.sync()
    assert classified(shop) == labelled(shop) == REACHED


def test_a_cycle_ends_and_does_not_keep_a_mark_alive(shop):
    shop.sync()
    mail, address = column("shop.contact.mail").split("#"), column("web.published.address").split("#")
    shop.draw_edge(f"{mail[0]}/lineage", *address, *mail)
    shop.sync()
    assert labelled(shop) == REACHED
    shop.assert_settled()
    tag_email(shop)
    shop.sync()
    assert labelled(shop) == set()


def test_databases_that_are_synced_one_by_one_end_as_if_synced_together(shop):
    shop.sync("shop")
    shop.sync("web")
    assert labelled(shop) == REACHED
    shop.assert_settled()
    tag_email(shop)
    shop.sync("shop")
    shop.sync("web")
    assert labelled(shop) == set()


@pytest.mark.parametrize(
    ("stop", "spared"),
    [
        ("{function: [hash, count]}", {"shop.contact.digest"}),
        ("{view: contact, column: mail}", {"shop.contact.mail", "web.published.address"}),
        ("{view: contact}", REACHED - {"shop.buyer.email"}),
        ("{database: web}", {"web.published.address"}),
    ],
)
def test_a_stop_spares_a_column_and_all_that_is_made_from_it(shop, stop, spared):
    shop.sync()
    shop.rules(f"propagate: {{tags: [pii], stop: [{stop}]}}")
    shop.sync()
    assert labelled(shop) == REACHED - spared
    shop.assert_settled()


def test_a_column_that_is_only_filtered_by_passes_nothing_on(shop):
    shop.view("shop", "ids")["vql"] = "CREATE VIEW ids AS SELECT id FROM buyer WHERE email = 'a';"
    shop.sync()
    assert "email" in shop.attribute(column("shop.ids.id").replace("#id", "/lineage"), "columnUses")
    assert labelled(shop) == REACHED


@pytest.mark.parametrize(
    "procedure", ["COLUMN_DEPENDENCIES", "GET_VIEW_TAGS", "GET_SOURCE_COLUMNS", "GET_SOURCE_TABLE"]
)
def test_nothing_is_withdrawn_where_denodo_cannot_be_read(shop, procedure):
    scan_buyer(shop)
    shop.sync()
    before = labelled(shop), classified(shop)
    shop.denodo.before_query = refuse(procedure)
    shop.sync(expect=None, full=True)
    assert (labelled(shop), classified(shop)) == before


def test_nothing_is_withdrawn_while_the_origin_is_hidden(shop):
    shop.sync()
    shop.grant({"web": "metadata"})
    shop.sync(expect=None, full=True)
    assert labelled(shop) == REACHED


def test_nothing_is_withdrawn_while_the_scanned_table_may_not_be_read(shop):
    scan_buyer(shop)
    shop.sync()
    before, guid = classified(shop), shop.guids()[TABLE]
    shop.purview.before_call = lambda call: Reply(403) if guid in str(call.query) else None
    shop.sync()
    shop.purview.before_call = None
    assert classified(shop) == before


def test_the_marks_go_when_the_rules_stop_asking_but_not_when_the_rules_are_not_given(shop):
    shop.sync()
    del shop.overrides["bridge.rules"]
    shop.sync()
    assert labelled(shop) == REACHED
    shop.rules("version: 1")
    shop.sync()
    assert labelled(shop) == {"shop.buyer.email"}


def test_a_propagated_mark_is_no_curation_and_a_new_view_gets_it_at_once(shop):
    shop.database("web")["views"].append(view_over("late", mail="web.published.address"))
    shop.sync()
    assert "web.late.mail" in labelled(shop)
    shop.drop_view("web", "late")
    reply = shop.sync(forceDeletion=True, dryRun=True, expect="planned")
    assert "label: pii" not in json.dumps(reply)


def test_a_sync_of_one_database_keeps_a_mark_that_comes_back_through_another(shop):
    shop.view("shop", "buyer")["columns"][2]["tags"] = ["pii"]
    shop.database("web")["views"].append(view_over("there", both="shop.contact.both"))
    shop.database("shop")["views"].append(view_over("back", both="web.there.both"))
    shop.sync()
    tag_email(shop)
    shop.sync("shop")
    assert "shop.back.both" in labelled(shop)


def test_a_mistyped_tag_is_pointed_out(shop):
    shop.rules("propagate: {tags: [pi]}")
    assert 'Did you mean "pii"?' in warnings_about(shop.sync(), "rule_unmatched")[None]
