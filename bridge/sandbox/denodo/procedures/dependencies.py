"""The lineage procedures. All but GET_PUBLIC_VIEW_DEPENDENCIES spell the graph out path by path."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import View
from bridge.sandbox.denodo.lineage import DependencyGraph, DependencyNode, DependencyStep
from bridge.sandbox.denodo.procedure import Procedure, ProcedureCall
from bridge.sandbox.denodo.results import Row, booleans, integers, texts

# A real server does not say which name it could not find.
_FAILURE = "Error executing the stored procedure"
# Stacked diamonds double the paths at each level. Fail before memory runs out.
_MAX_ROWS = 5_000_000

_calls = itertools.count()


def _view_dependencies(call: ProcedureCall) -> list[Row]:
    lineage = DependencyGraph(call.context)
    return _RowWriter(call).rows(lineage.step(view) for view in _asked_views(call))


def _public_view_dependencies(call: ProcedureCall) -> list[Row]:
    shows_datasources = call.context.quirks.public_dependencies_show_datasources
    lineage, writer = DependencyGraph(call.context, shows_datasources=shows_datasources), _RowWriter(call)
    max_depth = call.inputs.get("input_max_depth", 1)
    rows = []
    for top in map(lineage.step, _asked_views(call)):
        level, seen = [top], {top}
        for depth in itertools.count(1):
            level = [lower for lower in _public_inputs(level) if lower not in seen or lower is top]
            rows += [writer.row(top, lower, depth) for lower in level]
            seen.update(level)
            level = [lower for lower in level if lower is not top]
            if depth == max_depth or not level:
                break
    random.Random(0).shuffle(rows)
    # This procedure has no `private_view`.
    return [(*row[:4], *row[5:]) for row in rows]


def _public_inputs(steps: Iterable[DependencyStep]) -> list[DependencyStep]:
    pending = [lower for step in steps for lower in step.inputs]
    for step in pending:
        if step.node.private:
            pending += step.inputs
    return list(dict.fromkeys(step for step in pending if not step.node.private))


def _column_dependencies(call: ProcedureCall) -> list[Row]:
    lineage, name = DependencyGraph(call.context), call.text("input_column_name")
    roots = []
    for view in _asked_views(call):
        if name is not None and name not in view.columns:
            raise VqlError(_FAILURE)
        roots += [lineage.step(view, (column,)) for column in view.columns if name in (None, column)]
    return _RowWriter(call).rows(roots)


def _asked_views(call: ProcedureCall) -> list[View]:
    """A name that matches nothing exactly is an error, while a hidden view just has no rows."""
    context = call.context
    database_name, name = call.text("input_view_database_name"), call.text("input_view_name")
    databases = [each for each in context.estate.databases.values() if database_name in (None, each.name)]
    if name is None:
        views = [view for database in databases for view in database.views.values()]
    else:
        views = [database.views[name] for database in databases if name in database.views]
    if (database_name is not None and not databases) or (name is not None and not views):
        raise VqlError(_FAILURE)
    views = [view for view in views if context.privileges.sees_view(view.database, view.name)]
    if context.quirks.invalid_view_fails_lineage and any(view.status != "OK" for view in views):
        raise VqlError(_FAILURE)
    return views


class _RowWriter:
    def __init__(self, call: ProcedureCall) -> None:
        self._quirks = call.context.quirks
        self._only_direct = call.wanted.get("depth") == 1
        # Each call numbers its nodes afresh, so a client that relies on stored identifiers fails.
        first = 1 + 7 * (next(_calls) % 1000)
        self._identifiers: dict[DependencyNode, int] = defaultdict(itertools.count(first).__next__)
        self._own_rows: dict[DependencyStep, list[Row]] = {}

    def rows(self, roots: Iterable[DependencyStep]) -> list[Row]:
        """Returns each root's rows, and the rows of each view beneath it, repeated for every path to that view."""
        rows: list[Row] = []
        roots = list(roots)
        # A condition on `depth` filters only after the server has built every row.
        _check_size(_rows_to_build(roots))
        for root in roots:
            for step, _ in [(root, 0), *self._beneath(root, only_direct=False)]:
                if step not in self._own_rows:
                    path_ends = self._beneath(step, only_direct=self._only_direct)
                    self._own_rows[step] = [self.row(step, lower, depth) for lower, depth in path_ends]
                rows += self._own_rows[step]
                _check_size(len(rows))
        # No order is promised. The seed is fixed so that a failure can be repeated.
        random.Random(0).shuffle(rows)
        return rows

    def _beneath(self, top: DependencyStep, *, only_direct: bool) -> list[tuple[DependencyStep, int]]:
        """The end and the depth of every path from `top`. A cycle is followed until it closes."""
        path_ends = []
        path = {top}
        stack = [(top, iter(top.inputs), 1)]
        while stack:
            step, remaining, depth = stack[-1]
            lower = next(remaining, None)
            if lower is None:
                path.remove(step)
                stack.pop()
                continue
            path_ends.append((lower, depth))
            is_hop = self._quirks.private_views_count_in_depth or not lower.node.private
            if not (only_direct and is_hop) and lower.inputs and lower not in path:
                _check_size(len(path_ends))
                path.add(lower)
                stack.append((lower, iter(lower.inputs), depth + is_hop))
        return path_ends

    def row(self, step: DependencyStep, lower: DependencyStep, depth: int) -> Row:
        view, dependency = step.node, lower.node
        database = dependency.database if self._quirks.dependency_database_is_own else view.database
        identifier = self._identifiers[dependency] if dependency.name else None
        about_view = self._identifiers[view], view.type, view.private
        if step.columns is None:
            return (
                *(view.database, view.name, *about_view),
                *(database, dependency.name, identifier, dependency.type, depth),
            )
        return (
            *(view.database, view.name, step.columns, *about_view),
            *(database, dependency.name, lower.columns, identifier, dependency.type),
            *(step.expression if depth == 1 else None, depth),
        )


def _rows_to_build(roots: list[DependencyStep]) -> int:
    """Counts the rows of every depth, without building them. A cycle counts as far as it closes."""
    paths: dict[DependencyStep, int] = {}
    rows: dict[DependencyStep, int] = {}
    entered: set[DependencyStep] = set()
    stack = list(roots)
    while stack:
        step = stack[-1]
        if step not in entered:
            entered.add(step)
            stack += (lower for lower in step.inputs if lower not in entered)
        elif stack.pop() not in paths:
            paths[step] = sum(1 + paths.get(lower, 0) for lower in step.inputs)
            rows[step] = paths[step] + sum(rows.get(lower, 0) for lower in step.inputs)
    return sum(rows[root] for root in roots)


def _check_size(rows: int) -> None:
    if rows > _MAX_ROWS:
        raise VqlError(f"The result would have more than {_MAX_ROWS:,} rows")


_VIEW_INPUTS = ("input_view_database_name", "input_view_name")
_ABOUT_VIEW = [*integers("view_identifier"), *texts("view_type"), *booleans("private_view")]
_ABOUT_DEPENDENCY = [*integers("dependency_identifier"), *texts("dependency_type")]

PROCEDURES = [
    Procedure(
        "VIEW_DEPENDENCIES",
        _view_dependencies,
        inputs=[*texts(*_VIEW_INPUTS), *booleans("include_tags", since=9)],
        outputs=[
            *texts("view_database_name", "view_name"),
            *_ABOUT_VIEW,
            *texts("dependency_database_name", "dependency_name"),
            *_ABOUT_DEPENDENCY,
            *integers("depth"),
        ],
    ),
    Procedure(
        "GET_PUBLIC_VIEW_DEPENDENCIES",
        _public_view_dependencies,
        inputs=[*texts(*_VIEW_INPUTS), *integers("input_max_depth")],
        outputs=[
            *texts("view_database_name", "view_name"),
            *_ABOUT_VIEW[:-1],
            *texts("dependency_database_name", "dependency_name"),
            *_ABOUT_DEPENDENCY,
            *integers("depth"),
        ],
        since=9,
    ),
    Procedure(
        "COLUMN_DEPENDENCIES",
        _column_dependencies,
        inputs=texts(*_VIEW_INPUTS, "input_column_name"),
        mandatory=_VIEW_INPUTS,
        outputs=[
            *texts("view_database_name", "view_name", "column_name"),
            *_ABOUT_VIEW,
            *texts("dependency_database_name", "dependency_name", "dependency_column_name"),
            *_ABOUT_DEPENDENCY,
            *texts("expression"),
            *integers("depth"),
        ],
    ),
]
