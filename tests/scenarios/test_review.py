"""Reviewing, approving, cancelling and restoring in the console, without JavaScript."""

import re

import pytest

from bridge.state.history import History
from bridge.state.locks import hold_databases
from tests.support.console import console_of
from tests.support.service import TOKENS, wait_for
from tests.support.world import PREFIX, Pause, derived, is_upsert, view_name

SCHEDULE = {"schedule.cron.nightly": "0 2 * * *", "schedule.request.nightly": '{"databases": ["*"]}'}


@pytest.fixture
def console(synced):
    with console_of(synced) as console:
        yield console


def history_of(world):
    return History(world.folder / "var", PREFIX)


def statuses(world):
    return {state.last_status for state in history_of(world).databases()}


def halt_on(world, view="snapshot"):
    world.drop_view("sales", view)
    return world.sync(expect="halted")


def test_a_plan_opens_with_the_curated_assets_and_what_lies_downstream(synced, console):
    name = view_name("sales", "orders")
    synced.curate(name)
    report = synced.create("powerbi_dataset", "https://app.powerbi.com/datasets/1", name="Board report")
    synced.create("Process", "refresh", inputs=[{"guid": synced.guids()[name]}], outputs=[{"guid": report}])
    reply = halt_on(synced, "orders")
    stakes = console.run(reply).text.partition("Approve this plan")[0]
    for text in (
        "1 curated",
        "sales.orders classification, custom attribute, description, label",
        "Board report",
        "sales.three_way",
    ):
        assert text in stakes
    assert re.search(r"owner: Entra id \S+ \(ask first\)", console.run(reply, action="curated").text)
    assert (reply["atStake"]["curated"], reply["atStake"]["outsideAssets"][0]["name"]) == (1, "Board report")
    terminal = synced.command("plan", "-d", "*").stdout
    assert all(text in terminal for text in ("At stake", "Curated: 1 asset (1 with a", "Board report"))


def test_a_double_click_approves_once_and_restores_once_and_both_clicks_see_that(synced, console):
    halt = console.run(halt_on(synced))
    synced.purview.before_call = pause = Pause(lambda call: call.method == "DELETE")
    first, second = (halt.send("Approve and sync", delete="on") for _ in range(2))
    pause.release()
    done = second.ended()
    assert (first.path, done.title) == (second.path, "Sync finished")
    assert halt.send("Approve and sync", delete="on").path == first.path

    restored, again = done.press("Restore all"), done.press("Restore all")
    assert (again.path, again.title) == (restored.path, "Restore finished")
    assert [run.kind for run in history_of(synced).runs(4)] == ["restore", "sync", "sync", "sync"]
    assert set(console.get(done.path).all("span", "badge restored")) == {"restored"}


def test_an_applied_plan_is_not_offered_again_and_an_old_tab_changes_nothing(synced, console):
    reply = halt_on(synced)
    one_tab, other_tab = console.run(reply), console.run(reply)
    applied = one_tab.press("Approve and sync", delete="on")
    page = console.run(reply)
    assert ("dora has applied this plan" in page.text, "Approve and sync" in page.text) == (True, False)
    assert other_tab.press("Approve and sync", delete="on").path == applied.path
    synced.sync(planId=reply["planId"], forceDeletion=True, expect="halted")
    assert statuses(synced) == {"synced"}


def test_a_refused_approval_says_what_changed_and_offers_a_new_preview(synced, console):
    synced.view("sales", "orders")["description"] = "First"
    synced.database("empty")["views"] = [derived("brief")]
    reply = halt_on(synced)
    synced.view("sales", "orders")["description"] = "Second"
    synced.database("empty")["views"] = []
    synced.drop_view("sales", "rates")
    synced.save()
    refused = console.run(reply).press("Approve and sync", delete="on")
    for text in ("would now also delete sales.rates", "no longer create empty.brief", "update sales.orders with other"):
        assert text in refused.text
    assert "This plan is outdated" in console.run(reply).text
    assert refused.press("Preview again").press("Approve and sync", delete="on").title == "Sync finished"
    assert view_name("sales", "rates") not in synced.guids()


def test_a_suggested_rename_is_accepted_on_the_page_and_keeps_the_curation(synced, console):
    curation = synced.curate(view_name("sales", "rates"))
    synced.view("sales", "rates")["name"] = "tariffs"
    halt = console.run(synced.sync(expect="halted"))
    preview = halt.press("Accept and preview again")
    assert ("sales.rates is now sales.tariffs" in preview.text, "at stake" in preview.text) == (True, False)
    assert preview.press("Approve and sync").title == "Sync finished"
    assert synced.curation(view_name("sales", "tariffs")) == curation
    for page in (console.get(halt.path), halt.press("Approve and sync", delete="on")):
        assert ("a later sync by dora has written" in page.text, "Approve and sync" in page.text) == (True, False)


def test_a_plan_stays_open_after_syncs_that_leave_it_as_it_is(synced, console):
    reply = halt_on(synced)
    synced.sync("empty", planId=reply["planId"], expect="halted")
    synced.view("sales", "orders")["description"] = "New"
    assert "All kept for now" in console.run(synced.sync(onObsolete="keep")).text
    assert console.run(reply).press("Approve and sync", delete="on").title == "Sync finished"


def test_a_form_whose_run_was_busy_can_be_sent_again(synced, console):
    halt = console.run(halt_on(synced))
    with hold_databases(synced.folder / "var", PREFIX, None):
        assert halt.press("Approve and sync", delete="on").title == "Sync not started"
    assert halt.press("Approve and sync", delete="on").title == "Sync finished"


@pytest.mark.parametrize("kind", ["Preview", "Restore"])
def test_a_cancel_is_acknowledged_and_the_run_ends_as_cancelled_by_that_person(synced, console, kind):
    synced.drop_view("sales", "snapshot")
    deletion = console.run(synced.sync(forceDeletion=True))
    synced.purview.before_call = pause = Pause(is_upsert if kind == "Restore" else lambda call: True)
    running = deletion.send("Restore all") if kind == "Restore" else console.get("preview").send("Preview")
    assert pause.reached.wait(60)
    assert "Cancelling, as dora asked" in running.send("Cancel").text
    pause.release()
    ended = running.ended()
    assert (ended.title, "dora cancelled it" in ended.text) == (f"{kind} cancelled", True)
    assert console.get("runs").all("span", "badge")[0] == "cancelled"
    assert "cancelled" in synced.command("runs").stdout.splitlines()[0]


def test_a_sync_that_is_cancelled_before_it_writes_leaves_its_databases_healthy(synced, console):
    synced.view("sales", "orders")["description"] = "New"
    synced.save()
    preview = console.preview()
    synced.purview.before_call = pause = Pause(lambda call: True)
    running = preview.send("Approve and sync")
    assert pause.reached.wait(60)
    running.send("Cancel")
    pause.release()
    assert (running.ended().title, statuses(synced)) == ("Sync cancelled", {"synced"})


def test_a_collection_for_new_databases_leaves_the_others_where_they_are(synced, console):
    before = {name: entity["collectionId"] for name, entity in synced.entities().items()}
    synced.estate["databases"].append({"name": "fresh", "views": [derived("one")]})
    synced.save()
    assert console.preview(collectionForNew="Denodo").press("Approve and sync").title == "Sync finished"
    after = {name: entity["collectionId"] for name, entity in synced.entities().items()}
    assert {after[name] for name in after.keys() - before.keys()} == {synced.purview.collection_id}
    assert before.items() <= after.items()
    assert synced.purview.collection_id not in before.values()
    assert synced.sync(collectionForNew="Typo", expect="rejected")["code"] == "unknown_collection"


def test_each_front_advises_in_its_own_words_and_names_collections(synced, console):
    page = console.preview(collectionId="Denodo").text
    assert all(text in page for text in ('collection "Denodo"', "preview with “Move existing assets”"))
    terminal = synced.command("sync", "-d", "*", "--collection", "Denodo").stdout
    assert "add --move-assets" in terminal
    assert not re.search("moveAssets|collectionId", page + terminal)
    assert '"moveAssets": true' in synced.sync(collectionId="Denodo", expect="halted")["message"]


def test_a_change_far_into_a_text_is_shown_where_it_is(synced, console):
    view, start = synced.view("sales", "orders"), "Words. " * 100
    view["description"] = start + "old ending"
    synced.sync()
    view["description"] = start + "new ending"
    page = console.run(synced.sync(dryRun=True, expect="planned"))
    short, whole = page.all("ins")
    assert (short.endswith("new ending"), len(short) < 400, whole) == (True, True, view["description"])
    assert re.search("old ending.*new ending", synced.command("plan", "-d", "*").stdout)


def test_retained_assets_have_a_page(synced, console):
    synced.drop_view("sales", "snapshot")
    synced.restore(synced.sync(forceDeletion=True)["runId"])
    count = len(synced.sync()["retainedAssets"])
    assert "sales.snapshot" in console.get("").follow(str(count)).text


def test_a_dot_in_the_filter_is_a_dot_and_the_page_counts_as_the_list_does(world):
    world.database("empty")["views"] = [derived("a_b"), derived("a", columns=("b",))]
    reply = world.sync(dryRun=True, expect="planned")
    with console_of(world) as console:
        assert [line.split()[-1] for line in console.run(reply, q="a.b").all("summary")[:1]] == ["empty.a.b"]
        assert "All 1 " in console.run(reply, q="a.b").text
        assert f"Create {history_of(world).runs(1)[0].counts['created']} " in console.run(reply).text


def test_one_write_request_is_singular(synced, console):
    synced.view("sales", "orders")["description"] = "New"
    assert "about 1 write request." in console.run(synced.sync(dryRun=True, expect="planned")).text


def test_a_control_that_the_role_cannot_use_is_disabled_with_the_reason(synced):
    synced.drop_view("sales", "rates")
    deletion, halt = synced.sync(forceDeletion=True), halt_on(synced)
    with console_of(synced, "read", **SCHEDULE) as console:
        for page, label, role in (
            (console.run(halt), "Approve and sync", "delete"),
            (console.run(deletion), "Restore all", "delete"),
            (console.get(""), "Pause", "sync"),
        ):
            assert f"<button disabled>{label}<" in page.html
            assert f"{label} This needs the role “{role}”" in page.text
        sign_in = console.run(halt).follow("Sign in as someone else")
        assert sign_in.send("Sign in", token=TOKENS["delete"]).path == f"/console/runs/{halt['runId']}"


def test_signing_in_again_returns_to_the_page_whose_form_was_sent(synced, console):
    halt = console.run(halt_on(synced))
    console.client.delete_cookie("__Host-bridge")
    assert halt.send("Approve and sync", delete="on").send("Sign in", token=TOKENS["delete"]).path == halt.path
    assert view_name("sales", "snapshot") in synced.guids()


def test_a_paused_schedule_shows_no_next_time(synced):
    with console_of(synced, **SCHEDULE) as console:
        assert "02:00 UTC" in console.get("").all("table")[1]
        assert console.get("").send("Pause").all("table")[1].endswith("Not while paused")


@pytest.mark.parametrize(
    ("name", "fields", "chart"),
    [
        ("exposure", {"subject": "tag", "value": "pii"}, "unmarked"),
        ("sources", {}, "not linked"),
        ("coverage", {}, "%"),
    ],
)
def test_a_report_has_a_chart_and_downloads_as_the_api_gives_it(synced, console, name, fields, chart):
    form = console.get("reports")
    page = form.press(f"Make the {name} report", **fields)
    assert form.send(f"Make the {name} report", **fields).path == page.path
    assert chart in page.all("dl", "chart")[0]
    query = {"format": "csv"} | ({"tag": "pii"} if fields else {})
    headers = {"Authorization": f"Bearer {TOKENS['read']}"}
    from_api = console.client.get(f"/api/reports/{name}", query_string=query, headers=headers)
    assert console.client.get(page.link("Download CSV")).data == from_api.data


def test_a_report_can_be_cancelled_and_says_when_the_catalog_is_silent(synced, console, monkeypatch):
    monkeypatch.setattr("bridge.web.console.progress._LONG_SILENCE_SECONDS", 0)
    synced.purview.before_call = pause = Pause(lambda call: True)
    running = console.get("reports").send("Make the coverage report")
    assert pause.reached.wait(60)
    wait_for(lambda: "The catalog has not answered" in console.get(running.path).text)
    assert "Cancelling, as dora asked" in running.send("Cancel").text
    pause.release()
    assert "dora cancelled it" in running.ended().text
