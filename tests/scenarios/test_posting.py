"""Retries of the posts to the webhook and to OpenLineage."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bridge.config.transport import Receiver
from bridge.model.errors import Stopped
from bridge.outputs.posting import NotDelivered, Poster
from bridge.sandbox.purview.tls import server_context
from tests.support.world import warnings_about


@pytest.fixture
def server():
    """Answers each post with the next of its `statuses`. For None, it drops the connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if status := self.server.statuses.pop(0):
                self.send_response(status)
                if self.server.retry_after:
                    self.send_header("Retry-After", self.server.retry_after)
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.retry_after = None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def post(server, stop=None):
    receiver = Receiver(f"http://127.0.0.1:{server.server_port}/", None, True)
    with Poster(receiver, retries=2, timeout=5, stop=stop) as poster:
        poster.post("{}")


@pytest.mark.parametrize("fault", [429, 503, None])
def test_a_transient_fault_is_retried(server, waits, fault):
    server.statuses = [fault, fault, 204]
    post(server)
    assert (server.statuses, len(waits), max(waits) <= 1) == ([], 2, True)


@pytest.mark.parametrize(("status", "posts"), [(503, 3), (400, 1), (302, 1)])
def test_a_lasting_fault_is_reported_after_the_allowed_attempts(server, waits, status, posts):
    server.statuses = [status] * 5
    with pytest.raises(NotDelivered, match=f"^answered {status}"):
        post(server)
    assert 5 - len(server.statuses) == posts


def test_a_stop_ends_the_retries(server):
    server.statuses, stop = [503, 204], threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        post(server, stop)
    assert server.statuses == [204]


def test_a_short_wait_that_the_receiver_asks_for_is_kept(server, waits):
    server.statuses, server.retry_after = [503, 204], "7"
    post(server)
    assert waits == [7]


def test_a_long_wait_that_the_receiver_asks_for_holds_nothing_up(server):
    server.statuses, server.retry_after = [503, 204], "3600"
    with pytest.raises(NotDelivered, match="answered 503"):
        post(server)


def test_a_receiver_behind_a_private_ca_is_trusted_through_its_setting(server, tmp_path):
    server.socket = server_context(tmp_path / "ca.pem").wrap_socket(server.socket, server_side=True)
    url, server.statuses = f"https://127.0.0.1:{server.server_port}/", [204]
    with Poster(Receiver(url, None, True), retries=0, timeout=5) as poster, pytest.raises(NotDelivered):
        poster.post("{}")
    with Poster(Receiver(url, tmp_path / "ca.pem", True), retries=0, timeout=5) as poster:
        poster.post("{}")
    assert server.statuses == []


def test_a_missing_ca_bundle_is_named_and_fails_no_finished_sync(world, monkeypatch, caplog):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(world.folder / "gone.pem"))
    world.overrides = {"openlineage.url": "https://127.0.0.1:1", "webhook.url": "https://127.0.0.1:1"}
    assert "REQUESTS_CA_BUNDLE" in warnings_about(world.sync(), "openlineage_failed")[None]
    world.drop_view("sales", "snapshot")
    world.sync(expect="halted")
    assert "The webhook could not be called: REQUESTS_CA_BUNDLE" in caplog.text
    world.overrides["purview.ca-file"] = ""
    assert world.sync(expect="failed")["code"] == "ca_bundle_missing"


def test_the_query_of_openlineages_address_is_kept(world):
    world.overrides["openlineage.url"] = "https://lineage.test/in/?code=a%20b"
    assert world.settings().openlineage.receiver.url == "https://lineage.test/in/api/v1/lineage?code=a%20b"
