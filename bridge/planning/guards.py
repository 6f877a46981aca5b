"""The checks that can refuse a plan. Each has its own override; none lifts another."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from bridge.model.errors import Halted, Rejected
from bridge.model.estate import Estate, fold
from bridge.model.request import ALL, SyncRequest
from bridge.model.text import counted, some_of, suggestion
from bridge.planning.binding import is_bound, refuse_new_prefix, refuse_other_source
from bridge.planning.existing import Existing
from bridge.planning.sync import SyncPlan
from metamodel import FORMAT_VERSION, Kind

NEEDS_APPROVAL = ("obsolete_assets", "database_emptied")
"""The refusals that a person lifts by approving the plan."""


def check(
    plan: SyncPlan, estate: Estate, existing: Existing, request: SyncRequest, *, is_default_prefix: bool
) -> Halted | None:
    """The first refusal, the gravest first. A request for a database that nobody knows is raised instead."""
    refusal = next(filter(None, _server(plan.differ.prefix, estate, existing, request, is_default_prefix)), None)
    if refusal:
        return refusal
    _require_databases(estate, existing, request)
    later = chain(
        _approval(plan, request),
        _collection(plan, existing, request),
        _deletion(plan, existing, request),
        _unbound(plan, estate, existing, request),
        _whole_databases(plan, request),
    )
    return next(later, None)


def _approval(plan: SyncPlan, request: SyncRequest) -> Iterator[Halted]:
    if request.plan_id and request.plan_id != plan.id:
        yield Halted("plan_changed", f"The plan is now {plan.id}, not the approved one. Review it in a dry run.")


def _server(
    prefix: str, estate: Estate, existing: Existing, request: SyncRequest, is_default_prefix: bool
) -> Iterator[Halted | None]:
    if not request.new_prefix:
        yield refuse_new_prefix(prefix, estate.address, existing.other_servers, is_default=is_default_prefix)
    if server := existing.server:
        if server.attributes.get("formatVersion", 0) > FORMAT_VERSION:
            yield Halted(
                "newer_format",
                f"A newer release of the bridge wrote {server.qualified_name}. Upgrade this one.",
            )
        if not request.rebind:
            yield refuse_other_source(prefix, estate.address, server.attributes)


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


def _collection(plan: SyncPlan, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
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


def _deletion(plan: SyncPlan, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    if plan.due:
        kinds = Counter(entity.id.kind for entity in plan.due)
        figures = ", ".join(counted(number, kind.noun) for kind, number in kinds.items())
        found, keep = (
            f"The catalog holds assets that are gone from Denodo or now excluded: {figures}.",
            '"onObsolete": "keep"',
        )
        if not plan.policy.allowed:
            code = "deletion_forbidden" if request.force_deletion else "obsolete_assets"
            yield Halted(code, f"{found} deletion.allowed=false forbids deleting them. Send {keep} to sync the rest.")
        if not request.force_deletion:
            advice = f'Check the list, then send "forceDeletion": true to delete them, or {keep} to sync the rest'
            whole = f" {_emptying(plan, request)}" if _unconfirmed(plan, request) else ""
            yield Halted("obsolete_assets", f"{found} {advice}.{whole}")
    limit, total = plan.policy.limit, len(existing.entities) - bool(existing.server)
    if limit and not limit.allows(len(plan.deletions), total):
        yield Halted(
            "too_many_deletions",
            f"The sync would delete {len(plan.deletions):,} of the {total:,} assets in these databases, and the limit "
            f'is {limit}. If that is right, send a larger "maxDeletions".',
        )


def _unbound(plan: SyncPlan, estate: Estate, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    """A first sync over another route, or after the server asset was deleted, could be from any server."""
    if plan.due and not request.rebind and not is_bound(existing.server, estate.address):
        yield Halted(
            "server_changed",
            f"The catalog does not record that {estate.address} feeds {plan.differ.prefix}, so it may not delete. "
            'If it is the right server, send "rebind": true.',
        )


def _whole_databases(plan: SyncPlan, request: SyncRequest) -> Iterator[Halted]:
    if _unconfirmed(plan, request):
        yield Halted("database_emptied", _emptying(plan, request))


def _unconfirmed(plan: SyncPlan, request: SyncRequest) -> list[str]:
    """An approved plan confirms them all: `_approval` has checked that it is this one."""
    return [] if request.plan_id else [name for name in plan.emptied if not request.drops(name)]


def _emptying(plan: SyncPlan, request: SyncRequest) -> str:
    names = some_of([f'"{name}"' for name in _unconfirmed(plan, request)])
    return (
        f'The deletions would leave no view in {names}, and "forceDeletion" alone does not empty a database. '
        'If Denodo really has none there, name each in "dropDatabases", or approve a dry run by its "planId".'
    )
