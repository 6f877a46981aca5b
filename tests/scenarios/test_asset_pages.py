"""An asset's page in the console, and its lineage."""

import csv
import io
import re
from html import unescape

import pytest

from bridge.operations import page_reads
from tests.support.console import console_of
from tests.support.paths import shared_file
from tests.support.world import Pause, codes, derived, scan, view_name


@pytest.fixture
def console(synced):
    with console_of(synced, "read") as console:
        yield console


def chain(world, length):
    """Views v0, v1 and so on, each made from the one before."""
    views = [derived("v0")]
    for number in range(1, length):
        views.append(derived(f"v{number}", f"empty.v{number - 1}"))
        views[-1]["columns"][0]["from"] = [["empty", f"v{number - 1}", "id"]]
    world.database("empty")["views"] = views
    return views


def rows_of(console, page):
    return list(csv.reader(io.StringIO(console.client.get(page.link("Download as CSV")).data.decode("utf-8-sig"))))[1:]


def test_it_says_where_each_description_tag_and_term_came_from(synced, console):
    first, _ = chain(synced, 2)
    first["columns"][0] |= {"tags": ["pii"], "description": "Denodo's words"}
    synced.rules("version: 1\npropagate: {tags: [pii]}\n")
    synced.sync()
    synced.curate(view_name("empty", "v0"))
    text = console.view("empty", "v0").text
    for fact in ("In a steward's words by a steward", "Label gold by a steward", "MICROSOFT.PERSONAL.EMAIL by a stew"):
        assert fact in text
    assert re.search(r"Term term-\S+ by a steward", text)
    assert "Denodo's words from Denodo tag pii from a tag in Denodo" in text
    assert "pii propagated from empty.v0.id" in console.view("empty", "v1").text


def test_a_base_view_names_its_table_and_data_source_though_nothing_was_scanned(synced, console):
    text = console.view("sales", "orders").text
    assert re.search(r"Table or file \S*Order Lines .*Data source \S+ sqlserver, \S*shop.database.windows.net", text)
    assert "Lineage unknown: its source is not in the catalog" in text
    assert re.search(r"Table or file \S*rates.json", console.view("sales", "rates").text)


def test_a_table_that_a_sync_could_not_read_stays_on_the_page(synced, console):
    synced.grant(dict.fromkeys(("sales", "sales_eu", "empty"), "metadata"))
    synced.quirks(synced.denodo, refused_calls=frozenset({"GET_SOURCE_TABLE", "GET_SOURCE_COLUMNS", "DESC VQL"}))
    assert "datasources_unread" in codes(synced.sync(full=True))
    assert re.search(r"Table or file \S*Order Lines", console.view("sales", "orders").text)


def test_it_links_into_the_catalog_and_lists_recent_changes(synced):
    synced.view("sales", "orders")["description"] = "Reworded"
    synced.sync(ticket="CHG-9")
    guid = synced.guids()[view_name("sales", "orders")]
    with console_of(synced, **{"console.catalog-link": "https://portal.example.com/a?guid={guid}"}) as console:
        page = console.view("sales", "orders")
    assert page.link("Open in Purview") == f"https://portal.example.com/a?guid={guid}"
    assert re.search("Recent changes .*Update sales.orders .*ticket CHG-9.*Reworded.*Create sales.orders", page.text)


def test_a_stewards_address_becomes_a_link_only_if_it_is_a_web_address(synced, console):
    for attribute in ("catalogURL", "userDescription"):
        synced.edit(view_name("sales", "orders"), attribute, "javascript:alert(1)")
    assert 'href="javascript' not in console.view("sales", "orders").html


def test_it_shows_services_policies_and_jobs_and_every_kind_of_hit_has_a_page(world):
    world.overrides["denodo.url"] = shared_file("vql/bank.vql").as_uri()
    world.sync()
    by_type = {entity["typeName"]: entity for entity in world.entities().values()}
    restricted = by_type["denodo_policy"]["relationshipAttributes"]["mayRestrictViews"][0]
    world.create("Process", "spark://nightly", name="Nightly export", inputs=[{"guid": restricted["guid"]}])
    names = {guid: name for name, guid in world.guids().items()}
    with console_of(world) as console:
        text = console.get("asset", name=names[restricted["guid"]]).text
        assert all(fact in text for fact in (f"Policy {by_type['denodo_policy']['attributes']['name']}", "Job Nightly"))
        service = console.get("asset", name=by_type["denodo_webservice"]["attributes"]["qualifiedName"])
        view = re.search(r"Reads (\S+)", service.text)[1]
        assert f"{service.title.removesuffix(' web service')} web service" in service.follow(view).text
        for kind in ("database", "data source", "view", "column", "association", "web service", "policy"):
            hits = console.get("search", kind=kind)
            assert console.get(unescape(re.search('class="name" href="([^"#]*)', hits.html)[1])).status == 200, kind


@pytest.mark.parametrize("request_keys", [{"expect": "halted"}, {"onObsolete": "keep"}], ids=["halted", "kept"])
def test_an_obsolete_column_does_not_look_live(synced, console, request_keys):
    (view,) = chain(synced, 1)
    view["columns"].append({"name": "fax"})
    synced.sync()
    view["columns"].pop()
    synced.sync(**request_keys)
    cells = console.view("empty", "v0").all("td")
    assert ("fax obsolete" in cells, "id" in cells) == (True, True)


def test_the_graph_says_where_it_stops_and_goes_on_from_there(synced, console):
    chain(synced, 6)
    synced.sync()
    page = console.view("empty", "v5", depth=2)
    assert page.all("text", "name") == ["v3", "v4", "v5"]
    assert rows_of(console, page)[-1] == ["", view_name("empty", "v3"), "1 more upstream, not followed", ""]
    page = page.follow("+ 1 more upstream").follow("+ 1 more upstream")
    assert page.all("text", "name") == ["v1", "v2", "v3", "v4", "v5"]
    assert [row[:2] for row in rows_of(console, page)[:4]] == [
        [view_name("empty", f"v{number - 1}"), view_name("empty", f"v{number}")] for number in (5, 4, 3, 2)
    ]


def test_what_does_not_fit_in_the_graph_is_counted_there_and_is_all_in_the_list(synced, console):
    synced.database("empty")["views"] = [
        derived("input"),
        derived("hub", "empty.input"),
        *(derived(f"v{n}", "empty.hub") for n in range(90)),
    ]
    synced.sync()
    page = console.view("empty", "hub")
    assert (len(page.all("text", "name")), page.link("+ 12 downstream, in the list")) == (80, "#steps")
    assert "input" in page.all("text", "name")
    assert sum(row[0] == view_name("empty", "hub") for row in rows_of(console, page)) == 90


def test_a_use_is_told_from_a_flow_and_an_expression_is_on_the_page(synced, console):
    _, second = chain(synced, 2)
    synced.database("empty")["views"].append(derived("gate"))
    second["dependsOn"].append(["empty", "gate"])
    second["columns"][0]["expression"] = "abs(id)" + " + id" * 100
    second["vql"] = "CREATE VIEW v1 AS SELECT abs(v0.id) AS id FROM v0 INNER JOIN gate ON v0.id = gate.id;"
    synced.sync()
    whole, column = console.view("empty", "v1"), console.view("empty", "v1", column="ID")
    assert sorted(re.findall(r'class="edge (\w+)"[^>]*marker-end', whole.html)) == ["flow", "use"]
    assert column.all("text", "note") == ["used to join"] * 2
    expression = second["columns"][0]["expression"]
    assert [view_name("empty", "v0#id"), view_name("empty", "v1#id"), "flows", expression] in rows_of(console, column)
    assert (column.all("text", "expression")[0][:9], expression in column.text) == ("= abs(id)", True)


def test_a_link_without_column_lineage_says_that_the_columns_are_unknown(synced, console):
    scan(synced)
    synced.sync()
    report = synced.create("powerbi_dataset", "https://app.powerbi.com/datasets/1", name="=Board report")
    inputs = [{"guid": synced.guids()[view_name("sales", "orders")]}]
    synced.create("Process", "refresh", inputs=inputs, outputs=[{"guid": report}])
    page = console.view("sales", "orders", column="id")
    assert "=Board report" in page.all("text", "name")
    assert "Lineage unknown: which of its columns are involved" in page.all("text", "gap")
    steps = rows_of(console, console.view("sales", "orders"))
    assert [view_name("sales", "orders"), "https://app.powerbi.com/datasets/1", "columns unknown", ""] in steps


def test_a_credential_in_another_tools_name_reaches_no_page_file_or_reply(synced, console):
    names = ("postgresql://bob:canary@db/x", "https://a.blob.core.windows.net/c/f.csv?sv=1&sig=canary")
    outputs = [{"guid": synced.create("DataSet", name)} for name in names]
    synced.create("Process", names[0], inputs=[{"guid": synced.guids()[view_name("sales", "orders")]}], outputs=outputs)
    page = console.view("sales", "orders")
    synced.drop_view("sales", "orders")
    reply = synced.sync(expect="halted")
    for output in (page.text, str(rows_of(console, page)), str(reply), console.run(reply).text):
        assert ("canary" in output, "f.csv" in output) == (False, True)


def test_half_an_emoji_in_a_stewards_text_fails_no_sync_page_or_search(synced, console):
    synced.edit(view_name("sales", "snapshot"), "userDescription", "quokka \ud83d")
    synced.sync()
    assert "quokka \ufffd" in console.view("sales", "snapshot").text
    assert console.found("quokka") == ["snapshot"]
    synced.drop_view("sales", "snapshot")
    assert "quokka" in console.run(synced.sync(expect="halted")).text


def test_a_link_to_a_column_opens_its_view_even_if_the_column_is_gone(console):
    assert "Lineage of id" in console.get("asset", name=view_name("sales", "orders#id")).all("h2")
    assert "It has no column “gone”" in console.view("sales", "orders", column="gone").text


def test_a_link_with_a_trackers_parameter_and_a_long_name_open(synced, console):
    synced.database("empty")["views"] = [derived("long_" * 50)]
    synced.sync()
    page = console.view("empty", "long_" * 50, utm_source="x", depth="many")
    assert (page.status, page.all("text", "name")) == (200, ["long_" * 50])
    assert (console.view("empty", "nothing").status, console.get("view").status) == (404, 404)


def test_a_page_gives_up_on_a_catalog_that_hangs(synced, console, monkeypatch):
    monkeypatch.setattr(page_reads, "PATIENCE_SECONDS", 1)
    synced.purview.before_call = pause = Pause(lambda call: True)
    page = console.view("sales", "orders")
    pause.release()
    assert (page.status, "Purview has not answered for 1 s" in page.text) == (502, True)
    assert console.found("orders")[0] == "orders"
