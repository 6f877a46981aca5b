"""An export's GRANT statements, and who can read through them."""

import pytest

from tests.support.exports import SHOP, read_text

CONNECT = "GRANT CONNECT ON shop"


def readers(folder, statements, column="x"):
    export = read_text(folder, SHOP + statements)
    assert export.grant_problems == ()
    return {
        " > ".join((route.holder.name, *route.through)): [each.text for each in route.grant.restrictions]
        for route in export.access.routes_to("shop", "a")
        if route.can_read and route.grant.covers(column)
    }


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (f"CREATE ROLE r {CONNECT} GRANT EXECUTE ON shop.a;", {"r": []}),
        ("CREATE ROLE r GRANT EXECUTE ON shop.a;", {}),
        (f"CREATE ROLE r {CONNECT} GRANT METADATA ON shop.a GRANT EXECUTE ON shop.b;", {}),
        ("CREATE ROLE r 'GRANT ADMIN' GRANT ALL PRIVILEGES ON SHOP;", {"r": []}),
        ("CREATE ROLE r GRANT CONNECT, EXECUTE ON shop; ALTER ROLE r REVOKE EXECUTE ON shop;", {}),
        ("CREATE ROLE r GRANT CONNECT, EXECUTE ON shop; DROP ROLE r;", {}),
        ("CREATE USER u 'pw'; ALTER DATABASE shop GRANT CONNECT, READ TO u;", {"u": []}),
        ("CREATE USER ADMIN boss 'pw';", {"boss": []}),
        ("CREATE USER u 'pw' GRANT ROLE serveradmin;", {"u": []}),
        (
            "CREATE USER u 'pw'; ALTER ROLE allusers GRANT CONNECT, EXECUTE ON shop;",
            {"allusers": [], "u > allusers": []},
        ),
        (
            f"CREATE ROLE r GRANT EXECUTE ON shop.a GRANT ROLE s; CREATE ROLE s {CONNECT} GRANT ROLE r;",
            {"r": [], "s > r": []},
        ),
        (f"CREATE ROLE r {CONNECT} GRANT EXECUTE (id, y) ON shop.a;", {}),
        (f"CREATE ROLE r {CONNECT} GRANT EXECUTE (id, X) ON shop.a;", {"r": []}),
        (
            f"CREATE ROLE r {CONNECT} GRANT EXECUTE WHEN ANY (x) THEN 'y = ''secret'' ' ON shop.a;",
            {"r": ["only rows where y = '***', if a query uses any of x"]},
        ),
        (f"CREATE ROLE r {CONNECT} GRANT EXECUTE ON shop.b; DROP VIEW a; ALTER TABLE b RENAME a;", {"r": []}),
    ],
)
def test_who_can_read_a_column(tmp_path, statements, expected):
    assert readers(tmp_path, statements) == expected


def test_a_grant_that_is_not_understood_makes_the_answer_incomplete_but_not_the_catalog(tmp_path):
    export = read_text(tmp_path, SHOP + "CREATE ROLE r GRANT EXECUTE 5 ON shop;")
    assert (len(export.access.problems), export.problems, export.databases[0].complete) == (1, (), True)
