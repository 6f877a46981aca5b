"""An auditor can learn what changed in one asset, when, and who had last modified it in Denodo."""

import json
from datetime import UTC, datetime

import pytest

from bridge.operations.sync import sync
from bridge.state.history import History
from tests.support.api import client
from tests.support.world import PREFIX, derived, view_name

OLD, NEW = view_name("shop", "orders"), view_name("shop", "bought")
RENAME = [{"from": OLD, "to": NEW}]
EDITS = [{"description": "One"}, {"tags": ["gold"]}, {"folder": "/gold"}, {"description": "Two"}, {"tags": ["raw"]}]


def sync_on(world, day, **request):
    run = world.prepare(**request)
    run.started = datetime(datetime.now(UTC).year + 1, 3, day, 12, tzinfo=UTC)
    return sync(run)


def day_of_march(day):
    return f"{datetime.now(UTC).year + 1}-03-{day:02}"


@pytest.fixture
def shop(world):
    world.estate = {"databases": [{"name": "shop", "views": [derived("orders"), derived("other")]}]}
    sync_on(world, 2)
    return world


def ask(world, asset, expect=200, **query):
    response = client(world).get("/api/history", query_string={"asset": asset, **query})
    assert response.status_code == expect, response.text
    return response.json


def summary(found):
    return [(change["action"], *sorted({each["field"] for each in change["fields"]})) for change in found["changes"]]


def test_five_changes_and_a_rename_give_those_six_and_each_earlier_state(shop):
    view = shop.view("shop", "orders")
    for day, edit in enumerate([*EDITS[:3], {"name": "bought"}, *EDITS[3:]], start=3):
        view |= edit
        shop.view("shop", "other")["description"] = f"Day {day}"
        request = {"renames": RENAME} if "name" in edit else {}
        sync_on(shop, day, dryRun=True, **request)
        if "name" in edit:
            assert sync_on(shop, day).status == "halted"
        sync_on(shop, day, ticket=f"CHG-{day}", **request)

    found = json.loads(shop.command("runs", "--asset", "shop.bought", "--json").stdout)
    assert found == ask(shop, OLD) == ask(shop, "shop/views/BOUGHT") | {"asset": NEW}
    creation, *changes = summary(found)
    fields = [
        ("description",),
        ("label",),
        ("folder",),
        ("catalogURL", "name", "qualifiedName"),
        ("description",),
        ("label",),
    ]
    assert (creation[0], changes) == ("create", [("update", *each) for each in fields])
    assert [(each["ticket"], each["modifier"]) for each in found["changes"][1:]] == [
        (f"CHG-{day}", "admin") for day in range(3, 9)
    ]

    states = [ask(shop, NEW, at=day_of_march(day))["state"] for day in range(2, 9)]
    assert [(each["asset"], *map(each["fields"].get, ("description", "label", "folder"))) for each in states] == [
        (OLD, None, None, "/"),
        (OLD, "One", None, "/"),
        (OLD, "One", ["gold"], "/"),
        (OLD, "One", ["gold"], "/gold"),
        (NEW, "One", ["gold"], "/gold"),
        (NEW, "Two", ["gold"], "/gold"),
        (NEW, "Two", ["raw"], "/gold"),
    ]
    assert ask(shop, NEW, at=f"{day_of_march(3)}T13:00+02:00")["state"] == states[0] | {
        "at": f"{day_of_march(3)}T11:00:00+00:00"
    }
    assert 'description: "One" -> "Two"' in shop.command("runs", "--asset", NEW).stdout
    assert 'folder: "/gold"' in shop.command("runs", "--asset", NEW, "--at", day_of_march(5)).stdout
    done = shop.command("runs", "--asset", NEW, "--at", day_of_march(1))
    assert (done.returncode, "does not reach back so far" in done.stderr) == (2, True)


def test_a_name_that_is_used_again_or_was_a_twins_does_not_mix_two_assets(shop):
    shop.view("shop", "orders")["name"] = "bought"
    sync_on(shop, 3, onObsolete="keep")
    sync_on(shop, 4, renames=RENAME)
    shop.database("shop")["views"].append(derived("orders", columns=["new"]))
    sync_on(shop, 5)
    assert [change["time"][8:10] for change in ask(shop, NEW)["changes"] if change["action"] == "create"] == ["02"]
    assert [change["time"][8:10] for change in ask(shop, OLD)["changes"]] == ["05"]
    assert ask(shop, OLD, at=day_of_march(4))["state"]["asset"] is None


def test_it_has_deletions_restores_and_on_request_the_columns(shop):
    shop.view("shop", "orders")["columns"].append({"name": "more"})
    sync_on(shop, 3)
    shop.drop_view("shop", "orders")
    shop.restore(sync_on(shop, 4, forceDeletion=True).run_id)
    assert [change["action"] for change in ask(shop, OLD)["changes"]] == ["create", "delete", "restore"]
    assert (f"{OLD}#more", "create") in [
        (each["asset"], each["action"]) for each in ask(shop, OLD, columns="true")["changes"]
    ]


def test_without_its_creation_a_state_is_called_incomplete(shop):
    for day, text in ((4, "One"), (6, "Two")):
        shop.view("shop", "orders")["description"] = text
        sync_on(shop, day)
    History(shop.folder / "var", PREFIX).forget_before(day_of_march(3))
    state = ask(shop, OLD, at=day_of_march(5))["state"]
    assert (state["isComplete"], state["fields"]) == (False, {"description": "One"})


def test_an_export_names_the_modifier_too(world):
    text = "CONNECT DATABASE shop;\nCREATE TABLE orders I18N us (id:int);\n"
    text += 'CHOWN admin VIEW orders LASTMODIFICATIONUSER "Ana";'
    (world.folder / "shop.vql").write_text(text + "\nCHOWN (;")
    world.overrides["denodo.url"] = "file:shop.vql"
    world.sync()
    assert [change["modifier"] for change in ask(world, "shop.orders.id")["changes"]] == ["Ana"]


def test_a_name_or_a_day_that_is_wrong_is_explained(shop):
    assert "Check the name" in ask(shop, "shop.ordrs", 404)["message"]
    assert "DATABASE.VIEW" in ask(shop, "other://a/b", 400)["message"]
    assert "2026-03-31" in ask(shop, OLD, 400, at="31/03/2026")["message"]


def test_a_rename_that_was_cut_off_and_made_again_keeps_the_earlier_changes(shop):
    shop.view("shop", "orders")["name"] = "bought"
    planned = sync_on(shop, 3, renames=RENAME, dryRun=True).run_id
    # This makes the dry run's record that of a sync which died before its first write.
    with History(shop.folder / "var", PREFIX).database.writing() as database:
        database.execute("UPDATE changes SET applied = NULL WHERE run = ?", (planned,))
        database.execute("UPDATE runs SET record = json_set(record, '$.kind', 'sync') WHERE id = ?", (planned,))
    assert ask(shop, OLD, at=day_of_march(3))["state"]["isConfirmed"] is False
    sync_on(shop, 4, renames=RENAME)
    assert [(change["action"], change["time"][8:10]) for change in ask(shop, NEW)["changes"]] == [
        ("create", "02"),
        ("update", "04"),
    ]
