"""When the next request may start: within the user's limits, and within a quota that only 429s reveal.

At each 429 the quota is spent, so what was accepted between two of them, over the time between them, is its rate.
Writes then start a little under that rate and speed up. The longer the measurement, the slower they do so.
If 429s keep coming under that rate, they have another cause, and for a while only their pauses are kept to.
"""

from dataclasses import dataclass

_UNDER = 0.92
_MAX_PERIOD = 300.0
"""Seconds after a 429 by which the writes have caught up with the measured rate."""
_MEMORY = 60.0
"""A measurement of this many seconds needs no older one, which may be of another quota."""
_MIN_RATE = 15.0
_MAX_EARLY = 3
_BATCH = 50


@dataclass(frozen=True)
class Turn:
    operations: int
    writing: bool
    wave: int
    """The requests that were in flight together are throttled together, and count as one 429."""


class Pace:
    """The caller gives the time, and does the locking and the waiting."""

    def __init__(self, concurrency: int, max_rate: int | None) -> None:
        self._concurrency = concurrency
        self._max_rate = max_rate
        self._in_flight = 0
        self._not_before = 0.0
        self._writers = 1.0
        """Grows, so that a small quota is met by few requests."""
        self._wave = 0
        self._throttled_at = self._measuring_since = 0.0
        self._spent = self._measured = 0
        """Operations since the last 429, and between the start of the measurement and that."""
        self._early = 0
        """429s in a row that came under the measured rate."""
        self._measures_from, self._rest = 0, 16
        """The wave at which a measurement starts, and how many the next one would wait."""

    def start(self, operations: int, writing: bool, now: float) -> Turn | None:
        """None if it must wait."""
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
            step = min(1.0, max(0.1, turn.operations / _BATCH)) / (8 if self._wave == self._measures_from + 1 else 1.5)
            self._writers = min(self._concurrency, self._writers + step)

    def pause(self, until: float) -> None:
        """For all requests: a quota is the account's."""
        self._not_before = max(self._not_before, until)

    def _throttled(self, turn: Turn, now: float) -> None:
        accepted = self._spent - turn.operations
        span, elapsed = self._throttled_at - self._measuring_since, now - self._throttled_at
        is_early = self._measured and self._spent * span < self._measured * elapsed
        self._early = self._early + 1 if is_early else 0
        if self._early == _MAX_EARLY:
            self._measures_from, self._rest, self._early = self._wave + self._rest, 4 * self._rest, 0
        if self._wave <= self._measures_from:
            self._measuring_since, self._measured = now, 0
            if self._wave == self._measures_from:
                self._writers = 1.0
        elif now - self._throttled_at >= _MEMORY:
            self._measuring_since, self._measured = self._throttled_at, accepted
        else:
            self._measured += accepted
        self._wave, self._throttled_at, self._spent = self._wave + 1, now, 0

    def _allowed(self, now: float) -> float:
        span, elapsed = self._throttled_at - self._measuring_since, now - self._throttled_at
        if not (self._measured and span):
            return float("inf")
        rate, period = max(_MIN_RATE, self._measured / span), min(_MAX_PERIOD, 6 * span)
        periods = elapsed / period
        return rate * elapsed * (_UNDER + (1 - _UNDER) * max(periods**2, periods**5))
