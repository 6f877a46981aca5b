"""The pace of writes under a quota, on a simulated clock."""

import heapq
import random
from types import SimpleNamespace

import pytest

from benchmarks.load import BURST_SECONDS, Quota
from bridge.catalog.pace import Pace


def play(pace, quota, batches):
    """Writes batches of 40 on a clock of its own. Gives the time of the last request, and how many were throttled."""
    now, in_flight, throttled, last = 0.0, [], 0, 0.0
    while batches or in_flight:
        while in_flight and in_flight[0][0] <= now:
            _, wait, turn = heapq.heappop(in_flight)
            pace.end(turn, 429 if wait else 200, now)
            if wait:
                pace.pause(now + wait)
                batches, throttled = batches + 1, throttled + 1
        if batches and (turn := pace.start(40, True, now)):
            wait, batches, last = quota(now).refusal(40, now), batches - 1, now
            heapq.heappush(in_flight, (now + (0.051 if wait else 0.09), wait, turn))
        now += 0.01
    return last, throttled


@pytest.mark.parametrize("rate", [25, 70, 250])
def test_an_unknown_quota_is_nearly_used_up_and_seldom_hit(rate):
    quota = Quota(rate, 0)
    seconds, throttled = play(Pace(8, None), lambda now: quota, 1000)
    assert 40_000 / (rate * (seconds + BURST_SECONDS)) >= 0.9
    assert throttled / 1000 < 0.02


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_429s_that_no_quota_explains_cost_little_more_than_their_pauses(share):
    dice = random.Random(1)
    flaky = SimpleNamespace(refusal=lambda entities, now: int(dice.random() < share))
    seconds, throttled = play(Pace(8, None), lambda now: flaky, 5000)
    assert seconds < 2 * (5000 * 0.09 / 8 + throttled)


def test_a_quota_that_grows_is_found():
    small, large = Quota(25, 0), Quota(250, 0)
    seconds, _ = play(Pace(8, None), lambda now: small if now < 60 else large, 5000)
    assert seconds < 200_000 / 250 * 2


def test_the_rate_that_the_user_sets_is_kept_to():
    quota = Quota(1000, 0)
    seconds, throttled = play(Pace(8, 100), lambda now: quota, 100)
    assert (throttled, 39 <= seconds <= 41) == (0, True)
