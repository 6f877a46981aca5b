"""The routes' answers. test_service.py covers the server around them."""

import pytest

from tests.support.api import client
from tests.support.world import KINDS

SALES = {"databases": ["sales"]}


def test_the_reply_keeps_the_manuals_keys(world):
    response = client(world).post("/api/sync", json={"collectionId": "Denodo", "forceDeletion": "false", **SALES})
    assert (response.status_code, response.mimetype) == (200, "application/json")
    lists = [
        "deletedAssets",
        "obsoleteAssets",
        "retainedAssets",
        "failedAssets",
        "unreadDatabases",
        "heldDatabases",
        "unlinked",
        "warnings",
        "impact",
        "renameSuggestions",
        "planId",
        "runId",
    ]
    assert list(response.json) == ["status", *KINDS, *lists]
    assert response.json["views"] == {"created": 10, "updated": 0, "deleted": 0, "unchanged": 0}


def test_each_outcome_has_its_http_status(synced):
    def answer(**request):
        response = client(synced).post("/api/sync", json=SALES | request)
        return response.status_code, response.json["status"]

    synced.drop_view("sales", "snapshot")
    assert answer() == (409, "halted")
    assert answer(dryRun=True) == (200, "planned")
    assert answer(databases=[]) == (400, "rejected")
    assert answer(databases=["nowhere"]) == answer(collectionId="nowhere") == (422, "rejected")
    synced.overrides["denodo.password"] = "wrong"
    assert answer() == (502, "failed")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"content_type": "text/plain"}, 415),
        ({"content_type": "application/x-www-form-urlencoded"}, 415),
        ({"headers": {"Origin": "https://example.com"}}, 400),
        ({"headers": {"Origin": "null"}}, 400),
        ({"headers": {"Sec-Fetch-Site": "cross-site"}}, 400),
        ({"headers": {"Host": "rebound.example.com:8442"}}, 400),
        ({"method": "GET"}, 405),
    ],
    ids=str,
)
def test_a_web_page_cannot_start_a_sync(world, options, status):
    request = {"method": "POST", "data": '{"databases": ["*"]}', "content_type": "application/json"} | options
    response = client(world).open("/api/sync", **request)
    assert (response.status_code, response.json["status"], world.denodo.queries) == (status, "rejected", [])


def test_a_preflight_is_granted_nothing(world):
    response = client(world).options("/api/sync", headers={"Origin": "https://example.com"})
    assert not [name for name in response.headers.keys() if name.startswith("Access-Control")]  # noqa: SIM118


def test_a_token_guards_the_sync_but_not_health(world):
    guarded = client(world, "t0ken")
    for header in ("", "Bearer", "Bearer wrong", "Basic t0ken", "Bearer t0ké"):
        assert guarded.post("/api/sync", json=SALES, headers={"Authorization": header}).status_code == 401
    assert guarded.get("/health").json == {"status": "ok"}
    assert guarded.post("/api/sync", json=SALES, headers={"Authorization": "Bearer t0ken"}).status_code == 200


def test_a_fault_in_the_bridge_gives_a_reply_without_its_text(world, monkeypatch):
    monkeypatch.setattr("bridge.operations.indexing.plan_sync", lambda *_: {}["hidden-detail"])
    response = client(world).post("/api/sync", json=SALES)
    assert (response.status_code, response.json["code"]) == (500, "internal_error")
    assert "hidden-detail" not in response.text
