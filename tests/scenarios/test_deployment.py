"""The deployment page and the files in deploy/, followed against the sandbox."""

import json
import os
import re
import select
import shlex
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.paths import ROOT, java_jar
from tests.support.world import environment

PAGE = (ROOT / "docs/deployment.md").read_text()
UNIT = "denodo-purview-bridge.service"
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
MAY_INSTALL = "CI" in environment()
TOKEN = "the-operators-token"

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux" or not shutil.which("curl"), reason="needs Linux and curl"),
    pytest.mark.timeout(900),
    pytest.mark.slow,
]
installs = pytest.mark.skipif(not MAY_INSTALL, reason="installs from the package index, so it runs when CI is set")
installed = pytest.mark.parametrize("server", ["installed"], indirect=True)


def substitutions(world, root, port):
    """All that differs from the page, apart from the stand-ins below."""
    purview = world.purview
    sign_in = f"purview.authority={purview.endpoint}\npurview.instance-discovery=false"
    return {
        **{folder: f"{root}{folder}" for folder in ("/etc/", "/opt/", "/run/", "/usr/local/", "/var/lib/")},
        "denodo.example.com:9996": f"127.0.0.1:{world.denodo.port}",
        "https://ACCOUNT.purview.azure.com": f"{purview.endpoint}\n{sign_in}\npurview.ca-file={purview.ca_file}",
        "DENODO_USER": world.denodo.user,
        "TENANT_ID": purview.tenant_id,
        "CLIENT_ID": purview.client_id,
        "COLLECTION_ID": purview.collection_id,
        "0.0.0.0": "127.0.0.1",
        "8442": str(port),
        "0 2 * * *": "*/2 * * * * *",
    }


STAND_INS = {
    "apt-get": "",
    "useradd": "",
    "chown": "",
    "runuser": 'shift 3; exec "$@"',
    "python3": f"""
        mkdir -p "$3/bin"
        ln -s {shlex.quote(str(Path(sys.executable).with_name("denodo-purview-bridge")))} "$3/bin/"
        ln -s /bin/true "$3/bin/pip"
    """,
    "systemctl": f"""
        cd "$SERVER_ROOT"
        unit() {{ sed -n "s/^$1=//p" etc/systemd/system/{UNIT}; }}
        if [[ $1 =~ stop|restart && -e pid ]]; then
            [[ -e status ]] || kill "$(cat pid)"
            until [[ -e status ]]; do sleep 0.1; done
            rm pid
        fi
        if [[ $* == "enable --now "* || $1 == restart ]]; then
            rm -f status
            mkdir -p credentials
            unit LoadCredential | while IFS=: read -r name file; do cp "$file" "credentials/$name"; done
            (
                env CREDENTIALS_DIRECTORY="$PWD/credentials" $(unit Environment) $(unit ExecStart) &
                echo $! > pid
                wait $! && echo 0 > status || echo $? > status
            ) < /dev/null >> journal 2>&1 &
            until [[ -s pid ]]; do sleep 0.1; done
        fi
    """,
}


def blocks(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def copied_into_the_image():
    return [name for line in instructions("COPY") if "--from" not in line for name in line.split()[:-1]]


class Server:
    """An empty server in a folder, with a clone on it."""

    def __init__(self, world, *, really_installs):
        self.world, self.root = world, world.folder / "server"
        self.clone, self.etc = self.root / "clone", self.root / "etc/denodo-purview-bridge"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.table = substitutions(world, self.root, free.getsockname()[1])
        for folder in ("clone/deploy", "etc/systemd/system", "usr/local/sbin", "stand-ins", "tmp"):
            (self.root / folder).mkdir(parents=True)
        for name in copied_into_the_image():
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, self.clone / name)
        for name in (UNIT, "bridgectl"):
            (self.clone / "deploy" / name).write_text(self.local((ROOT / "deploy" / name).read_text()))
        real_python = {"python3": f'exec {shlex.quote(sys.executable)} "$@"'} if really_installs else {}
        for name, script in (STAND_INS | real_python).items():
            (self.root / "stand-ins" / name).write_text(f"#!/bin/bash\nset -e\n{script}\n")
            (self.root / "stand-ins" / name).chmod(0o755)
        path = f"{self.root}/stand-ins:{self.root}/usr/local/sbin:{os.environ['PATH']}"
        self.variables = environment(PATH=path, no_proxy="*", SERVER_ROOT=str(self.root), TMPDIR=str(self.root / "tmp"))
        self.variables.pop("DENODO_EXPORT_ENCRYPTION_PASSWORD", None)

    def local(self, text):
        return re.sub("|".join(map(re.escape, self.table)), lambda found: self.table[found[0]], text)

    def shell(self, script, typed=(), expect=0):
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", self.local(script)],
            input="".join(f"{line}\n" for line in typed),
            cwd=self.clone,
            env=self.variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == expect, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    def secrets(self):
        return {
            "denodo.password": self.world.denodo.password,
            "purview.client.secret": self.world.purview.client_secret,
            "server.api-token": TOKEN,
        }

    def follow(self, *headings):
        for block in (block for heading in headings for block in blocks(heading)):
            self.shell(block, typed=[self.secrets()[key] for key in re.findall(r"bridgectl seal (\S+)", block)])
            if "purview.endpoint=" in block:
                # Without this, the next step would sign in at Microsoft.
                assert f"purview.authority={self.world.purview.endpoint}\n" in self.settings()

    def settings(self):
        return (self.etc / "conf/application.properties").read_text()

    def runs(self, options=""):
        return json.loads(self.shell(f"bridgectl runs --json --limit 1000 {options}"))["runs"]

    def await_scheduled_sync(self, options=""):
        """One that had not started when this was called."""
        earlier, deadline = {run["id"] for run in self.runs(options)}, time.monotonic() + 90
        while time.monotonic() < deadline:
            later = [run for run in self.runs(options) if run["id"] not in earlier and run["ended"]]
            if later:
                assert {(run["caller"], run["status"]) for run in later} == {("schedule:nightly", "synced")}
                assert self.world.entities()
                return
        pytest.fail("The schedule started no sync.\n" + (self.root / "journal").read_text())

    def serve_until_a_scheduled_sync(self, words, variables, options=""):
        with (self.root / "journal").open("w") as log:
            service = subprocess.Popen(words, cwd=self.etc, env=self.variables | variables, stdout=log, stderr=log)
        try:
            self.await_scheduled_sync(options)
        finally:
            service.terminate()
            status = service.wait(35)
        assert status == 0

    def as_the_image(self):
        """Its entry point and variables, with the key where a container has it."""
        assert self.local(instructions("WORKDIR")[-1]) == str(self.etc)
        variables = dict(self.local(line).split("=", 1) for line in instructions("ENV"))
        Path(variables["CREDENTIALS_DIRECTORY"]).mkdir(parents=True)
        shutil.copy(self.etc / "enc-key", variables["CREDENTIALS_DIRECTORY"])
        return json.loads(self.local(*instructions("ENTRYPOINT"))), variables


@pytest.fixture
def server(world, request):
    """An installation takes most of a minute, so only the tests that ask for one get it."""
    server = Server(world, really_installs=MAY_INSTALL and getattr(request, "param", None) == "installed")
    yield server
    server.shell("systemctl stop denodo-purview-bridge")


@pytest.fixture
def set_up(server):
    server.follow("Install", "Set up")
    return server


@installed
def test_following_the_page_ends_in_a_scheduled_sync_with_encrypted_settings(set_up):
    set_up.follow("Start")
    set_up.await_scheduled_sync()
    set_up.shell("systemctl stop denodo-purview-bridge")
    assert (set_up.root / "status").read_text() == "0\n"
    assert (set_up.etc / "enc-key").stat().st_mode & 0o777 == 0o600
    assert dict(re.findall(r"(.+)=(ENC)\(", set_up.settings())).keys() == set_up.secrets().keys()
    written = set_up.settings() + (set_up.root / "journal").read_text()
    for secret in (set_up.world.purview.client_secret, TOKEN, (set_up.etc / "enc-key").read_text().strip()):
        assert secret not in written


def test_the_schedule_goes_on_after_rotating_a_secret_and_then_the_key(set_up):
    set_up.follow("Start")
    purview = set_up.world.purview
    purview.client_secret = purview._tenant.client_secret = "a new $ecret & with |\\ marks"
    set_up.shell("bridgectl doctor conf/input.json", expect=1)
    set_up.follow("Rotate a secret")
    set_up.await_scheduled_sync()

    key, before = (set_up.etc / "enc-key").read_text(), re.findall(r"ENC\(.+", set_up.settings())
    set_up.follow("Rotate the key")
    set_up.await_scheduled_sync()
    after = re.findall(r"ENC\(.+", set_up.settings())
    assert (len(after), set(before) & set(after)) == (3, set())
    assert (set_up.root / "credentials/enc-key").read_text() != key
    assert not list(set_up.etc.glob("*.old"))


def test_a_value_left_under_the_old_key_is_named_and_stops_the_rotation(set_up):
    new_key, _, restart = blocks("Rotate the key")
    set_up.shell(new_key)
    for key in ("denodo.password", "purview.client.secret"):
        set_up.shell(f"bridgectl seal {key}", typed=[set_up.secrets()[key]])
    assert "server.api-token" in set_up.shell(restart, expect=2)
    assert (set_up.etc / "enc-key.old").exists()
    assert not (set_up.root / "pid").exists()


def test_a_failed_seal_leaves_the_settings_alone(set_up):
    before = set_up.settings()
    for arguments in ("", "denodo.password", "denodo.password hunter2", "'a/b'"):
        set_up.shell(f"bridgectl seal {arguments}", typed=[""], expect=2)
    assert set_up.settings() == before


def test_the_service_finds_a_jdbc_driver_in_lib(set_up):
    shutil.copy(java_jar("postgresql"), set_up.etc / "lib")
    jdbc = "denodo.driver-class-name=org.postgresql.Driver\ndenodo.url=jdbc:"
    (set_up.etc / "conf/application.properties").write_text(set_up.settings().replace("denodo.url=", jdbc))
    set_up.follow("Start")
    set_up.await_scheduled_sync()


def test_only_sign_in_goes_through_the_sign_in_proxy(set_up):
    endpoint, asked = set_up.world.purview.endpoint, set()
    port = int(endpoint.rpartition(":")[2])

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            asked.add(self.request.recv(65536).split()[1].decode())
            with socket.create_connection(("127.0.0.1", port)) as far:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {far: self.request, self.request: far}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[end].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        (line,) = re.findall(r"```properties\n(.*?)```", PAGE, re.DOTALL)
        # A second name for the sandbox tells sign-in's calls from Purview's.
        settings = set_up.settings().replace(f"authority={endpoint}", f"authority=https://localhost:{port}")
        settings += line.replace("proxy.example.com:3128", f"127.0.0.1:{proxy.server_address[1]}")
        (set_up.etc / "conf/application.properties").write_text(settings)
        try:
            set_up.shell("bridgectl sync conf/input.json")
        finally:
            proxy.shutdown()
    assert asked == {f"localhost:{port}"}


@installs
@installed
def test_the_offline_install_needs_only_the_wheelhouse(server):
    build, install = blocks("Install offline")
    server.shell(build)
    for name in ("builder", "bridge", "metamodel"):
        shutil.rmtree(server.clone / name)
    server.shell(install)
    server.follow("Set up", "Start")
    server.await_scheduled_sync()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit_and_rates_it_hardened(set_up):
    unit = f"/etc/systemd/system/{UNIT}"
    assert UNIT not in set_up.shell(f"systemd-analyze verify {unit} 2>&1")
    set_up.shell(f"systemd-analyze security --offline=true --threshold=20 {unit}")


def test_the_image_is_built_without_settings_state_or_jars():
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    let_in = {rule[1:] for rule in rules if rule.startswith("!")}
    assert "*" in rules
    assert let_in == set(copied_into_the_image())
    assert not let_in & {"conf", "var", "lib", ".venv"}


@installed
def test_the_images_commands_end_in_a_scheduled_sync(server):
    for line in instructions("RUN"):
        server.shell(line)
    server.follow("Set up")
    entry_point, variables = server.as_the_image()
    server.serve_until_a_scheduled_sync(entry_point + json.loads(*instructions("CMD")), variables)


def test_the_cronjob_syncs_one_at_a_time_and_keeps_its_state_on_the_claim(set_up):
    claim, cronjob = yaml.safe_load_all((ROOT / "deploy/cronjob.yaml").read_text())
    pod = cronjob["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounted = {set_up.local(mount["mountPath"]): volumes[mount["name"]] for mount in container["volumeMounts"]}
    entry_point, variables = set_up.as_the_image()
    assert cronjob["spec"]["concurrencyPolicy"] == "Forbid"
    assert pod["terminationGracePeriodSeconds"] > 25
    assert mounted[variables["BRIDGE_STATE_DIR"]]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    secrets = [
        mounted[path]["secret"]["secretName"] for path in (f"{set_up.etc}/conf", variables["CREDENTIALS_DIRECTORY"])
    ]
    assert secrets == re.findall(r"secret generic (\S+)", *blocks("Kubernetes"))

    variables |= {variable["name"]: variable["value"] for variable in container["env"]}
    subprocess.run(entry_point + container["args"], cwd=set_up.etc, env=set_up.variables | variables, check=True)
    assert [run["status"] for run in set_up.runs()] == ["synced"]


def test_the_windows_services_arguments_end_in_a_scheduled_sync(set_up):
    def here(text):
        return text.replace("%BASE%", str(set_up.etc)).replace("\\", "/")

    service = ElementTree.parse(ROOT / "deploy/winsw.xml").getroot()
    variables = {variable.get("name"): here(variable.get("value")) for variable in service.findall("env")}
    program = set_up.root / "opt/denodo-purview-bridge/bin" / Path(here(service.findtext("executable"))).stem
    words = [program, *shlex.split(here(service.findtext("arguments")))]
    set_up.serve_until_a_scheduled_sync(words, variables, "-Dbridge.state-dir=../var")
