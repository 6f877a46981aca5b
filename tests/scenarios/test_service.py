"""The real HTTPS service, started and called by the manual's two scripts."""

import contextlib
import json
import shutil
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from bridge.config import jasypt
from bridge.web.certificate import own_key_pair
from tests.support.installation import START, SYNC, Installation
from tests.support.world import Pause, is_upsert


@pytest.fixture
def installed(world):
    return Installation(world)


@pytest.mark.many_cases
def test_a_user_of_denodos_bridge_keeps_their_scripts_and_encrypted_settings(routed):
    installed = Installation(routed)
    installed.configure(f"denodo.password={jasypt.encrypt(routed.denodo.password, 'k e y')}", "server.api-token=t0ken")
    with installed.serving(f"-D{jasypt.KEY_NAME}=k e y") as process:
        done = installed.script(SYNC, "conf/input.json")
        head, body = done.stdout.split("\n\n")
        assert (done.returncode, head.splitlines()[0]) == (0, "HTTP/1.1 200")
        assert "Content-Type: application/json" in head
        assert json.loads(body)["views"]["created"] == 10

        routed.drop_view("sales", "snapshot")
        routed.save()
        done = installed.script(SYNC, "conf/input.json")
        assert (done.returncode, done.stdout[:12]) == (3, "HTTP/1.1 409")
        done = installed.script(SYNC, "conf/input.json", SERVER_API_TOKEN="wrong")
        assert (done.returncode, done.stdout[:12]) == (2, "HTTP/1.1 401")
    assert process.returncode == 0
    done = installed.script(SYNC, "conf/input.json")
    assert (done.returncode, "cannot be reached" in done.stderr) == (1, True)


def test_the_sync_script_refuses_another_certificate(installed):
    with installed.serving():
        remote = {"BRIDGE_URL": installed.url, "SERVER_API_TOKEN": installed.token}
        assert "untrusted certificate" in installed.script(SYNC, "conf/input.json", **remote).stderr
        shutil.copy(installed.certificate, installed.home / "real.pem")
        installed.certificate.write_bytes(own_key_pair(installed.home / "other", "localhost").chain)
        assert "untrusted certificate" in installed.script(SYNC, "conf/input.json").stderr
        assert installed.world.denodo.queries == []
        trusting = remote | {"BRIDGE_CA_FILE": str(installed.home / "real.pem")}
        assert installed.script(SYNC, "conf/input.json", **trusting).returncode == 0


@pytest.mark.parametrize("form", ["pem", "pkcs12"])
@pytest.mark.many_cases
def test_the_service_shows_the_users_certificate(installed, form):
    pair = own_key_pair(installed.home / "issued", "localhost")
    installed.certificate = installed.home / "issued/tls/certificate.pem"
    if form == "pem":
        lines = [
            "server.ssl.certificate=../issued/tls/certificate.pem",
            "server.ssl.certificate-private-key=../issued/tls/key.pem",
        ]
    else:
        key, certificate = (
            serialization.load_pem_private_key(pair.key, None),
            x509.load_pem_x509_certificate(pair.chain),
        )
        store = pkcs12.serialize_key_and_certificates(
            b"bridge", key, certificate, None, serialization.BestAvailableEncryption(b"pw")
        )
        (installed.home / "conf/store.p12").write_bytes(store)
        lines = [
            "server.ssl.key-store=classpath:store.p12",
            "server.ssl.key-store-type=PKCS12",
            "server.ssl.key-alias=bridge",
        ]
        installed.configure(*lines, "server.ssl.key-store-password=wrong")
        done = installed.script(START)
        assert (done.returncode, "server.ssl.key-store-password" in done.stderr) == (2, True)
        lines.append("server.ssl.key-store-password=pw")
    installed.configure(*lines)
    with installed.serving():
        assert requests.get(f"{installed.url}/health", verify=installed.certificate).status_code == 200
        assert installed.script(SYNC, "conf/input.json").returncode == 0


@pytest.mark.many_cases
def test_sigterm_ends_a_running_sync_with_an_answer(routed):
    installed = Installation(routed)
    installed.configure("purview.batch-size=1")
    routed.purview.before_call = pause = Pause(is_upsert)
    routed.purview.after_call = lambda _: time.sleep(0.1)
    with installed.serving() as process, ThreadPoolExecutor() as pool:
        answer = pool.submit(installed.post, json={"databases": ["*"]})
        assert pause.reached.wait(60)
        process.terminate()
        pause.release()
        assert (answer.result().json()["code"], process.wait(20)) == ("stopped", 0)
    routed.purview.after_call = None
    assert routed.sync()["status"] == "synced"


def test_a_running_sync_and_idle_clients_block_nobody_else(installed):
    installed.world.purview.before_call = pause = Pause(is_upsert)
    with installed.serving(), ThreadPoolExecutor() as pool, socket.create_connection(("127.0.0.1", installed.port)):
        first = pool.submit(installed.post, json={"databases": ["sales"]})
        assert pause.reached.wait(60)
        second = installed.post(json={"databases": ["sales"]})
        assert (second.status_code, second.json()["status"]) == (409, "busy")
        assert installed.post(json={"databases": ["empty"]}).status_code == 200
        assert requests.get(f"{installed.url}/health", verify=installed.certificate).status_code == 200
        for body in (b" " * (2**20 + 2), iter([b" " * (2**20 + 2)])):
            assert installed.post(data=body, headers={"Content-Type": "application/json"}).status_code == 413
        pause.release()
        assert first.result().status_code == 200


@pytest.mark.slow
def test_slow_clients_block_nobody_else(installed):
    with installed.serving(), contextlib.ExitStack() as clients:
        start = (
            f"POST /api/sync HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {installed.token}\r\n"
            "Content-Type: application/json\r\nContent-Length: 99\r\n\r\n{"
        ).encode()
        trust = ssl.create_default_context(cafile=installed.certificate)
        for sent in [start, start[:20], b""] * 100:
            plain = socket.create_connection(("127.0.0.1", installed.port))
            clients.enter_context(trust.wrap_socket(plain, server_hostname="localhost")).sendall(sent)
        assert installed.post(json={"databases": ["empty"]}).status_code == 200


def test_a_port_is_never_shared_and_is_freed_when_the_service_is_killed(installed):
    with installed.serving() as process:
        done = installed.script(START)
        assert (done.returncode, "server.port" in done.stderr) == (2, True)
        process.kill()
        deadline = time.monotonic() + 60
        while installed.listening():
            assert time.monotonic() < deadline
            time.sleep(0.05)
