"""The rule that two people must approve a deletion. The first approval halts, and stays on record for the second."""

from datetime import timedelta

from bridge.model.errors import Halted
from bridge.operations.recording.entry import timestamp
from bridge.operations.run import Run
from bridge.planning.guards import SECOND_PERSON_NEEDED
from bridge.planning.sync import SyncPlan
from bridge.state.history import History

_APPROVAL_LASTS = timedelta(days=7)


def check_second_person(run: Run, plan: SyncPlan) -> Halted | None:
    """Call it once the other guards have passed. It notes the approvers on the run."""
    if not ((plan.due or plan.replaced) and plan.policy.needs_second_person):
        return None
    if not (run.person_id and run.request.plan_id):
        advice = 'Two people must each sign in and approve this plan, in the console or by its "planId"'
        return Halted(SECOND_PERSON_NEEDED, f"deletion.second-person=true forbids this deletion for now. {advice}.")
    run.approver_id = run.person_id
    history = History(run.settings.state_dir, run.settings.prefix)
    earlier = history.approvals_of(plan.id, since=timestamp(run.started - _APPROVAL_LASTS))
    run.first_approver = next((record.caller for record in earlier if record.approver_id != run.person_id), None)
    if run.first_approver:
        return None
    return Halted(SECOND_PERSON_NEEDED, f"{run.caller} has approved this deletion. Another person must approve it too.")
