"""What changed between two exports, and what that breaks."""

import pytest

from bridge.sources.vql.diff.comparison import compare
from tests.support.diffs import OLD, VIEWS, WITHOUT_X
from tests.support.exports import SHOP, read_text


def compared(folder, new, old=OLD):
    return compare(read_text(folder, old), read_text(folder, new))


def breaks(comparison):
    return {broken.element.name: broken.columns for broken in comparison.breaks}


def test_a_dropped_column_breaks_all_that_names_it_and_all_above(tmp_path):
    found = compared(tmp_path, WITHOUT_X)
    assert breaks(found) == {"shown": ("big",), "filtered": (), "report": ("big",), "later": ("again",)}
    assert [(change.action, change.element.path[1:]) for change in found.changes] == [
        ("removed", ("a", "x")),
        ("removed", ("starred", "x")),
    ]
    assert found.breaks[0].causes == ("it uses shop.a.x, which is removed",)


@pytest.mark.parametrize(
    ("statement", "broken"),
    [
        ("DROP VIEW shown", {"report"}),
        ("DROP VIEW b", {"apart"}),
        ("DROP DATASOURCE JDBC ds", {"a", "shown", "filtered", "starred", "report", "later"}),
        ("DROP WRAPPER JDBC a", {"a", "shown", "filtered", "starred", "report", "later"}),
        ("CREATE VIEW fresh AS SELECT typo FROM a", {"fresh"}),
        ("CREATE VIEW fresh AS SELECT k FROM typo", {"fresh"}),
        ("CREATE VIEW fresh AS SELECT y AS k FROM a WHERE k = 1", {"fresh"}),
        ("CREATE VIEW fresh AS SELECT * FROM a SQL UNION SELECT * FROM b", {"fresh"}),
        ("DROP VIEW report", {"report"}),
        ("DROP VIEW apart", set()),
        ("CREATE VIEW fresh AS SELECT k FROM elsewhere.thing", set()),
    ],
)
def test_what_a_statement_breaks(tmp_path, statement, broken):
    assert breaks(compared(tmp_path, f"{OLD}{statement};")).keys() == broken


def test_layout_comments_order_and_passwords_are_no_change(tmp_path):
    views = "\n".join(reversed(VIEWS.replace("SELECT", "select /* note */\t").splitlines()))
    assert compared(tmp_path, SHOP.replace("canary", "other") + views).status == "same"


def test_a_changed_type_and_a_changed_condition_are_listed_and_break_nothing(tmp_path):
    found = compared(tmp_path, OLD.replace("z:long", "z:text").replace("x = 'a'", "x = 'b'"))
    assert (found.status, {change.element.path[1:]: change.fields for change in found.changes}) == (
        "changed",
        {
            ("b", "z"): {"type": ("long", "text")},
            ("apart", "z"): {"type": ("long", "text")},
            ("filtered",): {"query": (None, None)},
        },
    )


def test_what_cannot_be_understood_is_not_taken_as_removed_and_only_counts_when_it_is_new(tmp_path):
    damaged = OLD.replace("upper(x)", "upper(x")
    found = compared(tmp_path, damaged)
    assert (found.status, found.changes) == ("unsure", [])
    assert compared(tmp_path, f"\n{damaged}", damaged).status == "same"


def test_an_old_unread_statement_hides_no_removal(tmp_path):
    old = f"{OLD}CREATE VIEW bad AS SELECT (x FROM a;"
    assert breaks(compared(tmp_path, f"{old}DROP VIEW b;", old)).keys() == {"apart"}
    assert "a" in breaks(compared(tmp_path, f"{old}DROP WRAPPER JDBC a;", old))
    old = f"{OLD}WHATEVER;"
    assert [compared(tmp_path, old + more, old).status for more in ("", "DROP VIEW b;")] == ["same", "unsure"]


@pytest.mark.parametrize(
    ("query", "gone", "cause"),
    [
        ("SELECT (detail).note FROM b", "note:text, ", "it uses detail.note, which its inputs lack"),
        ("SELECT x FROM a, dual()", " x:text,", "it uses shop.a.x, which is removed"),
    ],
)
def test_what_a_query_misses_is_found(tmp_path, query, gone, cause):
    old = f"{SHOP}CREATE VIEW v AS {query};"
    assert [broken.causes for broken in compared(tmp_path, old.replace(gone, ""), old).breaks] == [(cause,)]


def test_a_changed_parameter_is_a_changed_query(tmp_path):
    old = f"{SHOP}CREATE VIEW v AS SELECT x FROM a WHERE id = p USING PARAMETERS (p:int);"
    changes = compared(tmp_path, old.replace("p:int", "p:long"), old).changes
    assert [change.fields for change in changes] == [{"query": (None, None)}, {"type": ("int", "long")}]


def test_an_old_break_does_not_fail_a_later_check(tmp_path):
    assert compared(tmp_path, f"{WITHOUT_X}DROP VIEW apart;", WITHOUT_X).status == "changed"


def test_a_changed_condition_in_a_wrappers_query_is_listed(tmp_path):
    old = OLD.replace("RELATIONNAME='A'", "SQLSENTENCE='SELECT * FROM a WHERE id = 1'")
    [change] = compared(tmp_path, old.replace("id = 1", "id = 2"), old).changes
    assert (change.element.path, list(change.fields)) == (("shop", "a"), ["query"])
