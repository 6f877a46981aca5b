"""Beyond loopback, a password or token travels only over verified TLS."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bridge.cli.sandbox import catalog_settings
from bridge.model.errors import SettingsError
from bridge.sandbox.purview import AtlasSimulator
from tests.support.relay import HOST, Relay, resolving, self_signed


def through(world, relay, command, *arguments, host=HOST, **variables):
    is_jdbc = "jdbc:" in world.config.read_text()
    url = f"jdbc:postgresql://{host}:{relay.port}/admin"
    url = url if is_jdbc else f"{url.removeprefix('jdbc:')}?hostaddr=127.0.0.1"
    variables = resolving(world.folder) | {"DENODO_URL": url} | variables
    return world.command(command, "-d", "empty", "--json", *arguments, **variables)


@pytest.mark.parametrize("offer", ["no TLS", "an unknown CA", "another host's certificate"])
@pytest.mark.many_cases
def test_a_relay_never_gets_denodos_password(routed, offer):
    tls = self_signed(routed.folder / "relay.pem", "other.test" if "host" in offer else HOST)
    trust = ["-Ddenodo.ca-file=relay.pem"] if "host" in offer else []
    with Relay(routed.denodo.port, None if offer == "no TLS" else tls) as relay:
        reply = json.loads(through(routed, relay, "sync", *trust).stdout)
        checkup = through(routed, relay, "doctor", *trust)
    assert routed.denodo.password.encode() not in relay.heard
    assert (reply["code"], checkup.returncode) == ("denodo_unreachable", 1)
    for text in (reply["message"], checkup.stdout):
        assert "denodo.ca-file" in text
        assert "denodo.allow-insecure=true" in text


@pytest.mark.many_cases
def test_a_certificate_from_the_named_ca_is_accepted(routed):
    with Relay(routed.denodo.port, self_signed(routed.folder / "relay.pem", HOST)) as relay:
        assert through(routed, relay, "sync", "-Ddenodo.ca-file=relay.pem").returncode == 0
    assert (routed.denodo.password.encode() in relay.heard, relay.heard_in_plain_text) == (True, b"")


@pytest.mark.many_cases
def test_one_line_opts_out_and_doctor_says_so(routed):
    with Relay(routed.denodo.port) as relay:
        assert through(routed, relay, "sync", "-Ddenodo.allow-insecure=true").returncode == 0
        checks = json.loads(through(routed, relay, "doctor", "-Ddenodo.allow-insecure=true").stdout)["checks"]
    assert [check["status"] for check in checks if check["step"] == "Denodo TLS"] == ["warning"]


def test_a_driver_property_from_the_environment_counts_though_it_is_in_capitals(routed):
    with Relay(routed.denodo.port) as relay:
        done = through(routed, relay, "sync", host="127.0.0.1", DENODO_DRIVER_PROPERTIES_SSLMODE="verify-full")
    assert json.loads(done.stdout)["code"] == "denodo_unreachable"
    assert routed.denodo.password.encode() not in relay.heard


def test_denodos_own_driver_is_told_to_use_only_tls(world):
    world.overrides |= {"denodo.url": "jdbc:denodo://denodo.test:9999/admin", "denodo.driver-path": str(world.config)}
    assert world.settings().denodo.driver_properties == {"ssl": "true"}


@pytest.mark.parametrize(
    "settings",
    [
        {"denodo.url": "jdbc:denodo://denodo.test/admin?ssl=false"},
        {"denodo.url": "jdbc:vdb://denodo.test/admin", "denodo.driver-properties.sslTrustServerCertificate": "true"},
        {"denodo.url": "jdbc:postgresql://denodo.test/admin?sslfactory=org.postgresql.ssl.NonValidatingFactory"},
        {"denodo.url": "jdbc:arrow-flight-sql://denodo.test:9994"},
        {"denodo.url": "postgresql://denodo.test/admin", "denodo.driver-properties.sslmode": "require"},
        {"denodo.url": "postgresql://localhost/admin?host=denodo.test&sslmode=disable"},
        {"catalog.kind": "atlas", "atlas.url": "http://atlas.test:21000", "atlas.token": "t"},
        {"catalog.kind": "atlas", "atlas.url": "http://localhost", "atlas.token": "t", "atlas.proxy": "http://p.test"},
        {"openlineage.url": "http://marquez.test", "openlineage.api-key": "k"},
        {"webhook.url": "http://chat.test/post?sig=s"},
    ],
    ids=str,
)
def test_settings_that_would_send_a_secret_unprotected_stop_the_start_unless_one_line_allows_them(world, settings):
    world.overrides |= settings | {"denodo.driver-path": str(world.config)}
    opt_out = f"{list(settings)[-1].partition('.')[0]}.allow-insecure"
    with pytest.raises(SettingsError, match=f"{opt_out}=true"):
        world.settings()
    world.overrides[opt_out] = "true"
    world.settings()


def test_atlas_with_an_unknown_certificate_gets_no_password_unless_one_line_allows_it(world):
    with AtlasSimulator(world.folder / "atlas") as atlas:
        world.overrides |= catalog_settings(atlas) | {"atlas.ca-file": ""}
        message = world.sync("empty", expect="failed")["message"]
        assert ("atlas.ca-file" in message, "atlas.allow-insecure=true" in message) == (True, True)
        assert atlas.stats()["requests"] == 0
        world.overrides["atlas.allow-insecure"] = "true"
        with pytest.warns(match="Unverified HTTPS"):
            world.sync("empty")


@contextmanager
def receiver(status=200, page=b""):
    """Yields its address, and the Authorization header of each request. A GET is the login page."""
    authorizations = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            authorizations.append(self.headers["Authorization"])
            self.do_GET(status)

        def do_GET(self, code=200):
            self.send_response(code)
            self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", authorizations
        finally:
            server.shutdown()


def test_netrc_is_ignored(synced):
    (synced.folder / ".netrc").write_text("default login me password for-somewhere-else\n")
    synced.drop_view("sales", "snapshot")
    with receiver() as (url, authorizations):
        variables = {"HOME": str(synced.folder), "WEBHOOK_URL": url, "OPENLINEAGE_API_KEY": "key"}
        assert synced.command("sync", "-d", "sales", **variables).returncode == 3
        assert synced.command("openlineage", "-d", "sales_eu", "--url", url, **variables).returncode == 0
    assert (authorizations[0], set(authorizations[1:])) == (None, {"Bearer key"})


@pytest.mark.parametrize(("status", "page"), [(302, b""), (307, b""), (200, b"<!DOCTYPE html><title>Sign in</title>")])
def test_events_that_end_at_a_login_page_are_a_failure(world, status, page):
    with receiver(status, page) as (url, _):
        done = world.command("openlineage", "--url", url)
    assert (done.returncode, done.stdout) == (1, "")
    assert "took 0 of" in done.stderr
