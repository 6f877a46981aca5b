"""Works out which views and columns of a database a global security policy may restrict."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from bridge.model.access import Route
from bridge.model.column_graph import ColumnGraph
from bridge.model.estate import Database, Policy, TagTest, View, fold
from bridge.model.names import AssetId
from metamodel import Kind


class Reach(NamedTuple):
    views: tuple[AssetId, ...]
    columns: tuple[AssetId, ...]


def reach_of(policy: Policy, database: Database) -> Reach:
    """Whether the policy does restrict them depends on who asks."""
    views: list[AssetId] = []
    columns: list[AssetId] = []
    if not policy.databases or fold(database.name) in policy.databases:
        for view in database.views:
            restricted = _named_columns(policy, view)
            if restricted is not None:
                views.append(AssetId(Kind.VIEW, database.name, view.name))
                columns += (AssetId(Kind.COLUMN, database.name, view.name, name) for name in restricted)
    return Reach(tuple(views), tuple(columns))


def policies_by_column(
    policies: Iterable[Policy],
    views: Collection[tuple[str, View]],
    name_of: Callable[[str, View, str], str],
    graph: ColumnGraph,
) -> dict[str, list[Policy]]:
    """Returns the policies that may restrict each column: its own, and those of the columns that it is made from.

    `views` are pairs of a database's name and a view. `name_of` gives a column's name in the graph.
    """
    found: dict[str, list[Policy]] = {}
    for policy in (policy for policy in policies if policy.is_enabled):
        own = (name_of(*pair, column) for pair in views for column in _restricted_columns(policy, *pair))
        for name in graph.downstream(own):
            found.setdefault(name, []).append(policy)
    return found


def _restricted_columns(policy: Policy, database: str, view: View) -> list[str]:
    """A mask restricts only the columns that it names. Any other restriction may keep back whole rows."""
    names = _named_columns(policy, view) if not policy.databases or fold(database) in policy.databases else None
    if names is None:
        return []
    return names if names and policy.restriction == "mask" else [column.name for column in view.columns]


def may_bind(policy: Policy, route: Route) -> bool:
    """An audience binds only the way to a grant that it names. An audience of another form may bind any."""
    if route.is_admin:
        return False
    words = policy.audience.partition(":")[0].split()
    if "roles" in words:
        is_named = any(fold(role) in policy.audience_names for role in route.roles)
    elif "users" in words and route.holder.kind == "user":
        is_named = fold(route.holder.name) in policy.audience_names
    else:
        return True
    return is_named != ("not" in words)


def names_tag(policy: Policy, tag: str) -> bool:
    """A row filter names tags inside its condition, so any such word in the restriction counts."""
    tests = (policy.view_test, policy.column_test, policy.restricted_columns)
    is_in_restriction = re.search(rf"(?<!\w){re.escape(tag)}(?!\w)", policy.restriction_text, re.IGNORECASE)
    return bool(is_in_restriction) or any(test and fold(tag) in test.tags for test in tests)


def has_all_tags(database: Database) -> bool:
    """Whether a view or a column that a policy does not seem to reach is known to be out of its reach."""
    is_whole = database.complete and not database.skipped
    return is_whole and all(view.tags_complete and view.columns_complete for view in database.views)


def _named_columns(policy: Policy, view: View) -> list[str] | None:
    """None if the view is out of reach. The list is empty if the policy restricts the view as a whole."""
    tests = (policy.view_test, policy.column_test, policy.restricted_columns)
    if not view.tags_complete and any(test and test.quantifier == "none" for test in tests):
        return None
    if policy.view_test and not _passes(policy.view_test, view.tags):
        return None
    names: list[str] = []
    for test in filter(None, (policy.column_test, policy.restricted_columns)):
        if not (names := [column.name for column in view.columns if _passes(test, column.tags)]):
            # ALL may also ask that the view's columns have the tags between them.
            tagged = [column for column in view.columns if _passes(test._replace(quantifier="any"), column.tags)]
            if test.quantifier != "all" or not _passes(test, (tag for column in tagged for tag in column.tags)):
                return None
            names = [column.name for column in tagged]
    return names


def _passes(test: TagTest, tags: Iterable[str]) -> bool:
    shared = set(test.tags).intersection(map(fold, tags))
    return {"any": bool(shared), "all": len(shared) == len(test.tags), "none": not shared}[test.quantifier]
