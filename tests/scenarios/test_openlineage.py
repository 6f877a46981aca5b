"""The same graph as OpenLineage static events."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

from tests.support.paths import ROOT
from tests.support.world import PREFIX, REPORT, codes, declare_consumers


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
