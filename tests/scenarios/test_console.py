"""The console, in a real Chromium."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.estates import make_estate
from tests.support.curated import purge_from
from tests.support.paths import npm_script, shared_file
from tests.support.service import TOKENS, serving
from tests.support.world import Pause, derived, is_upsert, scan, view_name

pytestmark = pytest.mark.slow

ODD = 'Odd / "names" {1}#%'
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture
def page(browser):
    """It fails the test if a page breaks its content security policy, has a script error, or calls another host."""
    problems = []
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda sent: sent.url.startswith("https://localhost:") or problems.append(sent.url))
        yield page
    assert problems == []


def sign_in(page, served, role="delete", path="/"):
    page.goto(served.url + path)
    page.get_by_label("Token").fill(TOKENS[role])
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, name):
    """By keyboard alone. Returns how many Tabs it took."""
    for tabs in range(1, 150):
        page.keyboard.press("Tab")
        label = page.evaluate("() => (document.activeElement.labels?.[0] ?? document.activeElement).textContent")
        if label.strip().startswith(name):
            page.keyboard.press(
                "Space" if page.evaluate("() => document.activeElement.type == 'checkbox'") else "Enter"
            )
            return tabs
    pytest.fail(f"Tab never reaches {name}")


def heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(text)


def test_preview_halt_approve_and_restore_work_by_keyboard(synced, page):
    name = view_name("sales", "orders")
    curation = synced.curate(name) | {"guid": None}
    synced.drop_view("sales", "orders")
    synced.view("sales", "rates")["description"] = MARKUP
    with serving(synced) as served:
        halted = served.call("POST", "/api/sync", json={"databases": ["*"]}).json()
        sign_in(page, served, path=f"/console/runs/{halted['runId']}")
        heading(page, "Sync halted")
        expect(page.get_by_role("alert")).to_contain_text("wrote nothing")

        press(page, "Preview a sync")
        heading(page, "Preview a sync")
        page.get_by_role("button", name="Preview").press("Enter")
        heading(page, "Preview ready")
        obsolete = page.locator(".changes > li").filter(has=page.get_by_text("sales.orders", exact=True)).first
        for text in ("In a steward's words", "label: gold", "Downstream", "sales.three_way"):
            expect(obsolete).to_contain_text(text)
        expect(page.locator("ins", has_text=MARKUP)).to_be_visible()
        assert name in synced.guids()

        press(page, "Archive and delete")
        page.get_by_label("Change ticket").fill("CHG-7")
        press(page, "Approve and sync")
        heading(page, "Sync finished")
        expect(page.locator(".lead")).to_contain_text("by dora · ticket CHG-7")
        assert name not in synced.guids()

        page.get_by_role("button", name="Restore all").dblclick()
        heading(page, "Restore finished")
    assert synced.curation(name) | {"guid": None} == curation


@pytest.mark.parametrize(
    ("settings", "offered", "not_offered"),
    [
        ({}, "Read every view's lineage again", "The export is complete"),
        ({"denodo.url": "file:export.vql"}, "The export is complete", "Read every view's lineage again"),
    ],
    ids=["server", "export"],
)
def test_a_preview_offers_only_the_options_that_suit_the_source(world, page, settings, offered, not_offered):
    with serving(world, **settings) as served:
        sign_in(page, served, path="/console/preview")
        expect(page.get_by_label(offered)).to_be_visible()
        expect(page.get_by_label(not_offered)).to_have_count(0)


def test_progress_is_live_and_a_run_can_be_cancelled(world, page):
    world.estate = make_estate(40)
    with serving(world, **{"purview.concurrency": 1}) as served:
        sign_in(page, served, path="/console/preview")
        page.get_by_role("button", name="Preview").click()
        heading(page, "Preview ready")
        expect(page.get_by_text("Page 1 of 18")).to_be_visible()
        world.purview.before_call = pause = Pause(lambda call: is_upsert(call) and world.purview.stats()["writes"] > 6)
        page.get_by_role("button", name="Approve and sync").click()
        expect(page.get_by_role("status")).to_have_text(re.compile(r"Writing: \d+ of 872 assets"))
        assert pause.reached.wait(60)
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("status")).to_contain_text("Cancelling, as dora asked")
        pause.release()
        heading(page, "Sync cancelled")


def test_names_and_descriptions_that_hold_html_stay_text_in_the_graph_too(world, page):
    scan(world)
    marked = derived(MARKUP, f"sales.{ODD}", description=MARKUP, folder=f"/{MARKUP}")
    marked["columns"] = [{"name": MARKUP, "description": MARKUP, "expression": MARKUP, "from": [["sales", ODD, "t.c"]]}]
    world.database("empty")["views"] = [marked, derived("stays")]
    world.sync()
    (name,) = (name for name in world.guids() if "img" in name and "#" not in name and "lineage" not in name)
    world.edit(name, "userDescription", MARKUP)
    report = world.create("powerbi_dataset", f"report {MARKUP}", name=MARKUP)
    world.create("Process", "refresh", name=MARKUP, inputs=[{"guid": world.guids()[name]}], outputs=[{"guid": report}])
    world.database("empty")["views"].remove(marked)
    halt = world.sync(expect="halted", ticket=MARKUP)["runId"]

    def assert_only_text():
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b:text-is('bold')").count() == 0

    with serving(world) as served:
        sign_in(page, served, "read", f"/console/runs/{halt}")
        assert_only_text()
        page.get_by_role("searchbox", name="Find an asset").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("2 found")
        assert_only_text()
        page.locator(".hits .name").last.click()
        expect(page.get_by_role("heading", name=f"Lineage of {MARKUP}")).to_be_visible()
        assert_only_text()
        assert page.locator(".graph .name").all_text_contents()[-3:] == [ODD, MARKUP, MARKUP]
        assert page.locator(".graph .column").all_text_contents()[-2:] == ["t.c", MARKUP]


def test_a_column_is_chosen_by_keyboard_and_on_a_phone_its_graph_is_in_sight(synced, page):
    with serving(synced) as served:
        sign_in(page, served, "read", "/console/view?database=sales&view=orders")
        press(page, "Skip to the content")
        press(page, "Lineage")
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowDown")
        assert press(page, "Trace") == 2
        expect(page.get_by_role("heading", name="Lineage of id")).to_be_visible()
        page.keyboard.press("Tab")
        expect(page.get_by_label("Column to trace")).to_be_focused()

        page.set_viewport_size({"width": 390, "height": 700})
        page.locator("#columns td:first-child a").last.click()
        expect(page.get_by_role("heading", name="Lineage of id")).to_have_count(0)
        expect(page.locator(".graph .chosen")).to_be_in_viewport()


GRAPH_FAULTS = """() => [...document.querySelectorAll(".graph .node")].flatMap((node, place, nodes) => {
  const area = (element) => element.getBoundingClientRect();
  const overlap = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const box = area(node.querySelector("rect")), texts = [...node.querySelectorAll("text")];
  const spills = (a) => a.left < box.left || a.right > box.right || a.top < box.top || a.bottom > box.bottom;
  const faulty = texts.filter((text, n) => spills(area(text)) || (n && overlap(area(text), area(texts[n - 1]))));
  const covering = nodes.slice(place + 1).filter((other) => overlap(box, area(other)));
  return [...faulty, ...covering].map((element) => element.textContent);
})"""
UNREACHED_CONTROLS = """() => [...document.querySelectorAll("a[href], button:enabled, input, select, summary")]
  .filter((each) => each.checkVisibility() && (each.focus(), document.activeElement !== each))
  .map((each) => each.outerHTML)"""
SERIOUS_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
  .filter((each) => ["serious", "critical"].includes(each.impact)).map((each) => [each.id, each.nodes[0].html])"""


def assert_usable(page):
    """By keyboard, in both colour schemes, and at the width of a phone."""
    page.evaluate(npm_script("axe").read_text())
    for width, scheme in ((390, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert (page.url, page.evaluate(SERIOUS_VIOLATIONS)) == (page.url, [])
        assert (page.url, page.evaluate("document.documentElement.scrollWidth")) == (page.url, width)
    assert page.evaluate(UNREACHED_CONTROLS) == []


@pytest.mark.parametrize("export", ["training", "bank", "unicode"])
@pytest.mark.exhaustive_cases("bank", "unicode")
def test_on_denodos_own_exports_every_graph_has_whole_names_and_every_page_is_usable(world, page, export):
    world.overrides["denodo.url"] = shared_file(f"vql/{export}.vql").as_uri()
    world.overrides["denodo.export.database"] = "admin"
    world.sync()
    entities = world.entities()
    views = {name: entity for name, entity in entities.items() if entity["typeName"] == "denodo_view"}
    whole_names = {entity["attributes"]["name"] for entity in entities.values()}
    with serving(world, **world.overrides) as served:
        page.goto(served.url)
        assert_usable(page)
        sign_in(page, served)
        for name, view in views.items():
            last_column = [each["displayText"] for each in view["relationshipAttributes"]["columns"]][-1:]
            for column in ("", *last_column):
                page.goto(f"{served.url}/console/asset?{urlencode({'name': name, 'column': column, 'depth': 10})}")
                assert (page.url, page.evaluate(GRAPH_FAULTS)) == (page.url, [])
                assert {view["attributes"]["name"]} <= set(page.locator(".graph .name").all_text_contents())
                assert set(page.locator(".graph :is(.name, .column)").all_text_contents()) <= whole_names
        assert_usable(page)

        busiest = max(views, key=lambda name: len(views[name]["relationshipAttributes"]["dependencies"]))
        world.curate(busiest)
        for path in ("", "runs", "preview", "search?q=c", f"asset?{urlencode({'name': busiest})}", "view", "reports"):
            page.goto(f"{served.url}/console/{path}")
            assert_usable(page)
        page.get_by_role("button", name="Make the sources report").click()
        expect(page.get_by_role("link", name="Download CSV")).to_be_visible()
        assert_usable(page)

        world.rules(
            f"version: 1\nfilters:\n  exclude:\n    - view: {json.dumps(views[busiest]['attributes']['name'])}\n"
        )
        page.goto(f"{served.url}/console/runs/{world.sync(prune=True, exportComplete=True, expect='halted')['runId']}")
        expect(page.get_by_role("heading", name="What is at stake")).to_be_visible()
        assert_usable(page)


def test_the_cookie_is_secure_and_signing_out_ends_it(synced, page):
    with serving(synced) as served:
        page.goto(f"{served.url}/console/sign-in?next=https://elsewhere.example/")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_be_visible()
        page.get_by_label("Token").fill(TOKENS["read"])
        page.keyboard.press("Enter")
        heading(page, "Overview")
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], TOKENS["read"] in cookie["value"]) == (True, True, False)
        page.get_by_role("button", name="Sign out").click()
        heading(page, "Sign in")
        again = served.call("GET", "/console/", cookies={cookie["name"]: cookie["value"]}, allow_redirects=False)
        assert again.status_code == 303


def test_a_purge_is_in_the_history_and_can_be_restored_there(synced, page):
    names, run = synced.entities().keys(), purge_from(synced).run_id
    with serving(synced) as served:
        assert served.call("GET", f"/api/runs/{run}").json()["reply"]["deletedAssets"] == sorted(names)
        sign_in(page, served, path=f"/console/runs/{run}")
        heading(page, "Purge finished")
        press(page, "Restore all")
        heading(page, "Restore finished")
    assert synced.entities().keys() == names
