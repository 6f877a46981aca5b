"""Rule 8: no credential reaches a log, a reply or the catalog."""

import json

import pytest

from bridge.sandbox.denodo import VqlError
from bridge.sandbox.purview import Reply
from tests.support.exports import SHOP, sync_export
from tests.support.paths import SHARED
from tests.support.world import codes, command, raises, view_name

CANARY = "canary-not-a-secret"


def everything_said(world, **variables):
    log = world.folder / "bridge.log"
    done = world.command("sync", "--json", "-d", "*", LOGGING_LEVEL="debug", LOGGING_FILE_NAME=str(log), **variables)
    said = done.stdout + done.stderr + (log.read_text() if log.exists() else "") + json.dumps(world.purview.entities())
    for secret in (CANARY, world.denodo.password, world.purview.client_secret, "Bearer "):
        assert secret not in said
    return json.loads(done.stdout)


@pytest.mark.many_cases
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
@pytest.mark.many_cases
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


def every_output(world):
    files = [path for path in (world.folder / "var").rglob("*") if path.is_file()] + [world.folder / "events.jsonl"]
    return json.dumps(world.purview.entities()) + "".join(file.read_text(errors="replace") for file in files)


def expression_of(world, name):
    return world.entity(name)["attributes"]["expression"]


def test_a_servers_literals_reach_no_output_and_a_setting_shows_only_those_that_are_no_key(world):
    world.overrides["openlineage.file"] = "events.jsonl"
    world.view("sales", "three_way")["columns"][0]["expression"] = f"concat('shown', decrypt('{CANARY}', id))"
    column = f"{view_name('sales', 'three_way')}#id"
    world.sync()
    assert expression_of(world, column) == "concat('***', decrypt('***', id))"
    assert "'shown'" not in every_output(world)

    world.overrides["lineage.show-literals"] = "true"
    world.sync()
    assert expression_of(world, column) == "concat('shown', decrypt('***', id))"
    assert CANARY not in every_output(world)
    world.assert_settled()

    # The catalog is cleaned even where Denodo is not asked again.
    world.overrides |= {"lineage.show-literals": "false", "lineage.columns": "false"}
    world.sync()
    assert "'shown'" not in json.dumps(world.purview.entities())


def test_an_exports_literals_reach_no_output(world):
    world.overrides["openlineage.file"] = "events.jsonl"
    view = f"CREATE VIEW v AS SELECT hash(concat('{CANARY}', x)) AS h, y = '{CANARY}' AS is_one FROM a;"
    link = f"CREATE ASSOCIATION ab ENDPOINT r a (1) ENDPOINT s b (0,*) ADD MAPPING concat(x, '{CANARY}') = id;"
    sync_export(world, SHOP + view + link)
    assert expression_of(world, f"{view_name('shop', 'v')}#h") == "hash(concat('***', x))"
    assert CANARY not in every_output(world)


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
@pytest.mark.many_cases
def test_diff_notices_a_changed_literal_and_shows_neither_value(tmp_path, form):
    for side in ("old", "new"):
        interface = f"CREATE INTERFACE VIEW i (h:text) SET IMPLEMENTATION a (h = decrypt('{CANARY}-{side}', x));"
        (tmp_path / f"{side}.vql").write_text(SHOP + interface)
    done = command("diff", tmp_path / "old.vql", tmp_path / "new.vql", "--fail-on", "changes", "--format", form)
    assert (done.returncode, CANARY in done.stdout + done.stderr) == (3, False)
    assert "decrypt('***', x)" in done.stdout


def test_no_library_prints_a_statement(tmp_path):
    wrapper = f"CREATE WRAPPER JDBC w DATASOURCENAME=ds SQLSENTENCE='CALL far(''{CANARY}'')' OUTPUTSCHEMA (a = 'a');"
    table = "CREATE TABLE c I18N us_pst (a:text) ADD SEARCHMETHOD c (I18N us_pst WRAPPER (jdbc w));"
    (tmp_path / "export.vql").write_text(SHOP + wrapper + table)
    for export in (tmp_path / "export.vql", *SHARED.glob("cases/diff-prints-sql-secret/export.vql")):
        done = command("diff", export, export)
        assert (done.returncode, done.stderr) == (0, "")


def test_a_driver_that_logs_its_url_shows_no_secret(world):
    world.use_route("jdbc")
    url = f"jdbc:postgresql://127.0.0.1:{world.denodo.port}/a/b/c?password={CANARY}"
    assert everything_said(world, DENODO_URL=url)["status"] == "failed"


def test_secrets_in_descriptions_and_addresses_reach_no_output(world):
    world.overrides["openlineage.file"] = "events.jsonl"
    uris = (
        f"jdbc:bigquery://h:443;OAuthPvtKey={CANARY}",
        f"jdbc:snowflake://h/?private_key_base64={CANARY}",
        f"https://h/api?code={CANARY}",
        f"https://h/#access_token={CANARY}",
        f'jdbc:sqlserver://h;password="a;{CANARY}"',
        f"ftp://u:2024/{CANARY}@h/x",
    )
    sales, text = world.database("sales"), " and ".join(uris)
    for element in (sales, sales["datasources"][0], sales["views"][0], sales["views"][0]["columns"][0]):
        element["description"] = text
    sales["datasources"][2]["uri"] = uris[-1]
    assert "credential_hidden" in codes(world.sync())
    assert CANARY not in every_output(world)
