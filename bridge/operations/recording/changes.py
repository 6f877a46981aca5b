"""A plan as the history's changes: deletions first, because they most need a reader."""

import json
from collections.abc import Iterator

from bridge.catalog.curation import stewards_attributes
from bridge.model.asset import EXPORTED, LINEAGE_CACHE, MarkKind
from bridge.model.outcome import Outcome
from bridge.model.redaction import clean_attribute, redact_uris
from bridge.planning.change import CLAIMS, Change
from bridge.planning.differences import differences, mark_differences
from bridge.planning.existing import Entity
from bridge.planning.marks import RECORD, stewards_marks
from bridge.planning.sync import Plan
from bridge.state.history import NewChange
from bridge.state.records import Action
from metamodel import Kind, Metamodel

_LEFT_OUT = frozenset(("qualifiedName", "vdbName", "viewName", LINEAGE_CACHE, EXPORTED, RECORD, *CLAIMS.values()))
"""Of a whole asset: what its name says, and the bridge's bookkeeping."""
_encode = json.JSONEncoder(check_circular=False, default=str, separators=(",", ":")).encode


def _steps(plan: Plan) -> Iterator[tuple[Action, Entity | Change]]:
    going = {entity.guid for entity in plan.deletions}
    yield from (("delete", entity) for entity in sorted(plan.deletions, key=_place))
    yield from (("keep", entity) for entity in sorted(plan.obsolete, key=_place) if entity.guid not in going)
    yield from (("update", change) for change in plan.visible_changes if change.entity)
    yield from (("move", entity) for entity in plan.moves)
    yield from (("create", change) for change in plan.visible_changes if not change.entity)


def _place(entity: Entity) -> tuple[object, ...]:
    kind, database, name, detail = entity.id
    return database, name, kind.rank, detail


def new_changes(plan: Plan, metamodel: Metamodel) -> Iterator[NewChange]:
    differ = plan.differ
    for action, subject in _steps(plan):
        details: dict[str, object]
        if isinstance(subject, Change):
            asset_id = subject.asset.id
            if action == "create" and asset_id.kind is Kind.COLUMN:  # Most are, and this is several times quicker.
                details = {"after": {key: one for key, one in subject.attributes.items() if key not in _LEFT_OUT}}
                details |= {"fields": list(mark_differences(subject, differ))} if subject.inline else {}
            else:
                found = differences(subject, differ)
                details = {"fields": [one for one in found if subject.entity or one.field not in _LEFT_OUT]}
        elif action == "move":
            asset_id, details = subject.id, {"fields": [("collection", subject.collection, plan.collection, "")]}
        else:
            asset_id, details = subject.id, {"curation": list(map(redact_uris, _curation(subject, metamodel)))}
            if action == "delete":
                details["before"] = {
                    name: clean_attribute(name, value, show_literals=differ.shows_literals)
                    for name, value in subject.attributes.items()
                    if name not in _LEFT_OUT
                }
        yield NewChange(asset_id.qualified(differ.prefix), asset_id.kind.noun, action, _encode(details))


def applied(plan: Plan, outcome: Outcome) -> Iterator[bool]:
    """For each of `new_changes`."""
    deleted, failed = {entity.guid for entity in outcome.deleted}, set(outcome.failed)
    for action, subject in _steps(plan):
        if isinstance(subject, Entity):
            yield subject.guid in (outcome.moved if action == "move" else deleted)
        elif subject.asset.id in outcome.created:
            yield True
        else:
            asset_id = subject.asset.id
            yield asset_id.folded in outcome.updated and asset_id.qualified(plan.differ.prefix) not in failed


def _curation(entity: Entity, metamodel: Metamodel) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in stewards_attributes(entity, metamodel).items())
    for (kind, key), value in stewards_marks(entity).items():
        if kind is MarkKind.TERM:
            yield "a glossary term"
        else:
            yield f"{key.partition(':')[0] if kind in (MarkKind.CONTACT, MarkKind.ATTRIBUTE) else kind.value}: {value}"
