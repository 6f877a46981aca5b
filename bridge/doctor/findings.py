"""What a check found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    step: str
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    remedy: str | None = None
