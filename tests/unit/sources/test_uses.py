"""The columns that a view joins, filters, groups or orders by."""

import pytest

from tests.support.exports import read_text, views_of

TABLES = "CREATE TABLE a I18N us (id:int, x:int, y:int); CREATE TABLE b I18N us (id:int, z:int);"


def uses_of(tmp_path, query):
    uses = views_of(read_text(tmp_path, f"CONNECT DATABASE shop; {TABLES} CREATE VIEW v AS {query};"))["v"].uses
    return " ".join(f"{use.column.view.name}.{use.column.name}:{use.role}" for use in uses.found), uses.are_complete


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT x FROM a", ""),
        ("SELECT * FROM a", ""),
        ("SELECT x FROM a JOIN b ON a.id = b.id WHERE z > 0", "a.id:join b.id:join b.z:filter"),
        ("SELECT x FROM a JOIN b USING (id)", "a.id:join b.id:join"),
        ("SELECT x FROM a NATURAL JOIN b", "a.id:join b.id:join"),
        ("SELECT max(x) AS m FROM a GROUP BY y HAVING min(id) > 0 ORDER BY m", "a.id:filter a.x:order a.y:group"),
        ("SELECT x + 1 AS n, y FROM a GROUP BY 1 ORDER BY 2 DESC", "a.x:group a.y:order"),
        ("SELECT x FROM (SELECT x, y + id AS n FROM a) s WHERE n > 0", "a.id:filter a.y:filter"),
        ("SELECT y AS x FROM a ORDER BY x", "a.y:order"),
        ("SELECT * FROM a ORDER BY 2", "a.x:order"),
        ("SELECT x FROM a SQL UNION SELECT z FROM b ORDER BY x", "a.x:order b.z:order"),
        ("SELECT x FROM (SELECT x, y FROM a) s", "a.y:unknown"),
        ("SELECT x FROM a WHERE y IN (SELECT z FROM b)", "a.y:filter b.z:filter"),
        ("SELECT x FROM a WHERE EXISTS (SELECT * FROM b WHERE b.id = a.id)", "a.id:filter b.id:filter"),
        ("WITH c AS (SELECT x FROM a WHERE y = 1) SELECT x FROM c SQL UNION SELECT z FROM b", "a.y:filter"),
        ("SELECT x FROM a WHERE y = p USING PARAMETERS (p:int)", "a.y:filter"),
    ],
)
def test_each_clause_gives_its_role(tmp_path, query, expected):
    assert uses_of(tmp_path, query) == (expected, True)


def test_a_column_that_two_unknown_views_may_have_makes_the_uses_incomplete(tmp_path):
    assert uses_of(tmp_path, "SELECT c.x FROM c, d WHERE d.id = 1 AND z = 2") == ("d.id:filter", False)
