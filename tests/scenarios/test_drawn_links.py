"""A link of the metamodel that a steward drew is curation, wherever its other end is."""

from tests.support.world import view_name

SNAPSHOT, LEDGER = view_name("sales", "snapshot"), view_name("sales_eu", "ledger")


def test_a_link_from_a_database_that_is_not_synced_outlasts_a_grace_period(synced):
    synced.relate("denodo_view_dependency", LEDGER, SNAPSHOT)
    synced.drop_view("sales", "snapshot")
    synced.sync(onObsolete="keep")
    synced.edit(SNAPSHOT, "obsoleteSince", "2020-01-01")
    assert synced.sync("sales", forceDeletion=True, graceDays=7)["deletedAssets"] == []


def test_a_restored_link_is_still_the_stewards(synced):
    synced.relate("denodo_view_dependency", LEDGER, SNAPSHOT)
    synced.drop_view("sales", "snapshot")
    synced.restore(synced.sync(forceDeletion=True)["runId"])
    synced.sync()
    assert SNAPSHOT in synced.linked(LEDGER, "dependencies")
