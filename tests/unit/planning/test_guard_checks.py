"""Each guard of docs/sync.md that looks at a plan: its code, its override, and that nothing else lifts it."""

from dataclasses import dataclass, field, replace

import pytest

from bridge.model.errors import Rejected
from bridge.model.estate import Address, Estate
from bridge.model.policy import DeletionPolicy, Limit
from bridge.planning.guards import check
from tests.support.values import (
    CATALOG,
    DENODO,
    ORDERS,
    ORDERS_VIEW,
    REPORT,
    SALES,
    catalog,
    database,
    estate,
    existing,
    export,
    process,
    request,
    stored,
    sync_plan,
)

WITHOUT_REPORT = estate(database(ORDERS_VIEW))
"""Makes 3 of the 6 assets in `sales` obsolete."""
FORCED = {"forceDeletion": True}
UNBOUND = catalog(stored("server", jdbcAddress=None))
BY_OTHER_ROUTE = catalog(stored("server", jdbcAddress=None, postgresqlAddress="denodo:9996"))
SAME_SERVER, OTHER_SERVER = ({"denodo://old": {"jdbcAddress": address}} for address in ("denodo:9999", "test:9999"))
FORBIDDEN = DeletionPolicy(allowed=False)


@dataclass(frozen=True)
class Sync:
    given: Estate = DENODO
    entities: tuple = CATALOG
    body: dict = field(default_factory=dict)
    settings: DeletionPolicy | None = None
    other_servers: dict | None = None
    is_default_prefix: bool = False

    def plan(self):
        return sync_plan(self.given, self.entities, settings=self.settings, **self.body)

    def sending(self, keys):
        return replace(self, body=self.body | keys)

    def halt(self):
        """The code with which the sync halts, or None."""
        asked = request(**self.body)
        held = existing(self.entities, collection=asked.collection_id, other_servers=self.other_servers)
        refusal = check(self.plan(), self.given, held, asked, is_default_prefix=self.is_default_prefix)
        return refusal and refusal.code


def from_address(*address):
    return replace(DENODO, address=Address(*address))


OVERRIDES = {
    "forceDeletion": FORCED,
    "dropDatabases": {"dropDatabases": [SALES]},
    "maxDeletions": {"maxDeletions": 100},
    "moveAssets": {"moveAssets": True, "collectionId": "finance"},
    "newPrefix": {"newPrefix": True},
    "rebind": {"rebind": True},
}
GUARDS = {
    "obsolete assets": (Sync(WITHOUT_REPORT), "obsolete_assets", "forceDeletion"),
    "a dropped database": (Sync(estate(), body=FORCED), "database_emptied", "dropDatabases"),
    "a database's last view": (Sync(estate(database()), body=FORCED), "database_emptied", "dropDatabases"),
    "over the limit": (
        Sync(WITHOUT_REPORT, body=FORCED, settings=DeletionPolicy(limit=Limit.parse("2"))),
        "too_many_deletions",
        "maxDeletions",
    ),
    "another plan": (Sync(body={"planId": "0123456789abcdef"}), "plan_changed", None),
    "another collection": (Sync(body={"collectionId": "finance"}), "collection_differs", "moveAssets"),
    "a second prefix for the server": (Sync(entities=(), other_servers=SAME_SERVER), "prefix_changed", "newPrefix"),
    "a new default prefix": (
        Sync(entities=(), other_servers=OTHER_SERVER, is_default_prefix=True),
        "prefix_changed",
        "newPrefix",
    ),
    "another host": (Sync(from_address("jdbc", "test", 9999)), "server_changed", "rebind"),
    "another port": (Sync(from_address("jdbc", "denodo", 19999)), "server_changed", "rebind"),
    "another host by the other route": (Sync(from_address("postgresql", "test", 9996)), "server_changed", "rebind"),
    "the same host by the other route": (Sync(entities=BY_OTHER_ROUTE), "server_changed", "rebind"),
    "a deletion with no address recorded": (Sync(WITHOUT_REPORT, UNBOUND, FORCED), "server_changed", "rebind"),
    "an unpaired export": (Sync(export(*DENODO.databases)), "export_unpaired", "rebind"),
    "a newer format": (Sync(entities=catalog(stored("server", formatVersion=99))), "newer_format", None),
    "forbidden deletion": (Sync(WITHOUT_REPORT, body=FORCED, settings=FORBIDDEN), "deletion_forbidden", None),
}
each_guard = pytest.mark.parametrize(("sync", "code", "override"), GUARDS.values(), ids=GUARDS)


@each_guard
def test_a_guard_halts_with_its_code_until_its_own_override_is_sent(sync, code, override):
    halts = {name: sync.sending(keys).halt() for name, keys in OVERRIDES.items()}
    assert sync.halt() == code
    assert halts == {name: None if name == override else code for name in OVERRIDES}


@each_guard
def test_all_other_overrides_together_do_not_lift_a_guard(sync, code, override):
    others = {key: value for name, keys in OVERRIDES.items() if name != override for key, value in keys.items()}
    assert sync.sending(others | {"prune": True}).halt() == code


@each_guard
def test_the_right_plan_id_confirms_an_emptied_database_and_lifts_no_other_guard(sync, code, override):
    expected = None if code in ("database_emptied", "plan_changed") else code
    assert sync.sending({"planId": sync.plan().id}).halt() == expected


WITH_STALE_PROCESS = catalog(process(f"{ORDERS}/lineage", [REPORT], [ORDERS]))
HARMLESS = {
    "no change": Sync(),
    "a first sync": Sync(entities=(), is_default_prefix=True, body={"collectionId": "finance"}),
    "a second server with its own prefix": Sync(entities=(), other_servers=OTHER_SERVER),
    "no address recorded, and no deletion": Sync(entities=UNBOUND),
    "an export into a catalog that no server feeds": Sync(export(*DENODO.databases), ()),
    "the collection that the database is in": Sync(body={"collectionId": "main"}),
    "obsolete assets that are kept": Sync(estate(), body={"onObsolete": "keep"}, settings=FORBIDDEN),
    "obsolete assets in their grace period": Sync(estate(), body={"graceDays": 7}),
    "a stale process": Sync(entities=WITH_STALE_PROCESS),
    "a hidden view": Sync(estate(database(ORDERS_VIEW, complete=False))),
}


@pytest.mark.parametrize("sync", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_sync_is_not_halted(sync):
    assert sync.halt() is None


@pytest.mark.parametrize(("limit", "is_allowed"), [(3, True), (2, False), (0, False), ("50%", True), ("49%", False)])
def test_the_limit_counts_columns_and_processes_but_not_the_server(limit, is_allowed):
    halt = Sync(WITHOUT_REPORT, body=FORCED | {"maxDeletions": limit}).halt()
    assert halt == (None if is_allowed else "too_many_deletions")


def test_the_limit_also_holds_for_what_is_deleted_without_force():
    assert Sync(entities=WITH_STALE_PROCESS, body={"maxDeletions": 0}).halt() == "too_many_deletions"


def test_dropping_one_database_does_not_confirm_another():
    sync = Sync(estate(), catalog(stored("hr")), FORCED)
    assert sync.sending({"dropDatabases": [SALES]}).halt() == "database_emptied"
    assert sync.sending({"dropDatabases": ["SALES", "hr"]}).halt() is None


def test_several_guards_are_lifted_one_at_a_time_and_the_wrong_server_comes_first():
    given = estate(database(), address=Address("jdbc", "test", 9999))
    sync = Sync(given, body={"collectionId": "finance", "maxDeletions": 1})
    halts = [sync.halt()]
    for override in ("rebind", "moveAssets", "forceDeletion", "maxDeletions", "dropDatabases"):
        sync = sync.sending(OVERRIDES[override])
        halts.append(sync.halt())
    expected = ["server_changed", "collection_differs", "obsolete_assets", "too_many_deletions", "database_emptied"]
    assert halts == [*expected, None]


def test_a_database_that_neither_side_has_is_rejected():
    with pytest.raises(Rejected, match='has a database "sale"') as raised:
        Sync(body={"databases": ["sale"]}).halt()
    assert raised.value.code == "unknown_database"
