"""The schedule follows the clock, wherever that is put."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bridge.config.cron import Cron
from bridge.config.schedule import Job, ScheduleSettings
from bridge.state.schedule import Timetable

START = datetime(2027, 1, 10, 1, 59, 58, tzinfo=UTC)
DAY = 86_400


def firings(*seconds):
    """Of a job at 02:00, when the clock shows so many seconds after START, in turn."""
    timetable = Timetable(ScheduleSettings((Job("nightly", "0 2 * * *", None),)), START + timedelta(seconds=seconds[0]))
    return [second for second in seconds if list(timetable.due_jobs(START + timedelta(seconds=second)))]


def test_the_schedule_resumes_when_a_clock_that_was_a_day_fast_is_corrected():
    assert firings(DAY - 5, DAY - 4, 0, 1, 2, 3) == [2]


def test_a_small_correction_repeats_no_turn():
    assert firings(0, 3, 1, 2, 3, 4) == [3]


def test_a_jump_forward_makes_up_one_turn():
    assert firings(0, 5 * DAY + 10, 5 * DAY + 11) == [5 * DAY + 10]


@pytest.mark.parametrize(
    ("cron", "now", "due"),
    [
        ("0 2 * * 0", "2026-03-02T12:00+01:00", "2026-03-08T02:00+01:00"),  # 0 is Sunday.
        ("30 2 * * *", "2026-03-28T12:00+01:00", "2026-03-29T03:00+02:00"),  # The clocks skip 02:30.
        ("30 2 * * *", "2026-10-25T02:10+01:00", "2026-10-26T02:30+01:00"),  # 02:30 has come once already.
        ("0 0 2 * * *", "2027-03-27T12:00+01:00", "2027-03-28T03:00+02:00"),
        ("0 0 2 * * *", "2027-10-31T02:00+02:00", "2027-11-01T02:00+01:00"),
        ("@daily", "2027-01-05T12:00+01:00", "2027-01-06T00:00+01:00"),
        ("0 0 2 ? * MON-SUN", "2027-01-09T12:00+01:00", "2027-01-10T02:00+01:00"),
        ("0 2 * * FRI-0", "2027-01-11T12:00+01:00", "2027-01-15T02:00+01:00"),
        ("0 2 * * SUN-SUN", "2027-01-11T12:00+01:00", "2027-01-17T02:00+01:00"),
    ],
)
def test_a_cron_expression_means_what_it_does_in_a_crontab(cron, now, due):
    zone = ZoneInfo("Europe/Madrid")
    found = Cron(cron).next_after(datetime.fromisoformat(now).astimezone(zone))
    assert found.isoformat(timespec="minutes") == due


def test_a_sixth_field_gives_the_seconds():
    moments = [START]
    for _ in range(3):
        moments.append(Cron("*/20 * * * * *").next_after(moments[-1]))
    assert [f"{moment:%H:%M:%S}" for moment in moments[1:]] == ["02:00:00", "02:00:20", "02:00:40"]


@pytest.mark.parametrize("text", ["", "@often", "0 2 * *", "61 0 2 * * *", "0 0 30 2 *"])
def test_a_bad_cron_expression_is_refused_with_its_cause(text):
    with pytest.raises(ValueError, match=r"\w"):
        Cron(text)
