"""Undoes an adoption, by its journal."""

from collections.abc import Sequence
from itertools import groupby

from bridge.adoption.carrying import take_off
from bridge.adoption.edits import Editor
from bridge.adoption.items import is_among, stewards_items
from bridge.adoption.job import Job
from bridge.adoption.takeover import give_back
from bridge.assets.names import SERVER, AssetId, parse
from bridge.catalog.deletions import Deletions, delete_entities
from bridge.catalog.reader import Walk
from bridge.catalog.reinstatement import reinstate
from bridge.catalog.restoration import Restored
from bridge.catalog.types import plan_types
from bridge.errors import Halted, Rejected
from bridge.estate import fold
from bridge.outcome import Outcome, Snapshot
from bridge.plan.existing import Entity
from bridge.runs.journal import Adopted
from bridge.text import counted, some_of
from metamodel import Kind


def undo(job: Job) -> None:
    entities, report = job.entities, job.report
    databases = {name: was_new for name, was_new in job.journal.databases().items() if job.request.asks_for(name)}
    if not databases:
        raise Rejected("nothing_adopted", f"{job.journal.file} records no adoption of these databases to undo.")
    entries = [one for one in job.journal.assets() if one.database in databases]
    originals = {one.original["guid"]: one.original for one in entries if one.original}
    keys, unrestored = {(one.type, one.name) for one in entries}, job.archive.unrestored()
    retired = {
        one.raw["guid"]: one
        for run in job.journal.retirements()
        for one in job.archive.deletions(run)
        if (one.raw["typeName"], one.raw["attributes"]["qualifiedName"]) in keys and one.raw["guid"] in unrestored
    }
    made = _made(job, {name for name, was_new in databases.items() if was_new}, entries)
    curated = _curated_since(job, made, entries)
    back = [*(one.raw for one in retired.values()), *originals.values()]
    if not job.options.apply:
        report.deleted = [one.qualified_name for one in made]
        report.given_back = [raw["attributes"]["qualifiedName"] for raw in back]
    if made:
        job.require_deletion_allowed()
    if curated and not job.options.force_deletion:
        found = f"Stewards have since curated {counted(len(curated), 'asset')} that the adoption made"
        advice = "To archive and delete those too, add --force-deletion"
        raise Halted("curated_since", f"{found}: {some_of([*curated.values()])}. {advice}.")
    if not job.options.apply:
        return

    report.has_written = True
    restored = Restored(report.run_id)
    reinstate(entities, list(retired.values()), restored)
    job.archive.mark_restored(retired)
    report.given_back += sorted(restored.recreated)
    report.warnings += restored.warnings
    _take_off(job, [one for one in entries if not databases[one.database] and one.carried.get("added")])
    _delete(job, made, curated)
    give_back(entities, job.relationships, originals, job.settings.catalog.batch_size)
    report.given_back += (raw["attributes"]["qualifiedName"] for raw in originals.values())
    if any(databases.values()):
        _delete_empty_server(job)
    if report.status == "done":
        job.journal.forget(databases)


def _made(job: Job, databases: set[str], entries: Sequence[Adopted]) -> list[Entity]:
    """The bridge's assets in the databases that had none, less those that it took over. Children first."""
    entities = job.entities
    walk = Walk(entities, plan_types(entities.http, entities.metamodel, job.settings.rules))
    # By name too, as a sync that was cut off may not have linked them to their parents.
    named = (parse(entities.prefix, kind, one.twin) for one in entries for kind in Kind if kind is not Kind.COLUMN)
    twins = {one for one in named if one}
    walk.descend(
        lambda name: fold(name) in databases, {SERVER, *twins, *(AssetId(Kind.DATABASE, one.database) for one in twins)}
    )
    taken = {one.original["guid"] for one in entries if one.original}
    found = (one for one in walk.finish().entities if one.id != SERVER and one.guid not in taken)
    return sorted(found, key=lambda entity: (-entity.id.kind.rank, entity.id))


def _curated_since(job: Job, made: Sequence[Entity], entries: Sequence[Adopted]) -> dict[str, str]:
    """Names by guid."""
    carried: dict[str, list[tuple[str, object]]] = {}
    for one in (one for one in entries if one.carried):
        values = [*one.carried["settled"].items(), *((key, after) for key, (_, after) in one.carried["added"].items())]
        carried.setdefault(one.carried["twin"], []).extend(values)
    guids, found = {one.guid for one in made}, {}
    for raw in job.entities.by_guid(sorted(guids)):
        for entity in job.entities.ours([raw] if raw["guid"] in guids else ()):
            known, items = carried.get(entity.guid, []), stewards_items(raw, entity, job.entities.metamodel)
            if any(not is_among(key, value, known) for key, value in items.items()):
                found[entity.guid] = entity.qualified_name
    return found


def _take_off(job: Job, entries: Sequence[Adopted]) -> None:
    editor, by_twin = Editor(job.entities, job.relationships), dict[str, list[Adopted]]()
    for one in entries:
        by_twin.setdefault(one.carried["twin"], []).append(one)
    for raw in {raw["guid"]: raw for raw in job.entities.by_guid(by_twin) if raw["guid"] in by_twin}.values():
        for entity in job.entities.ours([raw]):
            job.report.warnings += take_off(editor, by_twin[entity.guid], raw, entity)


def _delete(job: Job, made: Sequence[Entity], curated: dict[str, str]) -> None:
    def store(snapshots: list[Snapshot], *, deleting: bool) -> None:
        """What was only carried over is still on the old asset, so no later sync need point to the archive for it."""
        marked = (Snapshot(raw, raw["guid"] in curated) for raw, _ in snapshots)
        job.archive.store(job.report.run_id, marked, deleting=deleting)

    outcome = Outcome()
    deletions = Deletions(job.entities, store, outcome)
    try:
        deletions.prepare(made)
        for _, group in groupby(made, key=lambda entity: entity.id.kind):
            deletions.delete(list(group), stale=set())
    finally:
        job.report.deleted = [one.qualified_name for one in outcome.deleted]


def _delete_empty_server(job: Job) -> None:
    for raw in job.entities.by_name([SERVER]):
        for server in job.entities.ours([raw]):
            if not (server.links.get("databases") or stewards_items(raw, server, job.entities.metamodel)):
                delete_entities(job.entities, [server.guid])
