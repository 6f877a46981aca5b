"""The dependency graph as the server shows it to one account: with private views, without what is hidden."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from bridge.sandbox.denodo.context import Context
from bridge.sandbox.denodo.estate import Column, ColumnRef, View, ViewRef
from bridge.sandbox.denodo.privileges import Level

_COUNTS_ROWS = re.compile(r"\bcount\s*\(\s*\*\s*\)", re.IGNORECASE)
_VIEW_TYPES = {
    "base": "Base View",
    "interface": "Interface",
    "materialized": "Materialized Table",
    "summary": "Summary",
    "metric": "Metric",
}


@dataclass(frozen=True, slots=True)
class DependencyNode:
    """A view, a private view or a data source, as the rows name it."""

    database: str | None
    name: str | None
    type: str | None
    private: bool = False


@dataclass(eq=False)
class DependencyStep:
    """A node, or some of its columns, on a path through the graph."""

    node: DependencyNode
    columns: str | None = None
    expression: str | None = None
    # Called late, so that cycles and long chains need no recursion.
    find_inputs: Callable[[], list["DependencyStep"]] = field(default=list)

    @cached_property
    def inputs(self) -> list["DependencyStep"]:
        return list(dict.fromkeys(self.find_inputs()))


_NO_PRIVILEGES = DependencyStep(DependencyNode(None, None, "No Privileges"))
_CONSTANT = DependencyStep(DependencyNode(None, None, None))

# The columns of a view's inputs that a path follows, or None when it follows whole views.
_Origins = tuple[ColumnRef, ...] | None


class DependencyGraph:
    def __init__(self, context: Context, *, shows_datasources: bool = False) -> None:
        """Without `shows_datasources`, only an administrator sees them."""
        self._shows_datasources = shows_datasources
        self._estate, self._privileges, self._quirks = context.estate, context.privileges, context.quirks
        self._steps: dict[tuple[str, str, tuple[str, ...] | None], DependencyStep] = {}

    def step(self, view: View, columns: tuple[str, ...] | None = None) -> DependencyStep:
        """Returns the step for a whole view, or for those of its columns that feed one column downstream."""
        key = view.database, view.name, columns
        if key not in self._steps:
            known = [view.columns[name] for name in columns or () if name in view.columns]
            self._steps[key] = DependencyStep(
                _node(view),
                ",".join(columns) if columns else None,
                ",".join(column.expression for column in known if column.expression) or None,
                lambda: self._inputs(view, columns),
            )
        return self._steps[key]

    def _inputs(self, view: View, columns: tuple[str, ...] | None) -> list[DependencyStep]:
        if view.status != "OK" or view.kind == "materialized":
            return []
        if view.kind == "base":
            if not (self._shows_datasources or self._privileges.has(Level.ADMIN, view.database)):
                return []
            refs = (view.datasource, *(view.alternatives if self._quirks.alternative_wrappers_listed else ()))
            return [
                DependencyStep(DependencyNode(source.database, source.name, f"{source.kind.capitalize()} Datasource"))
                for source in filter(None, map(self._estate.datasource, refs))
            ]

        joined = tuple(ref for ref in view.depends_on if self._estate.view(ref))
        if columns is None:
            calls = (DependencyStep(DependencyNode(*procedure, "Storedprocedure Vql")) for procedure in view.calls)
            return [*self._join_inputs(view, joined, None), *calls]
        by_column = [_origins(view.columns.get(name), joined) for name in columns]
        if self._quirks.constant_columns_have_rows and all(origins == () for origins in by_column):
            return [_CONSTANT]
        origins = dict.fromkeys(origin for origins in by_column for origin in origins or ())
        return self._join_inputs(view, joined, tuple(filter(self._exists, origins)))

    def _join_inputs(self, owner: View, joined: tuple[ViewRef, ...], origins: _Origins) -> list[DependencyStep]:
        """A join has two sides. With more views than that, all but the last go into a private view."""
        inner = joined[:-1] if len(joined) > 2 else ()
        steps: list[DependencyStep] = []
        if origins is None:
            if inner:
                steps += self._private_step(owner, inner, None)
            for ref in joined[len(inner) :]:
                steps += self._public_step(owner, ref, None)
            return steps

        if within := tuple(origin for origin in origins if origin.view in inner):
            steps += self._private_step(owner, inner, within)
        by_view: dict[ViewRef, list[str]] = defaultdict(list)
        for origin in origins:
            if origin.view not in inner:
                by_view[origin.view].append(origin.name)
        for ref, names in by_view.items():
            steps += self._public_step(owner, ref, tuple(names))
        return steps

    def _private_step(self, owner: View, joined: tuple[ViewRef, ...], origins: _Origins) -> list[DependencyStep]:
        # An account that may read only the top view gets a bare No Privileges row, not that view's inputs.
        sees_database = self._privileges.has(Level.METADATA, owner.database)
        if not (sees_database or any(self._privileges.sees_view(*ref) for ref in joined)):
            return [_NO_PRIVILEGES]
        name = f"_{owner.name}__{zlib.crc32(owner.name.encode(errors='replace'))}_j__{len(joined)}"
        node = DependencyNode(owner.database, name, "Left Outer Any Any Join", private=True)
        columns = ",".join(_qualified(origin, joined) for origin in origins) if origins else None
        return [DependencyStep(node, columns, None, lambda: self._join_inputs(owner, joined, origins))]

    def _public_step(self, owner: View, ref: ViewRef, columns: tuple[str, ...] | None) -> list[DependencyStep]:
        view = self._estate.databases[ref.database].views[ref.name]
        if self._privileges.sees_view(*ref):
            return [self.step(view, columns)]
        if self._privileges.has(Level.METADATA, owner.database):
            if self._quirks.hidden_foreign_dependency == "omitted":
                return []
            if self._quirks.hidden_foreign_dependency == "named":
                return [DependencyStep(_node(view), ",".join(columns) if columns else None)]
        return [_NO_PRIVILEGES]

    def _exists(self, origin: ColumnRef) -> bool:
        view = self._estate.view(origin.view)
        return view is not None and (
            origin.name == "*" or origin.name in view.columns or self._quirks.missing_origins_listed
        )


def _node(view: View) -> DependencyNode:
    derived_type = "Inner Any Any Join" if len(view.depends_on) > 1 else "Select"
    return DependencyNode(view.database, view.name, _VIEW_TYPES.get(view.kind, derived_type))


def _origins(column: Column | None, joined: tuple[ViewRef, ...]) -> tuple[ColumnRef, ...] | None:
    """Returns None if the estate does not say. `column` is None for the `*` of a COUNT(*) downstream."""
    if column is None or (column.origins == () and _COUNTS_ROWS.search(column.expression or "")):
        return tuple(ColumnRef(ref, "*") for ref in joined)
    return column.origins


def _qualified(origin: ColumnRef, joined: tuple[ViewRef, ...]) -> str:
    # Two views of the same name from different databases cannot both use that name in one join.
    namesakes = [ref for ref in joined if ref.name == origin.view.name]
    rank = namesakes.index(origin.view)
    return f"{origin.view.name}{f'_{rank}' if rank else ''}.{origin.name}"
