"""Sign-in, retries and rejected writes."""

import socket
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import msgspec
import pytest
from azure.core.credentials import AccessToken
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa

from bridge.catalog import sign_in
from bridge.catalog.adapters import ADAPTERS
from bridge.catalog.http import CatalogError, Http
from bridge.catalog.search import search_type
from bridge.catalog.writer.calls import WriteCall
from bridge.config.key_store import KeyPair
from bridge.model.errors import Stopped
from bridge.runtime import retry
from bridge.sandbox.purview import DropConnection, Reply
from tests.support.world import Pause, derived, is_upsert, once, raises, view_name

FAULTS = {str(status): lambda _, status=status: Reply(status) for status in (408, 429, 500, 502, 503, 504)} | {
    "dropped": raises(DropConnection()),
    "a proxy's page": lambda _: Reply(200, b"<html>Sign in</html>"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
@pytest.mark.many_cases
def test_a_transient_fault_is_retried(synced, waits, fault, method):
    synced.view("sales", "rates")["columns"] = [{"name": "other"}]
    synced.purview.before_call = once(FAULTS[fault], lambda call: call.method == method and "/entity/" in call.path)
    assert synced.sync(forceDeletion=True)["columns"] == {"created": 1, "updated": 0, "deleted": 1, "unchanged": 25}
    assert len(waits) == 1


def test_retry_after_is_waited_out(world):
    times = []

    def throttle(call):
        if is_upsert(call):
            times.append(time.monotonic())
        return Reply(429, headers={"Retry-After": "1"}) if is_upsert(call) and len(times) == 1 else None

    world.purview.before_call = throttle
    world.sync()
    assert times[1] - times[0] >= 1


def test_retry_after_may_be_a_date_or_nonsense():
    assert 58 < retry.delay(1, format_datetime(datetime.now(UTC) + timedelta(seconds=60), usegmt=True)) <= 60
    assert all(0 < retry.delay(1, text) <= 0.5 for text in ("soon", "-5", "nan", None))


def test_retries_are_bounded_in_number_and_in_time(world, request):
    world.purview.before_call = lambda _: Reply(429, headers={"Retry-After": "86400"})
    assert (world.sync(expect="failed")["code"], len(world.purview.calls)) == ("catalog_failed", 1)
    request.getfixturevalue("waits")
    world.purview.before_call = lambda _: Reply(503, headers={"x-ms-correlation-request-id": "abc-123"})
    assert "abc-123" in world.sync(expect="failed")["message"]
    assert len(world.purview.calls) == 7


def test_a_stalled_reply_times_out_and_is_retried(synced, waits):
    synced.overrides["purview.timeout"] = "1"
    synced.purview.before_call = pause = Pause(lambda _: True)
    synced.sync()
    pause.release()
    assert waits


@pytest.mark.default_concurrency
def test_a_revoked_token_is_replaced(world):
    world.purview.before_call = once(lambda _: world.purview.expire_tokens(), is_upsert)
    assert world.sync()["views"]["created"] == 13


def test_a_missing_role_is_named_and_not_retried(world):
    world.purview.before_call = lambda call: (
        Reply(403, {"error": {"code": "Unauthorized"}}) if is_upsert(call) else None
    )
    reply = world.sync(expect="failed")
    assert "Data Curator" in reply["message"]
    assert sum(map(is_upsert, world.purview.calls)) == 1


def test_an_entity_that_the_catalog_rejects_fails_alone_and_stops_deletions(synced):
    def reject_bad(call):
        if is_upsert(call) and any(entity["attributes"]["name"] == "bad" for entity in call.body["entities"]):
            return Reply(400, {"errorCode": "ATLAS-400-00-01A", "errorMessage": "not that one"})
        return None

    synced.purview.before_call = reject_bad
    synced.database("sales")["views"] += [derived("bad"), derived("good", "sales.bad")]
    synced.drop_view("sales", "snapshot")
    reply = synced.sync(forceDeletion=True, expect="partial")
    assert reply["failedAssets"] == [view_name("sales", "bad"), view_name("sales", "bad#id")]
    assert (reply["views"]["created"], reply["deletedAssets"]) == (1, [])
    assert "not that one" in reply["message"]
    synced.purview.before_call = None
    synced.sync(forceDeletion=True)
    assert synced.linked(view_name("sales", "good/lineage"), "inputs") == [view_name("sales", "bad")]


def test_a_reply_without_guids_is_followed_by_a_look_up(world):
    world.purview.after_call = lambda call: Reply(200, {}) if is_upsert(call) else None
    assert world.sync()["columns"]["created"] == 26
    world.assert_settled()


def test_wide_views_and_long_names_stay_within_the_batch_and_url_limits(world):
    names = [f"{'表' * 60}{number}" for number in range(40)]
    world.database("empty")["views"] = [derived("wide", columns=map(str, range(300))), *map(derived, names)]
    world.overrides["purview.batch-size"] = "200"
    world.sync("empty")
    assert max(len(call.body["entities"]) for call in world.purview.calls if is_upsert(call)) == 200
    world.database("empty")["views"] = []
    assert len(world.sync("empty", forceDeletion=True, dropDatabases=["empty"])["deletedAssets"]) == 381


def test_sign_in_by_certificate(world):
    key = rsa.generate_private_key(65537, 2048)
    name, now = x509.Name.from_rfc4514_string("CN=app"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    pair = KeyPair.of([builder.sign(key, hashes.SHA256())], key)
    (world.folder / "app.pem").write_bytes(pair.key + pair.chain)
    world.overrides = {"purview.sign-in": "certificate", "purview.client.certificate": "app.pem"}
    assert world.sync(expect="failed")["code"] == "sign_in_failed"
    world.purview.trust_certificate(pair.chain)
    world.sync()


def test_sign_in_by_workload_identity(world):
    (world.folder / "token").write_text("from-the-cluster")
    world.overrides = {"purview.sign-in": "workload-identity", "purview.federated-token-file": "token"}
    assert world.sync(expect="failed")["code"] == "sign_in_failed"
    world.purview.trust_federated_token("from-the-cluster")
    world.sync()


def test_a_managed_identity_is_used_only_when_chosen_and_never_through_a_proxy(world, monkeypatch):
    """The real credential would call the machine's metadata address, so only its choice is tested."""
    made = []
    monkeypatch.setattr("azure.identity.ManagedIdentityCredential", lambda **options: made.append(options))
    world.overrides["purview.client.secret"] = "wrong"
    assert (world.sync(expect="failed")["code"], made) == ("sign_in_failed", [])
    world.overrides["purview.sign-in"] = "managed-identity"
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    sign_in.signing_policy(world.settings().catalog)
    (options,) = made
    session = options["transport"].session
    assert (options["client_id"], session.proxies, session.trust_env) == (world.purview.client_id, {}, False)


def test_an_untrusted_certificate_or_a_wrong_scope_is_named(world):
    world.overrides = {"purview.ca-file": ""}
    assert "purview.ca-file" in world.sync(expect="failed")["message"]
    world.overrides = {"purview.scope": "https://other.example.com/.default"}
    assert world.sync(expect="failed")["code"] in ("sign_in_failed", "catalog_forbidden")


def test_sign_in_and_calls_go_through_the_proxy(world, monkeypatch):
    monkeypatch.delenv("NO_PROXY")
    tunnels = []

    def pump(source, sink):
        with source:
            try:
                while data := source.recv(65536):
                    sink.sendall(data)
            except OSError:
                return

    def serve(listener):
        for _ in range(2):
            client, _ = listener.accept()
            tunnels.append(client.recv(4096).split()[:2])
            upstream = socket.create_connection(("127.0.0.1", int(world.purview.endpoint.rpartition(":")[2])))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            for ends in ((client, upstream), (upstream, client)):
                threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        world.overrides["purview.concurrency"] = "1"  # One connection to sign in, and one for the calls.
        world.overrides["purview.proxy"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        world.sync()
    assert tunnels == [[b"CONNECT", world.purview.endpoint.removeprefix("https://").encode()]] * 2


def test_a_netrc_file_does_not_replace_the_token(world, monkeypatch):
    (world.folder / "netrc").write_text("machine 127.0.0.1 login someone password else\n")
    monkeypatch.setenv("NETRC", str(world.folder / "netrc"))
    assert world.sync()["status"] == "synced"


def test_the_ca_file_may_come_from_the_environment(world, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(world.purview.ca_file))
    world.overrides["purview.ca-file"] = ""
    assert world.sync()["status"] == "synced"


def test_a_token_is_kept_until_it_nears_its_end():
    ends = iter([time.time() + 100, time.time() + 3600])
    credential = SimpleNamespace(get_token=lambda scope: AccessToken(f"until {(end := next(ends))}", end))
    policy, sent = sign_in._TokenPolicy(credential, "scope"), []
    for _ in range(3):
        policy.on_request(SimpleNamespace(http_request=(request := SimpleNamespace(headers={}))))
        sent.append(request.headers["Authorization"])
    assert sent[0] != sent[1] == sent[2]


class Named(msgspec.Struct):
    name: str


DATA_SET = "/atlas/v2/types/typedef/name/DataSet"


@pytest.fixture
def http(world):
    with Http(world.settings().catalog, threading.Event()) as http:
        yield http


def test_a_typed_read_retries_a_truncated_reply(world, http, waits):
    world.purview.before_call = once(lambda _: Reply(200, b'{"name": "Data'), lambda _: True)
    assert (http.get_as(Named, DATA_SET), len(waits)) == (Named("DataSet"), 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"name": 1}', "unexpected shape (Expected `str`, got `int` - at `$.name`)"),
        (b"{}", "missing required field `name`"),
        (b"[]", "unexpected shape"),
        (b'{"name": "\xff"}', "not JSON"),
        (b'{"other": ' + b"[" * 100_000, "not JSON"),
    ],
    ids=["a wrong type", "a missing field", "a list", "not UTF-8", "too deep"],
)
def test_a_reply_of_the_wrong_shape_is_an_error_that_names_the_call(world, http, waits, content, cause):
    world.purview.before_call = lambda _: Reply(200, content)
    with pytest.raises(CatalogError) as raised:
        http.get_as(Named, DATA_SET)
    assert raised.value.message.startswith(f"Purview answered 200 to GET {DATA_SET}: ")
    assert cause in raised.value.message


def test_half_a_surrogate_pair_is_read_and_written_unchanged(world, http):
    world.purview.before_call = lambda _: Reply(200, rb'{"name": "cut \ud83d"}')
    assert http.get(DATA_SET)["name"] == http.get_as(Named, DATA_SET).name == "cut \ud83d"
    http.write(WriteCall("POST", "/atlas/v2/entity/bulk", {"name": "cut \ud83d"}))
    assert world.purview.calls[-1].body == {"name": "cut \ud83d"}


def test_only_a_write_without_a_clear_answer_is_in_doubt(world, http, waits):
    world.purview.before_call = lambda _: Reply(503)
    with pytest.raises(CatalogError):
        http.search("/search/query", {})
    assert not http.in_doubt
    with pytest.raises(CatalogError):
        http.write(WriteCall("POST", "/atlas/v2/entity/bulk", {}))
    assert http.in_doubt


def test_a_stop_ends_the_wait_before_a_retry(world):
    stop = threading.Event()
    world.purview.before_call = lambda _: stop.set() or Reply(503, headers={"Retry-After": "500"})
    with Http(world.settings().catalog, stop) as http, pytest.raises(Stopped):
        http.get(DATA_SET)


def test_a_new_catalog_needs_only_an_adapter(world, monkeypatch):
    def search_pages(catalog, type_name, page_size):
        yield catalog.search("/find", {"type": type_name})["guids"]

    purview = ADAPTERS["purview"]
    adapter = replace(
        purview,
        capabilities=replace(purview.capabilities, name="Third"),
        api_version="7",
        advice=replace(purview.advice, forbidden=lambda endpoint, cause: "Ask for a role"),
        search_pages=search_pages,
    )
    monkeypatch.setitem(ADAPTERS, "third", adapter)
    world.purview.before_call = lambda call: Reply(200, {"guids": ["a"]}) if call.method == "POST" else Reply(403, {})
    with Http(replace(world.settings().catalog, kind="third"), threading.Event()) as http:
        assert list(search_type(http, "denodo_view")) == ["a"]
        assert world.purview.calls[-1].query == {"api-version": ["7"]}
        with pytest.raises(CatalogError, match=r"^Third answered 403 .* Ask for a role\.$"):
            http.get(DATA_SET)
