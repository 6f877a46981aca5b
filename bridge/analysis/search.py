"""Turns what the catalog holds, and what a plan has written, into entries for the console's search."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from bridge.mapping.flows import Flow
from bridge.model.asset import OBSOLETE_SINCE
from bridge.model.curation import DESCRIPTION, Contact, Mark, MarkKind, MarkValue
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, BaseViewSource
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.model.reasons import Reason
from bridge.model.redaction import hide_credentials
from bridge.model.search import Entry, ViewNote
from bridge.model.text import well_formed
from bridge.planning.aside import is_aside
from bridge.planning.change import Change
from bridge.planning.plan import Plan
from bridge.planning.sync import SyncPlan
from metamodel import Kind

SEARCHED = tuple(kind for kind in Kind if kind not in (Kind.SERVER, Kind.PROCESS, Kind.INDEX, Kind.FOREIGN_KEY))
_COLUMNS = (Kind.COLUMN, Kind.TABLE_COLUMN)
_FIELDS = {
    "description": "description",
    DESCRIPTION.key: "steward's description",
    "comment": "description",
    "owner": "owner",
    "folder": "folder",
}
_MARKS = {MarkKind.LABEL: "tag", MarkKind.CLASSIFICATION: "classification", MarkKind.TERM: "term"}


def stored_entries(entities: Iterable[Entity], plan: SyncPlan) -> Iterator[Entry]:
    """A sync that halts writes nothing, so only its plan knows what is obsolete."""
    obsolete = {entity.guid for entity in plan.obsolete}
    for entity in (entity for entity in entities if _is_searched(entity.id)):
        entry = _entry(entity.id, entity.attributes, entity.marks, plan.differ.prefix)
        yield replace(entry, is_obsolete=True) if entity.guid in obsolete else entry


def written_entries(plan: Plan, outcome: Outcome) -> Iterator[Entry]:
    for change in _written(plan, outcome):
        stored = change.entity
        attributes: dict[str, Any] = {**(stored.attributes if stored else {}), **change.attributes}
        marks: dict[Mark, MarkValue | None] = dict(stored.marks) if stored else {}
        refused = outcome.refused.get(change.asset.id, ())
        for step in (step for step in change.steps if step.mark not in refused):
            if step.mark.kind is MarkKind.FIELD:
                attributes[step.mark.key] = step.after
            else:
                marks[step.mark] = step.after
        yield _entry(change.asset.id, attributes, marks, plan.differ.prefix)


def former_names(plan: Plan, outcome: Outcome) -> list[str]:
    """The qualified names that the catalog no longer has, because their assets were deleted or renamed."""
    renamed = (
        change.entity for change in _written(plan, outcome) if change.entity and change.entity.id != change.asset.id
    )
    return [entity.id.qualified(plan.differ.prefix) for entity in (*outcome.deleted, *renamed)]


def view_notes(flows: Iterable[Flow], unlinked: Mapping[Reason, list[str]], prefix: str) -> dict[str, ViewNote]:
    """By qualified name."""
    reasons: dict[str, dict[str, str]] = defaultdict(dict)
    for reason, names in unlinked.items():
        for name in names:
            view, _, column = name.removeprefix(prefix).partition("#")
            reasons[prefix + view][unquote(column)] = reason.value
    named = ((flow.id.qualified(prefix), flow) for flow in flows)
    return {name: ViewNote(_sources(flow), reasons.get(name, {})) for name, flow in named}


def _sources(flow: Flow) -> tuple[str, ...] | None:
    source = flow.view.source
    if not isinstance(source, BaseViewSource):
        return None if source is UNKNOWN else ()
    if (tables := source.table_names()) is UNKNOWN:
        return None
    location = source.endpoint.location
    return tuple(map(hide_credentials, tables or ([str(location)] if location and source.queried is None else [])))


def _written(plan: Plan, outcome: Outcome) -> Iterator[Change]:
    for change in plan.visible_changes:
        asset_id = change.asset.id
        if (asset_id in outcome.created or asset_id.folded in outcome.updated) and _is_searched(asset_id):
            yield change


def _is_searched(asset_id: AssetId) -> bool:
    return asset_id.is_ours and asset_id.kind in SEARCHED and not is_aside(asset_id)


def _entry(
    asset_id: AssetId, attributes: Mapping[str, Any], marks: Mapping[Mark, MarkValue | None], prefix: str
) -> Entry:
    fields: list[tuple[str, str]] = []
    for name, label in _FIELDS.items():
        is_repeat = name == DESCRIPTION.key and attributes.get(name) == attributes.get("description")
        if attributes.get(name) and not is_repeat:
            fields.append((label, str(attributes[name])))
    for mark, value in marks.items():
        if isinstance(value, Contact):
            fields.append((mark.role.lower(), f"{value.id} {value.info or ''}".strip()))
        elif value is not None and (mark.kind in _MARKS or mark.kind is MarkKind.ATTRIBUTE):
            fields.append((_MARKS.get(mark.kind, mark.key), str(value)))
    kind = asset_id.kind
    name = asset_id.detail if kind in _COLUMNS else asset_id.name or asset_id.database.removeprefix("@")
    if (shown_name := attributes.get("name") or name) != name:
        fields.append(("name in the catalog", str(shown_name)))
    return Entry(
        asset=asset_id.qualified(prefix),
        kind=kind.value,
        database=str(asset_id.database),
        view=str(asset_id.name) if kind in (Kind.VIEW, Kind.TABLE, *_COLUMNS) else "",
        name=str(name),
        detail=well_formed(str(attributes.get("data_type") or attributes.get("viewType") or "")),
        is_obsolete=bool(attributes.get(OBSOLETE_SINCE)),
        fields=tuple(sorted((well_formed(label), well_formed(hide_credentials(text))) for label, text in fields)),
    )
