"""What a plan will cost, before any retry."""

from collections import Counter

from bridge.catalog.writer.batches import creations, updates
from bridge.model.asset import MarkKind
from bridge.model.outcome import Estimate
from bridge.planning.change import Change, linked
from bridge.planning.sync import Plan

_ONE_CALL_FOR_ALL = (MarkKind.LABEL, MarkKind.ATTRIBUTE)


def estimate(plan: Plan, batch_size: int) -> Estimate:
    upserts = [change for change in plan.changes if change.needs_upsert]
    notes, calls = len(plan.opening) + len(plan.closing), sum(map(_calls, plan.changes))
    requests = sum(1 for batches in (creations, updates) for _ in batches(upserts, batch_size))
    for entities in (plan.moves, plan.deletions):
        requests += sum(-(-count // batch_size) for count in Counter(entity.id.kind for entity in entities).values())
    return Estimate(
        requests=requests + notes + calls,
        entities=len(upserts) + len(plan.moves) + len(plan.deletions) + notes + calls,
        links=sum(
            len(set(targets) ^ set(linked(one.entity, name))) for one in upserts for name, targets in one.links.items()
        ),
    )


def _calls(change: Change) -> int:
    return len(
        {(step.mark.kind, step.after is None) if step.mark.kind in _ONE_CALL_FOR_ALL else step for step in change.calls}
    )
