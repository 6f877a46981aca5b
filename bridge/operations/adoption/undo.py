"""Undoes an adoption, by its journal."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from bridge.catalog.conflicts import outlasting_conflicts
from bridge.catalog.http import Json
from bridge.catalog.reader import Walk
from bridge.catalog.types import plan_types
from bridge.catalog.writer.deletions import Deletions, delete_entities
from bridge.model.errors import Halted, Rejected, SyncWarning
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId, parse
from bridge.model.outcome import Outcome, Snapshot
from bridge.model.text import counted, some_of
from bridge.operations.adoption.comeback import Comeback
from bridge.operations.adoption.edits import Editor
from bridge.operations.adoption.items import is_among, link_key, link_of, stewards_items
from bridge.operations.adoption.job import Job
from bridge.planning.adoption.carrying import take_off
from bridge.planning.adoption.takeover import give_back
from bridge.planning.existing import Entity
from bridge.state.archive import RunArchive
from bridge.state.journal import Adopted
from metamodel import Kind


def undo(job: Job) -> None:
    entities, report = job.entities, job.report
    databases = {name: was_new for name, was_new in job.journal.databases().items() if job.request.asks_for(name)}
    if not databases:
        raise Rejected("nothing_adopted", f"{job.journal.file} records no adoption of these databases to undo.")
    entries = [one for one in job.journal.assets() if one.database in databases]
    originals = {one.original["guid"]: one.original for one in entries if one.original}
    alive = {raw["guid"] for raw in entities.by_guid(originals, links=False)}
    for raw in [originals.pop(guid) for guid in sorted(originals.keys() - alive)]:
        message = "It was deleted after it was taken over, so it cannot be given back."
        report.warnings.append(SyncWarning("not_given_back", raw["attributes"]["qualifiedName"], message))
    comeback = Comeback(job, [one for one in entries if not one.original])
    made = _made(job, {name for name, was_new in databases.items() if was_new}, entries)
    # What was carried from an old asset that is gone is now its twin's own.
    carried = [one for one in job.journal.assets() if one.carried and (one.type, one.name) not in comeback.gone]
    curated = _curated_since(job, made, carried)
    if not job.options.apply:
        report.deleted = [one.qualified_name for one in made]
        report.given_back = [name for _, name in comeback.due] + _names(originals)
    if made:
        job.require_deletion_allowed()
    if not job.options.force_deletion:
        _require_no_loss(sorted(name for _, name in comeback.gone), [*curated.values()])
    if not job.options.apply:
        return

    report.has_written = True
    restored = comeback.run()
    report.given_back += sorted(restored.recreated)
    report.warnings += restored.warnings
    _take_off(job, [one for one in carried if databases.get(one.database) is False and one.carried["added"]])
    _delete(job, made, curated)
    outlasting_conflicts(lambda: give_back(entities, job.relationships, originals, job.settings.catalog.batch_size))
    report.given_back += _names(originals)
    if originals:
        comeback.run()  # To the originals, a link to an asset with a new guid looked like a sync's.
    comeback.finish(restored)
    if any(databases.values()):
        _delete_empty_server(job)
    if report.status == "done":
        job.journal.forget(databases)


def _names(originals: Mapping[str, Json]) -> list[str]:
    return [raw["attributes"]["qualifiedName"] for raw in originals.values()]


def _require_no_loss(gone: list[str], curated: list[str]) -> None:
    if gone:
        found = f"Neither the catalog nor the archive has {counted(len(gone), 'old asset')}: {some_of(gone)}"
        advice = "To undo all the same, which may archive and delete their twins too, add --force-deletion"
        raise Halted("old_assets_gone", f"{found}. {advice}.")
    if curated:
        found = f"Stewards have since curated {counted(len(curated), 'asset')} that the adoption made"
        advice = "To archive and delete those too, add --force-deletion"
        raise Halted("curated_since", f"{found}: {some_of(curated)}. {advice}.")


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
    for one in entries:
        values = [*one.carried["settled"].items(), *((key, after) for key, (_, after) in one.carried["added"].items())]
        carried.setdefault(one.carried["twin"], []).extend(values)
        # The twin at a link's other end may have been adopted by another run.
        for link in (link_of(key, {}) for key, _ in values if key.startswith("link ")):
            back = link._replace(attribute=job.relationships.other_end(link))
            carried.setdefault(link.reference["guid"], []).append((link_key(back, one.carried["twin"]), None))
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
    class TwinArchive(RunArchive):
        def store(self, snapshots: list[Snapshot], *, deleting: bool) -> None:
            """What was only carried over is still on the old asset, so no later sync need point to the archive."""
            super().store([Snapshot(raw, raw["guid"] in curated) for raw, _ in snapshots], deleting=deleting)

    outcome = Outcome()
    deletions = Deletions(job.entities, TwinArchive(job.archive, job.report.run_id), outcome)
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
