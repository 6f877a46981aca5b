"""Whole syncs into Atlas."""

import json
import threading
from urllib.parse import quote

import pytest

from bridge.operations.doctor.probe import probe
from bridge.operations.lineage import parse_query, trace
from tests.support import sensitive
from tests.support.data_map import add_table, add_term, ok
from tests.support.estates import FIGURES, assert_catalog_holds_the_estate, name_of
from tests.support.paths import shared_file
from tests.support.world import KINDS, PREFIX, codes, derived, view_name

BASE, TOP = view_name("a", "base"), view_name("b", "top")
RULES = """
tags:
  pii: {classification: contract_pii, term: Personal@Contract}
rules:
  - match: {kind: view}
    attributes: {contract_facts.Stage: %s}
    owners: [00000000-0000-4000-8000-000000000001]
"""


def column_of(database, view, column):
    return f"{name_of(database, view)}#{quote(column, safe='')}"


def is_live(world, guid):
    return world.api("GET", f"/atlas/v2/relationship/guid/{guid}")["relationship"]["status"] == "ACTIVE"


def lineage_edges(world, names, *, removals=False):
    """As Atlas's own lineage API gives them, one step upstream of each, with the processes left out.

    It draws softly removed links too, so after `removals` each one's status is asked for.
    """
    edges, guids = set(), world.guids()
    for name in names:
        graph = ok(world.purview, "GET", f"/atlas/v2/lineage/{guids[name]}?direction=INPUT&depth=1")
        named = {guid: one["attributes"]["qualifiedName"] for guid, one in graph["guidEntityMap"].items()}
        live = (link for link in graph["relations"] if not removals or is_live(world, link["relationshipId"]))
        steps = [(named[link["fromEntityId"]], named[link["toEntityId"]]) for link in live]
        edges |= {(source, name) for source, process in steps if (process, name) in steps}
    return edges


def expected_edges(estate):
    views = [(database["name"], view) for database in estate["databases"] for view in database["views"]]
    between_views = {
        (name_of(*other), name_of(database, view["name"]))
        for database, view in views
        for other in view.get("dependsOn") or ()
    }
    between_columns = {
        (column_of(*origin), column_of(database, view["name"], column["name"]))
        for database, view in views
        for column in view["columns"]
        for origin in column.get("from") or ()
    }
    return between_views, between_columns


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.exhaustive_cases("real-atlas-training")
def test_a_shared_estate_syncs_settles_shows_its_lineage_and_loses_just_the_obsolete(world, name):
    world.estate = json.loads(shared_file(f"estates/{name}.json").read_bytes())
    reply = world.sync()
    assert codes(reply) == set()
    assert_catalog_holds_the_estate(world)
    before = world.guids()
    assert len(before) == 1 + sum(reply[kind]["created"] for kind in KINDS)
    world.assert_settled()

    views, columns = expected_edges(world.estate)
    assert (*(reply[kind]["created"] for kind in KINDS[:4]), len(views), len(columns)) == FIGURES[name]
    datasets = [asset for asset in before if "/views/" in asset and not asset.endswith("/lineage")]
    assert lineage_edges(world, datasets) == views | columns

    # A view that nothing is built on, and whose columns have lineage.
    last = max({sink.partition("#")[0] for _, sink in columns} - {source for source, _ in views})
    for database in world.estate["databases"]:
        database["views"] = [view for view in database["views"] if name_of(database["name"], view["name"]) != last]
    gone = {asset for asset in before if asset == last or asset.startswith((f"{last}#", f"{last}/"))}
    gone |= set(world.linked(last, "associations"))
    assert (set(world.sync(expect="halted")["obsoleteAssets"]), world.writes) == (gone, 0)
    assert set(world.sync(forceDeletion=True)["deletedAssets"]) == gone
    assert world.guids() == {asset: guid for asset, guid in before.items() if asset not in gone}
    world.assert_settled()


@pytest.fixture
def small(world):
    """`b.top` is made from `a.base`."""
    top = derived("top", "a.base", columns=("x", "y"))
    top["columns"][0]["from"], top["columns"][1]["from"] = [["a", "base", "p"]], [["a", "base", "q"]]
    base = derived("base", columns=("p", "q"))
    world.estate = {"databases": [{"name": "a", "views": [base]}, {"name": "b", "views": [top]}]}
    return world


def column_edges(world):
    columns = [name for name in world.guids() if "#" in name and not name.endswith("/lineage")]
    return lineage_edges(world, columns, removals=True)


def curate(world, name):
    path = f"/atlas/v2/entity/guid/{world.guids()[name]}"
    world.edit(name, "userDescription", "In a steward's words")
    world.api("PUT", f"{path}/labels", ["gold"])
    world.api("POST", f"{path}/classifications", [{"typeName": "MICROSOFT.PERSONAL.EMAIL", "propagate": False}])
    add_term(world.purview, "Revenue@Contract")
    world.relate("AtlasGlossarySemanticAssignment", "Revenue@Contract", name)


def test_column_lineage_follows_source_across_databases(small):
    small.sync("a")
    small.sync("b")
    assert column_edges(small) == {(f"{BASE}#p", f"{TOP}#x"), (f"{BASE}#q", f"{TOP}#y")}
    x, y = small.view("b", "top")["columns"]
    x["from"], y["from"] = [["a", "base", "q"]], []
    assert small.sync("b")["deletedAssets"] == [f"{TOP}#y/lineage"]
    assert column_edges(small) == {(f"{BASE}#q", f"{TOP}#x")}
    x["from"] = [["a", "base", "p"]]
    small.sync("b")
    assert column_edges(small) == {(f"{BASE}#p", f"{TOP}#x")}
    small.assert_settled()
    query = parse_query({"database": "b", "view": "top", "column": "x"})
    assert [edge.source for edge in trace(small.settings().catalog, PREFIX, query, threading.Event()).edges] == [
        f"{BASE}#p"
    ]


def test_a_revoked_grant_keeps_column_lineage_even_when_forced(small):
    small.sync()
    before = small.catalog()
    small.grant({"b": "metadata"})
    assert small.sync_with_unread(["a"], forceDeletion=True)["deletedAssets"] == []
    assert small.catalog() == before


def test_a_renamed_view_and_column_keep_their_guids_and_their_processes(small):
    small.sync()
    before = small.guids()
    small.view("b", "top")["columns"][0]["name"] = "z"
    small.view("b", "top")["name"], new = "summit", view_name("b", "summit")
    small.sync(renames=[{"from": TOP, "to": new}, {"from": f"{TOP}#x", "to": f"{new}#z"}])
    assert small.guids() == {name.replace(TOP, new).replace("#x", "#z"): guid for name, guid in before.items()}
    small.assert_settled()


@pytest.mark.parametrize("dropped", [("a", "base"), ("b", "top")], ids=".".join)
def test_delete_then_restore_brings_everything_back(small, dropped):
    small.sync()
    curate(small, view_name(*dropped))
    curate(small, f"{TOP}#x" if dropped[0] == "b" else f"{BASE}#p")
    before = small.catalog()
    small.drop_view(*dropped)
    small.restore(small.sync(forceDeletion=True, dropDatabases=[dropped[0]])["runId"])
    after = small.catalog()
    for found in (*before.values(), *after.values()):
        found["attributes"].pop("restoredAt", None)
        if dropped[0] == "a":
            found["attributes"].pop("columnMapping", None)  # Denodo no longer gives it.
    assert after == before
    assert small.sync(forceDeletion=True)["deletedAssets"] == []


def test_a_view_that_came_back_gets_its_curation_and_the_lineage_that_a_steward_drew(small):
    small.database("a")["views"].append(spare := derived("spare"))
    small.sync()
    name, process = view_name("a", "spare"), f"{TOP}/lineage"
    curate(small, name)
    small.relate("dataset_process_inputs", name, process)
    before = small.catalog()
    small.drop_view("a", "spare")
    run = small.sync(forceDeletion=True)["runId"]
    small.database("a")["views"].append(spare)
    assert "curation_archived" in codes(small.sync())
    assert small.restore(run).merged == {name}
    for _ in range(2):
        small.assert_settled()
        assert small.catalog() == before


def test_tags_and_rules_come_and_go_and_a_stewards_work_stays(small):
    add_term(small.purview, "Personal@Contract")
    small.rules(RULES % "Raw")
    small.view("a", "base")["tags"] = ["pii"]
    (lacks,) = small.sync(collectionId="any")["warnings"]
    assert (lacks["code"], "collections" in lacks["message"], "contacts" in lacks["message"]) == (
        "catalog_lacks",
        True,
        True,
    )
    curate(small, BASE)
    small.assert_settled()

    def marks():
        found = small.catalog()[BASE]
        return found["labels"], found["classifications"], found["links"]["meanings"], found.get("businessAttributes")

    email = "MICROSOFT.PERSONAL.EMAIL"
    terms = ["Personal@Contract", "Revenue@Contract"]
    assert marks() == (["gold", "pii"], [email, "contract_pii"], terms, {"contract_facts": {"Stage": "Raw"}})
    small.rules(RULES % "Final")
    small.view("a", "base").update(tags=[], description="changed")
    small.sync()
    assert marks() == (["gold"], [email], terms[1:], {"contract_facts": {"Stage": "Final"}})
    small.assert_settled()
    small.rules("rules: []")
    small.sync()
    assert marks()[3] is None
    assert small.entity(BASE)["attributes"]["userDescription"] == "In a steward's words"


def test_a_stewards_classification_that_spreads_along_lineage_changes_nothing(small):
    small.sync()
    small.api(
        "POST",
        f"/atlas/v2/entity/guid/{small.guids()[BASE]}/classifications",
        [{"typeName": "MICROSOFT.PERSONAL.NAME"}],
    )
    small.assert_settled()


def test_a_base_view_and_its_columns_link_to_another_tools_table(world):
    name = "FIN.LEDGER@erp"
    add_table(world.purview, name)
    view = world.view("sales", "bv_a")
    source = view["columns"][0].get("sourceColumn") or view["columns"][0]["name"]
    world.create("contract_column", f"{name}.c", {"table": {"guid": world.guids()[name]}}, name=source.upper())
    world.overrides["lineage.template.oracle"] = "contract_table {schema}.{table}@erp"
    world.sync()
    sink = column_of("sales", "bv_a", view["columns"][0]["name"])
    expected = {(name, view_name("sales", "bv_a")), (f"{name}.c", sink)}
    assert lineage_edges(world, [view_name("sales", "bv_a"), sink]) == expected
    world.assert_settled()
    world.overrides["lineage.sources"] = "false"
    world.assert_settled()


def test_a_changed_prefix_is_found_by_search(small):
    small.sync()
    small.overrides |= {"prefix.qualified.name": "denodo://other", "bridge.state-dir": "elsewhere"}
    assert small.sync(expect="halted")["code"] == "prefix_changed"


def test_a_wrong_password_is_tried_once_and_named(small):
    small.overrides["atlas.password"] = "wrong"
    reply = small.sync(expect="failed")
    assert (reply["code"], "atlas.password" in reply["message"], len(small.purview.calls)) == (
        "catalog_forbidden",
        True,
        1,
    )


def test_the_probe_reports_what_atlas_does_and_leaves_nothing(small):
    small.sync()
    before = small.guids()
    result = probe(small.settings().catalog, None, threading.Event())
    assert {finding.status for finding in result.findings} == {"ok"}, result.findings
    assert list(result.answers.values()) == [
        *("two assets", "kept", "cleared", "never stored", "kept", "there are no versions", "there are no versions"),
        *("accepted", "there are no versions"),
        *("yes", "attributes and relationshipAttributes", "refused with 404 ATLAS-404-00-005", "skipped"),
        *("they are deleted too", "still readable", "200 accepted, no more tried"),
    ]
    assert small.guids() == before


def test_a_scanned_classification_reaches_the_published_view(world):
    world.estate = sensitive.sensitive_estate()
    world.rules(sensitive.PROPAGATE)
    world.overrides["lineage.template.postgresql"] = f"contract_table {sensitive.TABLE}"
    sensitive.scan_buyer(world, "contract_table", "contract_column")
    world.sync()
    assert sensitive.classified(world) == {*sensitive.REACHED, f"{sensitive.TABLE}.email"}
    world.assert_settled()
    sensitive.declassify(world, f"{sensitive.TABLE}#email")
    world.sync()
    assert sensitive.classified(world) == set()
    world.assert_settled()
