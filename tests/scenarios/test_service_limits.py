"""The real service keeps within 1,024 open files, which is systemd's default, and does not grow."""

import sys
from pathlib import Path

import pytest

from bridge.sandbox.purview import Reply
from tests.support.service import serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def usage(served):
    """The numbers of open files and of threads, in the service's process and its children."""
    children = Path(f"/proc/{served.process.pid}/task/{served.process.pid}/children").read_text().split()
    folders = [Path(f"/proc/{pid}") for pid in (served.process.pid, *children)]
    return tuple(sum(len(list((folder / name).iterdir())) for folder in folders) for name in ("fd", "task"))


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
def test_failed_syncs_leave_no_file_open(synced, status):
    synced.purview.before_call = lambda call: Reply(status) if "/atlas/" in call.path else None
    with serving(synced, **{"purview.max-attempts": 1}) as served:
        open_files = []
        for _ in range(6):
            assert served.call("POST", "/api/sync", json={"databases": ["empty"]}).status_code == 502
            open_files.append(usage(served)[0])
        assert open_files[-1] <= open_files[0] + 1
