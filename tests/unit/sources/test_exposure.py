"""Which edits of an export let tagged data go further, and which do not."""

import pytest

from bridge.mapping.rules.match import compile_pattern
from bridge.mapping.rules.propagation import Propagation
from bridge.sources.vql.diff.comparison import compare
from tests.support.exports import read_text

OLD = """CREATE DATABASE shop; CONNECT DATABASE shop;
CREATE DATASOURCE JDBC ds DATABASEURI = 'jdbc:postgresql://h/db';
CREATE WRAPPER JDBC a DATASOURCENAME = ds RELATIONNAME = 'a' OUTPUTSCHEMA (id = 'id', email = 'email', n = 'n');
CREATE TABLE a I18N us (id:int, email:text TAGS (pii), n:text) ADD SEARCHMETHOD a (WRAPPER (jdbc a));
CREATE VIEW v AS SELECT id, email FROM a;
CREATE VIEW w TAGS (secret) AS SELECT id FROM a;
CREATE INTERFACE VIEW i (id:int) SET IMPLEMENTATION w;
CREATE REST WEBSERVICE api AUTHENTICATION (BASIC VDP) RESOURCES (VIEW v FIELDS (id, email));
CREATE ROLE r GRANT CONNECT ON shop GRANT EXECUTE WHEN () THEN 'id = 1' ON shop.v;
CREATE ROLE q;
ALTER ROLE q GRANT CONNECT ON shop; ALTER ROLE q GRANT METADATA ON shop.v;
CREATE GLOBAL_SECURITY_POLICY m AUDIENCE (ANY ROLES (r, q)) ELEMENTS (ALL VIEWS)
    RESTRICTION (FILTER = '' MASKING ANY (pii, other) WITH (HIDE));
"""
END = "(HIDE));"
UNMASKED = "role r is no longer limited as before by the policy m"


def compared(folder, old, new, rules=None):
    assert old in OLD
    exports = (read_text(folder, text, keeps_statements=True) for text in (OLD, OLD.replace(old, new)))
    return compare(*exports, rules=rules)


def exposures(comparison):
    return [f"{each.kind} {each.name} {each.cause}" for each in comparison.exposures]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (END, f"{END} ALTER ROLE allusers GRANT EXECUTE ON shop.v;", "role allusers can now read it"),
        (END, f"{END} ALTER ROLE q GRANT EXECUTE ON WEBSERVICE shop.api;", "role q can now call the web service api"),
        ("ANY ROLES", "ALL ROLES", UNMASKED),
        ("ANY ROLES (r, q)", "ALL SESSION ATTRIBUTES ('dept' = 'none')", UNMASKED),
        (END, f"{END} DROP ROLE q;", UNMASKED),
        (END, f"{END} DROP TAG other CASCADE;", UNMASKED),
        ("(HIDE)", "(SHOW_LAST_4)", UNMASKED),
        ("id = 1", "id > 0", 'role r is no longer limited as before by the restriction "only rows where id = 1"'),
        (
            "AUTHENTICATION (BASIC VDP)",
            "DESCRIPTION = 'd'",
            "web service shop.api no longer asks its callers to sign in",
        ),
        ("n = 'n'", "n = 'email'", "column shop.a.n gets it, and is not tagged"),
        (
            END,
            f"{END} CREATE TABLE twin I18N us (email:text) ADD SEARCHMETHOD a (WRAPPER (jdbc a));",
            "column shop.twin.email gets it, and is not tagged",
        ),
    ],
)
def test_an_edit_that_exposes(tmp_path, old, new, expected):
    assert exposures(compared(tmp_path, old, new)) == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(pii, other)", "(pii, other, more)"),
        ("FILTER = '' MASKING ANY (pii, other) WITH (HIDE)", "DENY"),
        ("POLICY m ", "POLICY renamed "),
        ("ANY ROLES (r, q)", "ALL"),
        ("id = 1", "id=1"),
        ("shop; ALTER ROLE q GRANT", "shop GRANT"),
        (END, f"{END} ALTER ROLE q GRANT EXECUTE (id) ON shop.v;"),
    ],
)
def test_an_edit_that_exposes_nothing(tmp_path, old, new):
    found = compared(tmp_path, old, new)
    assert (exposures(found), any(each.may_expose for each in found.not_compared)) == ([], False)


@pytest.mark.parametrize(
    "statement",
    ["CREATE REMOTE TABLE rt INTO ds TABLE = 't' AS SELECT email FROM a;", "ALTER ROLE q GRANT ROLE ${role};"],
)
def test_an_edit_that_may_expose_is_not_passed(tmp_path, statement):
    assert [each.may_expose for each in compared(tmp_path, END, END + statement).not_compared] == [True]


def test_a_whole_views_tag_counts_only_if_it_is_named(tmp_path):
    edit = END, f"{END} ALTER ROLE q GRANT EXECUTE ON shop.w;"
    named = Propagation(tags=(compile_pattern("secret"),))
    assert exposures(compared(tmp_path, *edit)) == []
    assert exposures(compared(tmp_path, *edit, named)) == ["role q can now read it"]


def test_an_interface_that_loses_its_implementation_breaks(tmp_path):
    (broken,) = compared(tmp_path, " SET IMPLEMENTATION w", "").breaks
    assert broken.causes == ("it has lost its implementation",)
