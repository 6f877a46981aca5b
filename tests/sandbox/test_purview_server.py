"""The simulated Purview as a server: TLS, connections, access, counting and hooks."""

import http.client
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import requests

from bridge.sandbox.purview import DropConnection, Reply
from tests.support.data_map import (
    BULK,
    TYPEDEFS,
    add_table,
    library,
    names,
    read,
    signed_in,
    switch,
    table,
)

UPSERT = f"/datamap/api{BULK}?api-version=2023-09-01"
ASSET_TYPE = "/datamap/api/atlas/v2/types/typedef/name/Asset"
COLLECTIONS = "/account/collections?api-version=2019-11-01-preview"


def connect(sim, host="127.0.0.1"):
    context = ssl.create_default_context(cafile=sim.ca_file)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return closing(http.client.HTTPSConnection(host, urlsplit(sim.endpoint).port, context=context, timeout=10))


def fetch(connection, path="/sandbox/stats"):
    connection.request("GET", path)
    return connection.getresponse().read()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_certificate_passes_strict_checks_and_the_connection_is_kept(sim, host):
    with connect(sim, host) as connection:
        assert fetch(connection, "/sandbox/entities") == b"[]"
        first = connection.sock
        fetch(connection)
        assert first is connection.sock is not None


def test_no_private_key_is_left_on_disk(sim, tmp_path):
    assert list(tmp_path.iterdir()) == [sim.ca_file]
    assert "PRIVATE" not in sim.ca_file.read_text()


def test_silent_and_plain_text_clients_disturb_nobody(sim, capfd):
    address = "127.0.0.1", urlsplit(sim.endpoint).port
    with socket.create_connection(address), socket.create_connection(address) as plain, connect(sim) as good:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert fetch(good) == b'{"requests":0,"writes":0}'
    sim.stop()
    assert capfd.readouterr().err == ""


def test_stop_closes_open_connections_and_start_resumes_with_the_same_data(sim):
    add_table(sim, "t")
    with connect(sim) as connection:
        fetch(connection)
        sim.stop()
        with pytest.raises((ConnectionError, ssl.SSLError)):
            fetch(connection)
    sim.start()
    assert signed_in(sim)("GET", "/sandbox/entities").json() == sim.entities() != []


def test_the_api_needs_a_current_token(sim):
    send = signed_in(sim)
    assert send("GET", ASSET_TYPE).status_code == 200
    assert send("GET", ASSET_TYPE, headers={"Authorization": None}).status_code == 401
    assert send("GET", COLLECTIONS, headers={"Authorization": "Bearer made-up"}).status_code == 401
    sim.expire_tokens()
    assert send("GET", ASSET_TYPE).status_code == 401
    assert signed_in(sim)("GET", ASSET_TYPE).status_code == 200


def test_the_current_base_needs_the_api_version_and_the_old_one_does_not(sim):
    send, body = signed_in(sim), {"entities": [table("t")]}
    assert send("POST", f"/datamap/api{BULK}", json=body).status_code == 400
    assert send("POST", f"/catalog/api{BULK}", json=body).status_code == 200


def test_only_the_old_base_has_collection_paths(sim):
    send, path = signed_in(sim), f"/collections/{sim.collection_id}/entity/bulk"
    assert send("POST", f"/datamap/api{path}", json={"entities": [table("t")]}).status_code == 404
    assert send("POST", f"/catalog/api{path}", json={"entities": [table("t")]}).status_code == 200
    assert read(sim, "t")["collectionId"] == sim.collection_id


def test_a_long_url_gets_an_error_that_is_not_json(sim):
    send = signed_in(sim)
    assert send("DELETE", f"/datamap/api{BULK}", params={"guid": ["0" * 36] * 100}).status_code == 200
    reply = send("DELETE", f"/datamap/api{BULK}", params={"guid": ["0" * 36] * 130})
    assert (reply.status_code, reply.text[:6]) == (414, "<html>")


def test_a_body_must_be_json_and_say_so(sim):
    send = signed_in(sim)
    assert send("POST", UPSERT, data=b"{", headers={"Content-Type": "application/json"}).status_code == 400
    assert send("POST", UPSERT, data=b"{}").status_code == 415


def test_collections_come_in_pages(sim):
    extra, send = sim.add_collection("Sales"), signed_in(sim)
    first = send("GET", COLLECTIONS).json()
    second = send("GET", first["nextLink"].removeprefix(sim.endpoint)).json()
    found = {item["friendlyName"]: item["name"] for item in first["value"] + second["value"]}
    assert "nextLink" not in second
    assert (found["Denodo"], found["Sales"], len(found["Finance"])) == (sim.collection_id, extra, 6)


def test_missing_roles_refuse_the_application_but_not_a_steward(sim):
    switch(sim, collections_forbidden=True, types_forbidden=True)
    send = signed_in(sim)
    reply = send("GET", COLLECTIONS)
    assert (reply.status_code, reply.json()["error"]["code"]) == (403, "Unauthorized")
    assert "Content-Type" not in reply.headers
    assert send("POST", f"/datamap/api{TYPEDEFS}", json=library()).status_code == 403
    assert send("GET", ASSET_TYPE).status_code == 200
    assert sim.call("POST", TYPEDEFS, library())[0] == 200


def test_stats_count_api_calls_only_and_failed_writes_too(sim):
    send = signed_in(sim)
    add_table(sim, "t")
    send("POST", UPSERT, json={"entities": []})
    send("POST", "/datamap/api/search/query?api-version=2023-09-01", json={})
    send("GET", COLLECTIONS)
    assert send("GET", "/sandbox/stats").json() == sim.stats() == {"requests": 3, "writes": 1}


def test_calls_are_kept_only_while_recording(sim):
    send, body = signed_in(sim), {"entities": [table("t")]}
    send("GET", ASSET_TYPE)
    sim.record = True
    send("POST", UPSERT, json=body)
    (call,) = sim.calls
    assert (call.method, call.path, call.body, call.is_write) == ("POST", BULK, body, True)
    assert call.query == {"api-version": ["2023-09-01"]}


def test_a_reply_from_the_first_hook_takes_the_place_of_the_call(sim):
    sim.before_call = lambda call: Reply(429, b"slow down", {"Retry-After": "2"})
    reply = signed_in(sim)("POST", UPSERT, json={"entities": [table("t")]})
    assert (reply.status_code, reply.text, reply.headers["Retry-After"]) == (429, "slow down", "2")
    assert names(sim) == []


def test_the_second_hook_can_use_the_store_and_lose_the_reply_to_an_applied_write(sim):
    def interfere(call):
        add_table(sim, "by a steward")
        raise DropConnection

    sim.after_call = interfere
    with pytest.raises(requests.ConnectionError):
        signed_in(sim)("POST", UPSERT, json={"entities": [table("t")]})
    assert names(sim) == ["by a steward", "t"]


def test_a_faulty_hook_shows_in_the_reply(sim):
    sim.before_call = lambda call: 1 / 0
    reply = signed_in(sim)("GET", ASSET_TYPE)
    assert (reply.status_code, reply.text[:17]) == (500, "ZeroDivisionError")


def test_of_simultaneous_conditional_writes_exactly_one_wins(sim):
    add_table(sim, "t")
    send, together = signed_in(sim), threading.Barrier(4, timeout=10)

    def wait_for_the_others(call):
        together.wait()

    def write(number):
        body = {"entities": [table("t", {"owner": str(number)}, lastModifiedTS="1")]}
        return send("POST", UPSERT, json=body).status_code

    sim.before_call = wait_for_the_others
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write, range(4))) == [200, 412, 412, 412]
