"""Makes the twins by ordinary syncs, in the collections that the old assets are in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bridge.catalog.entities import Detail
from bridge.model.errors import BridgeError, Halted
from bridge.model.estate import Estate, fold
from bridge.model.request import parse_request
from bridge.operations.adoption.context import Adoption
from bridge.operations.run import Run
from bridge.operations.sync import sync
from bridge.outputs.reply import DATABASES_UNREAD
from bridge.planning.adoption.matching import Pair
from bridge.planning.plan import Move
from metamodel import Kind


def sync_twins(
    adoption: Adoption, estate: Estate, collections: Mapping[str, str | None], *, dry_run: bool = False
) -> None:
    """`collections` has every database to sync, and a collection for each that is new."""
    turns = [
        (collection, [name for name in collections if collections[name] == collection])
        for collection in sorted(set(collections.values()), key=str)
    ]
    if len(turns) > 1:
        turns.append((None, list(collections)))  # This makes the links between them.
    for collection, names in turns:
        request = parse_request(
            {"databases": names, "collectionId": collection, "onObsolete": "keep", "dryRun": dry_run}
        )
        part = replace(estate, databases=tuple(database for database in estate.databases if database.name in names))
        run = Run(
            adoption.settings,
            request,
            entities=adoption.entities,
            estate=part,
            stop=adoption.stop,
            caller=adoption.options.caller,
        )
        reply = sync(run)
        message = f"Its sync, run {run.id}, ended: {reply.message}"
        # An asset that the catalog will never take, or that Denodo hides, must not hold up all the others.
        if reply.code in ("assets_rejected", DATABASES_UNREAD):
            adoption.report.warn(reply.code, None, message)
        elif reply.code:
            raise (Halted if reply.status in ("planned", "halted") else BridgeError)(reply.code, message)


def move_twins(adoption: Adoption, pairs: Sequence[Pair]) -> None:
    """A collection decides who may see an asset, so a twin follows an old asset that a steward has placed apart.

    Only a twin that the adoption made is moved, and only once. After that, its place may be a steward's choice.
    """
    journal, was_new = adoption.journal.assets(), adoption.journal.databases()
    wanted = {
        twin: old.entity.collection
        for old, twin, in_place, _ in pairs
        if old.entity.collection and not in_place and not journal[old.key].carried and was_new[fold(twin.database)]
    }
    # Each kind is read after its parents have moved, as columns may follow their view.
    for kind in Kind:
        astray = defaultdict(list)
        for twin in adoption.entities.by_name((asset_id for asset_id in wanted if asset_id.kind is kind), Detail.BARE):
            if twin.id in wanted and twin.collection != wanted[twin.id]:
                astray[wanted[twin.id]].append(twin)
        adoption.workspace.move(Move(collection, (tuple(twins),)) for collection, twins in astray.items())
