"""From a base view's SQL query to the table columns that feed each of its columns."""

import pytest

from bridge.mapping.engines import engine_of
from bridge.mapping.sql.reader import read_query


def lineage(scheme, sql, outputs):
    """By output: `table.column` feeds it, `table.column?` does if the table has it, and `!reason` explains a gap."""
    query = read_query(sql, engine_of(scheme), outputs)
    found = {output: [] for output in outputs}
    for table in query.tables:
        for pairs, doubt in ((table.columns, ""), (table.possible, "?")):
            for column, output in pairs:
                found[output].append(f"{table.table}.{column}{doubt}".lower())
    for output, reason in query.untraced:
        found[output].append(f"!{reason}")
    return {output: " ".join(sorted(origins)) for output, origins in found.items()}


CASES = [
    # Joins
    ("postgresql", "SELECT a.x, y FROM a JOIN b ON a.i = b.i", {"x": "a.x", "y": "a.y? b.y?"}),
    ("postgresql", "SELECT * FROM a, b", {"x": "a.x? b.x?"}),
    ("postgresql", "SELECT x FROM (SELECT x FROM a) l CROSS JOIN b", {"x": "a.x"}),
    ("postgresql", "SELECT i FROM a JOIN b USING (i)", {"i": "a.i b.i"}),
    ("postgresql", "SELECT i FROM a LEFT JOIN b USING (i)", {"i": "a.i"}),
    ("postgresql", "SELECT * FROM a RIGHT JOIN b USING (i)", {"i": "b.i"}),
    ("postgresql", "SELECT i, b.i AS j FROM a FULL JOIN b USING (i)", {"i": "a.i b.i", "j": "b.i"}),
    ("postgresql", "SELECT i FROM a NATURAL JOIN b", {"i": "a.i? b.i?"}),
    ("postgresql", "SELECT i FROM a NATURAL LEFT JOIN b", {"i": "!ambiguous a.i?"}),
    ("postgresql", "SELECT * FROM (SELECT i, x FROM a) l NATURAL JOIN (SELECT i FROM b) r", {"i": "a.i b.i"}),
    ("postgresql", "SELECT c.x, b.y FROM a JOIN (b JOIN c ON true) ON true", {"x": "c.x", "y": "b.y"}),
    ("databricks", "SELECT x FROM a LEFT SEMI JOIN b ON a.i = b.i", {"x": "a.x"}),
    ("databricks", "SELECT * FROM a LEFT ANTI JOIN b ON a.i = b.i", {"x": "a.x"}),
    ("snowflake", "SELECT b.x FROM a ASOF JOIN b MATCH_CONDITION (a.t >= b.t)", {"X": "b.x"}),
    ("oracle", "SELECT a.x, b.y FROM a, b WHERE a.i = b.i (+)", {"X": "a.x", "Y": "b.y"}),
    ("postgresql", "SELECT s1.t.x FROM s1.t JOIN s2.t ON true", {"x": "!ambiguous"}),
    ("sqlserver", "SELECT dbo.a.x, b.y FROM dbo.a (NOLOCK) JOIN c b (NOLOCK) ON 1 = 1", {"x": "a.x", "y": "c.y"}),
    ("sqlserver", "SELECT TOP 5 n = x FROM a WITH (NOLOCK, INDEX(i)) OPTION (RECOMPILE)", {"n": "a.x"}),
    # Subqueries
    ("postgresql", "SELECT x FROM a WHERE x IN (SELECT y FROM b)", {"x": "a.x"}),
    ("postgresql", "SELECT (SELECT max(y) + a.z FROM b WHERE b.i = a.i) AS x FROM a", {"x": "a.z b.y"}),
    ("postgresql", "SELECT EXISTS (SELECT y FROM b) AS x FROM a", {"x": ""}),
    ("postgresql", "SELECT a.x IN (SELECT y FROM b) AS z FROM a", {"z": "a.x b.y"}),
    ("postgresql", "SELECT l.n FROM a, LATERAL (SELECT a.x + b.y AS n FROM b) l", {"n": "a.x b.y"}),
    ("sqlserver", "SELECT l.n FROM a OUTER APPLY (SELECT TOP 1 a.x + b.y AS n FROM b) l", {"n": "a.x b.y"}),
    ("sqlserver", "SELECT v.n FROM a CROSS APPLY (VALUES (a.x), (a.y)) v (n)", {"n": "a.x a.y"}),
    ("sqlserver", "SELECT (SELECT ',' + b.y FROM b FOR XML PATH('')) AS n FROM a", {"n": "b.y"}),
    ("sqlserver", "SELECT x FROM a FOR JSON AUTO", {"x": "!not_understood"}),
    ("postgresql", "SELECT n FROM (VALUES (1), (2)) v (n)", {"n": ""}),
    ("postgresql", "SELECT x FROM (SELECT x, y FROM a) s (y, x)", {"x": "a.y"}),
    ("postgresql", "SELECT x FROM a AS s (x)", {"x": "!ambiguous"}),
    ("postgresql", "SELECT x FROM ((SELECT y AS x FROM a)) s", {"x": "a.y"}),
    # WITH
    ("postgresql", "(WITH c(y, x) AS (SELECT x, y FROM a) SELECT x FROM c); -- done", {"x": "a.y"}),
    ("postgresql", "WITH a AS (SELECT y AS x FROM a) SELECT x FROM a", {"x": "a.y"}),
    ("sqlserver", "WITH Top5 AS (SELECT y AS x FROM a) SELECT X FROM top5", {"x": "a.y"}),
    (
        "postgresql",
        "WITH RECURSIVE r (p, q) AS (SELECT x, 0 FROM a UNION ALL SELECT b.y, r.p FROM r, b) SELECT * FROM r",
        {"p": "a.x b.y", "q": "a.x b.y"},
    ),
    ("sqlserver", "WITH r AS (SELECT x FROM a UNION ALL SELECT r.x + b.y FROM r, b) SELECT x FROM r", {"x": "a.x b.y"}),
    # Set operations
    ("postgresql", "SELECT x FROM a UNION SELECT y FROM b INTERSECT SELECT z FROM c", {"x": "a.x b.y c.z"}),
    ("oracle", "SELECT x FROM a MINUS SELECT y FROM b", {"X": "a.x"}),
    ("postgresql", "SELECT * FROM a UNION ALL SELECT * FROM b", {"y": "!ambiguous a.y"}),
    ("postgresql", "SELECT x, y FROM a UNION ALL SELECT * FROM b", {"y": "!ambiguous a.y"}),
    ("snowflake", "SELECT x, y FROM a UNION ALL BY NAME SELECT y, z FROM b", {"X": "a.x", "Y": "a.y b.y", "Z": "b.z"}),
    ("bigquery", "SELECT x, y FROM a UNION ALL CORRESPONDING SELECT y, x FROM b", {"x": "!not_understood"}),
    # Stars
    ("postgresql", "SELECT *, x AS z FROM a", {"y": "a.y", "z": "a.x"}),
    ("postgresql", "SELECT b.* FROM a JOIN b ON true", {"y": "b.y"}),
    ("postgresql", "SELECT *, upper(x) FROM a", {"upper": "a.upper?"}),
    ("snowflake", "SELECT * RENAME (x AS y, y AS x) FROM a", {"X": "a.y", "Y": "a.x", "Z": "a.z"}),
    ("snowflake", "SELECT * REPLACE (y + z AS x) FROM a", {"X": "a.y a.z", "Y": "a.y"}),
    ("bigquery", "SELECT a.* EXCEPT (x), b.* FROM a, b", {"x": "b.x"}),
    ("snowflake", "SELECT * ILIKE '%x%' FROM a", {"X": "!not_understood"}),
    ("bigquery", "SELECT address.* FROM a", {"city": "!not_understood"}),
    ("postgresql", "SELECT (address).* FROM a", {"city": "!not_understood"}),
    ("postgresql", "SELECT count(*) AS n, count(a.*) AS m FROM a", {"n": "", "m": ""}),
    ("snowflake", "SELECT hash(*) AS n FROM a", {"N": "!ambiguous"}),
    # PIVOT and UNPIVOT
    ("sqlserver", "SELECT * FROM a UNPIVOT (v FOR k IN (q1, q2)) u", {"v": "a.q1 a.q2", "k": "", "x": "a.x"}),
    ("sqlserver", "SELECT p.n, x FROM a PIVOT (SUM(v) FOR k IN ([n], [s])) p", {"n": "a.v", "x": "a.x"}),
    ("sqlserver", "SELECT * FROM (SELECT x, k, y AS v FROM a) s PIVOT (SUM(v) FOR k IN ([n])) p", {"n": "a.y"}),
    ("sqlserver", "WITH c AS (SELECT k, y AS v FROM a) SELECT n FROM c PIVOT (SUM(v) FOR k IN (n)) p", {"n": "a.y"}),
    ("oracle", "SELECT * FROM a PIVOT (SUM(v) FOR k IN ('n' AS n))", {"N": "a.v"}),
    ("oracle", "SELECT * FROM a PIVOT (SUM(v) AS s FOR k IN ('n' AS n))", {"N_S": "!not_understood"}),
    ("snowflake", "SELECT * FROM a PIVOT (SUM(v) FOR k IN (ANY))", {"'n'": "!not_understood"}),
    (
        "snowflake",
        "SELECT * FROM a MATCH_RECOGNIZE (MEASURES x AS m PATTERN (p) DEFINE p AS true)",
        {"M": "!not_understood"},
    ),
    # Arrays, structs and documents
    ("bigquery", "SELECT address.city, a.address.zip FROM a", {"city": "a.address", "zip": "a.address"}),
    ("bigquery", "SELECT e.sku, a.x FROM a, UNNEST(a.lines) e", {"sku": "a.lines", "x": "a.x"}),
    ("bigquery", "SELECT sku FROM a, UNNEST(lines)", {"sku": "!ambiguous a.sku?"}),
    ("bigquery", "SELECT e FROM a, a.lines e", {"e": "a.lines"}),
    ("postgresql", "SELECT e, a.x FROM a, unnest(a.tags) AS e", {"e": "a.tags", "x": "a.x"}),
    ("postgresql", "SELECT e.value FROM a, jsonb_each(a.doc) e", {"value": "a.doc"}),
    ("hive2", "SELECT x, e FROM a LATERAL VIEW explode(tags) t AS e", {"x": "a.x", "e": "a.tags"}),
    ("snowflake", "SELECT x, f.value:sku AS sku FROM a, LATERAL FLATTEN(input => doc) f", {"X": "a.x", "SKU": "a.doc"}),
    ("sqlserver", "SELECT s.value FROM a CROSS APPLY STRING_SPLIT(a.tags, ',') s", {"value": "a.tags"}),
    ("databricks", "SELECT transform(tags, t -> upper(t.name)) AS n FROM a", {"n": "a.tags"}),
    ("postgresql", "SELECT row_to_json(a) AS n FROM a", {"n": "!ambiguous a.a?"}),
    ("postgresql", "SELECT coalesce(x -> 'k', y) AS n FROM a", {"n": "a.x a.y"}),
    ("postgresql", "SELECT e.value FROM a, jsonb_array_elements(doc -> 'items') e", {"value": "a.doc"}),
    ("mysql", "SELECT JSON_UNQUOTE(doc -> '$.name') AS n FROM a", {"n": "a.doc"}),
    ("sqlserver", "SELECT j.n FROM a CROSS APPLY OPENJSON(a.doc) WITH (n int) j", {"n": "a.doc"}),
    ("sqlserver", "SELECT doc.value('/k', 'int') + a.geo.STAsText() + dbo.f(x) AS n FROM a", {"n": "a.doc a.geo a.x"}),
    (
        "sqlserver",
        "SELECT (SELECT ',' + b.y FROM b FOR XML PATH(''), TYPE).value('.', 'text') AS n FROM a",
        {"n": "b.y"},
    ),
    ("oracle", "SELECT XMLAGG(XMLELEMENT(e, x || ',')).EXTRACT('//text()').getclobval() AS n FROM a", {"N": "a.x"}),
    ("databricks", "SELECT _metadata.file_path AS n FROM a", {"n": ""}),
    ("snowflake", "SELECT IDENTIFIER('x') AS n FROM a", {"N": "!not_understood"}),
    # Names that may belong to a table or to something else
    ("postgresql", "SELECT l.n FROM a, LATERAL (SELECT x * b.y AS n FROM b) l", {"n": "!ambiguous b.x? b.y"}),
    ("bigquery", "SELECT (SELECT x + e FROM UNNEST(a.tags) e) AS n FROM a", {"n": "!ambiguous a.tags"}),
    ("postgresql", 'WITH "A" AS (SELECT y AS x FROM b) SELECT x FROM a', {"x": "a.x"}),
    ("snowflake", "WITH a AS (SELECT y AS x FROM a UNION ALL SELECT z FROM b) SELECT x FROM a", {"X": "a.y b.z"}),
    ("oracle", "SELECT object_id FROM a", {"OBJECT_ID": "a.object_id"}),
    ("informix", "SELECT today, DATEDIFF(day, x, z) AS n FROM a", {"today": "a.today?", "n": "a.day? a.x a.z"}),
    ("awsathena", "SELECT date_diff('day', x, date_add('day', 1, y)) AS n FROM a", {"n": "a.x a.y"}),
    ("sybase", "SELECT CONVERT(varchar, x) AS n FROM a", {"n": "a.x"}),
    ("postgresql", "SELECT date_trunc(grain, x) AS n FROM a", {"n": "a.grain? a.x"}),
    ("sap", "SELECT TOP 5 x FROM a WITH HINT (NO_CS_JOIN)", {"X": "a.x"}),
    ("db2", "SELECT x DAYS + y AS n, count(*) AS m FROM a", {"N": "a.x a.y", "M": ""}),
    # Aliases and windows
    ("snowflake", "SELECT trim(x) AS x, upper(x) AS y FROM a", {"Y": "a.x"}),
    ("snowflake", "SELECT x * 2 AS y, y + 1 AS z FROM a", {"Z": "!ambiguous a.y?"}),
    ("snowflake", "SELECT x * 2 AS y, y + 1 AS z FROM (SELECT x FROM a)", {"Z": "a.x"}),
    ("postgresql", "SELECT x * 2 AS y, y + 1 AS z FROM a", {"z": "a.y"}),
    ("teradata", "SEL y + 1 AS z, x * 2 AS y FROM a", {"z": "!ambiguous a.y?"}),
    ("postgresql", "SELECT sum(x) OVER w AS n FROM a WINDOW w AS (PARTITION BY y)", {"n": "a.x a.y"}),
    (
        "postgresql",
        'SELECT "X" AS p, x AS q, y::text FROM (SELECT u AS "X", v AS x, y FROM a) s',
        {"p": "a.u", "q": "a.v"},
    ),
    ("postgresql", "SELECT x::text FROM a", {"x": "a.x"}),
    # Pseudo-columns and dates
    (
        "oracle",
        "SELECT rownum + level + ora_rowscn + s.nextval + sysdate + uid + x AS n, a.rowid AS r FROM a",
        {"N": "a.x", "R": ""},
    ),
    ("oracle", "SELECT sysdate AS n FROM dual", {"N": ""}),
    (
        "postgresql",
        "SELECT level, ctid, user AS u, current_schema AS s FROM a",
        {"level": "a.level", "ctid": "", "u": "", "s": ""},
    ),
    ("sqlserver", "SELECT system_user AS u, [user] AS v FROM a", {"u": "", "v": "a.user"}),
    ("bigquery", "SELECT _PARTITIONTIME AS n FROM a", {"n": ""}),
    ("snowflake", "SELECT metadata$action AS n, $1 AS m FROM a", {"N": "", "M": "!not_understood"}),
    ("teradata", "LOCKING ROW FOR ACCESS SELECT date - x AS n FROM a", {"n": "a.x"}),
    (
        "sqlserver",
        "SELECT DATEADD(dd, DATEDIFF(month, x, y), z) + DATEPART(yy, u) + DATENAME(dw, v) AS n FROM a",
        {"n": "a.u a.v a.x a.y a.z"},
    ),
    (
        "sqlserver",
        "SELECT DATEFROMPARTS(year, month, 1) AS n, CONVERT(date, x, 112) AS m FROM a",
        {"n": "a.month a.year", "m": "a.x"},
    ),
    ("sqlserver", "SELECT DATE_BUCKET(week, 1, x) AS n FROM a", {"n": "a.week? a.x"}),
    (
        "snowflake",
        "SELECT date_trunc(month, x) + date_part(year, y) + last_day(z, week) AS n FROM a",
        {"N": "a.x a.y a.z"},
    ),
    (
        "bigquery",
        "SELECT DATE_DIFF(x, DATE_TRUNC(y, WEEK(MONDAY)), DAY) + EXTRACT(ISOWEEK FROM z) AS n FROM a",
        {"n": "a.x a.y a.z"},
    ),
    ("mysql", "SELECT TIMESTAMPDIFF(YEAR, x, y) + DATE_ADD(z, INTERVAL u DAY) AS n FROM a", {"n": "a.u a.x a.y a.z"}),
    ("redshift", "SELECT DATEDIFF(day, x, sysdate) + DATE_PART(dow, y) AS n FROM a", {"n": "a.x a.y"}),
    ("db2", "SELECT CURRENT DATE - x DAYS + 1 MONTH AS n, y + 2 YEARS FROM a FOR READ ONLY WITH UR", {"N": "a.x"}),
    ("sap", "SELECT add_days(current_utcdate, x) AS n FROM a", {"N": "a.x"}),
    # Denodo's variables
    ("postgresql", "SELECT x + @{p q} AS n, @r AS m FROM a WHERE @WHEREEXPRESSION", {"n": "a.x", "m": "!parameter"}),
    ("postgresql", "SELECT * FROM a WHERE i = @wanted AND m = 'a@b'", {"WANTED": "!parameter a.wanted?", "b": "a.b"}),
    ("postgresql", r"SELECT x \^ 2 AS n FROM a WHERE tags \@> array['new'] -- it's @ok", {"n": "a.x"}),
    # Sources that cannot be named
    ("sqlserver", "SELECT a.x, f.y FROM a JOIN dbo.stock_on(1) f ON 1 = 1", {"x": "a.x", "y": "!hidden_source"}),
    ("sqlserver", "SELECT x FROM far.shop.dbo.a", {"x": "!hidden_source"}),
    ("oracle", 'SELECT x FROM "A"@far.example.com', {"X": "!hidden_source"}),
    ("oracle", "SELECT x FROM s.a@far", {"X": "!hidden_source"}),
    ("oracle", "SELECT x FROM TABLE(rows_of(1))", {"X": "!hidden_source"}),
    ("postgresql", "SELECT x FROM t_@{Y}", {"x": "!hidden_source"}),
    ("postgresql", "SELECT x FROM @T", {"x": "!hidden_source"}),
]


@pytest.mark.parametrize(("scheme", "sql", "expected"), CASES, ids=[f"{case[0]}: {case[1]}" for case in CASES])
def test_a_query_gives_its_edges_or_a_reason(scheme, sql, expected):
    assert lineage(scheme, sql, list(expected)) == expected
    query = read_query(sql, engine_of(scheme), list(expected))
    assert query.has_hidden_source == ("!hidden_source" in expected.values())
    assert {table.table.lower() for table in query.tables} <= {"a", "b", "c", "t"}


@pytest.mark.parametrize(
    ("scheme", "sql", "tables", "column"),
    [
        ("oracle", 'select "mixed" x from fin.ledger', [(None, "FIN", "LEDGER")], "mixed"),
        (
            "postgresql",
            'SELECT Net AS x FROM "EMP" WHERE i IN (SELECT i FROM B)',
            [(None, None, "EMP"), (None, None, "b")],
            "net",
        ),
        (
            "sqlserver",
            "SELECT O.[Net Sum] x FROM shop.dbo.[Order Lines] o",
            [("shop", "dbo", "Order Lines")],
            "Net Sum",
        ),
        ("bigquery", "SELECT Net x FROM `my-project.sales.Orders`", [("my-project", "sales", "Orders")], "Net"),
    ],
)
def test_names_have_the_case_in_which_the_engine_stores_them(scheme, sql, tables, column):
    found = read_query(sql, engine_of(scheme), ["x"]).tables
    assert ([table[:3] for table in found], found[0].columns) == (tables, ((column, "x"),))


def test_a_table_that_an_interpolation_function_may_add_is_reported():
    sql = 'SELECT x FROM a ^ExecuteIfIsNotNull("UNION SELECT y FROM b WHERE k = ", @p, "", "")'
    assert read_query(sql, engine_of("postgresql"), ["x"]).has_hidden_source


@pytest.mark.parametrize("step", ["SELECT x + x + x AS x FROM c{0}", "SELECT * FROM c{0} l, c{0} r"])
def test_a_long_chain_of_queries_does_not_take_exponential_time(step):
    chain = "".join(f", c{number + 1} AS ({step.format(number)})" for number in range(30))
    assert lineage("postgresql", f"WITH c0 AS (SELECT * FROM a){chain} SELECT x FROM c30", ["x"])["x"] in (
        "a.x",
        "a.x?",
    )


@pytest.mark.parametrize(
    "sql", ["", "CALL p()", "SELECT 'open", "SELECT x INTO t FROM a", "SELECT 1; SELECT 2", "SELECT " + "(" * 5000]
)
def test_what_is_no_query_is_not_read(sql):
    assert read_query(sql, engine_of("postgresql"), ["x"]) is None
