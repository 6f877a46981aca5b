"""Decides when the next request may start: within the user's limits, and within the catalog's quota.

The catalog reveals its quota only through 429 replies. For example, if it accepts 3,000 operations between two 429s
that are 10 s apart, the quota is 300 operations a second. Writes then start a little under that rate and speed up.
The longer the measurement was, the more slowly they speed up.

If 429s keep coming below the measured rate, the quota is not their cause. The rate is then ignored for a while,
and only the pause after each 429 is kept.
"""

from dataclasses import dataclass

_START_SHARE = 0.92
"""After a 429, writes start at this share of the measured rate."""
_MAX_PERIOD = 300.0
"""At most this many seconds after a 429, the writes have caught up with the measured rate."""
_FULL_MEASUREMENT = 60.0
"""A measurement of this many seconds replaces the older ones, because the quota may have changed."""
_MIN_RATE = 15.0
_MAX_EARLY = 3
"""After this many 429s in a row below the measured rate, the measurement is dropped."""
_FULL_BATCH = 50
"""A write of fewer operations adds less to the number of parallel writes."""


@dataclass(frozen=True)
class Turn:
    operations: int
    writing: bool
    wave: int
    """Requests that are in flight together share a wave. They are throttled together, and count as one 429."""


class Pace:
    """Only calculates. The caller supplies the time, and does the locking and the waiting."""

    def __init__(self, concurrency: int, max_rate: int | None) -> None:
        self._concurrency = concurrency
        self._max_rate = max_rate
        self._in_flight = 0
        self._not_before = 0.0
        self._writers = 1.0
        """How many writes may be in flight. It starts low, so that few requests run into a small quota."""
        self._wave = 0
        self._throttled_at = self._measuring_since = 0.0
        self._spent = 0
        """Operations since the last 429."""
        self._measured = 0
        """Operations that were accepted between the start of the measurement and the last 429."""
        self._early = 0
        """429s in a row that came below the measured rate."""
        self._measures_from = 0
        """The wave at which the measurement starts."""
        self._waves_to_skip = 16
        """How many waves pass between a dropped measurement and the next one."""

    def start(self, operations: int, writing: bool, now: float) -> Turn | None:
        """Returns None if the request must wait."""
        if now < self._not_before or self._in_flight >= (int(self._writers) if writing else self._concurrency):
            return None
        if writing and self._spent + operations > self._allowed(now):
            return None
        self._in_flight += 1
        self._spent += operations if writing else 0
        if self._max_rate:
            self._not_before = max(self._not_before, now - 0.1) + operations / self._max_rate
        return Turn(operations, writing, self._wave)

    def end(self, turn: Turn, status: int | None, now: float) -> None:
        self._in_flight -= 1
        if not turn.writing or turn.wave != self._wave:
            return
        if status == 429:
            self._throttled(turn, now)
        elif status == 409:
            self._writers = max(1.0, self._writers / 2)
        elif status and status < 300:
            is_first_measurement = self._wave == self._measures_from + 1
            step = min(1.0, max(0.1, turn.operations / _FULL_BATCH)) / (8 if is_first_measurement else 1.5)
            self._writers = min(self._concurrency, self._writers + step)

    def pause(self, until: float) -> None:
        """Holds back every request, because the quota belongs to the whole account."""
        self._not_before = max(self._not_before, until)

    def _throttled(self, turn: Turn, now: float) -> None:
        accepted = self._spent - turn.operations
        span, elapsed = self._throttled_at - self._measuring_since, now - self._throttled_at
        is_early = self._measured and self._spent * span < self._measured * elapsed
        self._early = self._early + 1 if is_early else 0
        if self._early == _MAX_EARLY:
            self._measures_from, self._early = self._wave + self._waves_to_skip, 0
            self._waves_to_skip *= 4
        if self._wave <= self._measures_from:
            self._measuring_since, self._measured = now, 0
            if self._wave == self._measures_from:
                self._writers = 1.0
        elif now - self._throttled_at >= _FULL_MEASUREMENT:
            self._measuring_since, self._measured = self._throttled_at, accepted
        else:
            self._measured += accepted
        self._wave, self._throttled_at, self._spent = self._wave + 1, now, 0

    def _allowed(self, now: float) -> float:
        """How many operations may have been written since the last 429."""
        span, elapsed = self._throttled_at - self._measuring_since, now - self._throttled_at
        if not (self._measured and span):
            return float("inf")
        rate, period = max(_MIN_RATE, self._measured / span), min(_MAX_PERIOD, 6 * span)
        periods = elapsed / period
        return rate * elapsed * (_START_SHARE + (1 - _START_SHARE) * max(periods**2, periods**5))
