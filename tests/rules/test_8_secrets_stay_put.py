"""Rule 8: no credential reaches a log, a reply or the catalog."""

import json

import pytest

from bridge.redaction import redact_uris
from bridge.sandbox.denodo import VqlError
from bridge.sandbox.purview import Reply
from tests.world import raises

CANARY = "canary-not-a-secret"


def everything_said(world, **variables):
    log = world.folder / "bridge.log"
    done = world.command("sync", "--json", "-d", "*", LOGGING_LEVEL="debug", LOGGING_FILE_NAME=str(log), **variables)
    said = done.stdout + done.stderr + (log.read_text() if log.exists() else "") + json.dumps(world.purview.entities())
    for secret in (CANARY, world.denodo.password, world.purview.client_secret, "Bearer "):
        assert secret not in said
    return json.loads(done.stdout)


def test_a_whole_sync_shows_no_secret(routed):
    routed.view("sales", "orders")["description"] = f"Copied from postgres://etl:{CANARY}@db/shop daily"
    reply = everything_said(routed, DENODO_CATALOG_URL=f"https://me:{CANARY}@catalog.example.com/x?token={CANARY}")
    assert reply["status"] == "synced"


def test_an_error_that_echoes_a_secret_is_cleaned(world):
    world.denodo.before_query = raises(VqlError(f"{world.denodo.password} at jdbc:x://h;password={CANARY}"))
    assert "password=***" in everything_said(world)["message"]
    world.denodo.before_query = None
    world.purview.before_call = lambda call: Reply(400, {"errorMessage": f"bad {world.purview.client_secret}"})
    assert "bad ***" in everything_said(world)["message"]


@pytest.mark.parametrize(
    "setting",
    [
        {"DENODO_PASSWORD": CANARY},
        {"PURVIEW_CLIENT_SECRET": CANARY},
        {"DENODO_PASSWORD": f"ENC({CANARY})"},
        {"DENODO_URL": f"postgresql://me:{CANARY}@127.0.0.1:port/admin"},
        {"DENODO_URL": f"postgresql://me:{CANARY}%zz@127.0.0.1:PORT/admin"},
        {"DENODO_URL": f"postgresql://127.0.0.1:PORT/admin?password={CANARY}&nonsense=1"},
        {"DENODO_URL": f"postgresql://127.0.0.1:PORT/admin?password=a&{CANARY}"},
        {"PREFIX_QUALIFIED_NAME": f"denodo://me:{CANARY}@host"},
    ],
    ids=str,
)
def test_a_wrong_secret_is_not_shown_either(world, setting):
    variables = {name: value.replace("PORT", str(world.denodo.port)) for name, value in setting.items()}
    assert everything_said(world, **variables)["status"] in ("failed", "rejected")


def test_a_driver_that_quotes_its_url_shows_no_secret(world):
    world.use_route("jdbc")
    reply = everything_said(world, DENODO_URL=f"jdbc:vdb://127.0.0.1:{world.denodo.port}/admin?accessToken={CANARY}")
    assert "No suitable driver" in reply["message"]


def test_settings_do_not_print_their_secrets(world):
    shown = repr(world.settings())
    assert world.denodo.password not in shown
    assert world.purview.client_secret not in shown


@pytest.mark.parametrize(
    "uri",
    [
        "jdbc:sqlserver://h:1433;databaseName=d;password=SECRET;x=1",
        "jdbc:sqlserver://h;password={a b;SECRET};x=1",
        "jdbc:oracle:thin:app/SECRET@//h:1521/ERP",
        "jdbc:db2://h:50000/db:user=u;password=SECRET;",
        "jdbc:teradata://h/USER=u,PASSWORD=SECRET",
        "https://u:SECRET@h/p",
        "https://ghp_SECRET12345678@h/p",
        "postgresql://u:a/SECRET@h/p",
        "jdbc:sqlserver://h;user=a; password=SECRET",
        "https://h/p?a=1&pass=SECRET",
        "https://u:p@SECRET@h/p",
        "https://a.blob.core.windows.net/c?sv=1&sig=SECRET",
        "https://h/p?api_key=SECRET",
    ],
)
def test_each_form_of_credential_in_a_uri_is_hidden(uri):
    assert redact_uris(f"see {uri} now") == f"see {redact_uris(uri)} now"
    assert "SECRET" not in redact_uris(uri)


@pytest.mark.parametrize(
    "text",
    [
        "the password=hash of it",
        "concat('https://h/?token=', id)",
        "https://h/?spaceKey=DATA",
        "abfss://gold@acme.dfs.core.windows.net/x",
        "https://h:8443/a@b?q=1",
    ],
)
def test_text_without_a_credential_is_left_alone(text):
    assert redact_uris(text) == text
