"""From a policy's statement to the views and columns that it may restrict."""

import pytest

from bridge.mapping.policies import reach_of
from tests.support.exports import read_text

TABLES = """CONNECT DATABASE shop;
CREATE TABLE a I18N us (id:int, x:int TAGS (pii), y:int TAGS (money)) TAGS (secret);
CREATE TABLE b I18N us (id:int TAGS (pii));
CREATE TABLE c I18N us (id:int);
"""


@pytest.mark.parametrize(
    ("elements", "restriction", "expected"),
    [
        ("ALL VIEWS", "DENY", "a b c"),
        ("VIEW_DATABASES (hr) ALL VIEWS", "DENY", ""),
        ("VIEW_DATABASES (hr, SHOP) VIEWS TAGGED ANY (secret, other)", "FILTER = 'id > 0' REJECT", "a"),
        ("VIEWS TAGGED ALL (secret, other)", "DENY", ""),
        ("VIEWS NOT TAGGED (secret)", "CUSTOM audit PARAMETERS ('any' 'all')", "b c"),
        ("COLUMNS TAGGED ANY (pii)", "DENY", "a b a.x b.id"),
        ("COLUMNS TAGGED ALL (pii, money)", "DENY", "a a.x a.y"),
        ("ALL VIEWS", "DENY ANY (money)", "a a.y"),
        ("VIEWS TAGGED ANY (secret)", "FILTER = '' MASKING ANY (pii) WITH (HIDE)", "a a.x"),
    ],
)
def test_a_policy_reaches_what_its_tags_choose(tmp_path, elements, restriction, expected):
    statement = f"CREATE GLOBAL_SECURITY_POLICY p AUDIENCE (ALL) ELEMENTS ({elements}) RESTRICTION ({restriction});"
    export = read_text(tmp_path, TABLES + statement)
    views, columns = reach_of(*export.policies, *export.databases)
    assert " ".join([*(view.name for view in views), *(f"{each.name}.{each.detail}" for each in columns)]) == expected


def test_a_policy_that_is_not_understood_is_reported_and_hides_no_view(tmp_path):
    export = read_text(tmp_path, f"{TABLES}CREATE GLOBAL_SECURITY_POLICY p ELEMENTS (FOLDERS (x)) RESTRICTION (DENY);")
    assert (len(export.problems), export.policies_complete, export.databases[0].complete) == (1, False, True)
