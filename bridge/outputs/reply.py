"""The reply to a sync."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, create_model
from pydantic.alias_generators import to_camel

from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Status, SyncWarning
from bridge.model.names import AssetId
from bridge.model.outcome import Estimate, Impact, Outcome
from bridge.model.reasons import Reason
from bridge.model.text import counted, some_of
from bridge.outputs.stakes import Stakes, find_stakes
from bridge.planning.sync import SyncPlan
from metamodel import DENODO_KINDS, Kind

DATABASES_UNREAD = "databases_unread"
"""The code of a sync that wrote all that it could read, but could not read every database."""

COUNTED = list(dict.fromkeys(kind.declared.plural for kind in Kind if kind not in (Kind.SERVER, Kind.JOB)))
"""The keys of the counts. A view's columns and a table's share one."""
_OF_A_SYNC = {kind.declared.plural for kind in DENODO_KINDS}


class Counts(BaseModel):
    created: int = 0
    updated: int = 0
    deleted: int = 0
    unchanged: int = 0


class _Heading(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    status: Status
    code: str | None = None
    message: str | None = None


if TYPE_CHECKING:
    _WithCounts = _Heading
else:
    _WithCounts = create_model("_WithCounts", __base__=_Heading, **dict.fromkeys(COUNTED, (Counts, Counts())))


class Reply(_WithCounts, BaseModel):
    """The reply to a sync. It has the counts of each kind under a key such as `views`."""

    deleted_assets: list[str] = []
    obsolete_assets: list[str] = []
    retained_assets: list[str] = []
    failed_assets: list[str] = []
    unread_databases: list[str] = []
    held_databases: list[str] = []
    unlinked: dict[Reason, list[str]] = {}
    warnings: list[SyncWarning] = []
    impact: list[Impact] = []
    at_stake: Stakes | None = None
    rename_suggestions: list[dict[str, str]] = []
    estimate: Estimate | None = None
    plan_id: str | None = None
    run_id: str | None = None

    @property
    def counts(self) -> dict[str, Counts]:
        """A sync of Denodo has none of a scan's."""
        is_scan = any(getattr(self, key) != Counts() for key in COUNTED if key not in _OF_A_SYNC)
        return {key: getattr(self, key) for key in COUNTED if is_scan or key in _OF_A_SYNC}

    @property
    def totals(self) -> dict[str, int]:
        return {
            action: sum(getattr(counts, action) for counts in self.counts.values()) for action in Counts.model_fields
        }

    @property
    def summary(self) -> str:
        return ", ".join(f"{number:,} {action}" for action, number in self.totals.items())

    def to_json(self) -> str:
        absent = (set() if self.code else {"code", "message"}) | (set() if self.estimate else {"estimate"})
        absent |= set() if self.at_stake else {"at_stake"}
        return self.model_dump_json(by_alias=True, exclude=absent | (COUNTED - self.counts.keys()))


def report_plan(plan: SyncPlan, outcome: Outcome, refusal: BridgeError | None, estimate: Estimate) -> Reply:
    """A dry run: the counts say what would happen."""
    created = [change.asset.id for change in plan.changes if change.entity is None]
    updated = {change.entity.id for change in plan.visible_changes if change.entity}
    updated |= {entity.id for entity, _ in plan.moved}
    reply = Reply(status="planned", impact=outcome.impact, at_stake=find_stakes(plan, outcome), estimate=estimate)
    _describe(reply, plan, created, updated, plan.deletions)
    reply.warnings += outcome.warnings
    if refusal:
        reply.code, reply.message = refusal.code, refusal.message
    return reply


def report_outcome(plan: SyncPlan | None, outcome: Outcome, error: BridgeError | None) -> Reply:
    reply = Reply(status="synced", impact=outcome.impact)
    if plan:
        _describe(reply, plan, outcome.created, outcome.updated, outcome.deleted)
        reply.at_stake = find_stakes(plan, outcome)
        reply.deleted_assets = _names(outcome.deleted)
        reply.obsolete_assets = sorted(set(reply.obsolete_assets) - set(reply.deleted_assets))
        remaining = {*reply.obsolete_assets, *reply.retained_assets}
        reply.rename_suggestions = [pair for pair in reply.rename_suggestions if pair["from"] in remaining]
        reply.failed_assets = sorted(outcome.failed)
        reply.warnings += outcome.warnings
        reply.warnings += (SyncWarning("process_kept", entity.qualified_name, why) for entity, why in outcome.spared)
    if error:
        reply.status = "partial" if outcome.total else error.status
        reply.code, reply.message = error.code, f"{error.message} {_written(outcome)}"
    elif plan and plan.unread:
        reply.status, reply.code, reply.message = "partial", DATABASES_UNREAD, _unread_message(plan.unread)
    return reply


def _unread_message(reasons: Mapping[str, str]) -> str:
    found = some_of([f'"{name}" ({reason})' for name, reason in reasons.items()])
    return (
        f"{counted(len(reasons), 'database')} could not be read: {found}. What could not be read stays in the catalog "
        "as it was, and all else is synced. Give the account CONNECT and METADATA there, or name a database that "
        'was dropped in "dropDatabases".'
    )


def report_error(error: BridgeError) -> Reply:
    return report_outcome(None, Outcome(), error)


def _written(outcome: Outcome) -> str:
    if outcome.total:
        text = f"{counted(outcome.total, 'asset')} had been written. Send the same request again to finish."
    elif outcome.types_written or outcome.caches_written or outcome.created or outcome.updated:
        text = "Only types, the bridge's own notes or the server asset were written."
    else:
        text = "Nothing is known to have been written." if outcome.in_doubt else "Nothing was written."
    return text + (" A request that got no clear answer may have been applied too." if outcome.in_doubt else "")


def _describe(
    reply: Reply,
    plan: SyncPlan,
    created: Iterable[AssetId],
    updated: Iterable[AssetId],
    deleted: Iterable[Entity],
) -> None:
    groups = {
        "created": created,
        "updated": updated,
        "deleted": (entity.id for entity in deleted),
        "unchanged": plan.unchanged,
    }
    tallies = {action: Counter(asset_id.kind.declared.plural for asset_id in ids) for action, ids in groups.items()}
    for kind, number in plan.settled.items():
        tallies["unchanged"][kind.declared.plural] += number
    for key in COUNTED:
        setattr(reply, key, Counts(**{action: tally[key] for action, tally in tallies.items()}))
    reply.obsolete_assets = _names(plan.obsolete)
    reply.retained_assets = _names(plan.retained)
    reply.unread_databases = list(plan.unread)
    reply.held_databases = list(plan.held)
    reply.unlinked = dict(plan.unlinked)
    reply.warnings = list(plan.warnings)
    reply.rename_suggestions = [{"from": old, "to": new} for old, new in plan.suggestions]
    reply.plan_id = plan.id


def _names(entities: Iterable[Entity]) -> list[str]:
    return sorted(entity.qualified_name for entity in entities)
