"""What `adopt` found and did. It outlives a failure, so that the report stays true."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from bridge.model.errors import BridgeError, SyncWarning

_UNFINISHED = ("assets_rejected", "databases_unread", "curation_refused", "twin_missing")


class Paired(NamedTuple):
    asset: str
    kind: str
    twin: str
    in_place: bool
    curation: list[str]
    """The kinds of it that the old asset has."""


class Left(NamedTuple):
    asset: str
    kind: str
    reason: str


@dataclass
class Report:
    run_id: str
    applied: bool
    matched: list[Paired] = field(default_factory=list)
    ambiguous: list[Left] = field(default_factory=list)
    unmatched: list[Left] = field(default_factory=list)
    kept: list[Left] = field(default_factory=list)
    """Matched, but not to be retired."""
    deleted: list[str] = field(default_factory=list)
    """The old assets that are retired, or the bridge's own that an undoing removes."""
    given_back: list[str] = field(default_factory=list)
    warnings: list[SyncWarning] = field(default_factory=list)
    error: BridgeError | None = None
    has_written: bool = False

    @property
    def status(self) -> str:
        if self.error:
            return "partial" if self.has_written else self.error.status
        is_whole = all(warning.code not in _UNFINISHED for warning in self.warnings)
        return "planned" if not self.applied else "done" if is_whole else "partial"

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            **({"code": self.error.code, "message": self.error.message} if self.error else {}),
            "matched": [
                {"asset": asset, "kind": kind, "twin": twin, "inPlace": in_place, "curation": curation}
                for asset, kind, twin, in_place, curation in self.matched
            ],
            **{key: [one._asdict() for one in getattr(self, key)] for key in ("ambiguous", "unmatched", "kept")},
            "deletedAssets": self.deleted,
            "restoredAssets": self.given_back,
            "warnings": list(map(asdict, self.warnings)),
            "runId": self.run_id,
        }
