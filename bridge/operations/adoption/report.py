"""What `adopt` found and did. It outlives a failure, so that the report stays true."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from bridge.model.adoption import OldAsset
from bridge.model.entity import RelationshipType
from bridge.model.errors import BridgeError, SyncWarning
from bridge.planning.adoption.carrying import old_curation
from bridge.planning.adoption.matching import Matching
from metamodel import Kind

_UNFINISHED = ("assets_rejected", "databases_unread", "curation_refused", "twin_missing")

Row = dict[str, Any]
"""One old asset, with the keys that docs/moving.md lists."""


@dataclass
class Report:
    run_id: str
    applied: bool
    matched: list[Row] = field(default_factory=list)
    ambiguous: list[Row] = field(default_factory=list)
    unmatched: list[Row] = field(default_factory=list)
    kept: list[Row] = field(default_factory=list)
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
            self.matched.append(row(old, twin=twin.qualified(prefix), inPlace=in_place, curation=nouns))
        self.ambiguous = [row(old, reason=reason) for old, reason in matching.ambiguous]
        self.unmatched = [row(old, reason=_why_unmatched(old)) for old in matching.unmatched]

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
            **{key: getattr(self, key) for key in ("matched", "ambiguous", "unmatched", "kept")},
            "deletedAssets": self.deleted,
            "restoredAssets": self.given_back,
            "warnings": list(map(asdict, self.warnings)),
            "runId": self.run_id,
        }


def row(old: OldAsset, **details: object) -> Row:
    return {"asset": old.name, "kind": old.element.kind.noun, **details}


def _why_unmatched(old: OldAsset) -> str:
    kind, database, name, _ = old.element
    element = ".".join(filter(None, old.element[1:]))
    if kind is Kind.PROCESS:
        return f"the bridge has no lineage for {element}" if element else "it does not make one old view"
    if not database or (kind is Kind.COLUMN and not name):
        return f"it has no {'viewName' if database else 'vdbName'}"
    return f"Denodo does not show {element}, or a filter leaves it out"
