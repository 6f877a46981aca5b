"""The schedule follows the clock, wherever that is put."""

from datetime import UTC, datetime, timedelta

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
