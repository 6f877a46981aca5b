"""What a load, a carry or a purge did, or in a dry run would do."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from bridge.model.errors import EXIT_CODES, STOPPED, BridgeError, Halted, Status, SyncWarning
from bridge.model.outcome import Outcome
from bridge.model.text import counted
from bridge.planning.plan import Plan


@dataclass
class PlanReport:
    run_id: str | None = None
    dry_run: bool = False
    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    """The types, glossaries and terms that are made or extended."""
    failed: list[str] = field(default_factory=list)
    warnings: list[SyncWarning] = field(default_factory=list)
    error: BridgeError | None = None
    may_have_written: bool = False

    @property
    def status(self) -> Status | Literal["applied"]:
        if self.dry_run and (self.error is None or isinstance(self.error, Halted)):
            return "planned"
        if self.error:
            return "partial" if self._has_written else self.error.status
        return "applied"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 0)

    @property
    def _has_written(self) -> bool:
        return not self.dry_run and bool(self.created or self.updated or self.deleted or self.definitions)

    @property
    def message(self) -> str | None:
        if self.error is None:
            return None
        cause = "It was told to stop." if self.error.code == STOPPED else self.error.message
        if self._has_written or self.may_have_written:
            return f"{cause} Part may have been written. Run the same command again to finish."
        return f"{cause} Nothing was written."

    @property
    def summary(self) -> str:
        groups = (("created", self.created), ("updated", self.updated), ("deleted", self.deleted))
        parts = [f"{counted(len(names), 'asset')} {action}" for action, names in groups if names]
        parts += [f"{counted(len(self.definitions), 'definition')} made or extended"] if self.definitions else []
        return ", ".join(parts) or "nothing to change"

    def add(self, plan: Plan, outcome: Outcome) -> None:
        """A dry run has an empty outcome."""
        prefix = plan.differ.prefix
        for change in plan.visible_changes:
            asset_id = change.asset.id
            if change.entity is None and (self.dry_run or asset_id in outcome.created):
                self.created.append(asset_id.qualified(prefix))
            elif change.entity and (self.dry_run or asset_id.folded in outcome.updated):
                self.updated.append(asset_id.qualified(prefix))
        self.deleted += (entity.qualified_name for entity in (plan.deletions if self.dry_run else outcome.deleted))
        self.definitions += [addition.name for addition in plan.additions] if self.dry_run else outcome.added
        self.failed += outcome.failed
        self.warnings += outcome.warnings
        self.warnings += (SyncWarning("asset_kept", entity.qualified_name, why) for entity, why in outcome.spared)
        self.may_have_written |= outcome.in_doubt or outcome.types_written

    def to_json(self) -> dict[str, Any]:
        problem = {"code": self.error.code, "message": self.message} if self.error else {}
        return {
            "status": self.status,
            **problem,
            "createdAssets": sorted(self.created),
            "updatedAssets": sorted(self.updated),
            "deletedAssets": sorted(self.deleted),
            "definitions": sorted(self.definitions),
            "failedAssets": sorted(self.failed),
            "warnings": list(map(asdict, self.warnings)),
            "runId": self.run_id,
        }
