"""Rule 6: only what differs is written."""

import pytest

from tests.support.world import codes, is_upsert, view_name


def test_a_second_sync_sends_only_reads(synced):
    before = synced.entities()
    reply = synced.sync(forceDeletion=True)
    assert {call.method for call in synced.purview.calls} == {"GET"}
    assert (synced.entities(), reply["columns"]["unchanged"]) == (before, 26)


def test_one_changed_column_is_one_request_for_it_and_its_views_cache(synced):
    synced.view("sales", "orders")["columns"][0]["nullable"] = False
    reply = synced.sync()
    assert reply["columns"] == {"created": 0, "updated": 1, "deleted": 0, "unchanged": 25}
    assert reply["views"] == {"created": 0, "updated": 0, "deleted": 0, "unchanged": 13}
    assert [len(call.body["entities"]) for call in synced.purview.calls if is_upsert(call)] == [2]
    assert synced.writes == 1


@pytest.mark.parametrize("text", ["", " padded ", "two\r\nlines", "é" * 20_000], ids=lambda text: ascii(text[:9]))
def test_any_description_settles(synced, text):
    synced.view("sales", "orders")["columns"][1]["description"] = text
    reply = synced.sync()
    stored = synced.entity(view_name("sales", "orders#email"))["attributes"].get("description") or ""
    assert text.startswith(stored.removesuffix("…"))
    assert codes(reply) == (set() if stored == text else {"text_shortened"})
    synced.assert_settled()


def test_deleting_the_input_of_a_view_that_is_now_invalid_settles_at_once(synced):
    synced.drop_view("sales", "orders")
    synced.view("sales", "three_way")["status"] = "INVALID"
    synced.sync(forceDeletion=True)
    assert [edge[0] for edge in synced.column_edges() if edge[2].endswith("three_way")] == [view_name("sales", "bv_a")]
    synced.assert_settled()
