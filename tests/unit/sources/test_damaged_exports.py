"""The export reader reports damage and excess, reads on, and never crashes."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model.errors import BridgeError
from bridge.sources.vql import files, relations, tokens
from bridge.sources.vql.diff.comparison import compare
from bridge.sources.vql.export import read_export
from tests.support.exports import SHOP, lineage, read_text, views_of
from tests.support.fuzzing import mutated, seeds

V = "CREATE OR REPLACE VIEW v AS SELECT x, y FROM a;\n"
W = "CREATE OR REPLACE VIEW w AS SELECT z FROM b;\n"
LINE = SHOP.count("\n") + 1


def test_a_lost_quote_does_not_turn_the_rest_of_the_file_inside_out(tmp_path):
    text = (
        f"{SHOP}CREATE FOLDER '/a;\nCREATE VIEW v FOLDER = '/a' DESCRIPTION = 'x;\nCREATE y' AS SELECT x FROM a;\n{W}"
    )
    export = read_text(tmp_path, text)
    assert [problem.place.line for problem in export.problems] == [LINE]
    assert (views_of(export)["v"].description, lineage(views_of(export)["w"])) == ("x;\nCREATE y", {"z": "b.z"})


def test_after_a_damaged_connect_nothing_lands_in_the_wrong_database(tmp_path):
    export = read_text(tmp_path, f"{SHOP}CONNECT DATABASE ${{name}};{V}CONNECT DATABASE shop;{W}")
    assert (sorted(views_of(export)), export.databases[0].complete) == (["a", "b", "w"], False)


def test_a_damaged_replacement_does_not_leave_the_earlier_definition_standing(tmp_path):
    export = read_text(tmp_path, f"{SHOP}{V}CREATE OR REPLACE VIEW v AS SELECT (id FROM a;")
    assert ("v" in views_of(export), export.databases[0].complete) == (False, False)


def test_views_in_a_circle_and_in_a_long_chain_are_read(tmp_path):
    chain = "".join(f"CREATE VIEW v{n} AS SELECT * FROM v{n + 1};" for n in range(6000))
    views = views_of(read_text(tmp_path, f"{SHOP}{chain}CREATE VIEW v6000 AS SELECT x FROM a, v0;"))
    assert lineage(views["v0"]) == {"x": "v1.x"}


def nested(shape, depth):
    text = "a"
    for _ in range(depth):
        text = shape.format(text)
    return f"{SHOP}CREATE VIEW v AS SELECT {'id FROM ' + text if 'FROM' in shape else text + ' AS id FROM a a'};"


@pytest.mark.parametrize("shape", ["(SELECT id FROM {})", "({}.id + 1)", "f({}, 1)", "CASE WHEN 1 = 1 THEN ({}) END"])
def test_nesting_is_read_up_to_its_limit_and_reported_beyond(tmp_path, shape):
    assert read_text(tmp_path, nested(shape, tokens.MAX_NESTING)).problems == ()
    [problem] = read_text(tmp_path, nested(shape, tokens.MAX_NESTING + 1)).problems
    assert problem.cause == "its brackets are nested more than 100 deep"


def test_long_flat_queries_are_read(tmp_path):
    union = " UNION ALL ".join(["SELECT id FROM a"] * 6000)
    views = views_of(read_text(tmp_path, f"{SHOP}CREATE VIEW v AS SELECT {'id + ' * 20000}1 AS s FROM ({union});"))
    assert lineage(views["v"]) == {"s": "a.id"}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        pytest.param(f"SELECT {'NOT ' * 20000}x FROM a", "nested too deeply", id="deep"),
        pytest.param(f"SELECT x FROM a{' JOIN b' * 60}", "too many ways", id="joins"),
        pytest.param(f"SELECT {'*, ' * (relations.MAX_COLUMNS // 3)}* FROM a", "10,000 columns", id="wide"),
        pytest.param(f"SELECT '{'x' * tokens.MAX_STATEMENT}' FROM a", "4,000,000 characters", id="long"),
    ],
)
def test_a_query_beyond_a_limit_is_reported_and_the_next_is_read(tmp_path, query, cause):
    export = read_text(tmp_path, f"{SHOP}CREATE VIEW v AS {query};{W}")
    assert (cause in export.problems[0].cause, lineage(views_of(export)["w"])) == (True, {"z": "b.z"})


def test_a_file_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    with pytest.raises(BridgeError, match="Export it without jars"):
        read_text(tmp_path, SHOP)


def _survives(folder, data):
    (folder / "fuzzed.vql").write_bytes(data)
    try:
        export = read_export(folder / "fuzzed.vql")
    except BridgeError as error:
        return error.code == "export_unreadable"
    return compare(export, export).status == "same"


def test_mutated_exports_never_crash_the_reader(tmp_path):
    dice = random.Random(9)
    assert all(_survives(tmp_path, mutated(dice.choice(seeds()), dice).encode()) for _ in range(1500))


@settings(max_examples=150)
@given(st.binary(max_size=200) | st.text(max_size=200).map(lambda text: (SHOP + text).encode(errors="replace")))
def test_arbitrary_bytes_never_crash_the_reader(tmp_path_factory, data):
    assert _survives(tmp_path_factory.getbasetemp(), data)
