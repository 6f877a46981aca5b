"""What release 23ab300 stored opens whole, and loses only its secrets."""

import json
import re
import shutil
import socket
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from tests.support.console import console_of
from tests.support.other_bridge import curation, run_adopt
from tests.support.world import PREFIX, codes, total, view_name, warnings_about

STORED = Path(__file__).parent / "23ab300"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
LEGACY = view_name("shop", "legacy")
HIDDEN = {
    "decrypt('canary-first-key', email)": "decrypt('***', email)",
    "decrypt('canary-second-key', email)": "decrypt('***', email)",
    "hash(concat('canary-salt', email))": "hash(concat('***', email))",
    "email = 'canary-person'": "email = '***'",
    "ftp://u:1/canary-legacy@h/x": "ftp://***",
    "ftp://etl:2024/canary-address@files.example.com/x": "ftp://***",
    **{
        f"=canary-{name}": "=***"
        for name in ("masked-column", "legacy-column", "retired-column", "retired", "view", "database", "adopted")
    },
}
"""Each secret that the release stored, and what must stand in its place. Everything else must stay to the letter."""


def with_secrets_hidden(value):
    """A lineage cache with a secret in it is dropped, since the next sync makes it again."""
    text = re.sub(r'("lineageCache": )"(?:[^"\\]|\\.)*canary(?:[^"\\]|\\.)*"', r"\1null", json.dumps(value))
    for secret, hidden in HIDDEN.items():
        text = text.replace(secret, hidden)
    return json.loads(text)


def load_catalog(world):
    """With the guids that the state files name, and bound to this test's Denodo."""
    catalog, store = json.loads((STORED / "catalog.json").read_bytes()), world.purview._store
    world.api("POST", "/atlas/v2/types/typedefs", catalog["types"])
    store.collections._friendly_names[catalog["collection"]] = "Stored"
    address = f"127.0.0.1:{world.denodo.port} on {socket.gethostname().lower()}"
    with store.transaction():
        for stored in catalog["entities"]:
            attributes = stored["attributes"]
            if attributes["qualifiedName"] == PREFIX:
                attributes["postgresqlAddress"] = address
            with mock.patch.object(uuid, "uuid4", return_value=stored["guid"]):
                entity = store.create(stored["type"], attributes, stored["collection"])
            store.update(entity, **stored["curation"] | {"labels": tuple(stored["curation"]["labels"])})
        for relationship, first, second, attributes in catalog["links"]:
            end = store.schema.relationships[relationship][0]
            store.link(store.entities[first], end, store.entities[second], attributes)


@pytest.fixture
def upgraded(world):
    """An installation of the release, as today's code first meets it."""
    (world.folder / "var").mkdir(mode=0o755)
    for file in STORED.glob("*.sqlite3"):
        shutil.copyfile(file, world.folder / "var" / file.name)
    for name in ("rules.yaml", "codes.csv"):
        shutil.copy(STORED / name, world.folder)
    with world.config.open("a") as settings:
        settings.write("bridge.rules=rules.yaml\nhistory.retention-days=0\n")
    world.estate = json.loads((STORED / "estate.json").read_bytes())
    load_catalog(world)
    return world


def tables(file):
    """Every row, with its JSON texts decoded."""

    def decoded(cell):
        return json.loads(cell) if isinstance(cell, str) and cell.startswith("{") else cell

    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        names = [row["name"] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {
            name: [
                {column: decoded(cell) for column, cell in dict(row).items()}
                for row in connection.execute(f"SELECT * FROM {name} ORDER BY rowid")
            ]
            for name in names
        }


def sync_command(world, *flags):
    done = world.command("sync", "-d", "*", "--json", *flags)
    assert done.returncode == 0, done.stdout
    return done


@pytest.mark.parametrize("name", ["history", "archive", "adoption"])
def test_a_migration_hides_the_secrets_and_changes_no_other_cell(upgraded, name):
    assert upgraded.command("runs").returncode == 0
    before, after = tables(STORED / f"{name}.sqlite3"), tables(upgraded.folder / f"var/{name}.sqlite3")
    assert "canary" in json.dumps(before)
    for table, rows in before.items():
        kept = [{column: row[column] for column in rows[0]} for row in after[table]]
        assert kept == with_secrets_hidden(rows), table


@pytest.mark.parametrize("flags", [["--on-obsolete", "keep"], ["--force-deletion"]], ids=["keeping", "deleting"])
@pytest.mark.parametrize("column_lineage", ["true", "false"])
def test_one_sync_leaves_no_secret_in_any_file_or_asset(upgraded, flags, column_lineage):
    assert "canary" in json.dumps(upgraded.purview.entities())
    done = sync_command(upgraded, *flags, f"-Dlineage.columns={column_lineage}")
    assert "canary" not in done.stdout + done.stderr + json.dumps(upgraded.purview.entities())
    files = [path for path in (upgraded.folder / "var").rglob("*") if path.is_file()]
    assert [file.name for file in files if b"canary" in file.read_bytes()] == []
    assert [file.name for file in files if file.stat().st_mode & 0o077] == []


def test_one_damaged_row_does_not_keep_the_secrets_in_the_others(upgraded):
    history = upgraded.folder / "var/history.sqlite3"
    with closing(sqlite3.connect(history)) as connection, connection:
        connection.execute("UPDATE changes SET details = CAST(x'7b22ff227d' AS TEXT) WHERE rowid = 1")
    assert (upgraded.command("runs").returncode, b"canary" in history.read_bytes()) == (0, False)


def test_a_plan_shows_that_a_secret_will_be_hidden_without_showing_it(upgraded):
    shown = upgraded.command("plan", "-d", "*", "--on-obsolete", "keep").stdout
    assert ("canary" in shown, "a secret is hidden" in shown) == (False, True)


def test_the_catalog_and_the_rules_give_the_same_assets_as_before(upgraded):
    before, guids = upgraded.catalog(), upgraded.guids()
    reply = upgraded.sync(onObsolete="keep")
    assert (total(reply, "created"), upgraded.guids()) == (0, guids)
    before[PREFIX]["attributes"]["formatVersion"] = 2
    after = upgraded.catalog()
    for catalog in (before, after):
        del catalog[f"{PREFIX}/shop/datasources/df/drop"]["attributes"]["address"]  # Its host cannot be told.
    for content in (*before.values(), *after.values()):
        content["attributes"].pop("appliedMarks", None)  # It now also says which setting gave a label.
    assert after == with_secrets_hidden(before)
    assert "old_text_kept" not in codes(reply)
    link = upgraded.entity(view_name("shop", "masked"))["businessAttributes"]["Denodo"]["Documentation"]
    assert link == "https://wiki.example.com/shop/masked?layout=wide"
    upgraded.assert_settled(onObsolete="keep")


def test_the_archive_restores_whole(upgraded):
    sync_command(upgraded, "--on-obsolete", "keep")
    listed = json.loads(upgraded.command("restore", "--json").stdout)
    assert listed[-1] == {"runId": EXPECTED["deletionRun"], "deleted": 3, "restored": 0, "inDoubt": 0}
    assert upgraded.command("restore", EXPECTED["deletionRun"]).returncode == 0
    restored = {name: content for name, content in upgraded.catalog().items() if name.startswith(LEGACY)}
    for content in restored.values():
        del content["attributes"]["restoredAt"]
    assert restored == with_secrets_hidden(EXPECTED["beforeDeletion"])
    assert restored[LEGACY]["attributes"]["userDescription"].endswith("?layout=wide")


def test_the_history_shows_every_run_and_change(upgraded):
    stored = tables(STORED / "history.sqlite3")
    lines = [json.loads(line) for line in upgraded.command("runs", "--export", "json").stdout.splitlines()]
    assert [line["run"]["id"] for line in lines if "run" in line] == [row["id"] for row in stored["runs"]]
    assert sum("change" in line for line in lines) == len(stored["changes"])
    assert LEGACY in upgraded.command("runs", EXPECTED["deletionRun"]).stdout


def test_the_journal_undoes_the_adoption(upgraded):
    run_adopt(upgraded, undoing=True, apply=True, force_deletion=True)
    entities = upgraded.entities()
    assert curation(entities["vdp://prod/view/hr/people"]) == EXPECTED["adoptedCuration"]
    assert entities["vdp://prod/process/hr/staff/hr.people"]["labels"] == ["gold1"]
    assert [name for name in entities if name.startswith(f"{PREFIX}/hr")] == []


def test_doctor_passes_the_files_and_leaves_them_as_they_are(upgraded):
    assert upgraded.command("doctor").returncode == 0
    for file in STORED.glob("*.sqlite3"):
        assert (upgraded.folder / "var" / file.name).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("has_history", [True, False])
def test_an_old_text_is_the_bridges_only_if_denodo_or_the_history_shows_so(upgraded, has_history):
    customers, masked = view_name("shop", "customers"), view_name("shop", "masked")
    if not has_history:
        (upgraded.folder / "var/history.sqlite3").unlink()
    outdated = with_secrets_hidden(upgraded.attribute(customers, "description"))
    upgraded.view("shop", "customers")["description"] = "Denodo's new text"
    upgraded.edit(masked, "description", "Ann's")
    reply = upgraded.sync(onObsolete="keep")
    assert set(warnings_about(reply, "old_text_kept")) == ({masked} if has_history else {masked, customers})
    assert upgraded.attribute(customers, "description") == "Denodo's new text"
    assert (outdated in (upgraded.attribute(customers, "userDescription") or "")) is not has_history
    assert "Ann's" in json.dumps(upgraded.entity(masked))
    assert "canary" not in json.dumps(upgraded.purview.entities())
    assert "old_text_kept" not in codes(upgraded.assert_settled(onObsolete="keep"))


def test_the_edges_that_the_release_drew_are_the_bridges_and_later_ones_a_stewards(upgraded):
    customers, masked = view_name("shop", "customers"), view_name("shop", "masked")
    upgraded.sync(onObsolete="keep")
    drawn = upgraded.draw_edge(f"{masked}/lineage", customers, "drawn", masked, "drawn")
    before = {edge for edge in upgraded.column_edges() if edge[2] == masked}
    upgraded.view("shop", "masked")["columns"][0] |= {"from": [["shop", "customers", "id"]], "expression": "id"}
    upgraded.sync(onObsolete="keep")
    after = {edge for edge in upgraded.column_edges() if edge[2] == masked}
    assert (drawn in after, len(before - after)) == (True, 1)


def test_what_stewards_did_after_the_releases_last_sync_survives_the_upgrade(upgraded):
    customers, cards, masked = (view_name("shop", name) for name in ("customers", "cards", "masked"))
    text = "See https://wiki.example.com/doc.aspx?sourcedoc=7"
    upgraded.edit(cards, "description", text)
    upgraded.edit(f"{cards}#number", "expression", "by Ann")
    upgraded.relate("denodo_view_dependency", masked, cards)
    upgraded.sync(onObsolete="keep")
    assert (upgraded.attribute(cards, "description"), upgraded.attribute(f"{cards}#number", "expression")) == (
        text,
        "by Ann",
    )
    assert upgraded.linked(masked, "dependencies") == [cards, customers]


def test_a_description_that_is_deleted_in_the_first_sync_after_the_upgrade_can_be_restored(upgraded):
    cards, view = view_name("shop", "cards"), upgraded.view("shop", "cards")
    upgraded.edit(cards, "description", "Ann's")
    upgraded.drop_view("shop", "cards")
    run = upgraded.sync(forceDeletion=True)["runId"]
    upgraded.database("shop")["views"].append(view)
    upgraded.sync()
    upgraded.restore(run, cards)
    assert upgraded.attribute(cards, "description") == "Ann's"


def test_each_of_its_runs_opens_in_the_console(upgraded):
    with console_of(upgraded) as console:
        paths = set(re.findall(r'href="(/console/runs/[^"]+)"', console.get("runs").html))
        assert {console.get(path).status for path in paths} == {200}
