"""The limits on connections, with small numbers and short deadlines."""

import asyncio
import contextlib
import http.client
import queue
import select
import socket
import threading

import pytest
from flask import Flask, request

from bridge.model.request import MAX_BYTES
from bridge.web.connections import LimitedServer, Limits

LARGE = 32 * 1024 * 1024
"""More than the operating system's buffers hold."""
SHORT_DEADLINES = Limits(request_seconds=0.2, reply_seconds=0.2)


class Listening:
    def __init__(self, limits):
        self.entered, self.released = queue.Queue(), threading.Event()
        app = Flask(__name__)
        app.add_url_rule("/health", "health", lambda: "up")
        app.add_url_rule("/large", "large", lambda: bytes(LARGE))
        app.add_url_rule("/slow", "slow", lambda: self.entered.put(1) or str(self.released.wait(60)))
        app.add_url_rule("/size", "size", lambda: str(len(request.get_data())), methods=["POST"])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setblocking(False)
        self.address, self.stop, self.clients = self.listener.getsockname(), threading.Event(), contextlib.ExitStack()
        self.thread = threading.Thread(target=asyncio.run, args=(self._serve(app, limits),))
        self.thread.start()

    async def _serve(self, app, limits):
        server = LimitedServer(app, None, limits)
        server.add_socket(self.listener)
        await asyncio.to_thread(self.stop.wait)
        await server.drain()

    def send(self, text):
        client = self.clients.enter_context(socket.create_connection(self.address, timeout=20))
        client.sendall(text.encode())
        return client

    def get(self, path):
        return self.send(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n")


@pytest.fixture
def listening(request):
    server = Listening(request.param)
    with server.clients:
        yield server
    server.released.set()
    server.stop.set()
    server.thread.join()


def with_limits(limits):
    return pytest.mark.parametrize("listening", [limits], indirect=True, ids=[""])


def reply_to(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response.status, response.read()


def wait_for_a_deadline_to_pass(server):
    assert server.send("").recv(1) == b""


@with_limits(SHORT_DEADLINES)
@pytest.mark.parametrize(
    "sent", ["", "POST /size HTTP/1.1\r\nHo", "POST /size HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n{"]
)
def test_a_client_that_stalls_in_its_request_is_cut_off(listening, sent):
    assert listening.send(sent).recv(1) == b""


@with_limits(SHORT_DEADLINES)
def test_a_client_that_trickles_is_cut_off(listening):
    client = listening.send("POST /size HTTP/1.1\r\nHost: h\r\nContent-Length: 999\r\n\r\n")

    def trickle():
        for _ in range(999):
            client.sendall(b" ")
            listening.stop.wait(0.02)

    with pytest.raises(ConnectionError):
        trickle()


@with_limits(SHORT_DEADLINES)
def test_a_connection_that_is_idle_after_a_reply_is_closed(listening):
    client = listening.get("/health")
    assert (reply_to(client), client.recv(1)) == ((200, b"up"), b"")


@with_limits(SHORT_DEADLINES)
def test_a_client_that_does_not_read_its_reply_is_cut_off(listening):
    client = listening.get("/large")
    client.recv(1, socket.MSG_PEEK)
    wait_for_a_deadline_to_pass(listening)
    with pytest.raises(http.client.IncompleteRead):
        reply_to(client)


@with_limits(SHORT_DEADLINES)
def test_a_request_in_hand_has_no_deadline(listening):
    client = listening.get("/slow")
    listening.entered.get(timeout=20)
    wait_for_a_deadline_to_pass(listening)
    listening.released.set()
    assert reply_to(client) == (200, b"True")


@with_limits(Limits(connections=4))
def test_clients_that_do_not_read_make_room_for_a_new_one(listening):
    for _ in range(6):
        listening.get("/large").recv(1, socket.MSG_PEEK)
    assert reply_to(listening.get("/health")) == (200, b"up")


@with_limits(Limits(connections=4, working=1))
def test_a_full_service_refuses_a_request_and_still_answers_a_health_check(listening):
    working = listening.get("/slow")
    listening.entered.get(timeout=20)
    # Either of the two may reach the service first.
    others = [listening.get("/slow"), listening.get("/slow")]
    (refused,), _, _ = select.select(others, [], [], 20)
    (waiting,) = (client for client in others if client is not refused)
    status, body = reply_to(refused)
    assert reply_to(listening.get("/health")) == (200, b"up")
    assert (status, b"2 requests are under way" in body, listening.entered.empty()) == (409, True, True)
    listening.released.set()
    assert reply_to(working) == reply_to(waiting) == (200, b"True")


@with_limits(Limits())
def test_one_connection_carries_a_head_request_and_then_a_chunked_body(listening):
    with contextlib.closing(http.client.HTTPConnection(*listening.address, timeout=20)) as client:
        client.request("HEAD", "/health")
        head = client.getresponse()
        assert (head.getheader("Content-Length"), head.read()) == ("2", b"")
        client.request("POST", "/size", iter([b"ab", b"c"]))
        assert client.getresponse().read() == b"3"


@with_limits(Limits())
def test_only_the_start_of_an_endless_body_is_kept(listening):
    client = listening.send(f"POST /size HTTP/1.1\r\nHost: h\r\nContent-Length: {10**12}\r\n\r\n")
    with contextlib.suppress(ConnectionError):
        client.sendall(bytes(10 * MAX_BYTES))
    assert MAX_BYTES < int(reply_to(client)[1]) < 2 * MAX_BYTES


@with_limits(Limits())
def test_a_stopping_service_finishes_its_replies_and_does_not_wait_for_idle_clients(listening):
    idle, client = listening.send(""), listening.get("/large")
    client.recv(1, socket.MSG_PEEK)
    listening.stop.set()
    assert (len(reply_to(client)[1]), idle.recv(1)) == (LARGE, b"")
