"""Says how a plan differs from the one that was approved."""

from bridge.model.asset import OBSOLETE_SINCE
from bridge.model.names import title_of
from bridge.model.text import some_of
from bridge.state.history import History
from bridge.state.records import ChangeRecord


def what_changed(history: History, run: str, approved_id: str, prefix: str) -> list[str]:
    """Returns sentences. There are none if the history does not have the approved plan."""
    planners = (record for record in history.runs_with_plan(approved_id) if record.plan_id == approved_id)
    if (approved := next((record.id for record in planners if not record.repeats), None)) is None:
        return []
    new = {(change.action, change.asset): change for change in history.changes_not_in(run, approved)}
    old = {(change.action, change.asset): change for change in history.changes_not_in(approved, run)}
    groups = {
        "It would now also {} {}.": new.keys() - old.keys(),
        "It would no longer {} {}.": old.keys() - new.keys(),
        "It would {} {} with other values.": {key for key in new.keys() & old.keys() if _differs(new[key], old[key])},
    }
    sentences = []
    for wording, keys in groups.items():
        for action in ("delete", "update", "move", "create"):
            if names := sorted({title_of(prefix, asset) for own_action, asset in keys if own_action == action}):
                sentences.append(wording.format(action, some_of(names)))
    return sentences


def _differs(new: ChangeRecord, old: ChangeRecord) -> bool:
    """A plan's id depends neither on a deleted asset's values nor on the time at which one became obsolete."""
    values = [[field for field in change.fields if field.field != OBSOLETE_SINCE] for change in (new, old)]
    return new.action != "delete" and values[0] != values[1]
