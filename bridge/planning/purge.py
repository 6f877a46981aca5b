"""Plans a purge: the deletion of all that the bridge wrote under a prefix, or in some of its databases."""

from collections.abc import Sequence
from dataclasses import dataclass

from bridge.model.asset import FORMER_COLLECTIONS, KEPT_BY, Asset
from bridge.model.entity import Entity
from bridge.model.errors import Halted, SyncWarning
from bridge.model.names import SERVER
from bridge.model.policy import DeletionPolicy
from bridge.model.text import counted
from bridge.planning.at_risk import AtRisk, LastCheck
from bridge.planning.change import Differ
from bridge.planning.collections import former_collection_notes
from bridge.planning.plan import Plan, children_first


@dataclass(frozen=True, kw_only=True)
class PurgePlan(Plan):
    warnings: tuple[SyncWarning, ...]
    refusal: Halted | None


def plan_purge(
    entities: Sequence[Entity], neighbours: Sequence[Entity], differ: Differ, policy: DeletionPolicy, *, is_forced: bool
) -> PurgePlan:
    going = [entity for entity in entities if KEPT_BY not in entity.attributes]
    at_risk = AtRisk(entities, neighbours, differ)
    curated = {entity.qualified_name: curation for entity in going if (curation := at_risk.curation(entity))}
    warnings = [
        SyncWarning("curation_at_risk", name, f"This goes to the archive with it: {'; '.join(curation.describe())}")
        for name, curation in sorted(curated.items())
    ]
    message = "Denodo's own bridge wrote it, and an adoption kept it, so it stays."
    warnings += (
        SyncWarning("asset_kept", each.qualified_name, message) for each in entities if KEPT_BY in each.attributes
    )
    # The server asset, if it stays, remembers each database's collection for a later sync.
    server = [entity for entity in neighbours if entity.id == SERVER]
    former = former_collection_notes(going, server)
    notes = (differ.change(Asset(SERVER, {FORMER_COLLECTIONS: former[each.guid]}), each) for each in server if former)
    return PurgePlan(
        differ=differ,
        opening=tuple(filter(None, notes)),
        deletion_waves=children_first(going),
        reason_to_spare=LastCheck(() if is_forced else going),
        is_curated=lambda entity: bool(at_risk.curation(entity)),
        warnings=tuple(warnings),
        refusal=_refusal(len(going), 0 if is_forced else len(curated), policy) if going else None,
    )


def _refusal(deletions: int, curated: int, policy: DeletionPolicy) -> Halted | None:
    if not policy.allowed:
        return Halted("deletion_forbidden", "deletion.allowed=false forbids a purge. Allow it for one run.")
    if policy.needs_second_person:
        message = "A purge cannot be approved by two people. To go ahead, add -Ddeletion.second-person=false."
        return Halted("deletion_forbidden", message)
    if policy.limit and not policy.limit.allows(deletions, deletions):
        problem = f"The purge would delete {counted(deletions, 'asset')}, and the limit is {policy.limit}"
        return Halted("too_many_deletions", f"{problem}. If that is right, add --max-deletions 100%.")
    if curated:
        problem = f"Stewards have curated {curated:,} of the {counted(deletions, 'asset')}"
        return Halted("curated_assets", f"{problem}. Check the list, then add --force-deletion to delete them too.")
    return None
