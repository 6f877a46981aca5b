"""The language of Denodo's VQL guide, a construct at a time."""

import pytest

from bridge.mapping.rules.filters import Filters
from bridge.model.estate import UNKNOWN
from bridge.sources.reading import read_estate
from bridge.sources.vql.export import read_export
from tests.support.exports import CANARY, QUERIES, SHOP, lineage, read_text, views_of

UNRESERVED = (
    "order group date time timestamp values index end key set update window rows range partition interval "
    "first next filter over comment format sql text year contains parallel top qualify pivot array map struct "
    "percent prior connect_by level lateral unnest apply row_id escape description folder tags in like then"
)


def view(tmp_path, statements, name="v"):
    export = read_text(tmp_path, SHOP + statements)
    assert export.problems == ()
    return views_of(export)[name]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_gives_its_columns_in_order_with_their_origins(tmp_path, query):
    export = read_text(tmp_path, f"{SHOP}CREATE VIEW v AS {query};")
    assert (export.problems, export.details["shop", "v"][1].missing) == ((), {})
    assert list(lineage(views_of(export)["v"]).items()) == list(QUERIES[query].items())


@pytest.mark.parametrize("word", UNRESERVED.split())
def test_a_word_that_denodo_does_not_reserve_is_a_name(tmp_path, word):
    found = view(
        tmp_path,
        f"CREATE TABLE t I18N us_pst ({word}:text, n:int);"
        f"CREATE VIEW u AS SELECT {word}, t.{word} AS m, n FROM t WHERE t.{word} = 'a' ORDER BY t.{word};"
        f"CREATE VIEW v AS SELECT concat({word}, m) AS {word} FROM u;",
    )
    assert lineage(found) == {word: " ".join(sorted([f"u.{word}", "u.m"]))}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "WITH RECURSIVE r (p, q) AS (SELECT x, 0 FROM a SQL UNION ALL SELECT a.y, r.p FROM r JOIN a ON 1 = 1) "
            "SELECT p, q FROM r",
            {"p": "a.x a.y", "q": "a.x a.y"},
        ),
        ("WITH RECURSIVE r AS (SELECT x FROM a) SELECT x FROM r", {"x": "a.x"}),
        ("SELECT CASE WHEN EXISTS (SELECT y FROM a) THEN x END AS n FROM a", {"n": "a.x"}),
        ("SELECT x, y FROM a MINUS SELECT y, x FROM a", {"x": "a.x", "y": "a.y"}),
        ("SELECT x, y FROM a INTERSECT SELECT id, x FROM a", {"x": "a.id a.x", "y": "a.x a.y"}),
        ("SELECT id, x, y FROM a UNION SELECT id, y, x FROM a", {"id": "a.id", "x": "?", "y": "?"}),
    ],
)
def test_recursion_existence_tests_and_set_operations(tmp_path, query, expected):
    assert lineage(view(tmp_path, f"CREATE VIEW v AS {query};")) == expected


def test_an_array_within_an_array_is_flattened_also_if_its_name_is_taken(tmp_path):
    found = view(
        tmp_path,
        "CREATE TYPE part AS REGISTER OF (serial:text); CREATE TYPE parts AS ARRAY OF part;"
        "CREATE TYPE box AS REGISTER OF (parts:parts); CREATE TYPE boxes AS ARRAY OF box;"
        "CREATE TABLE t I18N us_pst (parts:parts, boxes:boxes);"
        "CREATE VIEW v AS SELECT * FROM FLATTEN t AS v (v.boxes AS field0, field0.parts);",
    )
    assert lineage(found) == {"parts": "t.parts", "serial": "t.boxes"}


def test_a_view_that_is_used_only_in_a_condition_is_an_input(tmp_path):
    found = view(tmp_path, 'CREATE VIEW v AS SELECT x FROM a WHERE id IN (SELECT id FROM "Other DB"."B");')
    assert found.inputs == (("Other DB", "B"), ("shop", "a"))


def test_a_plain_union_goes_by_name_in_an_export_of_denodo_7(tmp_path):
    text = f"{SHOP}CREATE VIEW v AS SELECT x, y FROM a UNION SELECT y, x FROM a;"
    for version, origins in (("7.0 update 20190903", "a.x"), ("8.0", "a.x a.y")):
        export = read_text(tmp_path, f"# Generated with Denodo Platform {version}.\n{text}")
        assert lineage(views_of(export)["v"])["x"] == origins


@pytest.mark.parametrize(("context", "origins"), [("", "a.x"), ("CONTEXT ('formatted' = 'yes')", "?")])
def test_a_plain_union_that_denodo_wrote_goes_by_name_where_no_version_is_given(tmp_path, context, origins):
    statement = f"CREATE VIEW v AS SELECT x, y FROM a UNION SELECT y, x FROM a {context};"
    export = read_text(tmp_path, f"ENTER SINGLE USER MODE;{SHOP}{statement}EXIT SINGLE USER MODE;")
    assert lineage(views_of(export)["v"])["x"] == origins


def test_a_vector_is_a_type(tmp_path):
    found = view(
        tmp_path, "CREATE TABLE v I18N x (e:vector<float,8> (description = 'E'), f:vector<int, 2>, g:vector<long>);"
    )
    assert [(column.type, column.description) for column in found.columns] == [
        ("vector<float,8>", "E"),
        ("vector<int,2>", None),
        ("vector<long>", None),
    ]


def test_a_later_definition_replaces_an_earlier_one_and_an_implementation_may_come_later(tmp_path):
    found = view(
        tmp_path,
        "CREATE INTERFACE VIEW v (k:int, x:text, ) SET IMPLEMENTATION w (k = len(y)) FOLDER = '/I' TAGS (\"Gold\");"
        "CREATE VIEW w AS SELECT id FROM b; CREATE OR REPLACE VIEW W AS SELECT x, y FROM a;",
    )
    assert (lineage(found), found.folder, found.tags) == ({"k": "w.y", "x": "w.x"}, "/i", ("Gold",))


def test_an_interface_can_gain_and_lose_its_implementation(tmp_path):
    text = "CREATE INTERFACE VIEW v (x:text); ALTER INTERFACE VIEW v SET IMPLEMENTATION a;"
    assert lineage(view(tmp_path, text)) == {"x": "a.x"}
    found = view(tmp_path, f"{text} ALTER INTERFACE VIEW v DROP IMPLEMENTATION;")
    assert (found.inputs, found.inputs_complete) == ((), True)


@pytest.mark.parametrize(
    ("statement", "kind", "expected"),
    [
        ("CREATE MATERIALIZED TABLE v (k:int, m:text) FOLDER = '/m'", "materialized", {"k": "?", "m": "?"}),
        ("CREATE MATERIALIZED TABLE v (k INTEGER NOT NULL, m VARCHAR(9))", "materialized", {"k": "?", "m": "?"}),
        ("CREATE OR REPLACE MATERIALIZED TABLE shop.v AS SELECT x FROM a", "materialized", {"x": "a.x"}),
        ("SELECT x INTO v FROM a", "materialized", {"x": "a.x"}),
        ("CREATE SUMMARY VIEW v INTO ds RELATIONNAME = 's' AS SELECT max(x) AS m FROM a", "summary", {"m": "a.x"}),
        (
            "CREATE METRIC VIEW v SOURCES (f AS b, d AS shop.a) ASSOCIATIONS (f d ab LEFT) "
            "DIMENSIONS (who (name AS d.x), k AS f.id) METRICS (total AS sum(f.z))",
            "metric",
            {"name": "a.x", "k": "b.id", "total": "b.z"},
        ),
    ],
)
def test_every_kind_of_view_is_read(tmp_path, statement, kind, expected):
    found = view(tmp_path, statement)
    assert (found.kind, lineage(found), found.inputs_complete) == (kind, expected, "?" not in expected.values())


def test_a_type_is_stated_inferred_or_unknown(tmp_path):
    query = "SELECT id, cast('long', x) AS c, id + 1 AS s, (detail).note, p FROM a, (SELECT detail FROM b)"
    found = view(tmp_path, f"CREATE VIEW v AS {query} USING PARAMETERS (p:timestamp);")
    assert [(column.type, "type" in column.inferred) for column in found.columns] == [
        ("int", True),
        ("long", True),
        (UNKNOWN, True),
        ("text", True),
        ("timestamp", False),
    ]


def test_a_description_is_inherited_by_a_plain_reference_only_and_a_tag_never(tmp_path):
    found = view(tmp_path, "CREATE VIEW v (m (description = 'Own')) AS SELECT id AS k, id + 0 AS l, id AS m FROM a;")
    assert [(column.description, column.tags) for column in found.columns] == [("The key", ()), (None, ()), ("Own", ())]


def test_alter_and_drop_take_effect(tmp_path):
    export = read_text(
        tmp_path,
        f"{SHOP}CREATE VIEW v AS SELECT y FROM a; CREATE VIEW w AS SELECT z FROM b; CREATE VIEW u AS SELECT z FROM w;"
        "ALTER TABLE a (ALTER COLUMN x RENAME ex ALTER COLUMN y MODIFY int FALSE "
        "ALTER COLUMN y ADD (DESCRIPTION = 'Y'));"
        "ALTER TABLE a DROP PRIMARY KEY DESCRIPTION = 'New'; ALTER TABLE a RENAME first; ALTER VIEW v CACHE FULL;"
        "ALTER DATASOURCE JDBC ds RENAME main; DROP VIEW IF EXISTS b CASCADE; DROP VIEW IF EXISTS never;"
        "CREATE DATABASE gone; CREATE VIEW gone.g AS SELECT 1 AS n FROM dual(); DROP DATABASE IF EXISTS gone;",
    )
    views = views_of(export)
    assert (export.problems, sorted(views), lineage(views["v"])) == ((), ["first", "v"], {"y": "first.y"})
    assert (views["first"].description, views["first"].datasource) == ("New", ("shop", "jdbc", "main"))
    assert [
        (c.name, c.type, c.nullable, c.description, c.source_column, c.primary_key) for c in views["first"].columns
    ] == [
        ("id", "int", False, "The key", "ID", False),
        ("ex", "text", True, None, "X", False),
        ("y", "int", False, "Y", "Y", False),
    ]


ABOVE = (
    "CREATE FOLDER '/base'; CREATE FOLDER '/base/sub'; CREATE FOLDER '/sources'; CREATE FOLDER '/basement';"
    "ALTER FOLDER '/sources' MOVE DATASOURCE JDBC ds;"
    "CREATE VIEW v AS SELECT x FROM a; CREATE VIEW w AS SELECT x FROM v;"
    "CREATE VIEW u FOLDER = '/base/sub' AS SELECT z FROM b; CREATE VIEW t FOLDER = '/basement' AS SELECT z FROM b;"
    "CREATE ASSOCIATION r ENDPOINT p v (1) ENDPOINT q b (0,*) ADD MAPPING x = z;"
)


@pytest.mark.parametrize(
    ("statements", "left"),
    [
        ("DROP VIEW v CASCADE", "a b ds t u"),
        ("ALTER TABLE a RENAME c; DROP TABLE c CASCADE", "b ds t u"),
        ("DROP WRAPPER JDBC a CASCADE", "b ds t u"),
        ("DROP DATASOURCE JDBC IF EXISTS ds CASCADE", "b t u"),
        ("DROP FOLDER '/Base' CASCADE", "b ds t"),
        ("DROP FOLDER IF EXISTS '/sources' CASCADE", "b t u"),
        ("ALTER FOLDER '/base' RENAME '/top'; DROP FOLDER '/top/sub' CASCADE", "a b ds r t v w"),
        ("DROP FOLDER '/base'", "a b ds r t u v w"),
        ("DROP WRAPPER JDBC a CASCADE; CREATE WRAPPER JDBC a DATASOURCENAME = ds", "a b ds r t u v w"),
    ],
)
def test_a_drop_with_cascade_takes_along_what_is_built_on_it(tmp_path, statements, left):
    export = read_text(tmp_path, f"{SHOP}{ABOVE}{statements};")
    [shop] = export.databases
    assert export.problems == ()
    assert sorted(element.name for element in (*shop.views, *shop.datasources, *shop.associations)) == left.split()


@pytest.mark.parametrize("element", ["WRAPPER JDBC a", "DATASOURCE JDBC ds", "TABLE a"])
def test_a_drop_takes_nothing_along_if_an_unread_statement_may_have_made_the_element_again(tmp_path, element):
    export = read_text(tmp_path, f"{SHOP}{ABOVE}DROP {element} CASCADE; CREATE {element} OUTPUTSCHEMA (]]);")
    assert len(export.problems) == 1
    assert {"v", "w"} <= views_of(export).keys()


def test_the_drop_that_comes_before_a_creation_takes_nothing_from_files_that_were_read_earlier(tmp_path):
    earlier = f"CREATE TAG t ADD_TO (VIEWS (shop.b) COLUMNS ()); DROP DATABASE IF EXISTS shop CASCADE; {SHOP}"
    views = views_of(read_text(tmp_path, f"{earlier}DROP FOLDER IF EXISTS '/base' CASCADE; CREATE FOLDER '/base';"))
    assert (sorted(views), views["b"].tags) == (["a", "b"], ("t",))


def test_exports_that_each_make_the_same_folder_anew_keep_each_others_views(tmp_path):
    for name in "uv":
        (tmp_path / f"{name}.vql").write_text(
            "CONNECT DATABASE shop; DROP FOLDER IF EXISTS '/f' CASCADE; CREATE FOLDER '/f';"
            f"CREATE VIEW {name} FOLDER = '/f' AS SELECT 1 AS n FROM dual();"
        )
    assert sorted(views_of(read_export(tmp_path))) == ["u", "v"]


def test_a_dropped_tag_leaves_a_view_that_was_renamed(tmp_path):
    tagging = "CREATE TAG t ADD_TO (VIEWS (shop.a) COLUMNS (shop.a.x)); ALTER TABLE a RENAME v;"
    assert view(tmp_path, tagging).tags == ("t",)
    found = view(tmp_path, f"{tagging}DROP TAGS (t, pii) CASCADE;")
    assert (found.tags, [column.tags for column in found.columns]) == ((), [(), (), ()])


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER VIEW v QUERYPLAN = (HASH ORDERED) (ANY ANY)",
        "ALTER TABLE a CACHE INVALIDATE WHERE description = 'old' AND folder = 3",
        "ALTER TABLE a DECLARE VIEW INDEX description ON (x)",
        "ALTER WRAPPER JDBC a DATASOURCENAME = ds",
        "ALTER WRAPPER JDBC a SOURCECONFIGURATION (allowdelete = false)",
        "CREATE FOLDER '/f' DESCRIPTION 'Such as select products'",
        "CREATE ROLE view",
    ],
)
def test_a_statement_that_says_nothing_to_a_catalog_changes_nothing(tmp_path, statement):
    text = f"{SHOP}CREATE VIEW v (x (description = 'Own') TAGS (t)) AS SELECT x FROM a;"
    assert read_text(tmp_path, f"{text}{statement};").databases == read_text(tmp_path, text).databases


def test_the_alter_and_drop_forms_of_denodo_9(tmp_path):
    found = view(tmp_path, "ALTER TABLE a (ALTER COLUMN id DROP DESCRIPTION); DROP TAGS (t, pii) CASCADE;", "a")
    assert (found.columns[0].description, found.columns[0].tags) == (None, ())
    assert view(tmp_path, "CREATE SUMMARY VIEW s AS SELECT x FROM a; ALTER SUMMARY VIEW s RENAME TO v;").inputs


def test_alter_folder_moves_what_is_in_it(tmp_path):
    text = (
        f"{SHOP}CREATE VIEW v FOLDER = '/basement' AS SELECT x FROM a; ALTER FOLDER '/base/sub' MOVE TABLE b;"
        "ALTER FOLDER '/base' MOVE DATASOURCE JDBC ds; ALTER FOLDER '/Base' RENAME '/top/new' DESCRIPTION 'd';"
    )
    [shop] = read_text(tmp_path, text).databases
    assert [element.folder for element in (*shop.datasources, *shop.views)] == [
        "/top/new",
        "/top/new",
        "/top/new/sub",
        "/basement",
    ]
    assert not read_text(tmp_path, f"{text}ALTER FOLDER '/top' COPY VIEW v AS w;").databases[0].complete


def test_tags_are_assigned_and_withdrawn_by_their_own_statements(tmp_path):
    nothing = "(VIEWS () COLUMNS ())"
    found = view(
        tmp_path,
        f"CREATE TAGS (\"Hot\" DESCRIPTION = 'x' ADD_TO (VIEWS (shop.a) COLUMNS (shop.a.x, shop.a.y)) "
        f"REMOVE_FROM {nothing}, t);"
        f'ALTER TAG "Hot" ADD_TO {nothing} REMOVE_FROM (VIEWS () COLUMNS (shop.a.y)); DROP TAG pii CASCADE;',
        "a",
    )
    assert (found.tags, [column.tags for column in found.columns]) == (("Hot",), [(), ("Hot",), ()])


def test_statements_that_do_not_matter_are_skipped_without_a_word(tmp_path):
    idle = (
        f"CREATE USER u '{CANARY}' GRANT CONNECT,\nCREATE ON shop; CREATE OR REPLACE MAP I18N m ('a' = 'b');"
        "CREATE OR REPLACE VQL PROCEDURE p (n IN INTEGER) AS (m INTEGER;) BEGIN IF n > 0 THEN m := 1; END IF;"
        "EXECUTE 'DROP VIEW a'; RETURN ROW (m) VALUES (n); END; CREATE REMOTE TABLE r INTO ds AS SELECT * FROM a;"
        f"CREATE OR REPLACE JAR j '{'A' * 5_000_000}'; INSERT INTO m VALUES (';'); SET 'k' = 'v';;"
        "CREATE VIEW v AS SELECT x FROM a"
    )
    assert lineage(view(tmp_path, idle)) == {"x": "a.x"}


def test_a_base_view_over_a_query_names_its_tables_and_not_its_text(tmp_path):
    found = view(
        tmp_path,
        f"CREATE WRAPPER JDBC q DATASOURCENAME = shop.ds SQLSENTENCE = 'SELECT t.k FROM s.t WHERE p = ''{CANARY}'''"
        "OUTPUTSCHEMA (key = 'k'); CREATE TABLE v I18N x (key:int) ADD SEARCHMETHOD q (WRAPPER (jdbc q));",
    )
    assert found.source.queried.tables == ((None, "s", "t", (("k", "k"),), ()),)


def test_no_credential_leaves_the_reader_wherever_it_stands(world):
    text = f"""{SHOP}
    CREATE DATASOURCE DF f ROUTE FTP 'ftp.Class' 'ftp://u:{CANARY}@h/a.csv' 'login' '{CANARY}'
        DESCRIPTION = 'See https://u:{CANARY}@wiki/x';
    CREATE DATASOURCE JSON j ROUTE HTTP 'http.Class' GET 'https://h/{CANARY}?key={CANARY}' HEADERS ('A' = '{CANARY}');
    CREATE DATASOURCE XML x ROUTE LOCAL 'LocalConnection' VARIABLE path FILTER (DECRYPT PASSWORD = '{CANARY}');
    CREATE DATASOURCE JDBC o DATABASEURI = 'jdbc:oracle:thin:u/{CANARY}@h:1521:XE' PROPERTIES ('p' = '{CANARY}');
    CREATE VIEW v AS SELECT decrypt('{CANARY}', x) AS d, concat('https://h/?token={CANARY}', y) AS u FROM a
        WHERE x = '{CANARY}' CONTEXT ('password' = '{CANARY}');
    CREATE VIEW inside AS SELECT (SELECT max(z) FROM b CONTEXT ('password' = '{CANARY}')) AS m FROM a;
    CREATE VIEW w AS SELECT concat('https://h/?password=', '{CANARY}') AS u FROM a;
    CREATE VIEW bad AS SELECT '{CANARY}' '{CANARY}' ( FROM;
    CREATE DATASOURCE JDBC lost DESCRIPTION = 'no end USERPASSWORD = '{CANARY}';
CREATE VIEW worse AS SELECT x FROM '{CANARY}' WHERE {CANARY} ?;
    {CANARY};
    """
    export = read_text(world.folder, text)
    assert len(export.problems) == 4
    assert CANARY not in repr(export.problems)
    world.overrides["denodo.url"] = "file:export.vql"
    run = world.prepare()
    estate = read_estate(run.settings.denodo, run.request, Filters(), run.stop)
    assert {"v", "inside", "w"} <= views_of(estate).keys()
    assert CANARY not in repr(estate)
