"""The real service keeps within 1,024 open files, which is systemd's default, and does not grow."""

import contextlib
import resource
import signal
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bridge.sandbox.purview import Reply
from tests.support.service import TOKENS, serving
from tests.support.world import Pause, is_upsert

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

POST = "POST /api/sync HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n"
TOKEN = f"Authorization: Bearer {TOKENS['sync']}\r\n"
STALLS = {
    "idle": (False, ""),
    "half a handshake": (False, "\x16\x03\x01\x02\x00\x01"),
    "half the headers": (True, POST),
    "half a body": (True, POST + "\r\n{"),
    "half a body with a token": (True, POST + TOKEN + "\r\n{"),
}
"""Whether the client finishes its TLS handshake, and what it sends before it stalls."""


def usage(served):
    """The numbers of the service's open files and threads."""
    return tuple(len(list(Path(f"/proc/{served.process.pid}", name).iterdir())) for name in ("fd", "task"))


def sync_and_trace(served, times):
    for _ in range(times):
        assert served.call("POST", "/api/sync", json={"databases": ["sales_eu"]}).status_code == 200
        assert served.call("GET", "/api/lineage", params={"database": "sales", "view": "orders"}).status_code == 200


def test_syncs_and_lineage_queries_leave_no_file_open_and_no_thread_running(synced):
    with serving(synced) as served:
        sync_and_trace(served, 2)
        files, threads = usage(served)
        sync_and_trace(served, 8)
        files_after, threads_after = usage(served)
        # The last connection may not be closed yet, and a pool may have started a thread for it.
        assert files_after <= files + 1
        assert threads_after <= threads + 1


@pytest.mark.parametrize("status", [401, 403, 503])
@pytest.mark.many_cases
def test_failed_syncs_leave_no_file_open(synced, status):
    synced.purview.before_call = lambda call: Reply(status) if "/atlas/" in call.path else None
    with serving(synced, **{"purview.max-attempts": 1}) as served:
        open_files = []
        for _ in range(6):
            assert served.call("POST", "/api/sync", json={"databases": ["empty"]}).status_code == 502
            open_files.append(usage(served)[0])
        assert open_files[-1] <= open_files[0] + 1


@pytest.fixture
def limited(world):
    """The service under a limit of 1,024 open files, which it cannot raise. The test itself may open more."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    with serving(world) as served:
        resource.prlimit(served.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
        yield served
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@contextlib.contextmanager
def stalled_clients(served, stalls):
    trust, port = ssl.create_default_context(cafile=served.certificate), int(served.url.rpartition(":")[2])
    with contextlib.ExitStack() as clients:
        for has_handshake, text in stalls:
            client = socket.create_connection(("127.0.0.1", port), timeout=20)
            client = trust.wrap_socket(client, server_hostname="localhost") if has_handshake else client
            clients.enter_context(client).sendall(text.encode())
        yield


@pytest.mark.parametrize(
    "stalls",
    [
        pytest.param([STALLS["idle"]] * 1030, id="idle"),
        pytest.param([*STALLS.values()] * 206, id="of each kind", marks=pytest.mark.slow),
        pytest.param([STALLS["half a body with a token"]] * 2048, id="half-sent bodies", marks=pytest.mark.slow),
    ],
)
def test_more_stalled_clients_than_open_files_keep_neither_a_sync_nor_a_health_check_from_its_answer(
    world, limited, stalls
):
    world.purview.before_call = pause = Pause(is_upsert)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(limited.call, "POST", "/api/sync", json={"databases": ["sales"]})
        assert pause.reached.wait(60)
        with stalled_clients(limited, stalls):
            pause.release()
            assert limited.call("GET", "/health").status_code == 200
            assert running.result().status_code == 200
            assert usage(limited)[1] < 20
    assert limited.call("GET", "/health").status_code == 200


def test_sighup_does_not_disturb_a_sync(world):
    world.purview.before_call = pause = Pause(is_upsert)
    with serving(world) as served, ThreadPoolExecutor() as pool:
        running = pool.submit(served.call, "POST", "/api/sync", json={"databases": ["empty"]})
        assert pause.reached.wait(60)
        served.process.send_signal(signal.SIGHUP)
        pause.release()
        assert running.result().status_code == served.call("GET", "/ready").status_code == 200
