"""What a restore did, or in a dry run would do."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from bridge.model.errors import STOPPED, BridgeError, Status, SyncWarning
from bridge.model.outcome import Outcome
from bridge.planning.restore import RestorePlan


@dataclass
class RestoreReport:
    run_id: str
    dry_run: bool = False
    recreated: set[str] = field(default_factory=set)
    merged: set[str] = field(default_factory=set)
    """The assets that were there already, and got curation back."""
    failed: set[str] = field(default_factory=set)
    warnings: list[SyncWarning] = field(default_factory=list)
    error: BridgeError | None = None

    @property
    def status(self) -> Status | Literal["restored"]:
        if self.error:
            return "partial" if self.recreated or self.merged else self.error.status
        return "planned" if self.dry_run else "restored"

    def add(self, plan: RestorePlan, outcome: Outcome) -> None:
        prefix, due = plan.differ.prefix, set(plan.ids.values())
        for change in plan.changes:
            asset_id = change.asset.id
            if change.entity is None and (self.dry_run or asset_id in outcome.created):
                self.recreated.add(asset_id.qualified(prefix))
            elif change.steps and asset_id in due and (self.dry_run or asset_id.folded in outcome.updated):
                self.merged.add(asset_id.qualified(prefix))
        self.merged -= self.recreated
        self.failed.update(outcome.failed)
        self.warnings = list(dict.fromkeys((*self.warnings, *plan.warnings, *outcome.warnings)))

    def to_json(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"status": self.status}
        if self.error:
            cause = "The restore was told to stop." if self.error.code == STOPPED else self.error.message
            advice = "Part may be restored. The archive is unchanged, so run the restore again to finish it."
            is_unwritten = self.dry_run or self.status == "rejected"
            reply |= {
                "code": self.error.code,
                "message": f"{cause} {'Nothing was written.' if is_unwritten else advice}",
            }
        return reply | {
            "restoredAssets": sorted(self.recreated),
            "mergedAssets": sorted(self.merged),
            "failedAssets": sorted(self.failed),
            "warnings": list(map(asdict, self.warnings)),
            "runId": self.run_id,
        }
