"""A plan as the history's changes: deletions first, because they most need a reader."""

import json
from collections.abc import Iterator

from bridge.model.asset import EXPORTED
from bridge.model.entity import Entity
from bridge.model.estate import Estate
from bridge.model.outcome import Outcome
from bridge.model.redaction import clean_attribute, redact_uris
from bridge.planning.change import UNSEEN, Change
from bridge.planning.differences import differences, mark_differences
from bridge.planning.ownership import CLAIMS
from bridge.planning.sync import SyncPlan
from bridge.state.history import NewChange
from bridge.state.records import Action
from metamodel import Kind

_LEFT_OUT = frozenset(("qualifiedName", "vdbName", "viewName", EXPORTED, *UNSEEN, *CLAIMS.values()))
"""The history leaves these out of a whole asset: what its name says, and the bridge's bookkeeping."""
_encode = json.JSONEncoder(check_circular=False, default=str, separators=(",", ":")).encode


def _steps(plan: SyncPlan) -> Iterator[tuple[Action, Entity | Change]]:
    going = {entity.guid for entity in plan.deletions}
    yield from (("delete", entity) for entity in sorted(plan.deletions, key=_place))
    yield from (("keep", entity) for entity in sorted(plan.obsolete, key=_place) if entity.guid not in going)
    yield from (("update", change) for change in plan.visible_changes if change.entity)
    yield from (("move", entity) for entity, _ in plan.moved)
    yield from (("create", change) for change in plan.visible_changes if not change.entity)


def _place(entity: Entity) -> tuple[object, ...]:
    kind, database, name, detail = entity.id
    return database, name, kind.rank, detail


def new_changes(plan: SyncPlan, estate: Estate | None) -> Iterator[NewChange]:
    modifiers = {database.name: database.modifiers for database in estate.databases} if estate else {}
    differ, destinations = plan.differ, {entity.guid: collection for entity, collection in plan.moved}
    for action, subject in _steps(plan):
        details: dict[str, object]
        if isinstance(subject, Change):
            asset_id = subject.asset.id
            if action == "create" and asset_id.kind is Kind.COLUMN:  # Most are, and this is several times quicker.
                details = {
                    "after": {name: value for name, value in subject.attributes.items() if name not in _LEFT_OUT}
                }
                details |= {"fields": list(mark_differences(subject, differ))} if subject.inline else {}
            else:
                found = differences(subject, differ)
                details = {
                    "fields": [
                        difference for difference in found if subject.entity or difference.field not in _LEFT_OUT
                    ]
                }
            # A column and a process have no modifier of their own.
            element = Kind.VIEW if asset_id.kind.parent is Kind.VIEW else asset_id.kind, asset_id.name.lower()
            if modifier := modifiers.get(asset_id.database, {}).get(element):
                details["modifier"] = modifier
        elif action == "move":
            asset_id = subject.id
            details = {"fields": [("collection", subject.collection, destinations[subject.guid], "")]}
        else:
            asset_id, details = (
                subject.id,
                {"curation": list(map(redact_uris, plan.curation_at_risk(subject).describe()))},
            )
            if action == "delete":
                details["before"] = {
                    name: clean_attribute(name, value, show_literals=differ.shows_literals)
                    for name, value in subject.attributes.items()
                    if name not in _LEFT_OUT
                }
        yield NewChange(asset_id.qualified(differ.prefix), asset_id.kind.noun, action, _encode(details))


def applied(plan: SyncPlan, outcome: Outcome) -> Iterator[bool]:
    """Whether each of `new_changes` was written."""
    deleted, failed = {entity.guid for entity in outcome.deleted}, set(outcome.failed)
    for action, subject in _steps(plan):
        if isinstance(subject, Entity):
            yield subject.guid in (outcome.moved if action == "move" else deleted)
        elif subject.asset.id in outcome.created:
            yield True
        else:
            asset_id = subject.asset.id
            yield asset_id.folded in outcome.updated and asset_id.qualified(plan.differ.prefix) not in failed
