"""Undoes an adoption, by its journal."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from bridge.catalog.entities import Detail
from bridge.catalog.reader import Walk
from bridge.catalog.surroundings import read_survivors
from bridge.catalog.types import plan_types
from bridge.model.adoption import OLD_TYPES, Adopted, Carried, OldKey
from bridge.model.asset import Asset
from bridge.model.curation import Mark, MarkValue, Relation, is_same
from bridge.model.entity import Entity
from bridge.model.errors import Halted, Rejected
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId, ForeignId, parse
from bridge.model.outcome import Outcome
from bridge.model.text import counted, some_of
from bridge.operations.adoption.context import Adoption
from bridge.operations.restore import bring_back
from bridge.outputs.restore_report import RestoreReport
from bridge.planning.adoption.carrying import take_off
from bridge.planning.adoption.takeover import GIVING_BACK, Original
from bridge.planning.ownership import curation_of
from metamodel import DENODO_KINDS, Kind


def undo(adoption: Adoption) -> None:
    workspace, options, report = adoption.workspace, adoption.options, adoption.report
    was_new = {name: is_new for name, is_new in adoption.journal.databases().items() if adoption.request.asks_for(name)}
    if not was_new:
        raise Rejected("nothing_adopted", f"{adoption.journal.file} records no adoption of these databases to undo.")
    journal = adoption.journal.assets().values()
    entries = [entry for entry in journal if entry.database in was_new]
    originals = _originals(adoption, entries)
    retired, lost = _retired(adoption, {entry.key for entry in entries if not entry.original})
    made = _made(
        adoption, {name for name in was_new if was_new[name]}, entries, {original.entity.guid for original in originals}
    )
    # What was carried from an old asset that is lost is now its twin's own.
    carried = [(entry.database, entry.carried) for entry in journal if entry.carried and entry.key not in lost]
    curated = _curated_since(adoption, made, [value for _, value in carried])

    restored = RestoreReport(report.run_id, dry_run=not options.apply)
    if not options.apply:
        bring_back(workspace, retired, restored)
        report.deleted = [entity.qualified_name for entity in made]
        report.given_back = sorted(restored.recreated) + [original.entity.qualified_name for original in originals]
    if made:
        adoption.require_deletion_allowed()
    if not options.force_deletion:
        _require_no_loss(sorted(name for _, name in lost), sorted(curated.values()))
    if not options.apply:
        return

    report.has_written = True
    bring_back(workspace, retired, restored)
    report.given_back += sorted(restored.recreated)
    report.warnings += restored.warnings
    _take_off(adoption, [value for database, value in carried if was_new.get(database) is False and value.added])
    outcome = Outcome()
    try:
        # What was only carried over is still on the old asset, so no later sync need point to the archive for it.
        workspace.delete(made, outcome, is_curated=lambda twin: twin.guid in curated)
    finally:
        report.deleted = [entity.qualified_name for entity in outcome.deleted]
    _give_back(adoption, originals)
    servers = adoption.entities.by_name([SERVER] if any(was_new.values()) else [], Detail.FULL)
    workspace.delete((server for server in servers if not (server.links or curation_of(server))), Outcome())
    if report.status == "done":
        adoption.journal.forget(was_new)


def _originals(adoption: Adoption, entries: Sequence[Adopted]) -> list[Original]:
    """The entities that were written in place and still exist."""
    stored = [
        Original(adoption.entities.decoder.document(entry.original), entry.denodos_text)
        for entry in entries
        if entry.original
    ]
    alive = {entity.guid for entity in adoption.entities.by_guid((old.guid for old, _ in stored), Detail.BARE)}
    for old, _ in stored:
        if old.guid not in alive:
            message = "It was deleted after it was taken over, so it cannot be given back."
            adoption.report.warn("not_given_back", old.qualified_name, message)
    return [original for original in stored if original.entity.guid in alive]


def _retired(adoption: Adoption, copied: set[OldKey]) -> tuple[list[Entity], set[OldKey]]:
    """The old assets that the archive has, as last retired. Then those that neither it nor the catalog has."""
    retired = (old for run in adoption.journal.retirements() for old in adoption.workspace.deleted_by(run))
    last = {(old.type_name, old.qualified_name): old for old in retired}
    others = (ForeignId.named(OLD_TYPES[type_name], type_name, name) for type_name, name in copied - last.keys())
    alive = {(old.type_name, old.qualified_name) for old in adoption.entities.by_name(others, Detail.BARE)}
    return [old for key, old in last.items() if key in copied], copied - last.keys() - alive


def _made(adoption: Adoption, databases: set[str], entries: Sequence[Adopted], taken_over: set[str]) -> list[Entity]:
    """The bridge's assets in the databases that had none, less those that it took over."""
    entities = adoption.entities
    walk = Walk(entities, plan_types(entities.http, entities.metamodel, adoption.settings.rules).missing)
    # The twins are named too, as a sync that was cut off may not have linked them to their parents.
    twins = {twin for entry in entries for kind in DENODO_KINDS if (twin := parse(entities.prefix, kind, entry.twin))}
    mentioned = {SERVER, *twins, *(AssetId(Kind.DATABASE, twin.database) for twin in twins)}
    walk.descend(lambda name: fold(name) in databases, mentioned)
    return [entity for entity in walk.finish().entities if entity.id != SERVER and entity.guid not in taken_over]


def _curated_since(adoption: Adoption, made: Sequence[Entity], carried: Sequence[Carried]) -> dict[str, str]:
    """By guid, the names of the twins that have curation which no old asset gave them."""
    given: dict[object, list[tuple[Mark, MarkValue]]] = defaultdict(list)
    for entry in carried:
        for mark, value in (*entry.settled.items(), *entry.added.items()):
            given[entry.twin].append((mark, value))
            if isinstance(value, Relation):  # The twin at the other end shows this link too.
                end = adoption.entities.relationship_type(value.type_name).other_end(value.end)
                back = Relation(value.type_name, end, entry.twin)
                given[value.target].append((back.mark, back))

    def is_new(twin: Entity, mark: Mark, value: MarkValue) -> bool:
        # An adoption links a twin to an old asset, until that has a twin of its own.
        to_type = value.target_type if isinstance(value, Relation) else ""
        if to_type in OLD_TYPES and not adoption.entities.metamodel.kind_of(to_type):
            return False
        return not any(mark == other and is_same(mark, value, other_value) for other, other_value in given[twin.guid])

    twins = adoption.entities.current(entity.guid for entity in made)
    return {guid: twin.qualified_name for guid, twin in twins.items() if curation_of(twin).where(partial(is_new, twin))}


def _require_no_loss(lost: list[str], curated: list[str]) -> None:
    if lost:
        problem = f"Neither the catalog nor the archive has {counted(len(lost), 'old asset')}: {some_of(lost)}"
        advice = "To undo all the same, which may archive and delete their twins too, add --force-deletion"
        raise Halted("old_assets_gone", f"{problem}. {advice}.")
    if curated:
        problem = f"Stewards have since curated {counted(len(curated), 'asset')} that the adoption made"
        advice = "To archive and delete those too, add --force-deletion"
        raise Halted("curated_since", f"{problem}: {some_of(curated)}. {advice}.")


def _take_off(adoption: Adoption, carried: Sequence[Carried]) -> None:
    by_twin = defaultdict(list)
    for entry in carried:
        by_twin[entry.twin].append(entry)
    twins = adoption.entities.current(by_twin).values()
    pairs = ((Asset(twin.id, {}, curator=partial(take_off, by_twin[twin.guid])), twin) for twin in twins)
    adoption.report.warnings += adoption.workspace.write(pairs).warnings


def _give_back(adoption: Adoption, originals: Sequence[Original]) -> None:
    by_guid = {original.entity.guid: original for original in originals}
    # Retired assets that they linked to have come back since, with new guids.
    survivors = read_survivors(
        adoption.entities, [original.entity for original in originals], adoption.workspace.archive.deleted_guids()
    )
    for stage in GIVING_BACK:
        current = adoption.entities.current(by_guid).values()
        pairs = ((stage(by_guid[entity.guid], survivors, entity), entity) for entity in current)
        adoption.report.warnings += adoption.workspace.write(pairs).warnings
    adoption.report.given_back += [original.entity.qualified_name for original in originals]
