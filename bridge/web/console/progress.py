"""What a page says of work that is under way."""

from typing import NamedTuple

from bridge.state.records import Progress

_LONG_SILENCE_SECONDS = 5


class Status(NamedTuple):
    is_running: bool
    text: str
    done: int
    planned: int


def status_of(progress: Progress, cancelled_by: str | None, silence: float, *, is_running: bool) -> Status:
    text = progress.step.capitalize()
    if progress.planned:
        text += f": {progress.done:,} of {progress.planned:,} assets"
    if cancelled_by:
        text = f"Cancelling, as {cancelled_by} asked. It stops when its current requests have ended"
    if silence > _LONG_SILENCE_SECONDS:
        text += f". The catalog has not answered for {silence:.0f} s"
    return Status(is_running, text, progress.done, progress.planned)
