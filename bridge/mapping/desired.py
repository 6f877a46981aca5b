"""Turns an Estate into the assets that the catalog should hold."""

from collections.abc import Callable, Collection, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

from bridge.mapping.case_twins import has_number, with_twins_numbered
from bridge.mapping.elements import Draft, drafts
from bridge.mapping.flows import Flow, find_flows
from bridge.mapping.linking import Linking
from bridge.mapping.marks import Marker
from bridge.mapping.namesakes import has_brackets, with_namesakes_apart
from bridge.mapping.rules.filters import view_subject
from bridge.mapping.rules.rules import Rules
from bridge.model.asset import MAX_VALUE_BYTES, Asset, Marks, Value
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import UNKNOWN, Estate, ViewRef
from bridge.model.names import AssetId, encode
from bridge.model.redaction import redact_uris
from metamodel import Kind

MAX_NAME_BYTES = 4000
_FREE_TEXT = ("description", "address", "comment")


@dataclass(frozen=True)
class Desired:
    prefix: str
    estate: Estate
    rules: Rules
    assets: tuple[Asset, ...]
    """Every asset except the processes. The planner makes those from `flows`."""
    all_flows: tuple[Flow, ...]
    process_marks: Mapping[AssetId, Marks]
    """The marks for each view's processes, by the view's id."""
    warnings: tuple[SyncWarning, ...]
    remake: Callable[[Collection[Entity]], "Desired"]
    settled: Set[ViewRef] = frozenset()
    """The views for which the index shows that there is nothing to plan. They have flows, but no assets."""

    @cached_property
    def flows(self) -> tuple[Flow, ...]:
        """Those of the views to plan."""
        return tuple(flow for flow in self.all_flows if flow.id[1:3] not in self.settled)

    @cached_property
    def _skipped(self) -> Mapping[str, Set[str]]:
        return {database.name.lower(): database.skipped for database in self.estate.databases}

    def leaves_out(self, asset_id: AssetId) -> bool:
        """Whether it is a view that is skipped or settled, or is part of one."""
        if Kind.VIEW not in (asset_id.kind, asset_id.kind.parent):
            return False
        skipped = self._skipped.get(asset_id.database.lower(), ())
        return asset_id[1:3] in self.settled or asset_id.name.lower() in skipped

    def numbered_as(self, entities: Collection[Entity]) -> "Desired":
        """Gives case twins and namesakes the names that their assets have, so that no asset passes to another."""
        ids = chain((asset.id for asset in self.assets), (entity.id for entity in entities))
        has_twins = any(has_number(id_) or (id_.kind is Kind.ASSOCIATION and has_brackets(id_.name)) for id_ in ids)
        return self.remake(entities) if has_twins else self

    def mentioned(self) -> set[AssetId]:
        """Returns the ids to look up by name: every asset except columns, each link's target, and views' processes."""
        targets = (target for asset in self.assets for link in asset.links.values() for target in link.targets)
        processes = (flow.id.process for flow in self.flows if flow.inputs.targets)
        procedures = (procedure for flow in self.flows for procedure in flow.procedures)
        asset_ids = (asset.id for asset in self.assets if asset.id.kind is not Kind.COLUMN)
        return {*asset_ids, *(target for target in targets if isinstance(target, AssetId)), *processes, *procedures}

    def column_lineage(self) -> Iterator[AssetId]:
        """Yields the id of each derived column's process, and the ids of the columns that it is made from."""
        for flow in self.flows:
            for column in flow.view.columns:
                if column.origins is not UNKNOWN and column.origins:
                    yield flow.id._replace(kind=Kind.COLUMN, detail=column.name).process
                    yield from (AssetId(Kind.COLUMN, *origin.view, origin.name) for origin in column.origins)

    def origins_elsewhere(self) -> Iterator[AssetId]:
        """Yields the ids of the columns that feed the planned views, and are not planned themselves."""
        databases = {database.name for database in self.estate.databases}
        for view in (flow.view for flow in self.flows):
            if elsewhere := {
                ref for ref in view.inputs if ref.database not in databases or self.leaves_out(AssetId.of(ref))
            }:
                known = (column.origins for column in view.columns if column.origins is not UNKNOWN)
                for origin in (origin for origin in chain(*known) if origin.view in elsewhere):
                    yield AssetId(Kind.COLUMN, *origin.view, origin.name)


def desired_assets(
    estate: Estate,
    prefix: str,
    catalog_url: str | None,
    linking: Linking,
    rules: Rules,
    entities: Collection[Entity] = (),
    *,
    settled: Set[ViewRef] = frozenset(),
) -> Desired:
    remake = partial(desired_assets, estate, prefix, catalog_url, linking, rules, settled=settled)
    estate = with_twins_numbered(with_namesakes_apart(estate, entities), entities)
    warnings = [
        SyncWarning(code, AssetId(Kind.DATABASE, database).qualified(prefix) if database else None, message)
        for database, code, message, _ in estate.gaps
    ]
    marker = Marker(rules)
    assets: dict[tuple[str, ...], Asset] = {}
    for draft in drafts(estate, prefix, catalog_url, settled):
        # A catalog that ignores case folds only ASCII here, because other letters are percent-encoded. So does the key.
        key = (
            encode(draft.id.database).lower(),
            encode(draft.id.name).lower(),
            encode(draft.id.detail).lower(),
            draft.id.kind,
        )
        if colliding := assets.get(key):
            # Only databases' names are not numbered.
            # The name in lower case wins, so that the result does not depend on Denodo's order.
            loser = colliding.id if _has_capitals(colliding.id) > _has_capitals(draft.id) else draft.id
            message = "Its name differs from another's only in case, and the catalog may merge them. It is left out."
            warnings.append(SyncWarning("name_collision", loser.qualified(prefix), message))
            if loser is draft.id:
                continue
        attributes = {name: value for name, value in draft.attributes.items() if value is not UNKNOWN}
        warnings += clean_and_shorten(draft, attributes, prefix)
        marks = marker.marks(draft.subject, tagged=draft.id.kind in (Kind.VIEW, Kind.COLUMN))
        assets[key] = Asset(draft.id, attributes, draft.links, marks, draft.inferred, draft.unconfirmed)

    all_flows, flow_warnings = find_flows(estate, prefix, linking)
    views = {asset.id for asset in assets.values() if asset.id.kind is Kind.VIEW}
    flows = tuple(flow for flow in all_flows if flow.id in views or flow.id[1:3] in settled)
    process_marks = {
        flow.id: marker.marks(view_subject(flow.id.database, flow.view)._replace(kinds=("process",)))
        for flow in flows
        if flow.id in views
    }
    warnings += (*flow_warnings, *(SyncWarning(code, None, message) for code, message in marker.problems))
    return Desired(
        prefix, estate, rules, tuple(assets.values()), flows, process_marks, tuple(warnings), remake, settled
    )


def _has_capitals(asset_id: AssetId) -> bool:
    return any(map(str.isupper, "".join(asset_id)))


def clean_and_shorten(draft: Draft, attributes: dict[str, Value], prefix: str) -> Iterator[SyncWarning]:
    """Changes `attributes` in place: hides credentials, and shortens values that Purview would refuse."""
    for name, text in attributes.items():
        if isinstance(text, str) and (name in _FREE_TEXT or len(text) * 4 > MAX_NAME_BYTES):
            clean = redact_uris(text) if name in _FREE_TEXT else text
            attributes[name] = shorten(clean, MAX_NAME_BYTES if name == "name" else MAX_VALUE_BYTES)
            if clean != text:
                message = f"A part of a URI in the {name} is hidden, as it may be a secret. If so, remove it."
                yield SyncWarning("credential_hidden", draft.id.qualified(prefix), message)
            if attributes[name] != clean:
                message = f"The {name} is longer than the catalog allows, so its end is left out."
                yield SyncWarning("text_shortened", draft.id.qualified(prefix), message)


def shorten(text: str, limit: int) -> str:
    """Cuts the text to `limit` bytes of UTF-8. A character takes at most four, so most texts need no encoding."""
    if len(text) * 4 <= limit or len(text.encode(errors="replace")) <= limit:
        return text
    return text.encode(errors="replace")[: limit - 3].decode(errors="ignore") + "…"
