"""Copies a JDBC result's rows out of Java. It joins each row's cells in Java, because one call per cell is slow."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jpype

from bridge.sources.connection import Row, as_cell

_SEPARATOR = "\x1f"
_FEW_ROWS = 10
"""This many rows are read cell by cell. For so few, building a joiner would cost more than it saves."""
_ROWS_IN_A_TURN = 1000
_turn = threading.Lock()


def read_rows(result: Any, wanted: Sequence[tuple[int, str]]) -> list[Row]:
    """Reads all rows. `wanted` holds the index and the label of each column to read."""
    indexes, labels = tuple(index for index, _ in wanted), [label for _, label in wanted]
    rows: list[Row] = []
    cell, advance = result.getString, result.next

    def read_cells() -> Sequence[str | None]:
        return [cell(index) for index in indexes]

    def read_joined() -> Sequence[str | None]:
        cells: list[str] = _joiner(indexes)(result).split(_SEPARATOR)
        return cells if len(cells) == len(indexes) else read_cells()

    def read(cells: Callable[[], Sequence[str | None]], count: int) -> bool:
        for _ in range(count):
            if not advance():
                return False
            rows.append(dict(zip(labels, map(as_cell, cells()), strict=True)))
        return True

    more = read(read_cells, _FEW_ROWS)
    while more:
        # Each call into Java releases the GIL, and threads that pass it back and forth are far slower than threads that
        # take turns. The wait for a turn is short, because the thread that has the turn may hang.
        has_turn = _turn.acquire(timeout=1)
        try:
            more = read(read_joined if indexes else read_cells, _ROWS_IN_A_TURN)
        finally:
            if has_turn:
                _turn.release()
    return rows


@cache
def _joiner(indexes: tuple[int, ...]) -> Any:
    """Builds a Java function that joins a row's cells, from method handles, so that no compiler is needed.

    It is equivalent to `row -> String.join(SEPARATOR, Objects.toString(row.getString(i), ""), ...)`.
    """
    java = jpype.JPackage("java")
    handles, signature = java.lang.invoke.MethodHandles, java.lang.invoke.MethodType.methodType
    text, texts, result = java.lang.String, java.lang.CharSequence[:], java.sql.ResultSet
    lookup, anything = handles.publicLookup(), java.lang.Object

    get = lookup.findVirtual(result, "getString", signature(text, java.lang.Integer.TYPE))
    or_empty = handles.insertArguments(
        lookup.findStatic(java.util.Objects, "toString", signature(text, anything, text)), 1, [""]
    )
    get = handles.filterReturnValue(get, or_empty.asType(signature(java.lang.CharSequence, text)))
    cells = [handles.insertArguments(get, 1, [java.lang.Integer(index)]) for index in indexes]
    join = lookup.findStatic(text, "join", signature(text, java.lang.CharSequence, texts))
    join = handles.insertArguments(join, 0, [_SEPARATOR]).asCollector(texts, len(indexes))
    row = handles.permuteArguments(handles.filterArguments(join, 0, cells), signature(text, result), [0] * len(indexes))
    return row.invokeWithArguments
