"""Rule 7: under each quirk of either simulator, a sync gives the usual catalog, less only what a warning names.

Where that is impossible, `doctor --probe` fails and names the cause. It fails nowhere else.
"""

import json
from dataclasses import fields

import pytest

from bridge.sandbox import denodo, purview
from tests.conftest import new_world
from tests.support.data_map import add_term
from tests.support.world import SMALL_CONCURRENCY, association, codes, scan

RULES = "tags: {pii: {classification: Personal, term: Personal@Glossary}}\n"
MISSING_COLUMNS = (
    *("description", "column_remarks", "expression", "private_view", "folder", "last_modification_date"),
    *("base_view_type", "valid", "GET_PUBLIC_VIEW_DEPENDENCIES.dependency_database_name"),
)
REFUSED_CALLS = (
    *(
        "GET_DATABASES",
        "GET_PUBLIC_VIEW_DEPENDENCIES",
        "VIEW_DEPENDENCIES",
        "COLUMN_DEPENDENCIES",
        "GET_SOURCE_COLUMNS",
    ),
    *("GET_ASSOCIATIONS", "GET_FOREIGN_KEYS", "DESC SESSION", "SET QUERYTIMEOUT", "CLOSE", "GET_VIEWS"),
)
OTHER_VALUES = {
    "version": [7, 8],
    "row_limit": [10_000],
    "first_position": [0],
    "hidden_foreign_dependency": ["named", "omitted"],
    "missing_columns": [frozenset({label}) for label in MISSING_COLUMNS],
    "refused_calls": [frozenset({call}) for call in REFUSED_CALLS],
    "max_sessions": [2],
    "query_timeout_seconds": [0.5],
    "max_batch": [7],
    "max_read": [3],
    "max_children": [9],
    "create_only_refused_with": [400, 412],
    "terms_refused_with": [400, 403],
    "search_lag_seconds": [0.0],
}
"""The values to try for the quirks that are no flags."""

LINEAGE = ("columnMapping", "expression")
SOURCES = ("inputs", "outputs", "inputToProcesses", "outputFromProcesses", "columnMapping", "address", "adapter")
NAMED_BY = {
    "tags_unread": ("labels", "classifications", "meanings", "assignedEntities", "appliedMarks"),
    "terms_refused": ("meanings", "assignedEntities"),
    "field_unread": ("description", "userDescription", "folder", "expression"),
    "column_lineage_unread": LINEAGE,
    "inputs_unread": (*SOURCES, *LINEAGE, "denodo_process", "dependencies", "used_by"),
    "source_unread": (*SOURCES, "denodo_process"),
    **dict.fromkeys(("datasources_hidden", "datasources_unread"), (*SOURCES, "denodo_process", "datasource", "views")),
    "associations_unread": ("denodo_association", "associations"),
}
"""The fields, links and types that each warning says may be lacking."""

IMPOSSIBLE = {
    ("types_forbidden", True): "may not write the types",
    ("private_endpoint_only", True): "private endpoint",
    ("refused_calls", frozenset({"GET_VIEWS"})): "GET_VIEWS failed",
}


def variations(quirks):
    """A quirk that is added to a simulator without values here fails the collection of this file."""
    for field in fields(quirks):
        if field.name != "is_atlas":  # Atlas has tests of its own.
            values = [not field.default] if isinstance(field.default, bool) else OTHER_VALUES[field.name]
            yield from (pytest.param(field.name, value, id=f"{field.name}={value}") for value in values)


def prepare(world, account):
    scan(world)
    add_term(world.purview, "Personal@Glossary")
    world.rules(RULES)
    world.database("sales")["associations"] = [association("owns", "orders", "three_way")]
    if account == "metadata":
        world.grant(dict.fromkeys(("sales", "sales_eu", "empty"), "metadata"))


def facts(world):
    """Each is an asset, the name of a field, link or type, and its value."""
    types = {name: entity["typeName"] for name, entity in world.entities().items()}
    return {
        (name, types[name], key, json.dumps(each))
        for name, content in world.catalog().items()
        for key, value in (content["attributes"] | content["links"] | content).items()
        if key not in ("attributes", "links", "appliedMarks", "postgresqlAddress")
        for each in (value if isinstance(value, list) else edges(value) if key == "columnMapping" else [value])
    }


def edges(mapping):
    return [[part["DatasetMapping"], pair] for part in json.loads(mapping) for pair in part["ColumnMapping"]]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, new_world(tmp_path_factory.mktemp("usual"), SMALL_CONCURRENCY) as world:
        patch.setenv("NO_PROXY", "*")
        prepare(world, "administrator")
        assert codes(world.sync()) == set()
        return facts(world)


def check(world, usual, name, value, *, with_probe=True):
    """The probe does not depend on Denodo's account, so `doctor` runs without it for one of the two."""
    doctor = world.command("doctor", "--json", "-Dbridge.rules=rules.yaml", *["--probe"] * with_probe)
    checks = json.loads(doctor.stdout)["checks"]
    failures = [check["message"] + check["remedy"] for check in checks if check["status"] == "failed"]
    reply = world.sync(expect=None)
    if cause := IMPOSSIBLE.get((name, value)):
        assert reply["status"] != "synced"
        assert any(cause in failure for failure in failures), failures
        return
    assert failures == []
    found = facts(world)
    # A server that has rows for constant columns gives their expressions too.
    assert {fact[2] for fact in found - usual} <= ({"expression"} if name == "constant_columns_have_rows" else set())
    named = {word for code in codes(reply) for word in NAMED_BY.get(code, ())}
    failed = [
        asset for warning in reply["warnings"] if warning["code"] == "asset_rejected" and (asset := warning["asset"])
    ]
    assert reply["status"] == ("partial" if failed else "synced"), reply["message"]
    lacking = (fact for fact in usual - found if named.isdisjoint(fact[1:3]))
    assert [fact for fact in lacking if not any(asset in f"{fact[0]} {fact[3]}" for asset in failed)] == []
    if not failed:
        world.sync()
        assert facts(world) == found


@pytest.mark.slow
@pytest.mark.parametrize("account", ["administrator", "metadata"])
@pytest.mark.parametrize(("name", "value"), list(variations(denodo.Quirks)))
@pytest.mark.exhaustive_cases("administrator")
def test_each_quirk_of_denodo(world, usual, name, value, account):
    prepare(world, account)
    world.quirks(world.denodo, **{name: value})
    check(world, usual, name, value, with_probe=account == "metadata")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "value"), list(variations(purview.Quirks)))
def test_each_quirk_of_purview(world, usual, name, value):
    world.quirks(world.purview, **{name: value})
    prepare(world, "administrator")
    check(world, usual, name, value)
