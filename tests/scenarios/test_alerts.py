"""An alert says what is at stake, is not repeated at every run, and is followed by news of the problem's end."""

import json
import os
from datetime import timedelta

import pytest

from bridge.config.webhook import is_teams_workflow
from bridge.operations.sync import sync
from bridge.sandbox.purview import Reply
from tests.support.alerts import receiving_alerts
from tests.support.paths import npm_script
from tests.support.sensitive import settings_as_flags
from tests.support.world import derived, view_name

AWKWARD_NAME = "[pay](https:evil) **x** <img src=x> {{DATE(2026-01-01T00:00:00Z)}}"
CONSOLE = {"server.public-url": "https://bridge.example.com/"}


def events(alerts):
    return [(alert["event"], alert["code"]) for alert in alerts]


def sync_after(world, hours, **request):
    run = world.prepare(**request)
    run.started += timedelta(hours=hours)
    return sync(run)


@pytest.mark.parametrize("runs", [5, pytest.param(100, marks=pytest.mark.slow)])
def test_the_same_halt_sends_one_alert_and_a_daily_reminder(world, runs):
    world.estate = {"databases": [{"name": "shop", "views": [derived("a"), derived("b")]}]}
    world.sync()
    world.drop_view("shop", "a")
    with receiving_alerts(world) as alerts:
        for number in range(runs):
            assert sync_after(world, 60 * number / (runs - 1)).status == "halted"
        world.sync(forceDeletion=True)
        world.sync()
    assert events(alerts) == [(event, "obsolete_assets") for event in ("raised", "reminder", "reminder", "ended")]


def test_it_says_what_is_at_stake_and_links_to_the_run(synced):
    synced.overrides |= CONSOLE
    synced.curate(view_name("sales_eu", "public_orders"))
    synced.drop_view("sales_eu", "public_orders")
    with receiving_alerts(synced) as alerts:
        run_id = synced.sync(expect="halted")["runId"]
    assert alerts[0]["link"] == f"https://bridge.example.com/console/runs/{run_id}"
    assert alerts[0]["atStake"][:2] == [
        "Gone from Denodo: 1 view, 1 column, 1 process",
        "Stewards' work is on 1 of them: sales_eu.public_orders",
    ]


def test_a_problem_that_grows_is_news_and_keeping_obsolete_assets_does_not_end_it(synced):
    with receiving_alerts(synced) as alerts:
        for view in ("snapshot", "bvxa"):
            synced.drop_view("sales", view)
            synced.sync(expect="halted")
        synced.sync(onObsolete="keep")
        synced.sync("sales_eu")
        synced.sync(expect="halted")
    assert events(alerts) == [("raised", "obsolete_assets")] * 2


def test_a_rejected_schedule_is_not_ended_by_anothers_success(synced):
    with receiving_alerts(synced) as alerts:
        for _ in range(2):
            run = synced.prepare("no_such_database")
            run.caller = "schedule:nightly"
            sync(run)
            synced.sync()
    assert events(alerts) == [("raised", "unknown_database")]


def test_a_quick_sync_ends_only_its_own_problems(synced):
    synced.overrides["purview.max-attempts"] = "1"
    synced.sync()
    with receiving_alerts(synced) as alerts:
        for quick in (True, False):
            synced.purview.before_call = lambda _: Reply(503)
            code = synced.sync(quick=quick, expect="failed")["code"]
            synced.purview.before_call = None
            synced.sync(quick=True)
    assert events(alerts) == [("raised", code), ("ended", code), ("raised", code)]


def test_an_alert_that_was_not_delivered_is_sent_by_the_next_run(synced, waits):
    synced.drop_view("sales", "snapshot")
    synced.overrides["webhook.url"] = f"http://127.0.0.1:{synced.denodo.port}/"
    synced.sync(expect="halted")
    with receiving_alerts(synced) as alerts:
        synced.sync(expect="halted")
        (file,) = (synced.folder / "var/alerts-1").iterdir()
        file.write_text("damaged")
        synced.sync(expect="halted")
    assert events(alerts) == [("raised", "obsolete_assets")] * 2


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://prod-12.westeurope.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sig=s", True),
        ("https://e.1.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1/triggers", True),
        ("https://logic.azure.com.example.com/workflows/1", False),
        ("https://hooks.slack.com/services/T/B/x", False),
    ],
)
def test_a_teams_workflow_is_known_by_its_address(url, expected):
    assert is_teams_workflow(url) is expected


def test_doctor_sends_a_test_alert_only_when_asked(synced):
    def finding(*flags):
        checks = json.loads(synced.command("doctor", "--json", *flags, *settings_as_flags(synced)).stdout)["checks"]
        return [check["status"] for check in checks if check["step"] == "Test alert"]

    assert finding("--test-alert") == ["failed"]
    synced.overrides |= CONSOLE
    with receiving_alerts(synced) as alerts:
        assert (finding(), finding("--test-alert")) == ([], ["ok"])
    assert events(alerts) == [("test", "test")]


DRAW = """card => {
    const drawn = new AdaptiveCards.AdaptiveCard(), context = new AdaptiveCards.SerializationContext();
    drawn.hostConfig = new AdaptiveCards.HostConfig({fontFamily: "sans-serif"});
    drawn.parse(card, context);
    const element = document.body.appendChild(drawn.render());
    const errors = [...Array(context.eventCount).keys()].map(number => context.getEventAt(number));
    errors.push(...drawn.validateProperties().validationEvents);
    return [errors.map(error => error.message), element.innerText, element.querySelectorAll("a, img, strong").length];
}"""


@pytest.mark.slow
def test_microsofts_renderer_draws_each_card_and_names_stay_text(world, browser, tmp_path):
    renderer = npm_script("adaptivecards")
    world.estate = {"databases": [{"name": "shop", "views": [derived(AWKWARD_NAME), derived("b")]}]}
    world.overrides = CONSOLE | {"webhook.format": "teams", "purview.max-attempts": "1"}
    world.sync()
    world.curate(next(name for name in world.guids() if "pay" in name and "#" not in name))
    world.drop_view("shop", AWKWARD_NAME)
    with receiving_alerts(world) as alerts:
        sync_after(world, 0), sync_after(world, 25), world.sync(forceDeletion=True)
        world.grant({"shop": "connect"})
        world.sync(expect="partial")
        world.command("doctor", "--test-alert", *settings_as_flags(world))
        world.purview.before_call = lambda _: Reply(503)
        world.sync(expect="failed")
    page = browser.new_page(viewport={"width": 560, "height": 400})
    page.add_script_tag(path=renderer)
    texts = []
    for message in alerts:
        (attachment,) = message["attachments"]
        assert (message["type"], attachment["contentUrl"]) == ("message", None)
        assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        errors, text, markup = page.evaluate(DRAW, attachment["content"])
        assert (errors, markup) == ([], 0)
        texts.append(text.replace("\u200b", ""))
    page.screenshot(path=os.environ.get("CARDS_PICTURE") or tmp_path / "cards.png", full_page=True)
    assert [text.split()[0] for text in texts] == ["The", "Reminder:", "Resolved:", "The", "Test:", "The"]
    assert AWKWARD_NAME in texts[0]
