"""The ways a sync can end early. Each message says what failed, where, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["synced", "planned", "halted", "busy", "rejected", "failed", "partial"]
EXIT_CODES = {"synced": 0, "planned": 0, "failed": 1, "partial": 1, "rejected": 2, "halted": 3, "busy": 3}
STOPPED = "stopped"


class BridgeError(Exception):
    status: Status = "failed"

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Rejected(BridgeError):
    """The request is wrong."""

    status = "rejected"


class Halted(BridgeError):
    """A guard refused the plan."""

    status = "halted"


class Busy(BridgeError):
    """Another sync holds one of the databases."""

    status = "busy"


class Stopped(BridgeError):
    """The user cancelled the run, or the process is shutting down."""

    def __init__(self) -> None:
        super().__init__(STOPPED, "The bridge was told to stop. Run the sync again to finish it.")


class SettingsError(Exception):
    """The bridge cannot start. The error lists every problem, so that one edit can fix them all."""

    def __init__(self, source: object, problems: Sequence[str]) -> None:
        super().__init__("\n  - ".join([f"{source} cannot be used, so nothing was done:", *problems]))
        self.source = source
        self.problems = tuple(problems)


@dataclass(frozen=True, slots=True)
class SyncWarning:
    """Something that the user should know, but that does not stop the sync."""

    code: str
    asset: str | None
    message: str
