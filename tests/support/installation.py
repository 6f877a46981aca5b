"""A copy of bin/ with its settings, driven by the manual's two scripts."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import requests

from bridge.web.token import read_own_token
from tests.support.paths import ROOT
from tests.support.world import environment

START, SYNC = "denodo-purview-governance-bridge.sh", "denodo-purview-synchronize-governance-bridge.sh"


class Installation:
    def __init__(self, world, program=None):
        """With `program`, its `init` writes the scripts, and PATH does not lead to it."""
        self.world, self.home = world, world.folder / "an installation"
        if program:
            subprocess.run([program, "init", self.home], cwd="/", env=environment(), check=True, capture_output=True)
        else:
            shutil.copytree(ROOT / "bin", self.home / "bin")
            (self.home / "conf").mkdir()
        (self.home / "conf/input.json").write_text('{"databases": ["sales"], "forceDeletion": "false"}')
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"https://localhost:{self.port}"
        self.certificate = self.home / "conf/var/tls/certificate.pem"
        self.environment = environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        self.environment |= {"PATH": os.defpath} if program else {}
        self.configure()

    def configure(self, *lines):
        text = self.world.config.read_text() + "\n".join([f"server.port={self.port}", *lines])
        (self.home / "conf/application.properties").write_text(text)

    def script(self, name, *arguments, **variables):
        words = [self.home / "bin" / name, *arguments]
        done = subprocess.run(
            words, cwd="/", env=self.environment | variables, capture_output=True, text=True, timeout=90
        )
        assert "Traceback" not in done.stderr
        return done

    def listening(self):
        """The service takes its port before it has made its certificate. So this waits for it to hang up."""
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self.port)):
                return False
            with contextlib.suppress(OSError):
                probe.settimeout(60)
                probe.shutdown(socket.SHUT_WR)
                probe.recv(1)
            return True

    @contextlib.contextmanager
    def serving(self, *arguments):
        with subprocess.Popen([self.home / "bin" / START, *arguments], cwd="/", env=self.environment) as process:
            try:
                while not self.listening():
                    assert process.poll() is None
                    time.sleep(0.05)
                yield process
            finally:
                process.terminate()

    @property
    def token(self):
        return read_own_token(self.home / "conf/var")

    def post(self, headers=(), **options):
        sent = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        return requests.post(f"{self.url}/api/sync", headers=sent, verify=self.certificate, timeout=90, **options)
