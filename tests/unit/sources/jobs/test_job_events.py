import gzip
import json

import jsonschema
import pytest

from bridge.model.errors import Rejected
from bridge.sources.jobs.documents import MAX_DEPTH, MAX_UNPACKED_BYTES, read_body, read_file
from bridge.sources.jobs.openlineage import read_event
from bridge.sources.jobs.spline import read_execution, read_plan
from tests.support.jobs import event, spline_event, spline_plan, table
from tests.support.paths import shared_file

GOOD = event([table("a")], table("b"), {"x": (table("a"), "y")})


def edges(run):
    return sorted((edge.source.name, edge.source_column, edge.column) for edge in run.outputs[0].edges)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"eventTime": "yesterday"}, "$.eventTime"),
        ({"eventTime": "0001-01-01T00:00:00+05:00"}, "$.eventTime"),
        ({"eventTime": "2962-01-01T00:00:00Z"}, "$.eventTime"),
        ({"eventType": "DONE"}, "$.eventType"),
        ({"run": None}, "`run`"),
        ({"run": {}}, "`runId`"),
        ({"job": {"namespace": "a", "name": ""}}, "$.job.name"),
        ({"inputs": [{"namespace": "a", "name": 7}]}, "$.inputs[0].name"),
        ({"outputs": [table("b") | {"facets": {"columnLineage": {"fields": 3}}}]}, "columnLineage.fields"),
    ],
)
def test_a_bad_event_is_refused_with_the_field_at_fault(change, field):
    with pytest.raises(Rejected) as raised:
        read_event(GOOD | change)
    assert field in raised.value.message


@pytest.mark.parametrize("time", ["2026-03-01T03:30:00.000000123+01:00", "2026-03-01T02:30:00", "2026-03-01 02:30:00z"])
def test_producers_write_one_time_in_many_ways(time):
    assert read_event(GOOD | {"eventTime": time}) == read_event(GOOD)


@pytest.mark.parametrize(("sent", "rows"), [(7, 7), ("7", 7), (7.0, 7), (0, 0), ("n/a", -1), (float("nan"), -1)])
def test_a_row_count_is_a_number_or_unknown(sent, rows):
    assert read_event(event([], table("b"), rows=sent)).outputs[0].rows == rows


def test_an_indirect_input_is_no_edge_and_an_event_about_a_dataset_is_no_run():
    filtering = table("a") | {"transformations": [{"type": "INDIRECT", "subtype": "FILTER"}]}
    assert edges(read_event(event([], table("b"), {"x": (filtering, "y")}))) == []
    assert read_event({"eventTime": GOOD["eventTime"], "dataset": table("a")}) is None


@pytest.mark.parametrize(
    "dataset",
    [
        {"namespace": "postgres://etl:hunter2@pg:5432", "name": "a.b.c"},
        {"namespace": "jdbc:sqlserver://db;user=etl;password=hunter2", "name": "a.b.c"},
        {"namespace": "jdbc:oracle:thin:etl/hunter2@db:1521/orcl", "name": "a.b"},
        {"namespace": "sqlserver://db", "name": "(SELECT*FROM t WHERE k=hunter2) q"},
        {"namespace": "sqlserver://db", "name": "EXEC p 'hunter2'"},
        {"namespace": "https://hooks.slack.com/services/T0/B0/hunter2", "name": "post"},
        {"namespace": "s3://AKIA:hunter2@bucket", "name": "key"},
        {"namespace": "abfss://gold@acme.dfs.core.windows.net", "name": "/a.csv?sv=1&sig=hunter2"},
        {"namespace": "file", "name": "https://acme.blob.core.windows.net/a/b?sig=hunter2"},
        {"namespace": "postgres://pg:5432", "name": "shop.(select * from a where key = 'hunter2') t"},
    ],
)
def test_no_credential_is_kept_of_an_event(dataset):
    sent = event([dataset], dataset, {"x": (dataset, "y")}) | {"run": {"runId": "1", "facets": {"key": "hunter2"}}}
    assert "hunter2" not in repr(read_event(sent))


@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_a_valid_spline_plan_gives_its_column_edges(version):
    spec = json.loads(shared_file(f"reference/jobs/spline-producer-api-{version}.json").read_text())
    for name, document in (("ExecutionPlan", spline_plan()), ("ExecutionEvent", spline_event())):
        jsonschema.validate(document, {"$ref": f"#/components/schemas/{name}", "components": spec["components"]})
    run = read_execution(spline_event(), {spline_plan()["id"]: read_plan(spline_plan())}.get)
    assert edges(run) == [("customers", "email", "contact"), ("orders", "amount", "total"), ("orders", "tax", "total")]
    assert (run.status.name, run.outputs[0].rows, run.time) == ("COMPLETE", 7, "2026-03-01T02:00:00.000+00:00")


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://pg.example.com/shop?user=etl&password=hunter2",
        "jdbc:postgresql://pg.example.com/shop?password=a:hunter2&ssl=true",
        "jdbc:mysql://etl:hunter2@db/shop",
        "jdbc:sqlserver://db;password={a;hunter2};databaseName=shop",
        "jdbc:oracle:thin:etl/hunter2@db:1521:orcl",
        "jdbc:h2:mem:test;PASSWORD=hunter2",
    ],
)
def test_no_password_or_literal_is_kept_of_a_spline_plan(url):
    kept = repr(read_plan(spline_plan(url)))
    assert (
        "revenue" in kept.lower() or "h2" in url,
        [each for each in ("hunter2", "k3y", "s3cret") if each in kept],
    ) == (True, [])


@pytest.mark.parametrize("source", [{"name": "public.a"}, {"namespace": "postgres"}])
def test_a_columns_source_is_matched_to_the_input_that_it_abbreviates(source):
    columns = {"x": (table("a") | source, "y"), "unknown": (table("a") | {"name": ""}, "y")}
    run = read_event(event([table("a")], table("b"), columns))
    assert {edge.source for edge in run.outputs[0].edges} == run.inputs


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("kafka:orders", "orders"),
        ("s3a://lake/my%20dir", "my dir"),
        ("jdbc:sqlserver://db;databaseName=shop:dbo.t WITH (NOLOCK)", "dbo.t"),
        ("jdbc:postgresql://db/shop:(/* all */ select id from t) x", "t"),
    ],
)
def test_a_spline_source_keeps_its_name(uri, name):
    plan = spline_plan()
    plan["operations"]["reads"] = [{"id": "r", "inputSources": [uri]}]
    assert [dataset.name for dataset in read_plan(plan).inputs] == [name]


def test_a_long_chain_of_expressions_and_a_cycle_are_traced():
    plan = spline_plan()
    chain = [{"id": f"e{n}", "name": "f", "childRefs": [{"__exprId": f"e{n + 1}"}]} for n in range(5000)]
    last = {"id": "e5000", "name": "f", "childRefs": [{"__attrId": "id"}, {"__exprId": "e0"}]}
    plan["expressions"]["functions"] = [{"id": "sum", "name": "f", "childRefs": [{"__exprId": "e0"}]}, *chain, last]
    assert ("customers", "id", "total") in edges(read_plan(plan))


@pytest.mark.parametrize(
    ("body", "encoding", "code"),
    [
        pytest.param(gzip.compress(b" " * (MAX_UNPACKED_BYTES + 1)), "gzip", "too_large", id="unpacked size"),
        pytest.param(b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1), "", "too_large", id="nesting"),
        pytest.param(gzip.compress(b"{}")[:-6], "gzip", "invalid_json", id="cut gzip"),
        (b"{}", "br", "not_json"),
        (b'{"a": "\xff"}', "", "invalid_json"),
    ],
)
def test_a_body_past_a_limit_or_damaged_is_refused(body, encoding, code):
    with pytest.raises(Rejected) as raised:
        read_body(body, encoding)
    assert raised.value.code == code


def test_brackets_in_a_text_are_no_nesting():
    assert read_body(json.dumps(['\\"' + "[" * 999]).encode(), "") == ['\\"' + "[" * 999]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_damaged_line_costs_only_itself(tmp_path, encoding):
    (tmp_path / "events").write_bytes('{"a":\r\n "é"}\r\n\r\n{"b": "cut\r\n[3]\r\n'.encode(encoding))
    found = [(line, getattr(value, "code", value)) for line, value in read_file(tmp_path / "events")]
    assert found == [(1, {"a": "é"}), (4, "invalid_json"), (5, [3])]
