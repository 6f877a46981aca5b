"""Puts back the columns that sqlglot's parser has taken for something else."""

import re

from sqlglot import exp

_HAVE_LAMBDAS = ("databricks", "hive2", "snowflake", "trino", "presto", "awsathena", "athena", "clickhouse", "duckdb")
_METHOD = re.compile(r"value|query|exist|nodes|tostring|extract|get\w+|st_?\w+|isdescendantof", re.IGNORECASE)
"""The methods of the types for XML, shapes and hierarchies. Any other name after a dot may be a schema's function."""
_HOLD_NAMES = (exp.Column, exp.Table, exp.TableAlias, exp.Dot, exp.XMLElement, exp.DataType, exp.Lambda)


def repair(tree: exp.Expr, scheme: str) -> None:
    if scheme not in _HAVE_LAMBDAS:
        # In `f(doc -> 'key')`, the arrow is JSON's operator.
        for arrow in list(tree.find_all(exp.Lambda)):
            operands = [*(exp.column(name.copy()) for name in arrow.expressions), arrow.this]
            arrow.replace(exp.Tuple(expressions=operands))
    calls = [dot for dot in tree.find_all(exp.Dot) if isinstance(dot.expression, exp.Func)]
    for call in calls:
        if _path(call.this) is None:
            _restore_columns(call.this)
        elif _METHOD.fullmatch(call.expression.name):
            _make_column(call.this)


def _restore_columns(receiver: exp.Expr) -> None:
    """Before a method's dot, sqlglot turns each column into a bare name, because it expects a schema there."""
    names = [node for node in receiver.walk(prune=lambda node: _path(node) is not None) if _path(node)]
    for name in names:
        is_label = name.arg_key in ("alias", "using") or (
            isinstance(name.parent, exp.Anonymous) and name.arg_key == "this"
        )
        if not (is_label or isinstance(name.parent, _HOLD_NAMES)):
            _make_column(name)


def _make_column(node: exp.Expr) -> None:
    parts = (_path(node) or [])[:4]
    node.replace(exp.Column(**dict(zip(("this", "table", "db", "catalog"), reversed(parts), strict=False))))


def _path(node: exp.Expr) -> list[exp.Identifier] | None:
    """Returns the parts of a dotted name, or None for any other node."""
    parts = list(node.flatten()) if isinstance(node, exp.Dot) else [node]
    names = [part.copy() for part in parts if isinstance(part, exp.Identifier)]
    return names if len(names) == len(parts) else None
