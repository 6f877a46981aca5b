"""Random SELECTs whose lineage is known, in VQL and in each engine's dialect.

A query of constructs that the bridge handles gives exactly its edges. Any other gives no wrong edge, and says why it
may lack some.
"""

from itertools import count
from random import Random
from typing import NamedTuple

import pytest

from bridge.mapping.engines import ENGINES, engine_of
from bridge.mapping.sql.reader import read_query
from bridge.model.estate import UNKNOWN
from bridge.sources.vql.export import read_export

TABLES = {"t1": ("ca", "cb", "cc"), "t2": ("cc", "cb", "ca"), "t3": ("cd", "ca", "ce")}
QUERIES = 25


class Query(NamedTuple):
    sql: str
    columns: dict[str, frozenset]
    """The pairs of a table and its column that feed each column."""


class Writer:
    """Writes a random query. With `is_hard`, it also uses constructs whose lineage the query alone does not show."""

    def __init__(self, seed, *, is_hard, is_vql):
        self.random, self.is_hard, self.is_vql = Random(seed), is_hard, is_vql
        self.numbers, self.with_queries = count(), []

    def statement(self):
        query = self.query(3)
        clause = f"WITH {', '.join(self.with_queries)} " if self.with_queries else ""
        return query._replace(sql=clause + query.sql)

    def query(self, depth):
        first = self.select(depth)
        if not depth or self.random.random() < 0.7:
            return first
        if self.is_hard and len(first.columns) == 3 and not self.is_vql and self.random.random() < 0.7:
            table = self.random.choice(list(TABLES))
            second = Query(f"SELECT * FROM {table}", self.table(table).columns)
        else:
            second = self.select(depth - 1, width=len(first.columns))
        # Without a header, an export does not say how a plain UNION pairs its columns.
        word = "SQL UNION" if self.is_vql and not self.is_hard else "UNION"
        pairs = zip(first.columns.items(), second.columns.values(), strict=True)
        return Query(f"{first.sql} {word} ALL {second.sql}", {name: left | right for (name, left), right in pairs})

    def table(self, name):
        return Query(name, {column: frozenset([(name, column)]) for column in TABLES[name]})

    def source(self, depth):
        kind = self.random.choice(["table", "subquery", "with", *["hidden"] * self.is_hard]) if depth else "table"
        if kind == "table":
            return self.table(self.random.choice(list(TABLES)))
        if kind == "hidden":
            return Query("elsewhere" if self.is_vql else "rows_of(1)", {"cz": frozenset([("elsewhere", "cz")])})
        inner = self.query(depth - 1)
        if kind == "subquery":
            return inner._replace(sql=f"({inner.sql})")
        name, columns = f"w{next(self.numbers)}", self.random.sample(list(inner.columns), len(inner.columns))
        self.with_queries.append(f"{name} ({', '.join(columns)}) AS ({inner.sql})")
        return Query(name, dict(zip(columns, inner.columns.values(), strict=True)))

    def select(self, depth, width=None):
        sources = {f"s{next(self.numbers)}": self.source(depth) for _ in range(self.random.randint(1, 3))}
        visible = {
            f"{alias}.{name}": origins for alias, source in sources.items() for name, origins in source.columns.items()
        }
        names = [path.partition(".")[2] for path in visible]
        if len(sources) == 1 or self.is_hard:
            visible |= {
                name: origins for name, origins in zip(names, visible.values(), strict=True) if names.count(name) == 1
            }
        (first, first_source), *others = sources.items()
        text = f"{first_source.sql} {first}"
        for alias, source in others:
            kind = self.random.choice(["INNER", "LEFT", "RIGHT", "FULL OUTER"])
            text += f" {kind} JOIN {source.sql} {alias} ON {alias}.{next(iter(source.columns))} = 1"
        if self.random.random() < 0.3:
            text += f" WHERE {self.random.choice(list(visible))} IN (SELECT ce FROM t3)"
        if not width and self.random.random() < 0.2:
            return (
                Query(f"SELECT {first}.* FROM {text}", first_source.columns)
                if self.may_star(first_source)
                else self.select(depth)
            )
        outputs = self.random.sample(["ca", "cb", "cc", "cd", "ce"], width or self.random.randint(1, 3))
        qualified = {path: origins for path, origins in visible.items() if "." in path}
        # In some engines, a bare name may mean an alias of the same list.
        usable = {path: origins for path, origins in visible.items() if self.is_hard or path not in outputs}
        values = [self.value(usable, qualified, 2) for _ in outputs]
        items = ", ".join(f"{sql} AS {name}" for name, (sql, _) in zip(outputs, values, strict=True))
        return Query(
            f"SELECT {items} FROM {text}", {name: origins for name, (_, origins) in zip(outputs, values, strict=True)}
        )

    def may_star(self, source):
        """A star over a table hides the columns' positions, unless an export defines that table."""
        return self.is_hard or self.is_vql or source.sql not in TABLES

    def value(self, visible, qualified, depth):
        forms = ["{} + {}", "coalesce({}, {})", "CASE WHEN {} > 0 THEN {} ELSE 0 END", "max({}) OVER (PARTITION BY {})"]
        form = self.random.choice(["column"] * 4 + ["constant", "subquery", *forms]) if depth else "column"
        if form == "column":
            return self.random.choice(list(visible.items()))
        if form == "constant":
            return "1", frozenset()
        if form == "subquery":
            outer, origins = self.random.choice(list(qualified.items()))
            return f"(SELECT max(q.cd) + {outer} FROM t3 q WHERE q.ce = 1)", origins | {("t3", "cd")}
        (left, left_origins), (right, right_origins) = (self.value(visible, qualified, depth - 1) for _ in "lr")
        return form.format(left, right), left_origins | right_origins


@pytest.mark.many_cases
@pytest.mark.parametrize("is_hard", [False, True], ids=["handled", "hard"])
@pytest.mark.parametrize("scheme", [engine.schemes[0] for engine in ENGINES])
def test_an_engines_query_gives_its_edges_or_no_wrong_one_and_a_reason(scheme, is_hard):
    incomplete = 0
    for seed in range(QUERIES):
        sql, expected = Writer(f"{scheme}{seed}", is_hard=is_hard, is_vql=False).statement()
        query = read_query(sql, engine_of(scheme), list(expected))
        for output, origins in expected.items():
            sure, possible = (
                {
                    (table.table.lower(), name.lower())
                    for table in query.tables
                    for name, to in table[part]
                    if to == output
                }
                for part in (3, 4)
            )
            # This is what a scan of the tables would confirm.
            found = sure | {(table, column) for table, column in possible if column in TABLES[table]}
            assert found <= origins, sql
            assert found == origins or (is_hard and output in dict(query.untraced)), sql
            assert is_hard or (sure == origins and not query.untraced), sql
            incomplete += sure != origins
    assert bool(incomplete) == is_hard


@pytest.mark.parametrize("is_hard", [False, True], ids=["handled", "hard"])
def test_a_vql_query_gives_its_edges_or_no_wrong_one_and_a_reason(tmp_path, is_hard):
    queries = [Writer(seed, is_hard=is_hard, is_vql=True).statement() for seed in range(5 * QUERIES)]
    statements = [f"CREATE TABLE {name} I18N us ({':int, '.join(columns)}:int);" for name, columns in TABLES.items()]
    statements += (f"CREATE VIEW v{number} AS {query.sql};" for number, query in enumerate(queries))
    (tmp_path / "export.vql").write_text("\n".join(statements))
    export = read_export(tmp_path / "export.vql", database="shop")
    views, incomplete = {view.name: view for view in export.databases[0].views}, 0
    assert export.problems == ()
    for number, (sql, expected) in enumerate(queries):
        columns = {column.name: column for column in views[f"v{number}"].columns}
        assert columns.keys() == expected.keys() or not views[f"v{number}"].columns_complete, sql
        for name, column in columns.items():
            if column.origins is UNKNOWN:
                assert is_hard, sql
                assert column.reason, sql
                incomplete += 1
            else:
                assert {(origin.view.name, origin.name) for origin in column.origins} == expected[name], sql
    assert bool(incomplete) == is_hard
