"""The one retry policy for calls to other systems: which failures are transient, how long to wait, when to give up."""

import random
import time
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar, cast

from tenacity import RetryCallState, Retrying, retry_if_exception_type

T = TypeVar("T")

MAX_WAIT = 600.0
"""The most seconds that one call waits, over all its attempts."""


class Transient(Exception):
    """An attempt failed, but another one may work."""

    def __init__(self, cause: str, retry_after: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.retry_after = retry_after


def is_transient(status: int | None) -> bool:
    """Whether a failed HTTP call may work next time. The status is None if the server did not answer.

    A call that failed although its status is 2xx got a truncated reply, or a proxy's page.
    """
    return status is None or status < 300 or status in (408, 429) or status >= 500


def with_retries(
    attempt: Callable[[], T],
    *,
    max_attempts: int,
    sleep: Callable[[float], None],
    before_sleep: Callable[[Any, float], None] = lambda failure, seconds: None,
    max_wait: float = MAX_WAIT,
) -> T:
    """Calls `attempt` again while it raises Transient. The last Transient comes through when a limit is reached.

    `before_sleep` is given the Transient that was raised, and the seconds until the next attempt.
    """
    return Retrying(
        retry=retry_if_exception_type(Transient),
        wait=lambda state: delay(state.attempt_number, _failure(state).retry_after),
        stop=lambda state: state.attempt_number >= max_attempts or state.idle_for + state.upcoming_sleep > max_wait,
        before_sleep=lambda state: before_sleep(_failure(state), state.upcoming_sleep),
        sleep=sleep,
        reraise=True,
    )(attempt)


def delay(attempt: int, retry_after: str | None) -> float:
    """The seconds that the server asked for, or else a doubling delay.

    The delay has jitter, so that two bridges do not retry in step.
    """
    if retry_after:
        try:
            if retry_after.strip().replace(".", "", 1).isdecimal():
                return float(retry_after)
            moment = parsedate_to_datetime(retry_after)
            # HTTP's dates are in GMT, although the asctime form does not say so.
            return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
        except (ValueError, OverflowError):
            pass
    return min(30.0, 0.25 * 2.0**attempt) * random.uniform(0.5, 1.0)


def _failure(state: RetryCallState) -> Transient:
    return cast(Transient, state.outcome and state.outcome.exception())
