"""What a check found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    step: str
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    remedy: str | None = None


STOPPED = Finding("Doctor", "failed", "It was told to stop, so the rest is unchecked.", "Run it again.")


def split_remedy(message: str) -> tuple[str, str]:
    """Each of the bridge's messages ends in what to do."""
    cause, _, remedy = message.rpartition(". ")
    return (f"{cause}.", remedy) if cause else (remedy, "Put that right.")
