"""The console, in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.estates import make_estate
from tests.support.curated import purge_from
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
    """By keyboard alone."""
    for _ in range(150):
        page.keyboard.press("Tab")
        label = page.evaluate("() => (document.activeElement.labels?.[0] ?? document.activeElement).textContent")
        if label.strip().startswith(name):
            page.keyboard.press(
                "Space" if page.evaluate("() => document.activeElement.type == 'checkbox'") else "Enter"
            )
            return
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
        heading(page, "Preview planned")
        obsolete = page.locator(".changes > li").filter(has=page.get_by_text("sales.orders", exact=True)).first
        for text in ("In a steward's words", "label: gold", "Downstream", "sales.three_way"):
            expect(obsolete).to_contain_text(text)
        expect(page.locator("ins", has_text=MARKUP)).to_be_visible()
        assert name in synced.guids()

        press(page, "Archive and delete")
        page.get_by_label("Change ticket").fill("CHG-7")
        press(page, "Approve and sync")
        heading(page, "Sync synced")
        expect(page.locator(".lead")).to_contain_text("by dora · ticket CHG-7")
        assert name not in synced.guids()

        press(page, "Restore all")
        heading(page, "Restore restored")
    assert synced.curation(name) | {"guid": None} == curation


def test_a_plan_that_has_changed_since_its_preview_is_not_applied(synced, page):
    synced.drop_view("sales", "snapshot")
    with serving(synced) as served:
        sign_in(page, served, path="/console/preview")
        page.get_by_role("button", name="Preview").click()
        page.get_by_label("Archive and delete").check()
        synced.drop_view("sales", "rates")
        synced.save()
        page.get_by_role("button", name="Approve and sync").click()
        expect(page.get_by_role("alert")).to_contain_text("not the approved one")
    assert {view_name("sales", "snapshot"), view_name("sales", "rates")} < synced.guids().keys()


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
        heading(page, "Preview planned")
        expect(page.get_by_text("Page 1 of 18")).to_be_visible()
        world.purview.before_call = pause = Pause(lambda call: is_upsert(call) and world.purview.stats()["writes"] > 6)
        page.get_by_role("button", name="Approve and sync").click()
        expect(page.get_by_role("status")).to_have_text(re.compile(r"Writing: \d+ of 872 assets"))
        assert pause.reached.wait(60)
        page.get_by_role("button", name="Cancel").click()
        pause.release()
        heading(page, "Sync partial")


def test_a_columns_lineage_is_drawn_and_awkward_names_stay_text(world, page):
    scan(world)
    world.view("sales", ODD)["description"] = MARKUP
    world.database("empty")["views"] = [derived(MARKUP, columns=(MARKUP,))]
    world.sync()
    with serving(world) as served:
        sign_in(page, served, "read", "/console/views")
        for database in world.estate["databases"]:
            for view in database["views"]:
                row = page.get_by_role("row").filter(has=page.get_by_role("link", name=view["name"], exact=True))
                expect(row.filter(has_text=view.get("description") or view["name"]).first).to_be_visible()
        page.get_by_role("link", name=MARKUP).click()
        expect(page.locator(".root title")).to_have_text(f"empty.{MARKUP}")
        assert page.locator("main img, main b").count() == 0

        page.goto(f"{served.url}/console/views")
        page.get_by_role("searchbox").fill('"names" {1}#%')
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("1 found")
        page.get_by_role("link", name=ODD).click()
        expect(page.locator(".lead")).to_contain_text(MARKUP)
        page.get_by_role("table").get_by_role("link", name="t.c", exact=True).click()
        expect(page.get_by_role("heading", name="Lineage of t.c")).to_be_visible()
        expect(page.locator(".root title")).to_have_text(f"sales.{ODD}.t.c")

        page.goto(f"{served.url}/console/view?database=sales_eu&view=public_orders&column=order_id")
        titles = page.locator(".node title").all_text_contents()
        assert (titles[0].startswith("mssql://"), titles[-1]) == (True, "sales_eu.public_orders.order_id")
        assert page.locator(".edge").count() == len(titles) - 1 == 3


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
        heading(page, "Purge applied")
        press(page, "Restore all")
        heading(page, "Restore restored")
    assert synced.entities().keys() == names
