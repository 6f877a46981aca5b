"""Says what each name in a FROM clause stands for: a table, a query of the WITH clause, or something hidden."""

import re

from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from bridge.mapping.engines import Engine, TableName
from bridge.mapping.sql.text import DATABASE_LINK, VARIABLE

_DUMMY_TABLES = {"sap": "dummy", "db2": "sysdummy1"}
_ALWAYS_RECURSIVE = ("sqlserver", "oracle", "db2", "snowflake")
"""In these engines, a query of the WITH clause may name itself without the word RECURSIVE."""
_EXPANDING_CALLS = (exp.Unnest, exp.Explode, exp.Inline, exp.GenerateSeries, exp.JSONTable, exp.XMLTable, exp.OpenJSON)
_EXPANDING_FUNCTION = re.compile(
    r"unnest|flatten|(pos)?explode(_outer)?|inline(_outer)?|stack|generate_series|generator|range|openjson|xmltable"
    r"|string_split|(regexp_)?(split|strtok_split)_to_table|jsonb?_(table|tuple|each|array_elements|to_record)\w*"
)


def find_with_queries(tree: exp.Expr, engine: Engine) -> dict[int, exp.CTE]:
    """Returns the query that each reference to one stands for, by the reference's `id`."""
    if engine.schemes[0] in _ALWAYS_RECURSIVE:
        for clause in tree.find_all(exp.With):
            clause.set("recursive", True)
    # The other engines store a name in one case, and the names have been given that case.
    ignores_case = engine.unquoted is str
    found = {}
    for scope in traverse_scope(tree):
        by_name = {name.lower(): source for name, source in scope.cte_sources.items()} if ignores_case else {}
        for table in scope.tables:
            source = None if table.db else scope.cte_sources.get(table.name) or by_name.get(table.name.lower())
            if source and (query := source.expression.find_ancestor(exp.CTE)):
                found[id(table)] = query
    for query in tree.find_all(exp.CTE):
        # The first branch cannot read the query itself, so the name there is a table's.
        for table in first_branch(query).find_all(exp.Table):
            if found.get(id(table)) is query:
                del found[id(table)]
    return found


def first_branch(query: exp.CTE) -> exp.Expr:
    branch: exp.Expr = query.this.unnest()
    while isinstance(branch, exp.SetOperation):
        branch = branch.this.unnest()
    return branch


def table_name(table: exp.Table) -> TableName | None:
    """Returns None for a function's result, a path, another server's table, or a name that is set at run time."""
    name = table.this
    if not isinstance(name, exp.Identifier) or name.args.get("temporary") or name.args.get("global_"):
        return None
    if any(re.search(f"{VARIABLE}|{DATABASE_LINK}|@|^/|://", part.name, re.IGNORECASE) for part in table.parts):
        return None
    return TableName(table.catalog or None, table.db or None, table.name)


def is_dummy(table: exp.Table, engine: Engine) -> bool:
    """Whether it is the engine's table of one row, for a query that reads nothing."""
    return table.name.lower() in ("dual", _DUMMY_TABLES.get(engine.schemes[0]))


def expanding_call(source: exp.Expr) -> exp.Expr | None:
    """Returns the call, if the source is a built-in function that makes its rows from its arguments alone."""
    call = source.this if isinstance(source, exp.Table | exp.Lateral | exp.TableFromRows) else source
    if isinstance(call, _EXPANDING_CALLS):
        return call
    name = call.name if isinstance(call, exp.Anonymous) else call.sql_name() if isinstance(call, exp.Func) else ""
    return call if _EXPANDING_FUNCTION.fullmatch(name.lower()) and not source.args.get("db") else None
