"""Exports for tests: the shared ones, and small ones written on the spot."""

import json

from bridge.model.estate import UNKNOWN
from bridge.sources.vql.export import read_export
from tests.support.paths import shared_file

SHARED = ("training", "bank", "unicode")
CANARY = "canary-not-a-secret"

SHOP = f"""
CREATE OR REPLACE DATABASE shop 'What we sell';
CONNECT DATABASE shop;
CREATE OR REPLACE DATASOURCE JDBC ds
    DATABASEURI = 'jdbc:postgresql://db.example.com:5432/shop?password={CANARY}'
    USERNAME = 'app' USERPASSWORD = '{CANARY}' ENCRYPTED DATABASENAME = 'postgresql';
CREATE OR REPLACE WRAPPER JDBC a DATASOURCENAME=ds SCHEMANAME='public' RELATIONNAME='A'
    OUTPUTSCHEMA (id = 'ID' :'java.lang.Integer' (OPT) NOT NULL, x = 'X' :'java.lang.String', y = 'Y');
CREATE OR REPLACE TYPE line AS REGISTER OF (id:int, sku:text);
CREATE OR REPLACE TYPE lines AS ARRAY OF line;
CREATE OR REPLACE TYPE detail AS REGISTER OF (note:text, items:lines);
CREATE OR REPLACE TABLE a I18N us_pst (id:int (notnull, description = 'The key') TAGS (pii), x:text, y:text)
    FOLDER = '/Base' PRIMARY KEY ('id') CACHE OFF
    ADD SEARCHMETHOD a (I18N us_pst CONSTRAINTS (ADD id (any) OPT ANY) OUTPUTLIST (id, x, y) WRAPPER (jdbc a));
CREATE OR REPLACE TABLE b I18N us_pst (id:int, z:long, items:lines, detail:detail);
"""

QUERIES = {
    "SELECT * FROM a": {"id": "a.id", "x": "a.x", "y": "a.y"},
    'select distinct A.X, "y" AS "Why", id other from SHOP.A': {"x": "a.x", "Why": "a.y", "other": "a.id"},
    "SELECT shop.a.x, q.* FROM shop.a, (SELECT z FROM b) q": {"x": "a.x", "z": "b.z"},
    "SELECT x, z FROM a NESTED PARALLEL REVERSEORDER LEFT OUTER JOIN 4 b ON a.id = b.id": {"x": "a.x", "z": "b.z"},
    "SELECT z FROM (a AS l HASH ORDERED INNER JOIN b AS r ON l.id = r.id) MERGE FULL JOIN a ON 1 = 1": {"z": "b.z"},
    "SELECT id, z FROM a HASH NATURAL JOIN b": {"id": "a.id b.id", "z": "b.z"},
    "SELECT * FROM (SELECT x, id FROM a) JOIN (SELECT id FROM b) USING (id)": {"id": "a.id b.id", "x": "a.x"},
    "SELECT a.x FROM a CROSS JOIN (b INNER JOIN (a q) ON b.id = q.id)": {"x": "a.x"},
    "SELECT x, y FROM a SQL UNION ALL SELECT y, x FROM a": {"x": "a.x a.y", "y": "a.x a.y"},
    "SELECT x, id FROM a EXTENDED UNION ALL SELECT id, z FROM b": {"x": "a.x", "id": "a.id b.id", "z": "b.z"},
    "(SELECT id FROM a) UNION (SELECT z FROM b) ORDER BY id": {"id": "a.id b.z"},
    "SELECT id FROM a MINUS SELECT z FROM b INTERSECT SELECT id FROM b": {"id": "a.id b.id b.z"},
    "WITH c (k) AS (SELECT id FROM a), d AS (SELECT k FROM c) SELECT k FROM d": {"k": "a.id"},
    "WITH a AS (SELECT x AS id FROM a) SELECT id FROM a": {"id": "a.x"},
    "SELECT id, items_id, sku FROM FLATTEN b AS v (v.items)": {"id": "b.id", "items_id": "b.items", "sku": "b.items"},
    "SELECT * FROM FLATTEN shop.b AS v (v.detail.items)": {
        **{name: f"b.{name}" for name in ("id", "z", "items")},
        **dict.fromkeys(("note", "detail_items_id", "sku"), "b.detail"),
    },
    "SELECT v.sku, x FROM (FLATTEN b AS v (v.items) INNER JOIN a ON a.id = v.id)": {"sku": "b.items", "x": "a.x"},
    "WITH n AS (SELECT id, nest(x, y) AS r FROM a GROUP BY id) SELECT y FROM FLATTEN n AS v (v.r)": {"y": "a.x a.y"},
    "SELECT nest(*) AS n, register(x, a.y) AS r FROM a": {"n": "a.id a.x a.y", "r": "a.x a.y"},
    "SELECT (detail).note, (b.detail).items[0].sku AS s, items[1].id AS i FROM b": {
        "note": "b.detail",
        "s": "b.detail",
        "i": "b.items",
    },
    "SELECT z, (detail).* FROM b": {"z": "b.z", "note": "b.detail", "items": "b.detail"},
    "SELECT (q.r).* FROM (SELECT register(x, y) AS r FROM a) q": {"x": "a.x a.y", "y": "a.x a.y"},
    "SELECT cast('int', x) AS c, CAST(y AS DECIMAL(10, 2)) d, cast(x AS timestamp with time zone) e FROM a": {
        "c": "a.x",
        "d": "a.y",
        "e": "a.x",
    },
    "SELECT CASE WHEN x IS NOT NULL THEN y ELSE '' END AS c, case id when 1 then true end AS d FROM a": {
        "c": "a.x a.y",
        "d": "a.id",
    },
    "SELECT extract(YEAR FROM x) c, trim(LEADING '0' FROM y) d, substring(x FROM 1 FOR id) e, "
    "position(x IN y) f FROM a": {
        "c": "a.x",
        "d": "a.y",
        "e": "a.id a.x",
        "f": "a.x a.y",
    },
    "SELECT sum(id) OVER (PARTITION BY x ORDER BY y DESC NULLS LAST "
    "ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) s FROM a": {"s": "a.id a.x a.y"},
    "SELECT count(*) n, count(DISTINCT x) m, group_concat(DISTINCT ',', y) g, first(x) f FROM a HAVING n > 1": {
        "n": "",
        "m": "a.x",
        "g": "a.y",
        "f": "a.x",
    },
    "SELECT listagg(x, ',') WITHIN GROUP (ORDER BY y) l, left(x, 2) k, hash(y) h FROM a": {
        "l": "a.x a.y",
        "k": "a.x",
        "h": "a.y",
    },
    "SELECT DATE '2020-01-01' c, TIMESTAMP WITH TIME ZONE '1' + INTERVAL '1-2' YEAR(2) TO MONTH d, current_date e,"
    " {ROW('a', 1), ROW(x, 2)} f, -1.5e3 % 2 g, x || y h, null i, x = y AS j FROM a": {
        **dict.fromkeys("cde", ""),
        "f": "a.x",
        "g": "",
        "h": "a.x a.y",
        "i": "",
        "j": "a.x a.y",
    },
    "SELECT x FROM a WHERE x regexp_like '^a' AND y NOT LIKE 'a$%' ESCAPE '$' OR x containsor ('a', 'b') "
    "AND id NOT BETWEEN 1 AND 2 AND id IN (1, 2) AND x IS TRUE AND id <> ALL (SELECT id FROM b)": {"x": "a.x"},
    "SELECT (SELECT max(z) FROM b WHERE b.id = a.id) AS m FROM a WHERE EXISTS (SELECT 1 FROM b WHERE z = x)": {
        "m": "b.z"
    },
    "SELECT x, p FROM a WHERE id > p USING PARAMETERS (p : int 5) ORDER BY x DESC WITH CHECK OPTION "
    f"CONTEXT ('password' = '{CANARY}', DATAMOVEMENTPLAN = a : JDBC ds)": {"x": "a.x", "p": ""},
    "SELECT x FROM (SELECT a.x FROM a LIMIT) t OFFSET 5 LIMIT": {"x": "a.x"},
    "SELECT x FROM a OFFSET 5 ROW FETCH NEXT ROW ONLY": {"x": "a.x"},
    "SELECT x FROM a ORDER BY 1 OFFSET 5 ROWS FETCH FIRST 10 ROWS ONLY": {"x": "a.x"},
    "SELECT x -- don't; stop\n, /* it's; */ y # too\n FROM a // here\n LIMIT 5": {"x": "a.x", "y": "a.y"},
    "SELECT name, v.kind AS k FROM admin.get_views('a') AS v WHERE input_name = 'x'": {"name": "", "k": ""},
    "SELECT o.k, j FROM other.thing AS o": {"k": "thing.k", "j": "thing.j"},
    "SELECT k FROM other.one, other.two": {"k": "?"},
    "SELECT a.x FROM (SELECT x FROM a)": {"x": "a.x"},
    "SELECT a.id AS i, b.id AS j FROM (SELECT id FROM a), (SELECT id FROM b)": {"i": "a.id", "j": "b.id"},
    "SELECT thing.k FROM (SELECT * FROM other.thing)": {"k": "thing.k"},
    "SELECT q.trace AS trace FROM (SELECT x AS trace FROM a) q TRACE": {"trace": "a.x"},
    "SELECT sum(count(id)) OVER ( ) AS s FROM a": {"s": "a.id"},
    "SELECT b.id, b.sku FROM FLATTEN b AS v (v.items)": {"id": "b.id", "sku": "b.items"},
    "SELECT z, v.sku FROM FLATTEN (shop.b AS v, v.items)": {"z": "b.z", "sku": "b.items"},
    "SELECT * FROM FLATTEN (b.detail.items)": {"id": "b.detail", "sku": "b.detail"},
    "WITH n AS (SELECT nest(z, items) AS r FROM b) SELECT sku FROM FLATTEN (n AS v, v.r AS w, w.items)": {
        "sku": "b.items b.z"
    },
    "SELECT (SELECT max(z) FROM b CONTEXT ('k' = 'v')) AS m FROM a "
    "WHERE id IN (SELECT id FROM b WHERE z > 1 CONTEXT (SUBQUERYPLAN = (HASH ANY) ((ANY ANY))))": {"m": "b.z"},
    "SELECT x, p FROM a WHERE id IN (p) USING PARAMETERS (p MULTIVALUED : int (1, 2))": {"x": "a.x", "p": ""},
    "SELECT f(x, vector<float,2>[1, -2]) AS d, VECTOR<int, 1>[3] AS e FROM a": {"d": "a.x", "e": ""},
    "SELECT x FROM a GROUP BY GROUPING SETS ((x, y), (x), ())": {"x": "a.x"},
    "SELECT interval - 1 AS k, INTERVAL -1 DAY AS m FROM (SELECT id AS interval FROM a)": {"k": "a.id", "m": ""},
    "SELECT k, 1 AS one FROM Dual(), other.thing": {"k": "thing.k", "one": ""},
}
STATEMENTS = (
    "CREATE INTERFACE VIEW i (k:int TAGS (t), x:text) SET IMPLEMENTATION a (k = len(y)) DESCRIPTION = 'd';",
    "CREATE MATERIALIZED TABLE m (k INTEGER NOT NULL, PRIMARY KEY ('k')); SELECT x INTO shop.n FROM a;",
    "CREATE SUMMARY VIEW s (m:text) ADD SEARCHMETHOD s (WRAPPER (jdbc shop.a)) AS SELECT max(x) FROM a;",
    "CREATE METRIC VIEW q SOURCES (f AS b) DIMENSIONS (g (k AS f.id)) METRICS (total AS sum(f.z));",
    "ALTER TABLE a (ALTER COLUMN x RENAME e ALTER TAGS (VIEW (t) COLUMNS (y (t)))); ALTER TABLE b RENAME c;",
    "CREATE TAGS (t ADD_TO (VIEWS (shop.a) COLUMNS (shop.a.x)) REMOVE_FROM (VIEWS () COLUMNS ())); DROP TAG t CASCADE;",
    "CREATE ASSOCIATION r REFERENTIAL CONSTRAINT ENDPOINT p a PRINCIPAL (1) ENDPOINT q b (0,*) ADD MAPPING id = id;",
    "CREATE DATASOURCE DF f ROUTE S3 'c' 's3://b:1/' FILENAMEPATTERN = 'a'; ALTER DATASOURCE JDBC ds RENAME d;",
    "CREATE WRAPPER JDBC a DATASOURCENAME = ds SQLSENTENCE = 'SELECT t.X FROM s.t' OUTPUTSCHEMA (x = 'X');",
    "CREATE DATABASE d 'x'; CONNECT DATABASE d; CREATE VIEW shop.w AS SELECT * FROM shop.a; CLOSE; DROP DATABASE d;",
    "ALTER FOLDER '/base' RENAME '/b'; ALTER FOLDER '/b' MOVE VIEW b; ALTER FOLDER '/b' MOVE DATASOURCE JDBC ds;",
    "CREATE FOLDER '/base'; DROP FOLDER '/base' CASCADE; DROP WRAPPER JDBC a CASCADE; DROP DATASOURCE JDBC ds CASCADE;",
)
"""With the queries, the seeds for fuzzing."""


def twin(name):
    return json.loads(shared_file(f"estates/{name}.json").read_bytes())


def read_text(folder, text, **options):
    (folder / "export.vql").write_text(text, "utf-8")
    return read_export(folder / "export.vql", **options)


def views_of(export):
    return {view.name: view for database in export.databases for view in database.views}


def lineage(view):
    """Each column's origins, as in `a.id b.id`. A question mark where they are unknown."""
    return {
        column.name: "?" if column.origins is UNKNOWN else " ".join(f"{o.view.name}.{o.name}" for o in column.origins)
        for column in view.columns
    }


def sync_export(world, export, *databases, **request):
    """`export` is a path, or the text of one."""
    if isinstance(export, str):
        (world.folder / "export.vql").write_text(export, "utf-8")
    world.overrides["denodo.url"] = "file:export.vql" if isinstance(export, str) else export.as_uri()
    try:
        return world.sync(*databases, **request)
    finally:
        del world.overrides["denodo.url"]
