"""Jobs' events, and the ways to send them."""

import json

from bridge.mapping.jobs import process_id
from bridge.model.jobs import Dataset, Job
from bridge.operations.jobs.files import write_jobs
from tests.support.curated import run_of
from tests.support.paths import ROOT
from tests.support.world import PREFIX

SPARK_EVENTS = [json.loads(line) for line in (ROOT / "tests/data/spark-events.jsonl").read_text().splitlines()]
POSTGRES = "postgres://pg.example.com:5432"
PLAN_ID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def table(name):
    return {"namespace": POSTGRES, "name": f"shop.public.{name}"}


def view(name):
    return {"namespace": PREFIX, "name": name}


def event(inputs, output, columns=None, *, day=1, kind="COMPLETE", job="load", rows=None):
    """`columns` has an input and its column for each of the output's. Each day has one run."""
    fields = {name: {"inputFields": [source | {"field": field}]} for name, (source, field) in (columns or {}).items()}
    facets = {"facets": {"columnLineage": {"fields": fields}}, "outputFacets": {"outputStatistics": {"rowCount": rows}}}
    return {
        "eventType": kind,
        "eventTime": f"2026-03-{day:02}T02:{'00' if kind == 'START' else '30'}:00Z",
        "run": {"runId": f"run-{day}"},
        "job": {"namespace": "etl", "name": job},
        "inputs": inputs,
        "outputs": [output | facets] if output else [],
    }


def job_name(output, job="load", namespace="etl"):
    return process_id(Job(namespace, job), Dataset(**output)).qualified(PREFIX)


def jobs_in(world):
    return {name: content for name, content in world.catalog().items() if "/@jobs." in name}


def write_events(world, *events, apply=True, expect="applied"):
    """As the command `jobs` does."""
    file = world.folder / "events.jsonl"
    file.write_text("".join(f"{json.dumps(each)}\n" for each in events))
    world.purview.calls.clear()
    report = write_jobs(run_of(world, apply=apply), world.settings(), [file] if events else [])
    world.writes = sum(call.is_write for call in world.purview.calls)
    assert expect in (None, report.status), report.message
    return report


def scanned(name):
    return f"postgresql://servers/pg.example.com:5432/dbs/shop/schemas/public/tables/{name}"


def add_scanned_table(world, name, *columns):
    """As Purview's own scan would."""
    guid = world.create("postgresql_table", scanned(name))
    for column in columns:
        body = {"qualifiedName": f"{scanned(name)}#{column}", "name": column}
        entity = {"typeName": "postgresql_table_column", "guid": "-1", "attributes": body}
        entity["relationshipAttributes"] = {"table": {"guid": guid}}
        world.api("POST", "/atlas/v2/entity/bulk", {"entities": [entity]})
    return guid


def spline_plan(url="jdbc:postgresql://pg.example.com:5432/shop"):
    """Writes `contact`, made from `email`, and `total`, made from two columns, with a literal."""
    return {
        "id": PLAN_ID,
        "name": "nightly",
        "systemInfo": {"name": "spark", "version": "3.5.1"},
        "operations": {
            "write": {"id": "w", "outputSource": f"{url}:public.revenue", "append": False, "childIds": ["filter"]},
            "reads": [
                {"id": "r1", "inputSources": [f"{url}:customers"], "output": ["id", "email"]},
                {
                    "id": "r2",
                    "inputSources": [f"{url}:(select amount as net, tax from orders where key = 'k3y') t"],
                    "output": ["net", "tax"],
                },
            ],
            "other": [
                {"id": "filter", "childIds": ["project"]},
                {"id": "project", "childIds": ["r1", "r2"], "output": ["contact", "total"]},
            ],
        },
        "attributes": [
            *({"id": name, "name": name} for name in ("id", "email", "net", "tax")),
            {"id": "contact", "name": "contact", "childRefs": [{"__attrId": "email"}]},
            {"id": "total", "name": "total", "childRefs": [{"__exprId": "sum"}]},
        ],
        "expressions": {
            "functions": [
                {"id": "sum", "name": "sum", "childRefs": [{"__exprId": "add"}]},
                {
                    "id": "add",
                    "name": "add",
                    "childRefs": [{"__attrId": "net"}, {"__attrId": "tax"}, {"__exprId": "1"}],
                },
            ],
            "constants": [{"id": "1", "value": {"text": "s3cret-literal"}}],
        },
    }


def spline_event(**more):
    return {"planId": PLAN_ID, "timestamp": 1772330400000, "extra": {"writeMetrics": {"numOutputRows": 7}}, **more}
