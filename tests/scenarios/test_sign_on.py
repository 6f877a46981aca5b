"""People sign in by OpenID Connect, and the API takes Entra's access tokens."""

import base64
import hashlib
import json
import time
import uuid
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import request as flask_request
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

from bridge.config.schedule import ScheduleSettings
from bridge.config.server import read_server
from bridge.config.values import Values
from bridge.model.errors import SettingsError
from bridge.operations.service import Service
from bridge.web.access import Access
from bridge.web.app import create_app
from tests.support.entra import CLIENT, TENANT, running_entra
from tests.support.service import free_port, serving
from tests.support.world import view_name

PEOPLE = [
    User(sub="ana", claims={"email": "ana@example.com", "roles": ["Bridge.Delete"]}),
    User(sub="bo", claims={"email": "<b>bo</b>@example.com", "groups": ["stewards"]}),
    User(sub="cy", claims={"email": "cy@example.com", "roles": ["Another.App"]}),
]
EVERYTHING = {"databases": ["*"]}


@pytest.fixture(scope="module")
def entra(tmp_path_factory):
    with running_entra(tmp_path_factory.mktemp("entra")) as running:
        yield running


def client_of(world, settings):
    world.overrides |= settings | {"server.api-token": "own-token"}
    world.save()
    values = Values(world.config, world.overrides, environ={})
    server = read_server(values)
    values.check()
    return create_app(Service(world.settings(), ScheduleSettings()), Access(server)).test_client()


def call(client, token, method="GET", path="/api/runs", **options):
    return client.open(path, method=method, headers={"Authorization": f"Bearer {token}"}, **options)


def test_only_a_signed_current_token_for_this_audience_and_tenant_is_taken(world, entra):
    client, other = client_of(world, entra.sso_settings()), str(uuid.uuid4())
    refused = {
        "expired": entra.token(exp=time.time() - 600),
        "lacks an expiry": entra.token(exp=None),
        "not valid yet": entra.token(nbf=time.time() + 600),
        "malformed": entra.token(algorithm="none"),
        "not signed": entra.token(key=rsa.generate_private_key(65537, 2048)),
        "a key of": entra.token(key="a guess" * 8, algorithm="HS256"),
        "another audience": entra.token(aud="https://graph.microsoft.com"),
        "another tenant": entra.token(tid=other),
        "from another tenant": entra.token(tid=None),
        "another issuer": entra.token(tid=other, iss=f"{entra.url}/{other}/v2.0"),
        "an ID token": entra.token(nonce="n"),
        "is malformed": "a.b.c",
    }
    for cause, token in refused.items():
        response = call(client, token)
        assert (response.status_code, cause in response.json["message"]) == (401, True), response.json["message"]
    version_1 = entra.token(ver="1.0", iss=f"https://sts.windows.net/{TENANT}/", aud=f"api://{CLIENT}")
    assert [call(client, token).status_code for token in (entra.token(), version_1, "own-token")] == [200] * 3


def test_a_role_comes_from_an_app_role_a_group_or_a_listed_id_and_never_from_a_name(synced, entra):
    client, app = client_of(synced, entra.sso_settings()), {"scp": None, "roles": None, "preferred_username": None}
    response = call(client, entra.token(roles=None, preferred_username="Bridge.Delete", groups=["Bridge.Delete"]))
    assert (response.status_code, "has none of the app roles" in response.json["message"]) == (403, True)
    assert call(client, entra.token(**app, oid="any-app")).status_code == 403
    reader = entra.token(roles=None, groups=["A-Group"])
    assert call(client, reader, "POST", "/api/sync", json=EVERYTHING).status_code == 403

    tokens = (
        reader,
        entra.token(**app, oid="a-listed-app", azp="claimed"),
        entra.token(**app, oid="a-listed-app", azp="etl", idtyp="app"),
    )
    for token in tokens:
        assert call(client, token, "POST", "/api/sync", json=EVERYTHING | {"dryRun": True}).status_code == 200
    callers = [run["caller"] for run in call(client, reader).json["runs"][:3]]
    assert callers == ["app:etl", "app:a-listed-app", "person:ana@example.com"]


def test_keys_may_rotate_and_the_service_works_while_the_provider_is_down(world, tmp_path, monkeypatch):
    monkeypatch.setattr("bridge.web.sso.provider._PAUSE_SECONDS", 0)
    with running_entra(tmp_path) as entra:
        entra.is_down = True
        client = client_of(world, entra.sso_settings())
        assert (call(client, entra.token()).status_code, call(client, "own-token").status_code) == (503, 200)
        page = client.get("/console/sso")
        assert (page.status_code, "use one of the service" in page.text) == (503, True)
        entra.is_down = False
        assert call(client, entra.token()).status_code == 200
        entra.rotate_key()
        assert call(client, entra.token()).status_code == 200
        entra.is_down = True
        monkeypatch.setattr("bridge.web.sso.provider._REFRESH_SECONDS", 0)
        assert call(client, entra.token()).status_code == 200


def test_tokens_with_unknown_keys_do_not_flood_the_provider(world, tmp_path):
    with running_entra(tmp_path) as entra:
        client = client_of(world, entra.sso_settings())
        call(client, entra.token())
        entra.key_id = "unknown"
        assert {call(client, entra.token()).status_code for _ in range(20)} == {401}
        assert len(entra.paths) == 2


def test_a_deletion_can_need_two_people(synced, entra):
    client = client_of(synced, entra.sso_settings() | {"deletion.second-person": "true"})
    ana, bo = entra.token(), entra.token(oid="bo", preferred_username="bo@example.com")
    synced.drop_view("sales", "snapshot")
    assert synced.sync(forceDeletion=True, expect="halted")["code"] == "second_person_needed"
    assert synced.command("purge", "--apply", "-Ddeletion.second-person=true").returncode == 3
    approved = EVERYTHING | {"forceDeletion": True, "planId": synced.sync(expect="halted")["planId"]}

    def send(token, request=approved):
        return call(client, token, "POST", "/api/sync", json=request).json

    renamed_ana = entra.token(preferred_username="someone.else@example.com")
    replies = [send("own-token"), send(entra.token(scp=None, oid="app")), send(bo, approved | {"planId": "other"})]
    replies += send(bo, EVERYTHING | {"forceDeletion": True}), send(ana), send(renamed_ana)
    assert [reply["status"] for reply in replies] == ["halted"] * 6
    reply = send(bo)
    assert view_name("sales", "snapshot") in reply["deletedAssets"]
    run = call(client, bo, path=f"/api/runs/{reply['runId']}").json
    assert (run["caller"], run["firstApprover"]) == ("person:bo@example.com", "person:ana@example.com")

    synced.view("sales", "bvxa")["name"] = "renamed"
    renames = synced.sync(onObsolete="keep")["renameSuggestions"]
    assert synced.sync(renames=renames, expect="halted")["code"] == "second_person_needed"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"sso.issuer": "http://idp.example.com"}, "must start with https://"),
        ({"server.public-url": ""}, "server.public-url"),
        ({"sso.role.admin": "x"}, "names no role"),
        ({"sso.role.read": "", "sso.role.delete": ""}, "nobody has a role"),
        ({"sso.issuer": "", "deletion.second-person": "true"}, "needs single sign-on"),
    ],
)
def test_settings_that_would_not_work_are_refused(world, entra, change, problem):
    with pytest.raises(SettingsError, match=problem):
        client_of(world, entra.sso_settings() | change)


def test_an_answer_that_this_browser_did_not_ask_for_signs_nobody_in(world, entra):
    client = client_of(world, entra.sso_settings())
    assert client.get("/console/sso/callback?code=c&state=s").status_code == 403
    state = dict(parse_qsl(urlsplit(client.get("/console/sso").location).query))["state"]
    assert "another browser" in client.get("/console/sso/callback?code=c&state=other").text
    page = client.get(f"/console/sso/callback?error=<b>denied&state={state}").text
    assert "&lt;b&gt;denied" in page
    assert client.get("/console/").status_code == 303


@contextmanager
def with_provider(world, browser, **settings):
    """Yields the service, a function that signs a person in, and the parameters that the provider was sent."""
    with run_server_in_thread(user_claims=PEOPLE, require_nonce=True) as provider:
        port, sent = free_port(), {}
        provider.app.before_request(lambda: sent.update(flask_request.values.to_dict()))
        settings |= {
            "server.port": port,
            "server.public-url": f"https://localhost:{port}",
            "sso.issuer": f"http://localhost:{provider.server_port}",
            "sso.client.id": "console",
            "sso.client.secret": "canary",
            "sso.role.delete": "Bridge.Delete, group:stewards",
        }
        with serving(world, **settings) as served:

            def sign_in(person, path="/"):
                page = browser.new_context(ignore_https_errors=True).new_page()
                # The mock's page asks another host for its style sheet.
                page.route(lambda url: urlsplit(url).hostname != "localhost", lambda route: route.abort())
                page.goto(served.url + path)
                page.get_by_role("link", name="Sign in with your work account").click()
                page.get_by_role("button", name=person, exact=True).first.click()
                return page

            yield served, sign_in, sent
        assert "canary" not in served.log.read_text()


def approve(page):
    page.get_by_label("Archive and delete").check()
    page.get_by_role("button", name="Approve and sync").click()


@pytest.mark.slow
def test_in_a_browser_people_sign_in_approve_a_halt_and_are_named(synced, browser, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # The mock provider speaks plain HTTP.
    synced.drop_view("sales", "snapshot")
    halted = synced.sync(expect="halted")["runId"]
    with with_provider(synced, browser, **{"deletion.second-person": "true"}) as (served, sign_in, sent):
        expect(sign_in("cy").get_by_role("alert")).to_contain_text("cy@example.com has none of the app roles or groups")

        page = sign_in("ana", f"/console/runs/{halted}")
        approve(page)
        expect(page.get_by_role("alert")).to_contain_text("Another person must approve it too")
        challenge = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest()).rstrip(b"=")
        assert (sent["code_challenge_method"], sent["code_challenge"]) == ("S256", challenge.decode())

        page = sign_in("bo", urlsplit(page.url).path)
        approve(page)
        expect(page.get_by_role("heading", level=1)).to_have_text("Sync finished")
        expect(page.locator(".lead")).to_contain_text("by person:<b>bo</b>@example.com, after person:ana@example.com")
        assert served.call("GET", "/api/runs", "read").status_code == 200
    latest = json.loads(synced.command("runs", "--json").stdout)["runs"][0]
    assert (latest["caller"], latest["counts"]["deleted"]) == ("person:<b>bo</b>@example.com", 2)
