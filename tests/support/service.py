"""The real service in a process of its own, on a world's simulators."""

import contextlib
import socket
import subprocess
import time

import requests

from tests.support.world import COMMAND, environment

TOKENS = {"read": "token-of-rita", "sync": "token-of-sam", "delete": "token-of-dora"}
WITH_TOKENS = {
    **{f"server.token.{token[9:]}": token for token in TOKENS.values()},
    **{f"server.role.{token[9:]}": role for role, token in TOKENS.items()},
}


class Served:
    def __init__(self, world, port, process):
        self.url, self.process = f"https://localhost:{port}", process
        self.certificate, self.log = world.folder / "var/tls/certificate.pem", world.folder / "service.log"

    def call(self, method, path, role="delete", headers=(), **options):
        with requests.Session() as session:
            session.trust_env = False
            sent = {"Authorization": f"Bearer {TOKENS[role]}", **dict(headers)}
            return session.request(
                method, self.url + path, headers=sent, verify=self.certificate, timeout=90, **options
            )

    def ended(self, run):
        return wait_for(lambda: (found := self.call("GET", f"/api/runs/{run}").json())["status"] != "running" and found)


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(world, **settings):
    world.save()
    port = settings.get("server.port") or free_port()
    defines = [f"-D{key}={value}" for key, value in (WITH_TOKENS | {"server.port": port} | settings).items()]
    words = [*COMMAND, "serve", "--config", world.config, *defines]
    with (
        (world.folder / "service.log").open("w") as log,
        subprocess.Popen(words, env=environment(), stderr=log, start_new_session=True) as process,
    ):
        served = Served(world, port, process)

        def is_listening():
            assert process.poll() is None, served.log.read_text()
            with socket.socket() as caller:
                return caller.connect_ex(("127.0.0.1", port)) == 0 and "Listening" in served.log.read_text()

        try:
            wait_for(is_listening)
            yield served
        finally:
            process.terminate()
    assert "Traceback" not in served.log.read_text()
