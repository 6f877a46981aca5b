"""Retries of the posts to the webhook and to OpenLineage."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bridge.config.transport import Receiver
from bridge.model.errors import Stopped
from bridge.outputs.posting import NotDelivered, Poster


@pytest.fixture
def server():
    """Answers each post with the next of its `statuses`. For None, it drops the connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if status := self.server.statuses.pop(0):
                self.send_response(status)
                self.send_header("Retry-After", "500")
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def post(server, stop=None):
    receiver = Receiver(f"http://127.0.0.1:{server.server_port}/", None, True)
    with Poster(receiver, retries=2, timeout=5, stop=stop) as poster:
        poster.post("{}")


@pytest.mark.parametrize("fault", [429, 503, None])
def test_a_transient_fault_is_retried_without_the_wait_that_the_receiver_asks_for(server, waits, fault):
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
