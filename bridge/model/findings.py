"""The result of one of `doctor`'s steps."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    step: str
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    remedy: str | None = None


FIX_AND_RERUN = "Fix that, and run `doctor` again."
STOPPED = Finding("Doctor", "failed", "`doctor` was stopped before it had checked everything.", "Run it again.")


def failure(step: str, message: str) -> Finding:
    """A failed step, from the message of one of the bridge's errors."""
    return Finding(step, "failed", *split_remedy(message))


def skipped_after_failure(step: str) -> Finding:
    return Finding(step, "skipped", "Fix the failure above first.")


def split_remedy(message: str) -> tuple[str, str]:
    """Splits a message into its cause and its remedy. The last sentence of the bridge's messages says what to do."""
    cause, _, last_sentence = message.rpartition(". ")
    return (f"{cause}.", last_sentence) if cause else (message, FIX_AND_RERUN)
