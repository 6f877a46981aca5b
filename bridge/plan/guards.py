"""The checks that can refuse a plan. Each has its own override; none lifts another."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from bridge.errors import Halted, Rejected
from bridge.estate import Estate, fold
from bridge.plan.binding import bound_elsewhere, is_bound
from bridge.plan.existing import Existing
from bridge.plan.plan import Plan
from bridge.request import ALL, SyncRequest
from bridge.text import counted, some_of, suggestion
from metamodel import FORMAT_VERSION, Kind


def check(plan: Plan, estate: Estate, existing: Existing, request: SyncRequest) -> Halted | None:
    """The first refusal, the gravest first. A request for a database that nobody knows is raised instead."""
    refusal = next(_server(estate, existing, request), None)
    if refusal:
        return refusal
    _require_databases(estate, existing, request)
    later = chain(
        _collection(plan, existing, request), _deletion(plan, request), _unbound(plan, estate, existing, request)
    )
    return next(later, None)


def _server(estate: Estate, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    if server := existing.server:
        if server.attributes.get("formatVersion", 0) > FORMAT_VERSION:
            yield Halted(
                "newer_format",
                f"A newer release of the bridge wrote {server.qualified_name}. Upgrade this one.",
            )
        if not request.rebind and (recorded := bound_elsewhere(server, estate.address)):
            yield Halted(
                "server_changed",
                f"{server.qualified_name} is fed by Denodo at {recorded}, but this sync read {estate.address}. "
                'If the server has moved, send "rebind": true. '
                "If this is another server, give it its own prefix.qualified.name.",
            )


def _require_databases(estate: Estate, existing: Existing, request: SyncRequest) -> None:
    known = {*map(fold, estate.visible), *(fold(entity.id.database) for entity in existing.entities)}
    unknown = [name for name in request.databases if name != ALL and fold(name) not in known]
    if unknown:
        names = some_of([f'"{name[:200]}"' for name in unknown])
        advice = "Check the spelling" + ("" if estate.rights.server_admin else ", and that the account has CONNECT")
        raise Rejected(
            "unknown_database",
            f"Neither Denodo nor the catalog has a database {names}. {advice}.{suggestion(unknown[0], estate.visible)}",
        )


def _collection(plan: Plan, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    leaving = {entity.guid for entity in plan.obsolete}
    elsewhere = [
        f'"{entity.id.database}" is in {entity.collection}'
        for entity in existing.entities
        if entity.id.kind is Kind.DATABASE
        and entity.collection not in (None, plan.collection)
        and entity.guid not in leaving
    ]
    if plan.collection and elsewhere and not request.move_assets:
        yield Halted(
            "collection_differs",
            f"The request names the collection {plan.collection}, but {some_of(elsewhere)}. "
            'Leave "collectionId" out to keep everything where it is, or send "moveAssets": true.',
        )


def _deletion(plan: Plan, request: SyncRequest) -> Iterator[Halted]:
    if plan.obsolete and not request.force_deletion:
        kinds = Counter(entity.id.kind for entity in plan.obsolete)
        figures = ", ".join(counted(number, kind.noun) for kind, number in kinds.items())
        yield Halted(
            "obsolete_assets",
            f"The catalog holds assets that are gone from Denodo: {figures}. "
            'Check the list, then send "forceDeletion": true to delete them and their curation for good.',
        )


def _unbound(plan: Plan, estate: Estate, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    """A first sync over another route, or after the server asset was deleted, could be from any server."""
    if plan.obsolete and not request.rebind and not is_bound(existing.server, estate.address):
        yield Halted(
            "server_changed",
            f"The catalog does not record that {estate.address} feeds {plan.differ.prefix}, so it may not delete. "
            'If it is the right server, send "rebind": true.',
        )
