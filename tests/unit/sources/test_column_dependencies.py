"""The origins of a column, from the rows of COLUMN_DEPENDENCIES."""

import pytest

from bridge.model.estate import UNKNOWN, ViewRef
from bridge.sources.denodo.column_dependencies import LABELS, ColumnDependencies
from bridge.sources.denodo.dependencies import OPTIONAL_LABELS


def origins(rows, columns=("x", "y", "x,y")):
    def row(view, column, dependency, its_columns, expression=None):
        cells = ("db", view, "db", dependency, "Select", "1", column, its_columns)
        return dict(zip(LABELS, cells, strict=True)) | dict.fromkeys(OPTIONAL_LABELS) | {"expression": expression}

    found = ColumnDependencies([row(*cells) for cells in rows], ViewRef("db", "v"), lambda _: columns)
    result, _ = found.of("c", [("db", "a"), ("db", "b")])
    return result if result is UNKNOWN else [f"{origin.view.name}:{origin.name}" for origin in result]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("v", "c", "a", "x,y")], ["a:x,y"]),
        ([("v", "c", "a", "x,y", "x + y")], ["a:x", "a:y"]),
        ([("v", "c", "a", "x,y", 'upper("x,y")')], ["a:x,y"]),
        ([("v", "c", "a", "x,z", "x + z")], UNKNOWN),
        ([("v", "c", "a", "z")], []),
        ([("v", "c", "a", "*", "count(*)")], []),
        ([("v", "c", "_p", "a.x,b.y", "f"), ("_p", "a.x", "a", "x"), ("_p", "b.y", "b", "y")], ["a:x", "b:y"]),
        ([("v", "c", "_p", "a.x"), ("_p", "a.x", "_p", "a.x"), ("_p", "a.x", "a", "x")], ["a:x"]),
        ([("v", "c", "_p", "a.x"), ("_p", "other", "a", "y")], UNKNOWN),
    ],
    ids=[
        "plain",
        "computed",
        "quoted",
        "unknown part",
        "no such column",
        "count",
        "both sides of a join",
        "a cycle",
        "a dead end",
    ],
)
def test_odd_column_rows(rows, expected):
    assert origins(rows) == expected
