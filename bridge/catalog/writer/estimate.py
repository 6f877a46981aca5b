"""Works out what a plan will cost, before any retry."""

from math import ceil

from bridge.catalog.writer.batches import creations, updates
from bridge.catalog.writer.steps import group_steps
from bridge.model.outcome import Estimate
from bridge.planning.change import linked_to
from bridge.planning.plan import Plan


def estimate(plan: Plan, batch_size: int) -> Estimate:
    upserts = [change for change in plan.changes if change.needs_upsert]
    notes = (*plan.opening, *plan.set_aside, *plan.closing)
    single_calls = len(notes) + sum(len(group_steps(change.calls)) for change in plan.changes)
    batches = sum(1 for batches in (creations, updates) for _ in batches(upserts, batch_size))
    waves = (*(wave for move in plan.moves for wave in move.waves), *plan.deletion_waves)
    return Estimate(
        requests=batches + sum(ceil(len(wave) / batch_size) for wave in waves) + single_calls,
        entities=len(upserts) + len(plan.moved) + len(plan.deletions) + single_calls,
        links=sum(
            len(set(targets) ^ set(linked_to(change.entity, end)))
            for change in upserts
            for end, targets in change.links.items()
        ),
    )
