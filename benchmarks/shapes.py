"""Inputs that are large in one direction. Each function gives the syncs to run for a size, in order."""

from collections.abc import Callable
from typing import NamedTuple


class Sync(NamedTuple):
    source: dict | str
    """An estate for the simulated Denodo, or the text of an export."""
    expected: dict
    """What the reply must hold, by dotted key. A list is given as its length."""
    options: tuple[str, ...] = ("--database", "*")
    rules: str | None = None


class Shape(NamedTuple):
    unit: str
    size: int
    syncs: Callable[[int], list[Sync]]


_FORCED = ("--database", "*", "--force-deletion")
_CONNECT = "CREATE DATABASE d; CONNECT DATABASE d;"


def _base(name, columns=("id",), **more):
    return {"name": name, "kind": "base", "columns": [{"name": column} for column in columns], **more}


def _derived(name, inputs, columns=("id",)):
    """Its columns come from the last input."""
    return {
        "name": name,
        "kind": "derived",
        "dependsOn": [["d", other] for other in inputs],
        "columns": [{"name": column, "from": [["d", inputs[-1], column]]} for column in columns],
    }


def _estate(*views):
    return {"databases": [{"name": "d", "views": list(views)}]}


def _names(stem, count):
    return [f"{stem}{number}" for number in range(count)]


def wide_view(size):
    """A view and the one above it are synced, and then lose all columns but one."""

    def estate(columns):
        return _estate(_base("below", columns), _derived("above", ["below"], columns))

    return [
        Sync(estate(["id", *_names("c", size)]), {"columns.created": 2 * size + 2}),
        Sync(estate(["id"]), {"columns.deleted": 2 * size}, _FORCED),
    ]


def deep_chain(size):
    """Each view reads the one before it. The chain is synced, and then every view loses a column.

    It is an export, because a server repeats the whole chain below a view in each answer about that view.
    """

    def export(*columns):
        fields = ", ".join(f"{column}:text" for column in columns)
        views = (f"CREATE VIEW v{number + 1} AS SELECT {', '.join(columns)} FROM v{number};" for number in range(size))
        return "\n".join([_CONNECT, f"CREATE TABLE v0 I18N us_pst ({fields});", *views])

    return [
        Sync(export("id", "old"), {"processes.created": size}),
        Sync(export("id"), {"columns.deleted": size + 1}, (*_FORCED, "--export-complete")),
    ]


def many_inputs(size):
    """One view reads all the others. They are synced twice."""
    inputs = _names("v", size)
    estate = _estate(*map(_base, inputs), _derived("top", inputs))
    return [Sync(estate, {"views.created": size + 1}), Sync(estate, {"views.unchanged": size + 1})]


def many_databases(size):
    """The request names each database. They have a view each, and are synced twice."""
    names = _names("d", size)
    estate = {"databases": [{"name": name, "views": [_base("v")]} for name in names]}
    options = tuple(f"--database={name}" for name in names)
    return [Sync(estate, {"databases.created": size}, options), Sync(estate, {"views.unchanged": size}, options)]


def long_texts(size):
    """Each of 500 columns is described by a link with this many capital letters. They are synced twice."""
    view = _base("v", _names("c", 500 if size > 1 else 1))
    for column in view["columns"]:
        column["description"] = f"http://{'A' * size}/{column['name']}"
    count = len(view["columns"])
    return [Sync(_estate(view), {"columns.created": count}), Sync(_estate(view), {"columns.unchanged": count})]


def many_renames(size):
    """A view is synced, and then all its columns get new names. The next sync halts, and suggests each rename."""
    return [
        Sync(_estate(_base("v", _names("old", size))), {"columns.created": size}),
        Sync(_estate(_base("v", _names("new", size))), {"status": "halted", "renameSuggestions": size}),
    ]


def many_tags(size):
    """Each column of a view has its own tag, and the rules file gives each tag a label."""
    view = _base("v", _names("t", size))
    for column in view["columns"]:
        column["tags"] = [column["name"]]
    rules = "tags:\n" + "".join(f"  {tag}: {{label: l{tag}}}\n" for tag in _names("t", size))
    return [Sync(_estate(view), {"columns.created": size}, rules=rules)]


def many_rules(size):
    """Each rule matches one view's name. The estate has 20 views."""
    rules = (f"- {{match: {{name: {name}}}, attributes: {{Team: about {name}}}}}\n" for name in _names("v", size))
    return [Sync(_estate(*map(_base, _names("v", 20))), {"views.created": 20}, rules="rules:\n" + "".join(rules))]


SHAPES = {
    "wide-view": Shape("columns", 1000, wide_view),
    "deep-chain": Shape("views", 300, deep_chain),
    "many-inputs": Shape("inputs", 500, many_inputs),
    "many-databases": Shape("databases", 100, many_databases),
    "long-texts": Shape("letters", 3000, long_texts),
    "many-renames": Shape("columns", 2000, many_renames),
    "many-tags": Shape("tags", 2000, many_tags),
    "many-rules": Shape("rules", 1500, many_rules),
}
