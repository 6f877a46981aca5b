"""Chooses what a quick sync reads, by comparing Denodo's lists with the index.

| If this has changed                                   | the sync reads                         |
|-------------------------------------------------------|----------------------------------------|
| a view's date, tags or wrapper, or the view is new    | the view, and all that depends on it   |
| anything else in a database, or a view is gone        | the whole database                     |
| the rules, the settings or the release                | everything, as the index is then empty |

A database of which some views are skipped is *narrow*. If its plan needs more, it is read again as a whole.
"""

from collections.abc import Collection, Iterator, Mapping, Set
from typing import NamedTuple

from bridge.mapping.policies import reach_of
from bridge.model.asset import OBSOLETE_SINCE
from bridge.model.digests import digest_of
from bridge.model.estate import Database, Estate, ListedDatabase, Listing, fold
from bridge.model.index import DatabaseEntry, Index, ViewEntry, node_of
from bridge.model.request import SyncRequest
from bridge.planning.index.dependents import out_of_date, with_dependents
from bridge.planning.sync import SyncPlan
from metamodel import Kind

_NEW_VIEW = ViewEntry()


class Choice(NamedTuple):
    skipped: Mapping[str, Mapping[str, ViewEntry]]
    """By database and name, as Denodo spells them."""
    digest: str | None
    """A digest of the changes that were found. It is None if there are none."""


def listing_of(listing: Listing, database: str) -> ListedDatabase:
    """A database that Denodo does not show, or that a filter leaves out, has a stamp too."""
    if listed := listing.databases.get(database):
        return listed
    return ListedDatabase("filtered" if fold(database) in map(fold, listing.visible) else "absent", {})


def request_digest(request: SyncRequest, database: str, *, has_leftovers: bool) -> str:
    is_named = fold(database) in map(fold, request.named)
    handling = (request.force_deletion, request.on_obsolete, request.grace_days, is_named)
    return digest_of(request.collection_id, request.collection_for_new, handling if has_leftovers else None)


def choose(
    index: Index, listing: Listing, guids: Mapping[str, str], request: SyncRequest, whole: Collection[str] = ()
) -> Choice:
    """`guids` are those of the catalog's databases. Its keys and `whole` are folded names."""
    names = {
        fold(name): name for name in (*guids, *request.named, *index, *listing.databases) if request.asks_for(name)
    }
    listed = {key: listing_of(listing, name) for key, name in names.items()}
    whole = {
        key for key in names if key in whole or not _is_unchanged(index.get(key), listed[key], guids.get(key), request)
    }
    changed = {node for key in names for node in _changed_views(key, index.get(key), listed[key])}
    affected = with_dependents({*changed, *map(node_of, whole), *out_of_date(index)}, index)

    skipped, read = {}, []
    for key in sorted(names.keys() - whole):
        views = index[key].views
        nodes = {name: node_of(key, name) for name in listed[key].views}
        read += sorted((node, listed[key].views[name]) for name, node in nodes.items() if node in affected)
        context = {nodes[name] for name, view in views.items() if view.is_always_read}
        skipped[names[key]] = {
            name: views[name] for name, node in nodes.items() if node not in affected and node not in context
        }
    in_whole = [(key, guids.get(key), listed[key]) for key in sorted(whole)]
    return Choice(skipped, digest_of(in_whole, read) if whole or read else None)


def _is_unchanged(entry: DatabaseEntry | None, listed: ListedDatabase, guid: str | None, request: SyncRequest) -> bool:
    """Apart from views that are new or have changed."""
    if entry is None or not listed.stamp or (entry.stamp, entry.guid) != (listed.stamp, guid):
        return False
    is_same_request = entry.request == request_digest(request, entry.name, has_leftovers=entry.has_leftovers)
    return is_same_request and entry.views.keys() <= listed.views.keys()


def _changed_views(database: str, entry: DatabaseEntry | None, listed: ListedDatabase) -> Iterator[str]:
    known = entry.views if entry else {}
    changed = (name for name, stamp in listed.views.items() if known.get(name, _NEW_VIEW).stamp != stamp)
    return (node_of(database, name) for name in (*changed, *known.keys() - listed.views.keys()))


def reaches(estate: Estate, database: Database) -> dict[str, str]:
    """For each view that a policy reaches, a digest of how."""
    found: dict[str, list[tuple[str, str]]] = {}
    for policy in estate.policies:
        reach = reach_of(policy, database)
        for target in (*reach.views, *reach.columns):
            found.setdefault(target.name, []).append((policy.name, target.detail))
    return {view: digest_of(sorted(parts)) for view, parts in found.items()}


def too_narrow(plan: SyncPlan, estate: Estate, index: Index) -> Set[str]:
    """Returns the folded names of the narrow databases whose plan cannot be trusted, or is not all that is needed."""
    narrow = {fold(database.name): database for database in estate.databases if database.skipped}
    # A limit in percent counts every asset, and an association in any database may end at a view that a filter let in.
    needs_total = plan.deletions and plan.policy.limit and plan.policy.limit.percent
    if needs_total or any(_crosses_a_filter(database, index) for database in estate.databases if narrow):
        return narrow.keys()
    newly_obsolete = (entity for entity in plan.obsolete if OBSOLETE_SINCE not in entity.attributes)
    names = {entity.id.database for entity in (*plan.deletions, *plan.due, *newly_obsolete)}
    names |= {change.asset.id.database for change in plan.changes if change.asset.id.kind is Kind.DATABASE}
    names |= plan.unread.keys()
    names |= {key for key, database in narrow.items() if _changes_a_policys_reach(estate, database, index[key])}
    return narrow.keys() & set(map(fold, names))


def _crosses_a_filter(database: Database, index: Index) -> bool:
    known = index[key].views if (key := fold(database.name)) in index else {}
    verdicts = [(view.name, False) for view in database.views]
    verdicts += ((exclusion.view.name, True) for exclusion in database.excluded.values())
    return any(name in known and known[name].is_excluded != is_excluded for name, is_excluded in verdicts)


def _changes_a_policys_reach(estate: Estate, database: Database, entry: DatabaseEntry) -> bool:
    reach = reaches(estate, database)
    return any(entry.views.get(view.name, _NEW_VIEW).reach != reach.get(view.name, "") for view in database.views)
