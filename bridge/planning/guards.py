"""The checks that can refuse a plan. Each has its own override, which lifts no other check."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from bridge.model.errors import Halted, Rejected
from bridge.model.estate import Estate, fold
from bridge.model.request import ALL, SyncRequest
from bridge.model.text import counted, some_of, suggestion
from bridge.planning.binding import is_bound, refuse_new_prefix, refuse_newer_format, refuse_other_source
from bridge.planning.existing import Existing
from bridge.planning.scan import ScanPlan
from bridge.planning.sync import SyncPlan
from metamodel import Kind

PLAN_CHANGED = "plan_changed"
SECOND_PERSON_NEEDED = "second_person_needed"
NEEDS_APPROVAL = ("obsolete_assets", "database_emptied", "deletion_unproven", SECOND_PERSON_NEEDED)
"""The refusals that a person lifts by approving the plan."""


def check(
    plan: SyncPlan, estate: Estate, existing: Existing, request: SyncRequest, *, is_default_prefix: bool
) -> Halted | None:
    """Returns the gravest refusal, if any. Raises `Rejected` if the request names a database that does not exist."""
    refusal = next(filter(None, _check_server(plan.differ.prefix, estate, existing, request, is_default_prefix)), None)
    if refusal:
        return refusal
    _require_databases(plan, estate, existing, request)
    refusals = chain(
        _check_approval(plan, request),
        _check_edited_names(plan, existing),
        _check_collection(plan, existing, request),
        _check_deletions(plan, existing, request),
        _check_binding(plan, estate, existing, request),
        _check_emptied_databases(plan, request),
    )
    return next(refusals, None)


def check_scan(plan: ScanPlan, existing: Existing, request: SyncRequest) -> Halted | None:
    """Returns the gravest refusal, if any."""
    refusals = chain(
        _check_source(plan, request),
        _check_approval(plan, request),
        _check_collection(plan, existing, request),
        _check_deletions(plan, existing, request),
        _check_proof(plan, request),
        _check_emptied_databases(plan, request),
    )
    return next(refusals, None)


def _check_source(plan: ScanPlan, request: SyncRequest) -> Iterator[Halted]:
    if plan.recorded_address not in (None, plan.address) and not request.rebind:
        problem = f'The catalog has the source "{request.source}" from {plan.recorded_address}, not {plan.address}'
        advice = 'If the database has moved, send "rebind": true; if this is another, give it a name of its own'
        yield Halted("server_changed", f"{problem}. {advice}.")


def _check_proof(plan: ScanPlan, request: SyncRequest) -> Iterator[Halted]:
    """Approving a plan vouches for all that it lists."""
    if plan.unproven and not request.plan_id:
        names = some_of([".".join(filter(None, (id_.schema, id_.name, id_.detail))) for id_ in plan.unproven])
        problem = f"The account may not see all that the database has, so these may only be hidden: {names}"
        advice = 'If they were dropped, approve a dry run by its "planId". If not, grant the account its rights again'
        yield Halted("deletion_unproven", f"{problem}. {advice}.")


def _check_approval(plan: SyncPlan, request: SyncRequest) -> Iterator[Halted]:
    if request.plan_id and request.plan_id != plan.id:
        yield Halted(PLAN_CHANGED, "The plan is not the approved one any more. Review it in a new dry run.")


def _check_server(
    prefix: str, estate: Estate, existing: Existing, request: SyncRequest, is_default_prefix: bool
) -> Iterator[Halted | None]:
    if not request.new_prefix:
        yield refuse_new_prefix(prefix, estate.address, existing.other_servers, is_default=is_default_prefix)
    if server := existing.server:
        yield refuse_newer_format(server)
        if not request.rebind:
            yield refuse_other_source(prefix, estate.address, server.attributes)


def _require_databases(plan: SyncPlan, estate: Estate, existing: Existing, request: SyncRequest) -> None:
    known = {*map(fold, estate.visible), *(fold(entity.id.database) for entity in existing.entities)}
    known |= plan.renamed_databases.keys()  # It is safe to send a rename again.
    unknown = [name for name in request.databases if name != ALL and fold(name) not in known]
    if unknown:
        names = some_of([f'"{name[:200]}"' for name in unknown])
        advice = "Check the spelling" + ("" if estate.rights.server_admin else ", and that the account has CONNECT")
        raise Rejected(
            "unknown_database",
            f"Neither Denodo nor the catalog has a database {names}. {advice}.{suggestion(unknown[0], estate.visible)}",
        )


def _check_edited_names(plan: SyncPlan, existing: Existing) -> Iterator[Halted]:
    """A view of format 1 has no copy of its qualified name. If that is edited, only its columns show whose it is."""
    for change in plan.changes:
        views = change.entity.links.get("view", ()) if change.entity and "view" in change.links else ()
        if edited := next(filter(None, map(existing.outside.names.get, views)), None):
            name = change.asset.id._replace(kind=Kind.VIEW, detail="").qualified(plan.differ.prefix)
            problem = f"The asset {edited} holds the columns of {name}, so its qualified name was edited"
            yield Halted("name_edited", f"{problem}. Give it that name again, and its curation stays with it.")


def _check_collection(plan: SyncPlan, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    title = existing.collection_title
    for name in request.named if plan.collection else ():
        if (ruled := existing.collections_from_rules.get(fold(name), plan.collection)) != plan.collection:
            problem = f'The request names {title(plan.collection)}, but the rules put "{name}" in {title(ruled)}'
            raise Rejected("invalid_request", f'{problem}. Leave "collectionId" out, or change the rules.')
    obsolete_guids = {entity.guid for entity in plan.obsolete}
    homes = {
        plan.renamed_databases.get(fold(entity.id.database), entity.id.database): entity.collection
        for entity in existing.entities
        if entity.id.kind in (Kind.DATABASE, Kind.SCHEMA) and entity.collection and entity.guid not in obsolete_guids
    }
    elsewhere = {name: home for name, home in homes.items() if existing.collection_for(name) not in (None, home)}
    if request.move_assets or not elsewhere:
        return
    if names := [name for name in elsewhere if fold(name) in existing.collections_from_rules]:
        places = [
            f'"{name}" is in {title(elsewhere[name])}, not {title(existing.collection_for(name))}' for name in names
        ]
        advice = 'To move the assets, send "moveAssets": true once. To leave them, change the rules'
        yield Halted("collection_differs", f"The rules give other collections: {some_of(places)}. {advice}.")
    places = [f'"{name}" is in {title(home)}' for name, home in elsewhere.items()]
    problem = f"The request names the collection {title(plan.collection)}, but {some_of(places)}"
    advice = 'Leave "collectionId" out to keep everything where it is, or send "moveAssets": true'
    advice += "" if request.source else '. To place only new databases, use "collectionForNew"'
    yield Halted("collection_differs", f"{problem}. {advice}.")


def _check_deletions(plan: SyncPlan, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    if plan.due:
        kinds = Counter(entity.id.kind for entity in plan.due)
        figures = ", ".join(counted(number, kind.noun) for kind, number in kinds.items())
        cause = f"The catalog holds assets that are gone from {plan.differ.origin} or now excluded: {figures}."
        keep = '"onObsolete": "keep"'
        if not plan.policy.allowed:
            code = "deletion_forbidden" if request.force_deletion else "obsolete_assets"
            yield Halted(code, f"{cause} deletion.allowed=false forbids deleting them. Send {keep} to sync the rest.")
        if not request.force_deletion:
            advice = f'Check the list, then send "forceDeletion": true to delete them, or {keep} to sync the rest'
            emptying = f" {_emptying_message(plan, request)}" if _unconfirmed_databases(plan, request) else ""
            yield Halted("obsolete_assets", f"{cause} {advice}.{emptying}")
    if plan.replaced and not plan.policy.allowed:
        problem = "The catalog already has an asset under the new name, and the rename would merge and delete it"
        yield Halted("deletion_forbidden", f"{problem}, which deletion.allowed=false forbids. Allow it for one sync.")
    # A twin's curation stays, so it does not count.
    deletions, limit = len(plan.deletions) - len(plan.replaced), plan.policy.limit
    total = len(existing.entities) + sum(existing.settled.values()) - bool(existing.server)
    if limit and not limit.allows(deletions, total):
        yield Halted(
            "too_many_deletions",
            f"The sync would delete {deletions:,} of the {total:,} assets in these databases, and the limit "
            f'is {limit}. If that is right, send a larger "maxDeletions".',
        )


def _check_binding(plan: SyncPlan, estate: Estate, existing: Existing, request: SyncRequest) -> Iterator[Halted]:
    """Refuses deletions until the catalog records which server feeds the prefix.

    The record is missing in the first sync over another route, and after someone has deleted the server asset.
    """
    if plan.due and not request.rebind and not is_bound(existing.server, estate.address):
        yield Halted(
            "server_changed",
            f"The catalog does not record that {estate.address} feeds {plan.differ.prefix}, so it may not delete. "
            'If it is the right server, send "rebind": true.',
        )


def _check_emptied_databases(plan: SyncPlan, request: SyncRequest) -> Iterator[Halted]:
    if _unconfirmed_databases(plan, request):
        yield Halted("database_emptied", _emptying_message(plan, request))


def _unconfirmed_databases(plan: SyncPlan, request: SyncRequest) -> list[str]:
    """Returns the databases that the plan would empty without the user's confirmation.

    Approving a plan confirms all of them. `_check_approval` has already made sure that it was this plan.
    """
    return [] if request.plan_id else [name for name in plan.emptied if not request.drops(name)]


def _emptying_message(plan: SyncPlan, request: SyncRequest) -> str:
    names = some_of([f'"{name}"' for name in _unconfirmed_databases(plan, request)])
    content, place = ("table", "schema") if request.source else ("view", "database")
    return (
        f'The deletions would leave no {content} in {names}, and "forceDeletion" alone does not empty a {place}. '
        f'If {plan.differ.origin} really has none there, name each in "dropDatabases", '
        'or approve a dry run by its "planId".'
    )
