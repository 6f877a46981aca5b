"""The bridge changes only what it wrote: in any field, link or column mapping, whatever settings it lacks."""

import json

import pytest

from bridge.sandbox.purview import AtlasSimulator
from tests.support.world import (
    ORDER_LINES,
    PREFIX,
    REPORT,
    World,
    association,
    codes,
    declare_consumers,
    is_upsert,
    once,
    scan,
    view_name,
    warnings_about,
)

ORDERS, THREE_WAY, SNAPSHOT = (view_name("sales", name) for name in ("orders", "three_way", "snapshot"))
ID, PROCESS = f"{ORDERS}#id", f"{THREE_WAY}/lineage"
DESCRIBED = {
    f"{PREFIX}/empty": lambda world: world.database("empty"),
    f"{PREFIX}/sales/datasources/jdbc/orders": lambda world: world.database("sales")["datasources"][0],
    ORDERS: lambda world: world.view("sales", "orders"),
    ID: lambda world: world.view("sales", "orders")["columns"][0],
    f"{PREFIX}/sales/associations/placed": lambda world: world.database("sales")["associations"][0],
}


def texts(world, name):
    return world.attribute(name, "description"), world.attribute(name, "userDescription")


@pytest.fixture(params=["purview", "atlas"])
def either(request, world):
    world.database("sales")["associations"] = [association("placed", "orders", "three_way")]
    if request.param == "purview":
        yield world
        return
    with AtlasSimulator(world.folder / "atlas") as atlas:
        on_atlas = World(world.folder, world.denodo, atlas)
        on_atlas.estate = world.estate
        yield on_atlas


@pytest.mark.many_cases
def test_a_stewards_description_stays_and_is_still_readable_once_denodo_has_one(either):
    either.sync()
    for name in DESCRIBED:
        either.edit(name, "description", "Ann's")
    assert codes(either.assert_settled()) <= {"source_format_unknown", "catalog_lacks"}
    for denodos in ("Denodo's", "Denodo's second", None):
        for element in DESCRIBED.values():
            element(either)["description"] = denodos
        either.sync()
        assert {texts(either, name) for name in DESCRIBED} == {(denodos, "Ann's")}
        either.assert_settled()


def test_two_stewards_texts_are_joined_to_make_room_for_denodos(synced):
    synced.edit(ID, "description", "Ann's")
    synced.edit(ID, "userDescription", "Bob's")
    DESCRIBED[ID](synced)["description"] = "Denodo's"
    synced.sync()
    assert texts(synced, ID) == ("Denodo's", "Bob's\n\nAnn's")


def test_texts_that_are_too_long_to_join_both_stay_where_they_are(synced):
    synced.edit(ID, "description", "a" * 20_000)
    synced.edit(ID, "userDescription", "b" * 20_000)
    DESCRIBED[ID](synced)["description"] = "Denodo's"
    assert "Denodo's" in warnings_about(synced.sync(), "edit_kept")[ID]
    assert texts(synced, ID) == ("a" * 20_000, "b" * 20_000)


@pytest.mark.parametrize("field", ["description", "userDescription"])
@pytest.mark.parametrize("name", [ORDERS, ID])
@pytest.mark.many_cases
def test_a_stewards_text_that_is_copied_into_denodo_outlives_being_cleared_there(synced, name, field):
    synced.edit(name, field, "Ann's")
    for denodos, folder in (("Ann's", "/"), ("Ann's", "/moved"), (None, "/moved")):
        DESCRIBED[name](synced)["description"] = denodos
        synced.view("sales", "orders").update(folder=folder, primaryKey=[] if folder == "/moved" else ["id"])
        synced.sync()
    assert synced.attribute(name, field) == "Ann's"


@pytest.mark.parametrize("null_clears", [True, False])
def test_denodos_own_text_goes_when_it_is_cleared_and_is_a_stewards_if_one_types_it_again(synced, null_clears):
    synced.quirks(synced.purview, null_clears=null_clears)
    for denodos in ("Denodo's", None):
        DESCRIBED[ID](synced)["description"] = denodos
        synced.sync()
    assert texts(synced, ID) == (None, None)
    synced.edit(ID, "description", "Denodo's")
    synced.assert_settled()


def test_a_stewards_text_is_never_cleaned_of_what_looks_like_a_secret(synced):
    text = "See https://wiki.example.com/page?code=42"
    synced.edit(SNAPSHOT, "description", text)
    synced.drop_view("sales", "snapshot")
    synced.sync(onObsolete="keep")
    synced.restore(synced.sync(forceDeletion=True)["runId"])
    assert texts(synced, SNAPSHOT) == (text, None)


@pytest.mark.parametrize(("field", "denodos"), [("name", "id"), ("data_type", "long"), ("nullable", True)])
@pytest.mark.parametrize("handed_back_by", ["clearing", "typing Denodo's"])
@pytest.mark.many_cases
def test_a_stewards_value_in_any_field_stays_and_is_listed_until_it_is_handed_back(
    synced, field, denodos, handed_back_by
):
    stewards = False if field == "nullable" else "Order number"
    synced.edit(ID, field, stewards)
    DESCRIBED[ID](synced)["type"] = "long"
    assert f'"{denodos}"' in warnings_about(synced.sync(), "edit_kept")[ID]
    assert synced.entity(ID)["attributes"][field] == stewards
    synced.assert_settled()
    synced.edit(ID, field, "" if handed_back_by == "clearing" and field == "data_type" else denodos)
    DESCRIBED[ID](synced)["type"] = "text"
    assert "edit_kept" not in codes(synced.sync())
    assert synced.attribute(ID, "data_type") == "text"


@pytest.mark.parametrize("edited", ["orders", f"{ORDERS}_2", "https://example.com/orders"])
@pytest.mark.parametrize("name", [PREFIX, f"{PREFIX}/sales", ORDERS, ID, PROCESS])
@pytest.mark.many_cases
def test_an_edited_qualified_name_is_repaired(synced, name, edited):
    before = synced.guids()
    synced.edit(name, "qualifiedName", edited)
    synced.sync()
    assert synced.guids() == before
    synced.assert_settled()


def test_a_view_of_format_1_whose_qualified_name_was_edited_halts_the_sync(synced):
    for note in ("writtenName", "writtenValues"):
        synced.edit(ORDERS, note, "")
    synced.edit(ORDERS, "qualifiedName", "my orders")
    reply = synced.sync(expect="halted")
    assert (reply["code"], ORDERS in reply["message"], synced.writes) == ("name_edited", True, 0)


def test_a_dependency_that_a_steward_drew_stays_while_denodos_own_goes(synced):
    synced.relate("denodo_view_dependency", THREE_WAY, SNAPSHOT)
    view = synced.view("sales", "three_way")
    view["dependsOn"].remove(["sales", "rates"])
    assert "link_kept" not in codes(synced.sync())
    assert synced.linked(THREE_WAY, "dependencies") == [view_name("sales", "bv_a"), ORDERS, SNAPSHOT]


def test_an_edge_between_two_linked_views_stays_while_denodos_own_change(either):
    either.sync()
    edge, denodos = either.draw_edge(PROCESS, ORDERS, "email", THREE_WAY, "a"), (ORDERS, "id", THREE_WAY, "id")
    either.sync()
    assert {edge, denodos} <= set(either.column_edges())
    either.view("sales", "three_way")["columns"][0]["from"] = [["sales", "rates", "rate"]]
    either.sync()
    assert (edge in either.column_edges(), denodos in either.column_edges()) == (True, False)
    either.assert_settled()


def test_an_edge_that_is_drawn_between_the_read_and_the_write_stays(synced):
    edge = (ORDERS, "email", THREE_WAY, "a")
    synced.view("sales", "three_way")["columns"][0]["from"] = [["sales", "rates", "rate"]]
    synced.purview.before_call = once(lambda _: synced.draw_edge(PROCESS, *edge) and None, is_upsert)
    synced.sync()
    assert edge in synced.column_edges()


def test_a_mapping_that_the_bridge_cannot_read_is_left_as_it_is(synced):
    synced.edit(PROCESS, "columnMapping", "ask Ann")
    assert PROCESS in warnings_about(synced.sync(), "edit_kept")
    assert synced.attribute(PROCESS, "columnMapping") == "ask Ann"


def test_a_stewards_edge_follows_a_rename_and_outlasts_a_missing_column(synced):
    synced.relate("dataset_process_inputs", SNAPSHOT, PROCESS)
    synced.draw_edge(PROCESS, SNAPSHOT, "x", THREE_WAY, "a")
    synced.view("sales", "three_way")["columns"][1]["name"] = "b"
    synced.view("sales", "snapshot")["columns"][0]["name"] = "y"
    synced.sync(
        renames=[{"from": f"{THREE_WAY}#a", "to": f"{THREE_WAY}#b"}, {"from": f"{SNAPSHOT}#x", "to": f"{SNAPSHOT}#y"}]
    )
    columns = synced.view("sales", "three_way")["columns"]
    missing = columns.pop(1)
    synced.sync(forceDeletion=True, graceDays=7)
    columns.insert(1, missing)
    synced.sync()
    assert [edge for edge in synced.column_edges() if edge[0] == SNAPSHOT] == [(SNAPSHOT, "y", THREE_WAY, "b")]


RULES = """\
tags: {pii: {label: personal, classification: MICROSOFT.PERSONAL.EMAIL}}
rules: [{match: {name: orders}, owners: 00000000-0000-4000-8000-00000000000a, attributes: {Stage: Gold}}]
"""


@pytest.fixture
def configured(world):
    scan(world)
    world.create("azure_sql_table", "mssql://alias.database.windows.net/shop/dbo/odd")
    world.view("sales", "orders")["tags"] = ["pii"]
    world.rules(RULES)
    declare_consumers(world, f"sales,orders,powerbi_dataset,{REPORT}")
    world.overrides |= {
        "bridge.environment": "prod",
        "lineage.host-alias.shop.database.windows.net": "alias.database.windows.net",
    }
    world.sync()
    return world


def test_a_second_bridge_without_the_settings_removes_nothing_that_they_made(configured):
    before, configured.overrides = configured.catalog(), {}
    configured.sync(forceDeletion=True)
    after = configured.catalog()
    for content in (*before.values(), *after.values()):
        content["attributes"].pop("appliedMarks", None)
        content["labels"] = sorted(set(content["labels"]) - {"pii"})  # Without the rules, the tag is its own label.
    assert after == before
    assert any(edge[0].startswith("mssql://alias") for edge in configured.column_edges())
    configured.assert_settled()


def test_empty_files_say_that_there_is_none(configured):
    for file in ("rules.yaml", "consumers.csv"):
        (configured.folder / file).write_text("")
    configured.overrides["bridge.environment"] = "none"
    assert configured.sync()["deletedAssets"] == [f"{ORDERS}/consumers"]
    content = configured.catalog()[ORDERS]
    assert (content["labels"], content["classifications"]) == (["pii"], [])
    assert ("Gold" in json.dumps(content), any(content.get("contacts", {}).values())) == (False, False)


def test_a_described_process_stays_while_its_new_source_is_not_scanned(configured):
    process = f"{ORDERS}/lineage"
    configured.edit(process, "description", "Loaded nightly")
    configured.database("sales")["datasources"][0]["uri"] = (
        "jdbc:sqlserver://new.database.windows.net;databaseName=shop"
    )
    reply = configured.sync()
    assert "new.database.windows.net" in warnings_about(reply, "source_not_found")[ORDERS]
    assert (configured.attribute(process, "description"), configured.linked(process, "inputs")) == (
        "Loaded nightly",
        [],
    )
    assert not any(edge[0] == ORDER_LINES for edge in configured.column_edges())
    configured.assert_settled(forceDeletion=True)


def test_a_data_source_that_a_steward_has_replaced_stays_and_is_listed(synced):
    other = f"{PREFIX}/sales/datasources/jdbc/erp"
    link = synced.entity(ORDERS)["relationshipAttributes"]["datasource"]
    synced.api("DELETE", f"/atlas/v2/relationship/guid/{link['relationshipGuid']}")
    synced.relate("denodo_datasource_view", other, ORDERS)
    assert "datasource" in warnings_about(synced.assert_settled(), "edit_kept")[ORDERS]
    assert synced.linked(ORDERS, "datasource") == [other]


def test_a_flag_that_a_steward_turned_off_outlasts_a_missing_column(synced):
    synced.edit(f"{SNAPSHOT}#x", "nullable", False)
    view = synced.view("sales", "snapshot")
    synced.drop_view("sales", "snapshot")
    synced.sync(onObsolete="keep")
    synced.database("sales")["views"].append(view)
    synced.sync()
    assert synced.entity(f"{SNAPSHOT}#x")["attributes"]["nullable"] is False


def test_an_asset_whose_every_field_a_steward_has_edited_keeps_them_through_a_rename(synced):
    database = f"{PREFIX}/sales"
    synced.database("sales")["description"] = None
    synced.sync()
    for field in ("name", "vdbname"):
        synced.edit(database, field, "a steward's")
    synced.view("sales", "snapshot")["name"] = "copy"
    synced.sync(renames=[{"from": "sales/views/snapshot", "to": "sales/views/copy"}])
    assert synced.attribute(database, "writtenValues")
    synced.sync()
    assert [synced.attribute(database, field) for field in ("name", "vdbname")] == ["a steward's"] * 2
