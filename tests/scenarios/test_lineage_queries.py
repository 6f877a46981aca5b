"""The lineage route and command, and the impact of a deletion."""

import json
import threading
from types import SimpleNamespace

import pytest

from bridge.catalog import impact
from bridge.catalog.entities import Detail, open_catalog
from bridge.cli.lineage import print_tree
from tests.support.api import client
from tests.support.graphs import fan_and_chain
from tests.support.world import ORDER_LINES, PREFIX, REPORT, WEBLOGS, declare_consumers, derived, scan, view_name

ORDERS, EU, PUBLIC = (
    view_name("sales", "orders"),
    view_name("sales_eu", "orders"),
    view_name("sales_eu", "public_orders"),
)


@pytest.fixture
def graph(world):
    scan(world)
    declare_consumers(world, f"sales_eu,public_orders,powerbi_dataset,{REPORT}")
    world.sync()
    return world


def edges(world, **query):
    response = client(world).get("/api/lineage", query_string=query)
    assert response.status_code == 200, response.text
    assert {node["id"] for node in response.json["nodes"]} >= {
        edge[end] for edge in response.json["edges"] for end in edge
    }
    return [(edge["from"], edge["to"]) for edge in response.json["edges"]]


@pytest.mark.parametrize(
    "quirk", [{}, {"inputs_only_under_attributes": True}, {"columns_are_referred": False}], ids=str
)
def test_a_published_column_leads_back_to_the_physical_one(graph, quirk):
    graph.quirks(graph.purview, **quirk)
    path = [(f"{EU}#id", f"{PUBLIC}#order_id"), (f"{ORDERS}#id", f"{EU}#id"), (f"{ORDER_LINES}#Id", f"{ORDERS}#id")]
    assert edges(graph, database="sales_eu", view="public_orders", column="ORDER_ID") == path
    assert edges(graph, database="sales_eu", view="public_orders", column="order_id", depth=2) == path[:2]


def test_a_view_is_followed_both_ways(graph):
    found = edges(graph, database="sales_eu", view="orders", direction="both")
    assert found == [(ORDERS, EU), (ORDER_LINES, ORDERS), (EU, PUBLIC), (PUBLIC, REPORT)]


def test_a_column_without_a_mapping_leads_to_the_whole_dataset(graph):
    assert edges(graph, database="sales", view="weblogs", column="url") == [
        (WEBLOGS, view_name("sales", "weblogs#url"))
    ]
    assert edges(graph, database="sales", view="rates", column="rate", direction="downstream") == []


def test_hand_drawn_links_and_cycles_are_followed(graph):
    graph.relate("direct_lineage_dataset_dataset", REPORT, ORDERS)
    assert (REPORT, ORDERS) in edges(graph, database="sales_eu", view="orders", direction="downstream", depth=100)


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"view": "nope"}, 404, "no view"),
        ({"column": "emial"}, 404, 'Did you mean "email"'),
        ({"depth": "0"}, 400, "depth"),
        ({"direction": "up"}, 400, "upstream"),
        ({"colum": "id"}, 400, 'Did you mean "column"'),
    ],
)
def test_a_bad_query_names_its_cause(synced, query, status, cause):
    response = client(synced).get("/api/lineage", query_string={"database": "sales", "view": "orders"} | query)
    assert (response.status_code, cause in response.json["message"]) == (status, True)


def test_lineage_needs_the_token_and_a_first_sync(world):
    url = "/api/lineage?database=sales&view=orders"
    assert (client(world, "t").get(url).status_code, client(world).get(url).status_code) == (401, 404)


def test_the_command_prints_a_tree_or_json(graph):
    assert graph.command("lineage", "sales", "it's derived", "joined").stdout.splitlines() == [
        'Upstream of sales.it\'s derived.joined  = concat("x,y", "t.c")',
        '├── sales.Odd / "names" {1}#%.t.c',
        '└── sales.Odd / "names" {1}#%.x,y',
        "More views may join or filter by these columns: the bridge could not read every definition.",
    ]
    done = graph.command("lineage", "sales", "orders", "--direction", "downstream", "--depth", "1", "--json")
    assert {edge["to"] for edge in json.loads(done.stdout)["edges"]} == {EU, view_name("sales", "three_way")}


def test_a_plan_names_what_is_downstream_of_a_deletion(graph):
    graph.view("sales", "orders")["columns"] = [{"name": "other"}]
    graph.drop_view("sales", "rates")
    reply = graph.sync("sales", dryRun=True, expect="planned")
    assert {found["asset"]: sorted(found["downstream"]) for found in reply["impact"]} == {
        f"{ORDERS}#id": [view_name("sales", "three_way#id"), f"{EU}#id", f"{PUBLIC}#order_id", REPORT],
        view_name("sales", "rates"): [view_name("sales", "three_way")],
    }
    assert graph.sync("sales", expect="halted")["impact"] == reply["impact"]
    assert REPORT in graph.command("plan", "-d", "sales").stdout


def test_a_large_impact_says_that_it_is_cut(synced):
    synced.database("empty")["views"] = [derived(f"v{number}", "sales.snapshot") for number in range(210)]
    synced.sync()
    synced.drop_view("sales", "snapshot")
    found = synced.sync("sales", expect="halted")["impact"][0]
    assert (len(found["downstream"]), found["truncated"]) == (200, True)


def test_a_view_that_only_counts_rows_is_not_downstream_of_a_column(graph):
    graph.database("empty")["views"] = [
        derived("n", "sales.orders") | {"columns": [{"name": "n", "from": [], "expression": "count(*)"}]}
    ]
    graph.sync()
    assert edges(graph, database="sales", view="orders", column="email", direction="downstream") == []


def chain(length, *shared):
    """Views that each pass on the column `id` of the one before. The first reads `sales.orders`."""
    below = [["sales", "orders"], *(["empty", f"v{number}"] for number in range(length - 1))]
    return [
        derived(f"v{number}", ".".join(view), *shared) | {"columns": [{"name": "id", "from": [[*view, "id"]]}]}
        for number, view in enumerate(below)
    ]


def test_impact_reads_no_further_than_the_names_that_it_lists(synced, monkeypatch):
    monkeypatch.setattr(impact, "MAX_LISTED", 8)
    synced.database("empty")["views"] = chain(40)
    synced.sync()
    with open_catalog(synced.settings().catalog, PREFIX, threading.Event()) as entities:
        obsolete = list(entities.by_guid([synced.guids()[view_name("empty", "v0")]], Detail.LEAN))
        (found,), _ = impact.find_impact(entities, SimpleNamespace(obsolete=obsolete))
        assert entities.http.requests <= 20  # A view and a process for each name, and the root.
    assert (found.downstream, found.truncated) == ([view_name("empty", f"v{number}") for number in range(1, 9)], True)


def test_impact_passes_through_obsolete_views(synced):
    synced.database("empty")["views"] = chain(6)
    synced.sync()
    for name in ("v0", "v1", "v3"):
        synced.drop_view("empty", name)
    reply = synced.sync("empty", expect="halted")
    last_part = {found["asset"][-2:]: [name[-2:] for name in found["downstream"]] for found in reply["impact"]}
    assert last_part == {"v0": ["v2", "v4", "v5"], "v1": ["v2", "v4", "v5"], "v3": ["v4", "v5"]}


def test_a_long_chain_with_a_shared_input_is_printed_as_a_shallow_tree(capsys):
    print_tree(fan_and_chain(1100), "downstream")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 1 + 1100 + 1099
    assert lines[1:3] == ["├── d.0001", "│   └── d.0002  (see below)"]
    assert max(map(len, lines)) < 40


@pytest.mark.parametrize("quirk", [{}, {"columns_are_referred": False}, {"names_ignore_case": True}], ids=str)
def test_names_that_differ_only_in_case_each_have_their_own_lineage(world, quirk):
    world.quirks(world.purview, **quirk)
    top = derived("top", "db.orders", "db.Orders")
    origins = {"total": "amount", "Total": "Amount"}
    top["columns"] = [{"name": name, "from": [["db", "orders", origin]]} for name, origin in origins.items()]
    views = [derived("Orders"), derived("orders", columns=("Amount", "amount")), top]
    world.estate = {"databases": [{"name": "db", "views": views}]}
    world.sync()
    lower, upper, top_name = (view_name("db", name) for name in ("orders", "Orders@2", "top"))
    assert edges(world, database="db", view="top", column="total") == [(f"{lower}#amount", f"{top_name}#total")]
    assert edges(world, database="db", view="top", column="Total") == [(f"{lower}#Amount@2", f"{top_name}#Total@2")]
    assert edges(world, database="db", view="Orders", direction="downstream") == [(upper, top_name)]
    assert edges(world, database="db", view="ORDERS", direction="downstream") == [(lower, top_name)]

    world.view("db", "orders")["columns"].pop(0)
    (found,) = world.sync(expect="halted")["impact"]
    assert (found["asset"], found["downstream"]) == (f"{lower}#Amount@2", [f"{top_name}#Total@2"])
