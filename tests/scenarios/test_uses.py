"""A column that a view only joins or filters by counts in the lineage reply, in impact and in `diff`."""

import json

import pytest

from tests.support.paths import shared_file
from tests.support.world import PREFIX, command, derived, view_name

JOIN = "CREATE OR REPLACE VIEW paid AS SELECT staff.name AS name FROM staff JOIN jobs ON staff.job = jobs.id;"


def lineage(world, *arguments):
    return json.loads(world.command("lineage", *arguments, "--json").stdout)


@pytest.fixture
def server(world):
    paid = derived("paid", "empty.staff", "empty.jobs", columns=["name"], vql=JOIN)
    paid["columns"][0]["from"] = [["empty", "staff", "name"]]
    above = derived("above", "empty.paid", vql="CREATE VIEW above AS SELECT 1 AS id FROM paid;")
    above["columns"][0]["from"] = []
    world.database("empty")["views"] = [
        {"name": "staff", "kind": "base", "columns": [{"name": "name"}, {"name": "job"}]},
        {"name": "jobs", "kind": "base", "columns": [{"name": "id"}, {"name": "title"}]},
        paid,
        above,
    ]
    return world


def test_a_server_gives_the_uses_to_an_account_that_may_read_the_definition(server):
    server.sync("empty")
    found = lineage(server, "empty", "jobs", "id", "--direction", "downstream")
    use = {"from": view_name("empty", "jobs#id"), "to": view_name("empty", "paid"), "role": "join"}
    assert (found["edges"], found["uses"], found["usesComplete"]) == ([], [use], True)
    assert use in lineage(server, "empty", "paid", "name")["uses"]
    assert lineage(server, "empty", "jobs", "title", "--direction", "downstream")["uses"] == []
    server.denodo.queries.clear()
    server.assert_settled("empty")
    assert not any('"paid"' in query.text for query in server.denodo.queries)


@pytest.mark.parametrize("had_the_right", [False, True])
def test_without_that_right_the_answer_says_that_it_is_incomplete(server, had_the_right):
    if had_the_right:
        server.sync("empty")
    server.grant({"empty": "metadata"})
    server.view("empty", "paid")["description"] = "The view has changed, so its cached uses are out of date."
    server.sync("empty")
    found = lineage(server, "empty", "jobs", "id", "--direction", "downstream")
    assert (len(found["uses"]), found["usesComplete"]) == (had_the_right, False)
    assert "More views may join" in server.command("lineage", "empty", "jobs", "id", "--direction", "both").stdout


def test_the_impact_of_a_join_column_has_the_view_and_all_above_it(server):
    server.sync("empty")
    del server.view("empty", "jobs")["columns"][0]
    (impact,) = server.sync("empty", dryRun=True, expect="planned")["impact"]
    assert impact["downstream"] == [view_name("empty", "paid"), view_name("empty", "above")]


def test_a_flattens_definition_is_finer_than_the_servers_answer(server):
    flat = server.view("empty", "paid")
    flat["vql"] = "CREATE VIEW paid AS SELECT name, title FROM FLATTEN staff AS v (v.job) CONTEXT ('key' = 'canary');"
    flat["dependsOn"] = [["empty", "staff"]]
    flat["columns"] = [{"name": name, "from": [["empty", "staff", "job"]]} for name in ("name", "title")]
    assert "ambiguous" not in server.sync("empty")["unlinked"]
    assert [(left, right) for _, left, _, right in server.column_edges()] == [("job", "title"), ("name", "name")]
    assert "canary" not in json.dumps(server.purview.entities())


def test_the_training_export_shows_a_join_column_and_a_web_service(world, tmp_path):
    export = shared_file("vql/training.vql")
    world.overrides["denodo.url"] = f"file:{export}"
    world.sync()
    text = world.command("lineage", "denodo_training", "bv_hr_jobs", "job_id", "--direction", "downstream").stdout
    assert "denodo_training.iv_employee_income joins on denodo_training.bv_hr_jobs.job_id" in text
    nodes = lineage(world, "denodo_training", "bv_wo_customer", "--direction", "downstream")["nodes"]
    assert f"{PREFIX}/denodo_training/webservices/ws_rest_api" in [node["id"] for node in nodes]

    head, start, rest = export.read_text("utf-8").partition("CREATE OR REPLACE TABLE bv_hr_jobs ")
    before, _, after = rest.partition("job_id:")
    (tmp_path / "new.vql").write_text(head + start + before + after.partition("\n")[2], "utf-8")
    done = command("diff", export, tmp_path / "new.vql")
    assert (done.returncode, "breaks       denodo_training.iv_employee_income" in done.stdout) == (3, True)


@pytest.mark.many_cases
@pytest.mark.parametrize("name", ["unicode", "bank", "training"])
def test_in_a_shared_export_each_view_and_column_is_linked_or_explained(world, name):
    world.overrides["denodo.url"] = f"file:{shared_file(f'vql/{name}.vql')}"
    unlinked = world.sync()["unlinked"]
    explained = {asset for assets in unlinked.values() for asset in assets}
    linked = {(sink, column) for _, _, sink, column in world.column_edges()}
    for asset, entity in world.entities().items():
        if entity["typeName"] == "denodo_column":
            view = asset.partition("#")[0]
            assert (view, entity["attributes"]["name"]) in linked or {view, asset} & explained, asset
    assert unlinked.keys() <= {"constant", "parameter", "no_source", "not_scannable", "not_in_catalog"}
