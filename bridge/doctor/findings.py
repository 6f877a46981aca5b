"""What a check found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    step: str
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    remedy: str | None = None


STOPPED = Finding("Doctor", "failed", "It was told to stop, so the rest is unchecked.", "Run it again.")
