"""Copies the curation of old assets to their twins, and takes it off again.

An old asset's entry in the journal has the `twin`'s guid, what is `added` to that with each item's value before, and
what is `settled`: seen on the twin. A settled item is not carried again, so one that a steward removes stays removed.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any
from urllib.parse import quote

from bridge.catalog.curation import PROCESS_ENDS, Relation
from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError, Json
from bridge.catalog.other_bridge import OLD_TYPES, is_structure
from bridge.catalog.relationships import Relationships
from bridge.catalog.rule_types import opened_to
from bridge.catalog.types import stored_definition
from bridge.model.errors import SyncWarning
from bridge.model.names import AssetId
from bridge.operations.adoption.edits import Editor, differing
from bridge.operations.adoption.items import (
    DESCRIPTION,
    Items,
    items_of,
    mark_of,
    noun_of,
    stewards_items,
    stewards_text,
)
from bridge.planning.adoption.matching import Match
from bridge.planning.existing import Entity
from bridge.planning.marks import RECORD, record_without
from bridge.runtime.parallel import in_parallel
from bridge.state.journal import Adopted, Journal
from metamodel import Kind

log = logging.getLogger(__name__)


def curation_of(match: Match, raw: Json, relationships: Relationships, successors: Mapping[str, str]) -> Items:
    """`successors` has the twin's guid for an old asset's, so that a link between two old assets joins their twins."""

    def target(link: Relation) -> str | None:
        guid = link.reference["guid"]
        is_lineage = link.type_name in PROCESS_ENDS.values() and link.reference.get("typeName") in OLD_TYPES
        return (
            None if is_lineage or is_structure(relationships.definition(link.type_name)) else successors.get(guid, guid)
        )

    items = items_of(raw, target) | {DESCRIPTION: stewards_text(raw, match.denodos_text)}
    return {key: value for key, value in items.items() if value is not None}


def read_twins(entities: Entities, ids: Iterable[AssetId]) -> dict[AssetId, tuple[Json, Entity]]:
    return {entity.id: (raw, entity) for raw in entities.by_name(set(ids)) for entity in entities.ours([raw])}


class Carrier:
    def __init__(self, entities: Entities, relationships: Relationships, journal: Journal) -> None:
        self._entities, self._relationships, self._journal = entities, relationships, journal
        self._editor = Editor(entities, relationships)
        self.successors: dict[str, str] = {}
        self.settled: dict[str, Items] = {}
        """By an old asset's guid. Only for those whose twin has been seen."""
        self.warnings: list[SyncWarning] = []

    def carry(self, matches: Sequence[Match], earlier: Mapping[str, AssetId]) -> None:
        """`earlier` has, by guid, the twins of old assets that other runs have adopted."""
        if all(match.in_place for match in matches):
            return
        entities, entries = self._entities, {(one.type, one.name): one for one in self._journal.assets()}
        ids = {**earlier, **{match.old.guid: match.twin for match in matches}}
        guids = {one.id: one.guid for one in entities.ours(entities.by_name(set(ids.values()), links=False))}
        self.successors = {guid: guids[twin] for guid, twin in ids.items() if twin in guids}
        due: list[tuple[Match, Adopted, Items]] = []
        met: list[Adopted] = []
        for match in (match for match in matches if not match.in_place):
            if match.twin not in guids:
                self._warn(match, "twin_missing", "Its twin is not in the catalog, so nothing is carried over.")
                continue
            entry = entries[match.old.key]
            if entry.carried.get("twin") != guids[match.twin]:
                entry = entry._replace(carried={"twin": guids[match.twin], "added": {}, "settled": {}})
                met.append(entry)
            settled = self.settled[match.old.guid] = entry.carried["settled"]
            items = curation_of(match, match.old.raw, self._relationships, self.successors)
            if items := {key: value for key, value in items.items() if settled.get(key) != value}:
                due.append((match, entry, items))
        self._journal.note_carried(met)
        if not due:
            return
        log.info("Carrying the curation of %d assets over", len(due))
        self._open_managed_attributes(due)
        # Several old processes may share a twin, and each must see what the one before it wrote.
        by_twin: dict[AssetId, list[tuple[Match, Adopted, Items]]] = {}
        for one in due:
            by_twin.setdefault(one[0].twin, []).append(one)
        for turn in zip_longest(*by_twin.values()):
            self._carry_all([one for one in turn if one])

    def _carry_all(self, due: Sequence[tuple[Match, Adopted, Items]]) -> None:
        entities = self._entities
        twins = read_twins(entities, (match.twin for match, _, _ in due))
        due = [one for one in due if one[0].twin in twins]
        for match, entry, items in due:
            raw, entity = twins[match.twin]
            held = items_of(raw)
            for key, value in differing(self._wanted(entry, items, raw, entity), raw).items():
                if key in items:
                    entry.carried["added"][key] = [entry.carried["added"].get(key, [held.get(key)])[0], value]
        self._journal.note_carried(entry for _, entry, _ in due)

        # Two writes under one view may conflict.
        families: dict[tuple[str, str], list[tuple[Match, Adopted, Items]]] = {}
        for one in due:
            families.setdefault(one[0].twin[1:3], []).append(one)

        def carry_family(family: list[tuple[Match, Adopted, Items]]) -> list[Adopted]:
            return [self._carry(match, entry, items, *twins[match.twin]) for match, entry, items in family]

        for done in in_parallel(carry_family, families.values(), entities.http.concurrency):
            self._journal.note_carried(done)

    def _conflicts(self, entry: Adopted, items: Items, raw: Json, entity: Entity) -> list[str]:
        """Where a steward has given the twin a value of their own."""
        own, added = stewards_items(raw, entity, self._entities.metamodel), entry.carried["added"]
        if entity.id.kind is Kind.PROCESS:
            own.pop(DESCRIPTION, None)  # It gathers the texts of all its old processes.
        carried = (entry.carried["settled"], {key: after for key, (_, after) in added.items()})
        return [key for key in differing(items, raw) if key in own and all(own[key] != one.get(key) for one in carried)]

    def _wanted(self, entry: Adopted, items: Items, raw: Json, entity: Entity) -> Items:
        """A mark that a tag or rule gives too becomes the steward's, so that it stays when that goes."""
        conflicts = self._conflicts(entry, items, raw, entity)
        wanted = {key: value for key, value in items.items() if key not in conflicts}
        held = raw["attributes"].get("userDescription")
        is_others = held and held != entry.carried["settled"].get(DESCRIPTION)
        if entity.id.kind is Kind.PROCESS and is_others and (text := wanted.get(DESCRIPTION)):
            wanted[DESCRIPTION] = held if text in held else f"{held}\n\n{text}"
        return wanted | {f"field {RECORD}": record_without(entity, set(filter(None, map(mark_of, wanted))))}

    def _carry(self, match: Match, entry: Adopted, items: Items, raw: Json, entity: Entity) -> Adopted:
        conflicts: list[str] = []

        def wanted(raw: Json, entity: Entity) -> Items:
            conflicts[:] = self._conflicts(entry, items, raw, entity)
            return self._wanted(entry, items, raw, entity)

        refused = self._editor.edit(raw, entity, wanted)
        for key in conflicts:
            self._warn(match, "curation_conflict", f"Its twin has a steward's own {_named(key)}, which stays.")
        for key in refused.keys() & items.keys():
            self._warn(match, "curation_refused", f"Its {_named(key)} could not be carried over: {refused[key]}.")
        entry.carried["settled"].update({key: value for key, value in items.items() if key not in refused})
        return entry

    def _warn(self, match: Match, code: str, message: str) -> None:
        self.warnings.append(SyncWarning(code, match.old.name, message))

    def _open_managed_attributes(self, due: Sequence[tuple[Match, Adopted, Items]]) -> None:
        """A steward's definition may apply only to the old types."""
        needs: dict[str, dict[str, set[Kind]]] = {}
        for match, _, items in due:
            for key in (key for key in items if key.startswith("attribute ")):
                group, _, name = key.removeprefix("attribute ").partition(".")
                needs.setdefault(group, {}).setdefault(name, set()).add(match.twin.kind)
        for group, kinds in sorted(needs.items()):
            for attempts_left in range(5, -1, -1):
                try:
                    self._open(group, kinds)
                    break
                except CatalogError as error:
                    if error.http_status == 403:  # Then each value is refused, and reported with its asset.
                        break
                    if error.http_status not in (409, 412) or not attempts_left:
                        raise

    def _open(self, group: str, kinds: Mapping[str, set[Kind]]) -> None:
        stored = stored_definition(self._entities.http, f"businessmetadatadef/name/{quote(group)}") or {}
        opened = [
            opened_to(one, sorted(map(self._entities.metamodel.type_name, kinds.get(one["name"], ()))))
            for one in stored.get("attributeDefs", ())
        ]
        if opened != stored.get("attributeDefs", []):
            body = {"businessMetadataDefs": [stored | {"attributeDefs": opened}]}
            self._entities.http.call("PUT", "/atlas/v2/types/typedefs", body=body)


def take_off(editor: Editor, entries: Sequence[Adopted], raw: Json, entity: Entity) -> Iterator[SyncWarning]:
    """What was added to this twin, unless a steward has changed it since."""
    added: list[tuple[str, Any, Any]] = [(key, *pair) for one in entries for key, pair in one.carried["added"].items()]
    added.sort(key=lambda one: -len(str(one[2])))  # A text that several have added to is unwound from its end.

    def wanted(raw: Json, _: Entity) -> Items:
        items: Items = {}
        for key, before, after in added:
            if items[key] == after if key in items else not differing({key: after}, raw):
                items[key] = before
        return items

    for key, reason in editor.edit(raw, entity, wanted).items():
        yield SyncWarning(
            "curation_refused", entity.qualified_name, f"Its {_named(key)} could not be taken off: {reason}."
        )


def _named(key: str) -> str:
    kind, _, name = key.partition(" ")
    return noun_of(key) if kind == "field" else f"{noun_of(key)} {name.split()[0] if kind == 'link' else name}"
