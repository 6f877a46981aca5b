"""A record of calls to other systems, for `doctor --report`. It holds nothing that names a user's things."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Call(NamedTuple):
    system: str
    name: str
    """The procedure, or the method and the path without its variable parts."""
    outcome: str
    """A status code, or a fixed word such as `refused`."""
    seconds: float
    rows: int | None = None
    columns: tuple[str, ...] = ()


@dataclass
class CallLog:
    calls: list[Call] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
