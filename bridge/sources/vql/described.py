"""Reads the text that a server gives for one element, in answer to DESC VQL."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, Column, DataSourceRef, Policy, QueriedTable, Unknown, Uses, ViewRef
from bridge.sources.vql.columns import resolve_columns
from bridge.sources.vql.definitions import Definitions, Place, StatedColumn, ViewDefinition, source_key
from bridge.sources.vql.script import Script


class DescribedView(NamedTuple):
    inputs: tuple[ViewRef, ...]
    columns: tuple[Column, ...]
    uses: Uses | Unknown
    table: tuple[DataSourceRef, QueriedTable] | None
    """The table that its wrapper names, if the text holds the wrapper."""


def read_described_view(
    text: str, ref: ViewRef, columns_of: Callable[[ViewRef], Collection[str]]
) -> DescribedView | None:
    """`columns_of` gives the names of an input's columns. Returns None if the text is not understood."""
    definitions = _run(text, ref.database)
    view = definitions.views.get(ref.folded)
    if view is None or view.query is UNKNOWN:
        return None
    for input_view in view.inputs:
        if names := columns_of(input_view):
            stand_in = ViewDefinition(input_view, "base", Place("", 0), "unknown", lists_columns=True)
            stand_in.columns = {name: StatedColumn(name) for name in names}
            definitions.views.setdefault(input_view.folded, stand_in)
    columns = next(columns for definition, columns in resolve_columns(definitions) if definition is view)
    wrapper = view.wrapper and definitions.wrappers.get(source_key(view.wrapper))
    table = wrapper and wrapper.table_of(view)
    named = (wrapper.datasource, table) if wrapper and wrapper.datasource and table else None
    return DescribedView(tuple(sorted(view.inputs)), columns.resolved, columns.uses, named)


def read_described_policy(text: str, name: str) -> Policy | None:
    return _run(text, "admin").policies.get(ViewRef("", name).folded)


def _run(text: str, database: str) -> Definitions:
    definitions = Definitions()
    Script(definitions, "", {}, database, assumed=False).run("\n".join(text.splitlines()), lambda: None)
    return definitions
