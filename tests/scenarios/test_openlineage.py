"""The same graph as OpenLineage static events."""

import errno
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import ANY

import pytest
from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

from bridge.operations.sync import sync
from bridge.sandbox.denodo import VqlError
from tests.support.paths import ROOT
from tests.support.world import PREFIX, REPORT, codes, declare_consumers, derived, raises


@pytest.fixture
def events(world):
    declare_consumers(world, f"sales,orders,,{REPORT}")
    done = world.command(
        "openlineage", "--output", "out/events.jsonl", cwd=world.folder, LINEAGE_CONSUMERS="consumers.csv"
    )
    assert (done.returncode, world.purview.stats()["requests"]) == (0, 0)
    text = (world.folder / "out/events.jsonl").read_text()
    assert "canary" not in text
    return [json.loads(line) for line in text.splitlines()]


def test_the_events_hold_the_graph_under_standard_names(events):
    jobs = {
        e["job"]["name"]: [(dataset["namespace"], dataset["name"]) for dataset in e["inputs"]]
        for e in events
        if "job" in e
    }
    assert jobs["sales.orders"] == [("mssql://shop.database.windows.net:1433", "shop.dbo.Order Lines")]
    assert jobs["sales.bvxa"] == [("oracle://erp.example.com:1521", f"ERP.FIN.{t}") for t in ("ACCOUNTS", "LEDGER")]
    assert jobs["sales.weblogs"] == [("abfss://gold@acme.dfs.core.windows.net", "weblogs/en_au/2024/03/09/23.csv")]
    assert jobs["sales_eu.orders"] == jobs["sales.orders/consumers"] == [(PREFIX, "sales.orders")]

    facets = [event["dataset"]["facets"] for event in events if "dataset" in event]
    assert (len(facets), sum(len(facet["schema"]["fields"]) for facet in facets)) == (13, 26)
    fields = [field for facet in facets for field in facet.get("columnLineage", {"fields": {}})["fields"].values()]
    assert sum(origin["namespace"] == PREFIX for field in fields for origin in field["inputFields"]) == 6


def test_the_events_validate_against_the_published_schemas(events):
    files = list((ROOT / ".venv/openlineage-spec").rglob("*.json"))
    if not files:
        pytest.skip("needs OpenLineage's JSON schemas: run bin/test, which fetches them or says how to")
    schemas = {file.stem: json.loads(file.read_bytes()) for file in files}
    registry = Registry().with_resources(
        (schema["$id"], Resource.from_contents(schema)) for schema in schemas.values() if "$id" in schema
    )

    def errors(name, value):
        validator = Draft202012Validator(schemas[name], registry=registry, format_checker=FormatChecker())
        return [error.message for error in validator.iter_errors(value)]

    facet_schemas = {
        "schema": "SchemaDatasetFacet",
        "columnLineage": "ColumnLineageDatasetFacet",
        "jobType": "JobTypeJobFacet",
    }
    checked = set()
    for event in events:
        assert errors("OpenLineage", event) == []
        for key, facet in (event.get("dataset") or event["job"])["facets"].items():
            if key in facet_schemas:
                checked.add(key)
                assert errors(facet_schemas[key], {key: facet}) == []
    assert checked == facet_schemas.keys()
    assert errors("OpenLineage", events[0] | {"producer": "not a URI"})


def test_each_sync_posts_the_events_and_survives_a_refusal(world):
    received, answer = [], [200]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append((self.path, self.headers["Authorization"], "dataset" in body))
            self.send_response(answer[0])
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        world.overrides = {"openlineage.url": f"http://127.0.0.1:{server.server_port}/ol", "openlineage.api-key": "k"}
        world.sync(dryRun=True, expect="planned")
        assert received == []
        world.sync()
        assert received.count(("/ol/api/v1/lineage", "Bearer k", True)) == 13
        answer[0] = 400
        assert codes(world.sync()) == {"openlineage_failed"}
        server.shutdown()


@pytest.fixture
def exporting(synced):
    synced.overrides["openlineage.file"] = "events.jsonl"
    synced.sync()
    return synced


def stored_events(world):
    """The file's events without their times, in a fixed order."""
    events = [json.loads(line) for line in (world.folder / "events.jsonl").read_text().splitlines()]
    return sorted((event | {"eventTime": None} for event in events), key=json.dumps)


def stored_datasets(world):
    return {event["dataset"]["name"]: event["dataset"] for event in stored_events(world) if "dataset" in event}


def test_a_sync_of_one_database_keeps_the_others_events_in_the_file(exporting):
    before = stored_events(exporting)
    exporting.sync("sales_eu")
    assert stored_events(exporting) == before


def test_the_file_loses_the_views_that_are_gone_from_the_synced_databases(exporting):
    exporting.database("empty")["views"] = [derived('a."b"/consumers', "sales.orders")]
    exporting.sync("empty")
    before = stored_datasets(exporting).keys()
    exporting.database("empty")["views"] = []
    exporting.drop_view("sales", "snapshot")
    exporting.sync("empty", onObsolete="keep")
    assert before - stored_datasets(exporting).keys() == {'empty."a.""b""/consumers"'}
    assert "empty." not in (exporting.folder / "events.jsonl").read_text()

    exporting.drop_database("sales_eu")
    exporting.sync(onObsolete="keep")
    assert {name.partition(".")[0] for name in stored_datasets(exporting)} == {"sales"}


def test_the_file_loses_a_view_that_the_rules_now_exclude(exporting):
    exporting.rules("filters: {exclude: [{view: snapshot}]}")
    exporting.sync("sales")
    assert "sales.snapshot" not in stored_datasets(exporting)


@pytest.mark.parametrize(
    "grants",
    [{"empty": "admin"}, {"sales": ["three_way"], "sales_eu": ["public_orders"]}, {"sales": "metadata"}],
    ids=str,
)
def test_the_file_keeps_what_the_account_can_no_longer_see(exporting, grants):
    before = stored_events(exporting)
    exporting.grant(grants)
    exporting.sync(full=True, expect=None)
    assert stored_events(exporting) == before


@pytest.mark.parametrize("procedure", ["COLUMN_DEPENDENCIES", "GET_SOURCE_COLUMNS"])
def test_the_file_keeps_the_unread_part_of_a_view_and_takes_the_rest(exporting, procedure):
    expected = stored_datasets(exporting)
    for database in ("sales", "sales_eu"):
        expected[f"{database}.orders"]["facets"]["documentation"] = ANY
        exporting.view(database, "orders")["description"] = "New"

    def refuse(query):
        if procedure in query.text:
            raise VqlError("not today")

    exporting.denodo.before_query = refuse
    exporting.sync(full=True, expect=None)
    assert stored_datasets(exporting) == expected


def test_the_file_keeps_the_columns_that_were_not_read(exporting):
    before, whole = stored_events(exporting), exporting.prepare("sales")
    sync(whole)
    (sales,) = whole.estate.databases
    views = tuple(replace(view, columns=view.columns[:1], columns_complete=False) for view in sales.views)
    partly_read = exporting.prepare("sales")
    partly_read.estate = replace(whole.estate, databases=(replace(sales, views=views),))
    assert sync(partly_read).code in (None, "databases_unread")
    assert stored_events(exporting) == before


def test_the_file_loses_consumers_to_an_empty_consumers_file_and_not_to_a_missing_setting(exporting):
    without_consumers = stored_events(exporting)
    declare_consumers(exporting, f"sales,orders,,{REPORT}")
    exporting.sync("sales")
    del exporting.overrides["lineage.consumers"]
    exporting.sync("sales")
    assert len(stored_events(exporting)) == len(without_consumers) + 1
    declare_consumers(exporting)
    exporting.sync("sales")
    assert stored_events(exporting) == without_consumers


def test_syncs_that_end_together_keep_each_others_events(exporting):
    before = stored_events(exporting)
    (exporting.folder / "events.jsonl").unlink()
    runs = [exporting.prepare(name) for name in ("sales", "sales_eu", "empty")]
    with ThreadPoolExecutor() as pool:
        assert {reply.status for reply in pool.map(sync, runs)} == {"synced"}
    assert stored_events(exporting) == before


def test_a_damaged_line_costs_only_itself(exporting):
    before = stored_events(exporting)
    with (exporting.folder / "events.jsonl").open("ab") as file:
        file.write(b'\n[1]\n{"dataset": {"namespace": 1, "name": []}}\n\xff{"job": ')
    assert codes(exporting.sync("empty")) == set()
    assert stored_events(exporting) == before


def test_the_file_stays_whole_if_the_new_one_cannot_be_written(exporting, monkeypatch):
    before = (exporting.folder / "events.jsonl").read_bytes()
    monkeypatch.setattr("os.fsync", raises(OSError(errno.ENOSPC, "No space left on device")))
    assert codes(exporting.sync("sales")) == {"openlineage_failed"}
    assert [file.read_bytes() for file in exporting.folder.glob("events.jsonl*")] == [before]


def test_the_command_updates_the_configured_file_and_replaces_one_given_as_output(exporting):
    before = stored_events(exporting)
    exporting.command("openlineage", "-d", "sales_eu", "-Dopenlineage.file=events.jsonl")
    assert stored_events(exporting) == before
    exporting.command("openlineage", "-d", "sales_eu", "--output", exporting.folder / "events.jsonl")
    assert {name.partition(".")[0] for name in stored_datasets(exporting)} == {"sales_eu"}
