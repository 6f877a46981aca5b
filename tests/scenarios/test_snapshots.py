"""`snapshot save` and `snapshot load`."""

import json

import jsonschema
import pytest

from bridge.model.errors import Rejected
from bridge.sandbox.purview import Reply
from bridge.state.snapshot_file import json_schema
from tests.support.curated import (
    EMAIL,
    ORDERS,
    RATES,
    beside,
    curate_everything,
    facts,
    listed,
    load,
    save,
    without_notes,
)
from tests.support.paths import ROOT
from tests.support.world import LEDGER, PREFIX, REPORT, command, declare_consumers, scan, view_name


@pytest.fixture
def curated(world):
    curate_everything(world)
    return world


@pytest.fixture
def empty(world):
    with beside(world, "empty") as other:
        yield other


def snapshot_command(world, *words):
    return command("snapshot", *words, "--config", world.config)


def codes(report):
    return {warning.code for warning in report.warnings}


@pytest.mark.parametrize("prefix", [PREFIX, "denodo://new/home"])
def test_a_load_gives_the_same_snapshot_and_a_sync_then_writes_nothing(curated, prefix):
    first = save(curated)
    with beside(curated, "other") as other:
        other.overrides["prefix.qualified.name"] = prefix
        planned = load(other, first, apply=False, expect="planned")
        assert other.writes == 0
        report = load(other, first)
        assert (listed(report), listed(planned), curated.saved.warnings) == ([], [], [])
        assert (report.created, report.definitions) == (planned.created, planned.definitions)
        assert facts(save(other)) ^ facts(first) <= {
            '.synced.fields.name: "sandbox"',
            '.synced.fields.name: "new/home"',
        }
        assert (PREFIX in json.dumps(other.catalog())) == (prefix == PREFIX)
        other.assert_settled()
        assert (load(other, first).updated, other.writes) == ([], 0)


def test_what_was_the_bridges_stays_so_and_what_was_a_stewards_too(curated):
    with beside(curated, "other") as other:
        load(other, save(curated))
        curated.view("sales", "orders")["columns"][1]["tags"] = []
        for world in (curated, other):
            world.rules("rules: []")
            world.sync()
        assert without_notes(facts(save(other))) == without_notes(facts(save(curated)))
        assert other.catalog()[EMAIL]["labels"] == ["gold", "prod"]


def test_an_unchanged_catalog_gives_the_same_bytes_and_one_edit_changes_one_line(curated):
    before = save(curated).read_text()
    assert save(curated).read_text() == before
    curated.edit(RATES, "userDescription", "New")
    assert len(set(save(curated).read_text().splitlines()) - set(before.splitlines())) == 2  # And the checksum.
    assert not any(guid in before for guid in curated.guids().values())


def test_every_line_follows_the_documented_schema(curated):
    schema = json.loads((ROOT / "docs/snapshot.schema.json").read_text())
    assert schema == json_schema(), "Run bin/snapshot_schema.py"
    validator = jsonschema.Draft202012Validator(schema)
    for line in save(curated).read_text().splitlines():
        validator.validate(json.loads(line))
    assert not validator.is_valid({"record": "asset", "name": "x"})


def test_a_typed_credential_is_hidden_and_an_ordinary_link_is_not(synced):
    synced.edit(ORDERS, "userDescription", "Use jdbc:postgresql://db/shop?user=a&password=hunter2hunter2")
    synced.edit(RATES, "userDescription", "See https://wiki.example.com/page?id=7")
    text = save(synced).read_text()
    assert ("hunter2" in text, "page?id=7" in text, synced.purview.client_secret in text) == (False, True, False)
    assert [(warning.code, warning.asset) for warning in synced.saved.warnings] == [("credential_hidden", ORDERS)]


def test_a_save_that_fails_leaves_the_earlier_file(synced):
    file = save(synced)
    before = file.read_bytes()
    synced.purview.before_call = lambda call: Reply(403) if "/entity/bulk" in call.path else None
    done = snapshot_command(synced, "save", file)
    assert (done.returncode, file.read_bytes(), list(synced.folder.glob("*.new"))) == (1, before, [])
    assert "Nothing was written" in done.stdout


def test_a_prefix_without_assets_is_not_saved(world):
    with pytest.raises(Rejected, match="no assets under"):
        save(world)
    assert not (world.folder / "snapshot.jsonl").exists()


def test_a_stewards_value_stays_unless_asked(synced):
    synced.edit(ORDERS, "userDescription", "Old")
    synced.edit(ORDERS, "owner", "finance")
    file = save(synced)
    synced.edit(ORDERS, "userDescription", "New")
    synced.edit(ORDERS, "owner", "")
    assert listed(load(synced, file)) == [
        ("curation_conflict", ORDERS, 'Its description stays "New". --overwrite makes it "Old".')
    ]
    assert (synced.attribute(ORDERS, "userDescription"), synced.attribute(ORDERS, "owner")) == ("New", "finance")
    assert codes(load(synced, file, overwrites=True)) == {"curation_overwritten"}
    assert synced.attribute(ORDERS, "userDescription") == "Old"
    synced.assert_settled()


def test_an_old_snapshot_does_not_undo_what_denodo_has_changed(synced):
    file = save(synced)
    synced.view("sales", "orders")["description"] = "Newer"
    synced.view("sales", "three_way")["dependsOn"].pop()
    synced.sync(forceDeletion=True)
    assert (load(synced, file).updated, synced.writes) == ([], 0)


@pytest.mark.parametrize("is_scanned", [False, True])
def test_links_to_other_tools_assets_are_made_or_listed(world, empty, is_scanned):
    for each in (world, empty):
        declare_consumers(each, f"sales,orders,powerbi_dataset,{REPORT}")
    scan(world)
    world.sync()
    world.relate("direct_lineage_dataset_dataset", ORDERS, REPORT)
    if is_scanned:
        scan(empty)
    report = load(empty, save(world))
    if is_scanned:
        assert (listed(report), facts(save(empty))) == ([], facts(save(world)))
    else:
        assert {LEDGER, REPORT} < {message.rpartition(" ")[2] for _, _, message in listed(report)}
    empty.assert_settled()


def test_a_missing_collection_halts_before_any_write_until_it_is_mapped(synced, empty):
    synced.purview.add_collection("Board")
    synced.sync("sales", collectionId="Board", moveAssets=True)
    file = save(synced)
    report = load(empty, file, expect="halted")
    assert ('--collection "Board=OTHER"' in report.message, empty.writes) == (True, 0)
    assert load(empty, file, "Bored=Finance", expect="rejected").error.code == "unknown_collection"
    load(empty, file, "Board=Finance")
    collections = {name: content["collection"] for name, content in empty.catalog().items()}
    assert collections[EMAIL] == collections[f"{PREFIX}/sales"] != collections[f"{PREFIX}/sales_eu"]


def test_a_new_asset_is_no_more_visible_than_its_parent_is_now(synced):
    file = save(synced)
    synced.drop_view("sales", "weblogs")
    synced.sync("sales", collectionId="Finance", moveAssets=True, forceDeletion=True)
    load(synced, file)
    assert synced.entity(view_name("sales", "weblogs"))["collectionId"] == synced.entity(ORDERS)["collectionId"]


def test_a_read_only_glossary_costs_only_the_terms(curated):
    with beside(curated, "other") as other:
        other.quirks(other.purview, terms_refused_with=403)
        report = load(other, save(curated))
        assert codes(report) == {"definition_refused", "not_loaded"}
        assert other.catalog()[EMAIL]["labels"] == curated.catalog()[EMAIL]["labels"]


DAMAGE = {
    "cut off at a line": (lambda lines: lines[:-1], "cut off"),
    "cut off in a line": (lambda lines: [*lines[:9], lines[9][:40]], "on line 10, it is not whole JSON"),
    "a line lost": (lambda lines: lines[:9] + lines[10:], "checksum"),
    "a letter changed": (lambda lines: [line.replace("orders", "ordres") for line in lines], "checksum"),
    "a merge conflict": (lambda lines: [*lines[:9], "<<<<<<< HEAD", *lines[9:]], "on line 10"),
    "a line twice": (lambda lines: lines[:10] + lines[9:], "twice"),
    "two files in one": (lambda lines: lines + lines, "after its last record"),
    "a wrong name": (lambda lines: [line.replace("/views/", "/v/") for line in lines], "is not the name of"),
    "newer": (lambda lines: [lines[0].replace('"version":1', '"version":2'), *lines[1:]], "Upgrade the bridge"),
    "another file": (lambda lines: ['{"databases": []}'], "does not start with"),
    "empty": (lambda lines: [], "empty"),
}


def test_a_damaged_or_newer_file_is_refused_before_any_request(synced):
    file = save(synced)
    lines = file.read_text().splitlines()
    for damage, cause in DAMAGE.values():
        file.write_text("\n".join(damage(lines)))
        with pytest.raises(Rejected, match=cause):
            load(synced, file)
        assert synced.purview.calls == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_has_saved_again_loads(synced, empty, encoding):
    file = save(synced)
    file.write_text(file.read_text() + "\n", encoding=encoding, newline="\r\n")
    assert len(load(empty, file).created) == len(synced.entities())


def test_the_commands_are_a_dry_run_until_apply(synced, empty):
    file = synced.folder / "catalog.jsonl"
    assert json.loads(snapshot_command(synced, "save", file, "--json").stdout)["assets"] == len(synced.entities())
    assert "This is a dry run" in snapshot_command(empty, "load", file).stdout
    assert empty.entities() == {}
    reply = json.loads(snapshot_command(empty, "load", file, "--apply", "--json").stdout)
    assert (reply["status"], reply["createdAssets"]) == ("applied", sorted(synced.entities()))
    assert "load    applied" in empty.command("runs").stdout
    done = snapshot_command(empty, "load", synced.config, "--apply", "--json")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (2, "invalid_snapshot")


def test_views_whose_database_asset_was_deleted_are_saved(synced):
    synced.quirks(synced.purview, search_lag_seconds=0)
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.guids()[f'{PREFIX}/sales']}")
    save(synced)
    assert (synced.saved.assets, synced.saved.warnings) == (len(synced.entities()), [])


def test_an_old_snapshot_does_not_bring_back_a_process_that_denodo_has_ended(synced):
    file = save(synced)
    synced.view("sales_eu", "orders").update(dependsOn=[], columns=[{"name": "id"}])
    synced.sync(forceDeletion=True)
    assert view_name("sales_eu", "orders") + "/lineage" not in load(synced, file).created


def test_a_copy_under_another_prefix_does_not_join_another_tools_process(synced):
    synced.create("Process", "adf://copy", inputs=[{"guid": synced.guids()[ORDERS]}])
    file = save(synced)
    synced.overrides["prefix.qualified.name"] = "denodo://copy"
    assert (codes(load(synced, file)), synced.linked("adf://copy", "inputs")) == ({"not_loaded"}, [ORDERS])


def test_a_credential_in_a_conflict_reaches_neither_the_reply_nor_the_history(synced):
    synced.edit(ORDERS, "userDescription", "Old")
    file = save(synced)
    synced.edit(ORDERS, "userDescription", "jdbc:postgresql://db/shop?password=hunter2hunter2")
    assert "hunter2" not in json.dumps(load(synced, file).to_json())
    assert b"hunter2" not in (synced.folder / "var/history.sqlite3").read_bytes()


def test_an_edited_file_cannot_give_an_asset_another_qualified_name(synced):
    synced.edit(ORDERS, "owner", "x")
    file = save(synced)
    lines = file.read_text().replace('"owner":"x"', '"qualifiedName":"elsewhere"').splitlines()
    file.write_text("\n".join([*lines[:-1], '{"record":"end"}']))
    assert (codes(load(synced, file)), synced.writes) == ({"not_loaded"}, 0)


@pytest.mark.parametrize("words", [("save", "."), ("load", "/dev/stdin")])
def test_a_path_that_is_no_plain_file_is_named(synced, words):
    done = snapshot_command(synced, *words)
    assert (done.returncode > 0, "fault of its own" in done.stdout + done.stderr) == (True, False)
