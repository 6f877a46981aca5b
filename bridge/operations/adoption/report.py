"""What `adopt` found and did. It outlives a failure, so that the report stays true."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from bridge.model.adoption import OldAsset
from bridge.model.entity import RelationshipType
from bridge.model.errors import BridgeError, SyncWarning
from bridge.planning.adoption.carrying import old_curation
from bridge.planning.adoption.matching import Matching
from metamodel import Kind

_UNFINISHED = ("assets_rejected", "databases_unread", "curation_refused", "twin_missing")


class Paired(NamedTuple):
    asset: str
    kind: str
    twin: str
    in_place: bool
    curation: list[str]
    """The sorts of curation that the old asset has."""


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

    def describe(self, matching: Matching, relationship_types: Mapping[str, RelationshipType], prefix: str) -> None:
        for old, twin, in_place, denodos_text in matching.pairs:
            nouns = sorted({mark.noun for mark in old_curation(old.entity, denodos_text, relationship_types, {})})
            self.matched.append(Paired(old.name, twin.kind.noun, twin.qualified(prefix), in_place, nouns))
        self.ambiguous = _left(matching.ambiguous)
        self.unmatched = _left((old, _why_unmatched(old)) for old in matching.unmatched)

    def keep(self, kept: Iterable[tuple[OldAsset, str]]) -> None:
        self.kept += _left(kept)

    def warn(self, code: str, asset: str | None, message: str) -> None:
        self.warnings.append(SyncWarning(code, asset, message))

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
            **{key: [left._asdict() for left in getattr(self, key)] for key in ("ambiguous", "unmatched", "kept")},
            "deletedAssets": self.deleted,
            "restoredAssets": self.given_back,
            "warnings": list(map(asdict, self.warnings)),
            "runId": self.run_id,
        }


def _left(old_assets: Iterable[tuple[OldAsset, str]]) -> list[Left]:
    return [Left(old.name, old.element.kind.noun, reason) for old, reason in old_assets]


def _why_unmatched(old: OldAsset) -> str:
    kind, database, name, _ = old.element
    element = ".".join(filter(None, old.element[1:]))
    if kind is Kind.PROCESS:
        return f"the bridge has no lineage for {element}" if element else "it does not make one old view"
    if not database or (kind is Kind.COLUMN and not name):
        return f"it has no {'viewName' if database else 'vdbName'}"
    return f"Denodo does not show {element}, or a filter leaves it out"
