"""Makes the twins, by ordinary syncs, in the collections that the old assets are in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from bridge.catalog.writer.writer import move
from bridge.model.errors import BridgeError, Halted, SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.request import parse_request
from bridge.operations.adoption.job import Job
from bridge.operations.run import Run
from bridge.operations.sync import sync
from bridge.outputs.reply import DATABASES_UNREAD
from bridge.planning.adoption.matching import Match


def sync_twins(job: Job, estate: Estate, homes: Mapping[str, str | None], *, dry_run: bool = False) -> None:
    """`homes` has a collection for each database that is new."""
    collections = sorted(set(homes.values()), key=str)
    turns = [(collection, [name for name in homes if homes[name] == collection]) for collection in collections]
    if len(turns) > 1:
        turns.append((None, list(homes)))  # For the links between them.
    for collection, names in turns:
        request = {"databases": names, "collectionId": collection, "onObsolete": "keep", "dryRun": dry_run}
        part = replace(estate, databases=tuple(one for one in estate.databases if one.name in names))
        run = Run(job.settings, parse_request(request), job.stop, job.options.caller, estate=part, is_locked=True)
        reply = sync(run)
        # An asset that the catalog will never take, or that Denodo hides, must not hold up all the others.
        if reply.code in ("assets_rejected", DATABASES_UNREAD):
            job.report.warnings.append(SyncWarning(reply.code, None, f"Its sync, run {run.id}, ended: {reply.message}"))
        elif reply.code:
            is_halted = reply.status in ("planned", "halted")
            raise (Halted if is_halted else BridgeError)(reply.code, f"Its sync, run {run.id}, ended: {reply.message}")


def move_twins(job: Job, matches: Sequence[Match]) -> None:
    """A collection decides who may see an asset, so a twin follows one that a steward has placed apart.

    Only a twin that the adoption made, and only once: after that, where it is may be a steward's choice.
    """
    entities, was_new = job.entities, job.journal.databases()
    placed = {(one.type, one.name) for one in job.journal.assets() if one.carried}
    wanted = {
        match.twin: match.old.raw["collectionId"]
        for match in matches
        if not match.in_place
        and match.old.raw.get("collectionId")
        and match.old.key not in placed
        and was_new[fold(match.twin.database)]
    }
    # Parents first, as columns may follow their view.
    for _, ids in groupby(sorted(wanted, key=lambda one: one.kind.rank), key=lambda one: one.kind):
        astray = [
            one
            for one in entities.ours(entities.by_name(ids, links=False))
            if one.collection != wanted.get(one.id, one.collection)
        ]
        for collection in sorted({wanted[one.id] for one in astray}):
            guids, size = [one.guid for one in astray if wanted[one.id] == collection], job.settings.catalog.batch_size
            for start in range(0, len(guids), size):
                move(entities.http, guids[start : start + size], collection)
