"""Rules and filters."""

import pytest

from bridge.model.errors import SettingsError
from tests.support.paths import ROOT
from tests.support.world import PREFIX, codes, derived, once, view_name, warnings_about

ORDERS, PROCESS = view_name("sales", "orders"), view_name("sales", "three_way/lineage")
OWNER = "00000000-0000-4000-8000-00000000000a"
RULES = f"""\
lookups:
  codes: {{file: codes.csv, key: code}}
rules:
  - name: layers
    match: {{kind: [view, process, column], folder: "/{{layer}}/{{client}}/{{market}}/**"}}
    attributes:
      Stage: "{{codes[layer].name}}"
      Client: "{{codes[client].name}}"
      Geo.Market: "{{codes[market].name}}"
    owners: {OWNER}
    stakeholders: {{Support team: no}}
    links: {{Documentation: "https://wiki.example.com/{{database}}/{{name}}"}}
"""
CODES = "code,name\ngold,Final\nbaa,Bank of ACME\ndz,Algérie\n"


@pytest.fixture
def ruled(world):
    world.rules(RULES)
    (world.folder / "codes.csv").write_text(CODES)
    for view in ("orders", "three_way", "it's derived"):
        world.view("sales", view)["folder"] = "/gold/baa/dz"
    return world


def managed(world, name):
    return world.entity(name).get("businessAttributes") or {}


def set_managed(world, name, values):
    world.api("POST", f"/atlas/v2/entity/guid/{world.entity(name)['guid']}/businessmetadata", {"Denodo": values})


def test_a_folder_gives_business_context_in_bulk_and_then_nothing_is_written(ruled):
    ruled.sync()
    assert not [call for call in ruled.purview.calls if "businessmetadata" in call.path and call.is_write]
    own = {
        "Stage": "Final",
        "Client": "Bank of ACME",
        "Support team": "no",
        "Documentation": "https://wiki.example.com/sales/three_way",
    }
    assert managed(ruled, PROCESS) == {"Denodo": own, "Geo": {"Market": "Algérie"}}
    assert managed(ruled, view_name("sales", "it%27s%20derived"))["Denodo"]["Documentation"].endswith(
        "/it%27s%20derived"
    )
    assert (ruled.entity(ORDERS)["contacts"], managed(ruled, view_name("sales", "rates"))) == (
        {"Owner": [{"id": OWNER}]},
        {},
    )
    ruled.assert_settled()


def test_all_that_a_steward_added_survives_while_a_tag_and_a_rule_go(ruled):
    names = (ORDERS, f"{ORDERS}#email")
    ruled.view("sales", "orders")["tags"] = ["pii"]
    ruled.rules(RULES.replace("    owners:", "    experts:"))
    ruled.sync()
    curated = [ruled.curate(name) for name in names]
    for name in names:
        set_managed(ruled, name, {"Client": "A steward's"})
    ruled.sync()
    assert all(set(ruled.entity(name)["contacts"]) == {"Owner", "Expert"} for name in names)

    ruled.view("sales", "orders").update(tags=[], folder="/", description="new")
    ruled.view("sales", "orders")["columns"][1].update(tags=[], description="new")
    ruled.sync()
    for name, curation in zip(names, curated, strict=True):
        stored = ruled.curation(name)
        assert stored | {"contacts": {k: v for k, v in stored["contacts"].items() if v}} == curation | {
            "labels": ["gold"]
        }
        assert managed(ruled, name) == {"Denodo": {"Client": "A steward's"}}
    ruled.assert_settled()


def test_a_changed_value_follows_the_rule_and_a_missing_row_is_reported_once(ruled):
    ruled.sync()
    (ruled.folder / "codes.csv").write_text("code,name\ngold,Done\ndz,\n")
    assert [w["code"] for w in ruled.sync()["warnings"] if w["asset"] is None] == ["lookup_missing"]
    stored = managed(ruled, ORDERS)
    assert (stored["Denodo"]["Stage"], "Client" in stored["Denodo"], stored.get("Geo")) == ("Done", False, None)


def test_a_rule_on_tags_that_cannot_be_read_withdraws_nothing(world):
    world.rules("rules:\n- attributes: {Level: open}\n- match: {tag: '機*'}\n  attributes: {Level: closed}")
    world.sync()
    assert managed(world, view_name("sales", "weblogs")) == {"Denodo": {"Level": "closed"}}
    world.quirks(world.denodo, tags_licensed=False)
    world.assert_settled()


def test_a_stewards_group_is_extended_not_replaced(ruled):
    theirs = {"name": "Stage", "typeName": "string", "isOptional": True, "cardinality": "SINGLE"}
    theirs["options"] = {"applicableEntityTypes": '["oracle_table"]', "maxStrLength": "3"}
    ruled.api(
        "POST", "/atlas/v2/types/typedefs", {"businessMetadataDefs": [{"name": "Denodo", "attributeDefs": [theirs]}]}
    )
    assert (codes(ruled.sync()), managed(ruled, ORDERS)["Denodo"]["Stage"]) == ({"text_shortened"}, "Fin")
    stored = ruled.api("GET", "/atlas/v2/types/businessmetadatadef/name/Denodo")["attributeDefs"]
    assert (len(stored), "oracle_table" in stored[0]["options"]["applicableEntityTypes"]) == (4, True)
    ruled.assert_settled()


def test_the_plan_shows_each_field_and_its_cause(ruled):
    ruled.overrides.clear()
    ruled.sync()
    ruled.view("sales", "orders")["columns"][1]["tags"] = ["new"]
    ruled.database("empty")["views"] = [derived("fresh", folder="/gold/baa/dz")]
    text = ruled.command("plan", "-d", "*", BRIDGE_RULES="rules.yaml").stdout
    assert text.count('Denodo.Stage: (none) -> "Final"  (rule "layers" at line 4)') == 13
    assert 'label: (none) -> "new"  (tag "new")' in text
    assert 'label: "pii" -> (none)  (no tag or rule gives it any more)' in text


SAVED_BY_EXCEL = {
    "bom": CODES.encode("utf-8-sig"),
    "semicolons": CODES.replace(",", ";").encode("cp1252"),
    "crlf": CODES.replace("\n", "\r\n").encode(),
    "unicode text": CODES.replace(",", "\t").encode("utf-16"),
    "empty rows": CODES.replace("\n", ",\n,,\n\n").encode(),
    "a title": ("sep=;\nOur codes, 2026;\n\n" + CODES.replace(",", ";")).encode(),
    "another case": CODES.replace("code,name", "CODE , Name").replace("gold", "GOLD").encode(),
}


@pytest.mark.parametrize("form", SAVED_BY_EXCEL)
def test_a_lookup_as_excel_saves_it_gives_the_same_rows(ruled, form):
    clean = ruled.settings().rules.lookups
    (ruled.folder / "codes.csv").write_bytes(SAVED_BY_EXCEL[form])
    assert (
        ruled.settings().rules.lookups
        == clean
        == {"codes": {"gold": {"name": "Final"}, "baa": {"name": "Bank of ACME"}, "dz": {"name": "Algérie"}}}
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04", "is a workbook"),
        (b"code,title\na,b", "no row with the headings code, name"),
        (b"code,name\na,b\nA,c", "again on its line 3"),
        (b"code,name\na,Bank, Inc", "more cells than headings on line 2"),
        (b'code,name\na,"Bank\nb,c\n', "line 2"),
    ],
)
def test_a_lookup_that_cannot_be_read_names_the_cause(ruled, data, cause):
    (ruled.folder / "codes.csv").write_bytes(data)
    with pytest.raises(SettingsError, match=cause):
        ruled.settings()


def test_every_mistake_in_the_rules_is_listed_with_its_line(world):
    world.rules("""\
rule: []
tags: {pii: {label: "two words", term: Email}}
rules:
  - match: {kind: tabel, name: "{a}_{a}"}
    attributes:
      Stage: {layer}
      Client: "{client}"
      bad-name: "{codes[name].x}"
    owners: [someone@example.com]
    links: {Docs: "javascript:alert(1)"}
    links: {}
filters: {exclude: [{}]}
""")
    with pytest.raises(SettingsError) as error:
        world.settings()
    lines = [int(problem.partition(", line ")[2].partition(":")[0]) for problem in error.value.problems]
    assert lines == [1, 2, 2, 4, 4, 6, 7, 8, 8, 9, 10, 11, 12]
    world.rules("rules:\n\t- x")
    with pytest.raises(SettingsError, match="line 2: this is not YAML"):
        world.settings()


def test_the_example_is_valid(world):
    world.overrides["bridge.rules"] = str(ROOT / "bridge/cli/templates/rules.yaml")
    assert len(world.settings().rules.rules) == 2


@pytest.mark.parametrize(
    ("filters", "views"),
    [
        ("include: {database: sales_*}", 3),
        ("exclude: {database: SALES}", 3),
        ("include: [{database: sales, view: 'bv?a'}, {folder: /gold/**}]", 3),
        ("exclude: [{tag: 機密}, {view: orders}]", 10),
    ],
)
def test_filters_choose_what_is_synced(world, filters, views):
    world.view("sales_eu", "ledger")["folder"] = "/gold"
    world.rules(f"filters:\n  {filters}")
    assert world.sync()["views"]["created"] == views
    world.assert_settled()


@pytest.mark.parametrize(
    ("filters", "name", "confirmation"),
    [
        ("{view: three_*}", view_name("sales", "three_way"), {}),
        ("{database: sales_eu}", f"{PREFIX}/sales_eu", {"dropDatabases": ["sales_eu"]}),
    ],
)
def test_what_a_new_filter_excludes_stays_until_it_is_pruned(synced, filters, name, confirmation):
    synced.rules(f"filters: {{exclude: {filters}}}")
    reply = synced.assert_settled(forceDeletion=True)
    assert (name in reply["retainedAssets"], codes(reply), reply["obsoleteAssets"]) == (True, {"excluded"}, [])
    assert synced.sync(prune=True, expect="halted")["obsoleteAssets"] == reply["retainedAssets"]
    assert synced.sync(prune=True, forceDeletion=True, **confirmation)["deletedAssets"] == reply["retainedAssets"]


def test_a_filter_on_tags_that_cannot_be_read_neither_publishes_nor_prunes(world):
    world.rules("filters: {exclude: {tag: 機密}}")
    world.sync()
    world.quirks(world.denodo, tags_licensed=False)
    assert "filter_undecided" in codes(
        world.assert_settled(prune=True, forceDeletion=True, unread=["sales", "sales_eu"])
    )


def test_a_value_that_a_steward_sets_during_the_sync_is_not_withdrawn(world):
    world.rules("rules: [{match: {view: orders, database: sales}, attributes: {Stage: Final}}]")
    world.sync()
    world.rules("version: 1")
    world.purview.after_call = once(
        lambda _: set_managed(world, ORDERS, {"Stage": "Mine"}), lambda call: "oracle" in call.path
    )
    world.sync()
    assert managed(world, ORDERS) == {"Denodo": {"Stage": "Mine"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tags: {a: {classification: null}}", "expected text"),
        ("tags: {a: {}, A: {}}", "twice"),
        ("<<: {}", "merge keys"),
    ],
)
def test_yaml_that_could_be_misread_is_refused(world, text, cause):
    world.rules(text)
    with pytest.raises(SettingsError, match=cause):
        world.settings()


def test_a_lookup_in_a_local_code_page_and_an_include_that_matches_nothing_are_reported(ruled):
    (ruled.folder / "codes.csv").write_bytes("code,name\ngold,Łódź".encode("cp1250"))
    ruled.rules(RULES + "filters: {include: {database: 'sales, sales_eu'}}")
    done = ruled.command("plan", "-d", "*", BRIDGE_RULES="rules.yaml")
    assert ("save it as CSV UTF-8" in done.stderr, "matches no database" in done.stdout) == (True, True)


def test_a_rule_whose_folder_was_renamed_is_named_by_the_reply_and_by_doctor(ruled):
    ruled.config.write_text(f"{ruled.config.read_text()}bridge.rules=rules.yaml\n")
    assert "rule_unmatched" not in codes(ruled.sync())
    assert "rule_unmatched" not in codes(ruled.sync("sales_eu"))
    for view in ruled.database("sales")["views"]:
        view["folder"] = "/gold"
    for asked in ("sales", "*"):
        assert 'rule "layers" at line 4' in warnings_about(ruled.sync(asked), "rule_unmatched")[None]
    assert 'rule "layers" at line 4 matches nothing' in " ".join(ruled.command("doctor").stdout.split())
