"""Traces columns through PIVOT and UNPIVOT."""

from collections.abc import Callable

from sqlglot import exp

from bridge.mapping.sql.relations import NOT_UNDERSTOOD, Relation, Trace, combined, side_by_side

_HANDLED = {"expressions", "fields", "unpivot", "alias", "columns", "include_nulls", "default_on_null"}
_HANDLED |= {"identify_pivot_strings", "prefixed_pivot_columns", "pivot_column_naming", "value_columns_first"}


def pivoted(source: Relation, pivot: exp.Pivot, trace_of: Callable[[exp.Expr], Trace]) -> Relation:
    """Handles one value column and one list. In any other form, the engines differ in how they name the columns."""
    opaque = Relation.opaque(NOT_UNDERSTOOD)
    parts = {part for part, value in pivot.args.items() if value}
    if len(pivot.expressions) != 1 or len(pivot.fields) != 1 or pivot.alias_column_names or parts - _HANDLED:
        return opaque
    (value,), (clause,) = pivot.expressions, pivot.fields
    if not (isinstance(clause, exp.In) and isinstance(clause.this, exp.Column | exp.Identifier) and clause.expressions):
        return opaque
    if pivot.unpivot:
        listed = [item.this if isinstance(item, exp.Alias) else item for item in clause.expressions]
        if not all(isinstance(item, exp.Column | exp.Identifier) for item in (value, *listed)):
            return opaque
        consumed = [item.name for item in listed]
        values = combined(source.find(name) or NOT_UNDERSTOOD for name in consumed)
        # The other new column holds the names of the listed columns, and none of their values.
        added = [(value.name, values), (clause.this.name, Trace())]
    else:
        names = [item.alias or (item.name if isinstance(item, exp.Column) else "") for item in clause.expressions]
        if isinstance(value, exp.Alias) or not all(names):
            return opaque
        consumed = [clause.this.name, *(column.name for column in value.find_all(exp.Column))]
        added = [(name, trace_of(value)) for name in names]
    # The engines differ in the order of the columns, so the result must not count as fully listed.
    return side_by_side([source.without(consumed), Relation(added, lambda name: None)])
