"""Rule 1: what could not be read keeps its state in the catalog, even with forceDeletion."""

import pytest

from bridge.sandbox.denodo import DropConnection, VqlError
from tests.support.world import PREFIX, codes, derived, once, raises, total, view_name

ALL_METADATA = {"sales": "metadata", "sales_eu": "metadata", "empty": "metadata"}
BOTH = ["sales", "sales_eu"]
REVOKED = {
    "connect": ({"empty": "admin"}, "database_hidden", BOTH),
    "metadata": ({"sales": "connect", "sales_eu": "connect", "empty": "connect"}, "limited_rights", ["empty", *BOTH]),
    "most views": ({"sales": ["three_way"], "sales_eu": ["public_orders"], "empty": "connect"}, "inputs_unread", BOTH),
    "administration": (ALL_METADATA, "datasources_hidden", []),
    "the other database": ({"sales_eu": "admin", "empty": "admin"}, "link_kept", ["sales"]),
}


@pytest.mark.parametrize("revoked", REVOKED)
@pytest.mark.many_cases
def test_a_revoked_grant_with_force_deletion_deletes_nothing(routed, revoked):
    routed.sync()
    before = routed.catalog()
    grants, code, unread = REVOKED[revoked]
    routed.grant(grants)
    routed.quirks(routed.denodo, desc_wrapper_needs_admin=True)
    reply = routed.sync_with_unread(unread, forceDeletion=True)
    assert (routed.writes, reply["deletedAssets"], reply["obsoleteAssets"]) == (0, [], [])
    assert routed.catalog() == before
    assert code in codes(reply)


def test_what_is_hidden_is_listed_as_retained(synced):
    synced.grant(ALL_METADATA | {"sales_eu": ["orders", "public_orders"]})
    ledger = view_name("sales_eu", "ledger")
    assert synced.sync_with_unread(["sales_eu"], forceDeletion=True)["retainedAssets"] == [ledger, f"{ledger}#a"]


def test_metadata_on_the_database_is_enough_to_prove_a_view_gone(synced):
    synced.grant(ALL_METADATA)
    synced.drop_view("sales", "snapshot")
    snapshot = view_name("sales", "snapshot")
    assert synced.sync(forceDeletion=True)["deletedAssets"] == [snapshot, f"{snapshot}#x"]


def test_a_grant_revoked_during_the_read_deletes_nothing(synced):
    def revoke(_query):
        synced.grant({"sales": "connect"})

    synced.denodo.before_query = once(revoke, lambda query: "GET_VIEWS" in query.text)
    reply = synced.sync_with_unread(["sales"], "sales", forceDeletion=True)
    assert synced.writes == 0
    assert view_name("sales", "orders") in reply["retainedAssets"]


def test_a_grant_given_during_the_read_deletes_nothing(synced):
    def grant(_query):
        synced.grant(None)

    synced.grant({"sales": "connect"})
    synced.denodo.before_query = once(grant, lambda query: "GET_VIEW_COLUMNS" in query.text)
    synced.sync_with_unread(["sales"], "sales", forceDeletion=True)
    assert synced.writes == 0


def refuse(procedure):
    def hook(query):
        if procedure in query.text:
            raise VqlError("not today")

    return hook


def test_unreadable_rights_prove_nothing(synced):
    synced.drop_view("sales", "snapshot")
    synced.drop_database("empty")
    synced.denodo.before_query = refuse("PERMISSIONS")
    reply = synced.sync_with_unread(["empty", "sales"], forceDeletion=True)
    assert (synced.writes, len(reply["retainedAssets"])) == (0, 3)
    assert "rights_unread" in codes(reply)


def test_unreadable_dependencies_keep_the_lineage(routed):
    routed.sync()
    before, routed.denodo.before_query = routed.catalog(), refuse("VIEW_DEPENDENCIES")
    assert "inputs_unread" in codes(routed.sync_with_unread(BOTH, forceDeletion=True))
    assert routed.catalog() == before


def test_without_the_list_of_databases_the_sync_fails_before_any_write(synced):
    synced.denodo.before_query = refuse("LIST DATABASES")
    assert "LIST DATABASES" in synced.sync(forceDeletion=True, expect="failed")["message"]
    assert synced.writes == 0


def test_a_connection_that_is_lost_once_is_made_again(routed):
    routed.sync()
    routed.denodo.before_query = once(raises(DropConnection()), lambda query: "DESC DATASOURCE" in query.text)
    assert codes(routed.assert_settled(forceDeletion=True)) == set()


def test_a_lost_connection_is_not_taken_for_a_refusal(routed):
    def drop(query):
        if "VIEW_DEPENDENCIES" in query.text:
            raise DropConnection

    routed.denodo.before_query = drop
    assert routed.sync(expect="failed")["code"] == "denodo_unreachable"
    assert routed.writes == 0


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("change", [{"status": "INVALID"}, {"kind": "materialized"}, {"kind": "summary"}], ids=str)
@pytest.mark.many_cases
def test_a_view_without_readable_lineage_keeps_its_inputs(synced, change, fails, version):
    name = view_name("sales", "three_way")
    before = synced.linked(name, "dependencies")
    synced.quirks(synced.denodo, invalid_view_fails_lineage=fails, version=version)
    synced.view("sales", "three_way").update(change, dependsOn=None)
    reply = synced.sync(forceDeletion=True)
    assert synced.linked(name, "dependencies") == synced.linked(f"{name}/lineage", "inputs") == before
    assert reply["retainedAssets"] == [f"{name}/lineage"]


def test_an_input_is_gone_only_with_rights_on_its_database_too(synced):
    synced.view("sales_eu", "orders").update(derived("orders"))
    synced.grant({"sales_eu": "admin", "sales": "connect"})
    synced.sync("sales_eu", forceDeletion=True)
    assert synced.linked(view_name("sales_eu", "orders/lineage"), "inputs") == [view_name("sales", "orders")]
    synced.grant({"sales_eu": "admin", "sales": "metadata"})
    assert synced.sync("sales_eu")["processes"]["deleted"] == 1


@pytest.mark.parametrize("moment", ["VIEW_DEPENDENCIES", "GET_VIEW_COLUMNS"])
def test_a_view_dropped_during_the_read_loses_nothing(synced, moment):
    def drop(_query):
        synced.drop_view("sales", "three_way")
        synced.save()

    synced.denodo.before_query = once(drop, lambda query: moment in query.text)
    assert "columns_unread" in codes(synced.sync("sales", forceDeletion=True))
    assert synced.writes == 0


def test_a_view_that_is_being_replaced_during_the_read_is_not_gone(synced):
    view = synced.view("sales", "snapshot")

    def create_again(_query):
        synced.database("sales")["views"].append(view)
        synced.save()

    synced.drop_view("sales", "snapshot")
    synced.denodo.before_query = once(create_again, lambda query: "VIEW_DEPENDENCIES" in query.text)
    assert codes(synced.assert_settled("sales", forceDeletion=True, unread=["sales"])) == {"list_incomplete"}


def test_a_dropped_database_is_proven_by_an_administrator_or_by_the_request(synced):
    synced.drop_database("sales_eu")
    assert f"{PREFIX}/sales_eu" in synced.sync("sales_eu", expect="halted")["obsoleteAssets"]
    synced.grant({"sales": "admin"})
    assert (
        f"{PREFIX}/sales_eu" in synced.sync_with_unread(["sales_eu"], "sales_eu", forceDeletion=True)["retainedAssets"]
    )
    synced.sync("sales", dropDatabases=["sales_eu"], expect="halted")
    reply = synced.sync("sales", dropDatabases=["sales_eu"], forceDeletion=True)
    assert len(reply["deletedAssets"]) == total(reply, "deleted") == 9
    assert not [name for name in synced.entities() if "sales_eu" in name]
    synced.assert_settled("sales", dropDatabases=["sales_eu"], forceDeletion=True)


def test_drop_databases_cannot_delete_one_that_denodo_still_has(synced):
    reply = synced.sync("sales", dropDatabases=["SALES_EU"], forceDeletion=True)
    assert (synced.writes, codes(reply)) == (0, {"database_not_dropped"})


@pytest.fixture
def small_limit(world, monkeypatch):
    """Denodo Express's cut, at a size that keeps the tests quick."""

    def cut_at(rows):
        for module in ("associations", "database", "lineage", "parts", "procedures", "tags", "view_lineage"):
            monkeypatch.setattr(f"bridge.sources.denodo.{module}.ROW_LIMIT", rows)
        world.quirks(world.denodo, row_limit=rows)

    return cut_at


@pytest.mark.parametrize("dollar_escapes", [True, False])
def test_cut_columns_and_dependencies_are_read_again_view_by_view(synced, small_limit, dollar_escapes):
    odd = ["a$_b", "a%", "a\\b", "a_b"]
    synced.database("sales")["views"] += [derived(name, "sales.orders", "sales.rates", "sales.bvxa") for name in odd]
    for name in odd:
        synced.view("sales", name)["columns"][0]["from"] = [["sales", "orders", "id"]]
    synced.sync()
    synced.quirks(synced.denodo, dollar_escapes=dollar_escapes)
    small_limit(16)
    reply = synced.assert_settled(forceDeletion=True)
    assert (codes(reply), reply["retainedAssets"]) == (set(), [])


def test_a_cut_list_of_views_deletes_nothing(synced, small_limit):
    small_limit(5)
    reply = synced.sync_with_unread(["sales"], forceDeletion=True)
    assert (reply["deletedAssets"], total(reply, "updated")) == ([], 0)
    assert "list_incomplete" in codes(reply)


def test_the_cut_is_at_ten_thousand_rows(world):
    columns = [f"c{number}" for number in range(101)]
    world.database("empty")["views"] = [derived(f"v{number}", columns=columns) for number in range(100)]
    world.quirks(world.denodo, row_limit=10_000)
    assert world.sync("empty", dryRun=True, expect="planned")["columns"]["created"] == 10_100
