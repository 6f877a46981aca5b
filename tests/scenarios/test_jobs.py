"""What jobs' events do to the catalog."""

import json

import pytest

from bridge.analysis.report import ExposureQuery, ReportQuery
from bridge.operations.reports import make_report
from bridge.operations.run import RunControl
from bridge.sandbox.purview import Reply
from tests.support.curated import purge_from
from tests.support.jobs import (
    add_scanned_table,
    event,
    job_name,
    jobs_in,
    scanned,
    spline_event,
    spline_plan,
    table,
    view,
    write_events,
)
from tests.support.world import is_upsert, once, view_name

RAW, OTHER, CLEAN = table("raw"), table("other"), table("clean")
LOAD = event([RAW], CLEAN, {"mail": (RAW, "email")}, rows=5)
JOB = job_name(CLEAN)
EMAIL = "MICROSOFT.PERSONAL.EMAIL"


@pytest.fixture
def lake(world):
    """A base view stands on the table that the job fills."""
    for name, columns in (("raw", ["email"]), ("other", ["email"]), ("clean", ["mail"])):
        add_scanned_table(world, name, *columns)
    base = {
        "name": "bv",
        "kind": "base",
        "datasource": {"database": "empty", "name": "ds", "kind": "jdbc"},
        "source": {"schema": "public", "table": "clean"},
        "columns": [{"name": "mail", "sourceColumn": "mail"}],
    }
    source = {"name": "ds", "kind": "jdbc", "uri": "jdbc:postgresql://pg.example.com/shop"}
    world.database("empty").update(datasources=[source], views=[base])
    world.sync()
    return world


def report(world, name, query):
    return make_report(world.settings(), name, query, RunControl())


def test_a_later_run_updates_the_process_and_stewards_work_stays(lake):
    assert (write_events(lake, LOAD, apply=False, expect="planned").created, lake.writes) == ([JOB], 0)
    assert not (lake.folder / "var/jobs.sqlite3").exists()
    write_events(lake, LOAD)
    curation = lake.curate(JOB)
    drawn = lake.draw_edge(JOB, scanned("raw"), "email", scanned("clean"), "note")
    write_events(lake, event([OTHER], CLEAN, {"MAIL": (OTHER, "email")}, day=2))
    assert (list(jobs_in(lake)), lake.curation(JOB)) == ([JOB], curation)
    assert (lake.linked(JOB, "inputs"), lake.attribute(JOB, "lastRunRowCount")) == ([scanned("other")], None)
    edges = [edge for edge in lake.column_edges() if edge[2] == scanned("clean")]
    assert edges == [(scanned("other"), "email", scanned("clean"), "mail"), drawn]


def test_a_failed_or_late_event_removes_nothing_even_without_the_store(lake):
    write_events(lake, event([RAW], CLEAN, {"mail": (RAW, "email")}, day=5))
    edges = lake.column_edges()
    for other in (event([OTHER], CLEAN, day=6, kind="FAIL"), event([OTHER], CLEAN, day=1)):
        (lake.folder / "var/jobs.sqlite3").unlink()
        write_events(lake, other)
        assert (lake.linked(JOB, "inputs"), lake.column_edges()) == ([scanned("raw")], edges)
        assert lake.attribute(JOB, "lastRunStatus") == "FAILED"


def test_a_missing_table_or_column_is_reported_and_linked_once_it_appears(lake):
    late = table("late")
    warnings = write_events(lake, event([late], CLEAN, {"mail": (late, "email")})).warnings
    assert [(each.code, scanned("late") in each.message) for each in warnings] == [("dataset_not_found", True)]
    assert lake.attribute(JOB, "unlinked").endswith("shop.public.late")
    add_scanned_table(lake, "late", "email")
    assert (write_events(lake).warnings, lake.attribute(JOB, "unlinked")) == ([], None)
    assert (scanned("late"), "email", scanned("clean"), "mail") in lake.column_edges()


def test_a_mount_leads_to_a_resource_set_and_its_link_outlives_the_setting(lake):
    files = "https://acme.dfs.core.windows.net/gold/raw/{SparkPartitions}"
    lake.create("azure_datalake_gen2_resource_set", files)
    lake.overrides["jobs.mount.gold"] = "/mnt/gold abfss://gold@acme.dfs.core.windows.net/"
    write_events(lake, event([{"namespace": "dbfs", "name": "/mnt/gold/raw"}], CLEAN))
    del lake.overrides["jobs.mount.gold"]
    write_events(lake)
    assert lake.linked(JOB, "inputs") == [files]


def test_a_placeholder_is_written_once_and_no_asset_is_edited(lake):
    lake.overrides["jobs.placeholders"] = "true"
    new, raced = table("new"), table("raced")
    scan = once(
        lambda _: lake.create("postgresql_table", scanned("raced")) and None, lambda call: "raced" in str(call.body)
    )
    lake.purview.before_call = scan
    write_events(lake, event([RAW, new, raced, view("sales.absent")], CLEAN))
    assert lake.linked(JOB, "inputs") == [scanned("new"), scanned("raced"), scanned("raw")]
    assert [lake.attribute(scanned(name), "name") for name in ("new", "raced")] == ["new", scanned("raced")]
    lake.api("DELETE", f"/atlas/v2/entity/guid/{lake.guids()[scanned('new')]}")
    write_events(lake, event([RAW, new], CLEAN, day=2))
    assert scanned("new") not in lake.entities()


def test_a_wide_mapping_overflows_and_shrinks_again(lake):
    wide, columns = table("wide"), [f"a_rather_long_column_name_{number}" for number in range(900)]
    add_scanned_table(lake, "wide")
    write_events(lake, event([wide], wide, {name: (wide, name) for name in columns}))
    assert (len(jobs_in(lake)), sum(edge[0] == scanned("wide") for edge in lake.column_edges())) == (3, 900)
    write_events(lake, event([wide], wide, {"a": (wide, "a")}, day=2))
    assert list(jobs_in(lake)) == [job_name(wide)]


def test_a_process_that_the_catalog_refuses_holds_no_other_back(lake):
    lake.purview.before_call = lambda call: Reply(400) if is_upsert(call) and "/bad/" in str(call.body) else None
    done = write_events(lake, LOAD, event([RAW], CLEAN, job="bad"), expect="partial")
    assert (done.created, done.failed) == ([JOB], [job_name(CLEAN, "bad")])
    lake.purview.before_call = None
    assert write_events(lake).created == [job_name(CLEAN, "bad")]


def test_a_process_that_the_app_may_not_write_holds_no_other_back(lake):
    lake.purview.before_call = lambda call: Reply(403) if is_upsert(call) and "/bad/" in str(call.body) else None
    done = write_events(lake, event([RAW], CLEAN, job="bad"), LOAD, expect="partial")
    assert (list(jobs_in(lake)), done.failed) == ([JOB], [job_name(CLEAN, "bad")])


@pytest.mark.parametrize("path", ["/sales/day=2026-03-0{}", "/sales/2026/03/0{}/all.csv"])
def test_a_job_that_writes_a_new_path_each_day_has_one_process(lake, path):
    for day in (1, 3, 2):
        write_events(lake, event([RAW], {"namespace": "s3://lake", "name": path.format(day)}, day=day))
    assert [job["attributes"]["outputName"] for job in jobs_in(lake).values()] == [f"s3://lake {path.format(3)}"]


def test_the_edges_of_a_table_that_the_app_may_no_longer_read_stay(lake):
    write_events(lake, LOAD)
    edges, guid = lake.column_edges(), lake.guids()[scanned("raw")]

    def asks_for_raw(call):
        return call.method == "GET" and (guid in str(call.query) or scanned("raw") in str(call.query))

    lake.purview.before_call = lambda call: Reply(403) if asks_for_raw(call) else None
    write_events(lake, event([RAW, OTHER], CLEAN, {"mail": (RAW, "email")}, day=2))
    assert (lake.column_edges(), lake.attribute(JOB, "lastRunId")) == (edges, "run-2")


def test_rules_give_owners_and_links(lake):
    owner = "11111111-2222-3333-4444-555555555555"
    match = "match: {kind: job, database: etl, name: 'WI{item}_*'}"
    lake.rules(f"rules:\n- {match}\n  owners: [{owner}]\n  links: {{Item: 'https://dev.example.com/{{item}}'}}")
    lake.sync()
    write_events(lake, event([RAW], CLEAN, job="WI42_load"))
    entity = lake.entity(job_name(CLEAN, "WI42_load"))
    assert entity["contacts"]["Owner"][0]["id"] == owner
    assert [group["Item"] for group in entity["businessAttributes"].values()] == ["https://dev.example.com/42"]
    assert "rule_unmatched" not in str(lake.assert_settled()["warnings"])


def test_a_classification_comes_down_through_jobs_and_exposure_follows_them(lake):
    export = event([view("empty.bv")], OTHER, {"email": (view("empty.bv"), "mail")}, job="export")
    write_events(lake, LOAD, export)
    guid, column = lake.guids()[f"{scanned('raw')}#email"], f"{view_name('empty', 'bv')}#mail"
    lake.api("POST", f"/atlas/v2/entity/guid/{guid}/classifications", [{"typeName": EMAIL}])
    lake.rules(f"propagate: {{classifications: [{EMAIL}]}}")
    lake.sync()
    assert lake.catalog()[column]["classifications"] == [EMAIL]
    rows = report(lake, "exposure", ExposureQuery(classification=EMAIL)).rows.rows
    assert {row.asset for row in rows} == {
        column,
        *(scanned(name) for name in ("raw#email", "clean#mail", "other#email")),
    }
    assert view_name("empty", "bv") not in {row.asset for row in report(lake, "unused", ReportQuery()).rows.rows}
    write_events(lake, event([RAW], CLEAN, {"id": (RAW, "id")}, day=2))
    lake.sync()
    assert lake.catalog()[column]["classifications"] == []


def test_impact_follows_a_job_and_a_sync_never_removes_it(lake):
    write_events(lake, event([view("sales.snapshot")], OTHER))
    lake.drop_view("sales", "snapshot")
    assert lake.sync(expect="halted")["impact"][0]["downstream"] == [scanned("other")]
    run = lake.sync(forceDeletion=True)["runId"]
    assert list(jobs_in(lake)) == [job_name(OTHER)]
    lake.restore(run)
    assert lake.linked(job_name(OTHER), "inputs") == [view_name("sales", "snapshot")]
    assert (purge_from(lake, "@jobs.etl").deleted, write_events(lake).created) == ([job_name(OTHER)], [])


def test_the_command_takes_both_formats_and_names_a_bad_line(lake):
    lines = [json.dumps(each) for each in (LOAD, {"job": 3}, spline_plan(), [spline_event()])]
    (file := lake.folder / "events.jsonl").write_text("\n".join(lines))
    done = lake.command("jobs", file, "--apply")
    assert (done.returncode, "events.jsonl, line 2" in done.stdout, len(jobs_in(lake))) == (1, True, 2)
    absent = lake.command("jobs", lake.folder / "absent.jsonl", "--json")
    assert (absent.returncode, json.loads(absent.stdout)["status"]) == (2, "rejected")
