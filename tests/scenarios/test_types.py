"""The metamodel is installed once, extended when it grows, and never forced on someone else's types."""

import json

import pytest

from metamodel import Metamodel
from tests.support.world import command, once


def stored(world, name):
    return world.api("GET", f"/atlas/v2/types/typedef/name/{name}")


def install(world, edit):
    definitions = Metamodel().definitions()
    edit({definition["name"]: definition for group in definitions.values() for definition in group})
    world.api("POST", "/atlas/v2/types/typedefs", definitions)


def test_views_get_a_schema_tab_and_the_manuals_supertypes(synced):
    view, column = stored(synced, "denodo_view"), stored(synced, "denodo_column")
    assert (view["options"], column["options"]) == (
        {"schemaElementsAttribute": "columns"},
        {"schemaAttributes": '["data_type"]'},
    )
    assert (set(view["superTypes"]), view["serviceType"]) == ({"Purview_Table", "DataSet"}, "Denodo Platform Database")
    assert stored(synced, "denodo_db")["superTypes"] == ["azure_resource"]


def test_missing_attributes_are_added_and_extra_ones_kept(world):
    def make_older(types):
        types["denodo_view"]["attributeDefs"][3]["name"] = "theirs"
        types["denodo_view"]["superTypes"] = ["DataSet"]

    install(world, make_older)
    world.sync()
    assert {"theirs", "folder"} <= {attribute["name"] for attribute in stored(world, "denodo_view")["attributeDefs"]}
    world.assert_settled()


CLASHES = {
    "vdbName (int), not vdbName (string)": lambda types: types["denodo_view"]["attributeDefs"][0].update(
        typeName="int"
    ),
    "mandatory attribute vdbname": lambda types: types["denodo_db"]["attributeDefs"][0].update(isOptional=False),
    "COMPOSITION, not AGGREGATION": lambda types: types["denodo_db_view"].update(relationshipCategory="COMPOSITION"),
    "denodo_db.database": lambda types: types["denodo_db_view"]["endDef1"].update(name="database"),
    "supertypes Asset, not DataSet": lambda types: types["denodo_column"].update(superTypes=["Asset"]),
    "service type Other": lambda types: types["denodo_process"].update(serviceType="Other"),
}


@pytest.mark.parametrize("difference", CLASHES)
@pytest.mark.many_cases
def test_a_clash_halts_with_the_difference_and_a_prefix_is_the_way_out(world, difference):
    install(world, CLASHES[difference])
    reply = world.sync(expect="halted")
    assert (reply["code"], world.writes) == ("type_clash", 0)
    assert difference in reply["message"]
    assert world.sync(dryRun=True, expect="planned")["code"] == "type_clash"
    world.overrides["purview.type-prefix"] = "acme_"
    world.sync()
    assert {entity["typeName"][:5] for entity in world.entities().values()} == {"acme_"}
    assert stored(world, "acme_view_column")["endDef1"]["type"] == "acme_view"


def test_types_that_another_sync_creates_first_are_accepted(world):
    world.purview.before_call = once(lambda _: install(world, lambda types: None), lambda call: call.is_write)
    assert world.sync()["views"]["created"] == 13


def test_types_can_be_installed_apart_by_an_account_with_the_role(world):
    world.quirks(world.purview, types_forbidden=True)
    assert "denodo-purview-bridge types" in world.sync(expect="failed")["message"]
    world.quirks(world.purview, types_forbidden=False)
    assert "24 created" in world.command("types", DENODO_URL="").stdout
    world.quirks(world.purview, types_forbidden=True)
    assert "already match" in world.command("types").stdout
    world.sync()


def test_printed_types_need_no_settings_and_install_as_they_are(world):
    world.api("POST", "/atlas/v2/types/typedefs", json.loads(command("types", "--print", cwd=world.folder).stdout))
    world.sync()
    assert not [call for call in world.purview.calls if call.is_write and "types" in call.path]
