"""A catalog with every kind of curation, and ways to take it elsewhere."""

import json
from contextlib import contextmanager

from bridge.operations.carrying import carry
from bridge.operations.catalog_run import CatalogRun
from bridge.operations.loading import load_snapshot
from bridge.operations.purge import purge
from bridge.operations.saving import save_snapshot
from bridge.sandbox.purview import AtlasSimulator, PurviewSimulator
from tests.support.data_map import TYPEDEFS, attribute
from tests.support.world import PREFIX, SMALL_CONCURRENCY, World, view_name

ORDERS, RATES, THREE_WAY = (view_name("sales", name) for name in ("orders", "rates", "three_way"))
EMAIL = f"{ORDERS}#email"
RULES = """
tags: {pii: {classification: Personal, term: "Contact@Company"}}
propagate: {tags: [pii]}
rules:
  - match: {view: orders, kind: view}
    owners: ["00000000-0000-4000-8000-00000000000a"]
    attributes: {Bridge.Team: sales}
"""


def define(world):
    world.sync()
    applies = {"applicableEntityTypes": '["DataSet"]', "maxStrLength": "50"}
    tier = {"name": "Tier", "elementDefs": [{"value": "gold", "ordinal": 0}, {"value": "tin", "ordinal": 1}]}
    facts = [
        attribute("tier", "Tier", options=applies),
        attribute("regions", "array<string>", cardinality="SET", options=applies),
        attribute("reviewed", "date", options=applies),
        attribute("unused", options=applies),
    ]
    secret = {"name": "Secret", "description": "Ask first", "superTypes": ["Restricted"]}
    for group, definition in (
        ("enumDefs", tier),
        ("businessMetadataDefs", {"name": "Facts", "attributeDefs": facts}),
        ("classificationDefs", {"name": "Restricted", "attributeDefs": [attribute("level", "int")]}),
        ("classificationDefs", secret),
    ):
        world.api("POST", TYPEDEFS, {group: [definition]})


def add_terms(world):
    """Returns the guid of a term that has a parent."""
    glossary = world.api("POST", "/atlas/v2/glossary", {"name": "Company", "shortDescription": "Ours"})["guid"]
    anchor, path = {"anchor": {"glossaryGuid": glossary}}, "/atlas/v2/glossary/term?includeTermHierarchy=true"
    world.api("POST", path, {"name": "Contact", **anchor})
    parent = world.api("POST", path, {"name": "Money", **anchor})["guid"]
    fields = {"name": "Money_Umsatz €", "longDescription": "Net", "abbreviation": "rev", "status": "Approved"}
    return world.api("POST", path, fields | anchor | {"parentTerm": {"termGuid": parent}})["guid"]


def curate_everything(world):
    """Also has the bridge's own marks: from tags, from rules, and propagated."""
    term = add_terms(world)
    define(world)
    world.view("sales", "orders")["columns"][1]["tags"] = ["pii"]
    world.rules(RULES)
    world.overrides["bridge.environment"] = "prod"
    world.sync()
    world.sync("sales_eu", collectionId="Finance", moveAssets=True)
    for name in (ORDERS, EMAIL, f"{PREFIX}/sales", f"{THREE_WAY}/lineage"):
        world.curate(name)
    path = f"/atlas/v2/entity/guid/{world.guids()[ORDERS]}"
    world.api("POST", f"{path}/classifications", [{"typeName": "Secret", "attributes": {"level": 3}}])
    facts = {"tier": "gold", "regions": ["eu"], "reviewed": 1700000000000}
    world.api("POST", f"{path}/businessmetadata", {"Facts": facts})
    ends = {"end1": {"guid": term}, "end2": {"guid": world.guids()[RATES]}}
    assignment = {"typeName": "AtlasGlossarySemanticAssignment", **ends, "attributes": {"steward": "Zoë"}}
    world.api("POST", "/atlas/v2/relationship", assignment)
    world.edit(RATES, "name", "Rates, 汇率")
    world.edit(f"{PREFIX}/sales", "location", "westeurope")
    world.relate("direct_lineage_dataset_dataset", ORDERS, RATES)
    world.relate("denodo_view_dependency", RATES, view_name("sales", "weblogs"))
    world.relate("dataset_process_inputs", view_name("sales", "weblogs"), f"{THREE_WAY}/lineage")
    column = world.view("sales", "three_way")["columns"][0]["name"]
    world.draw_edge(f"{THREE_WAY}/lineage", ORDERS, "email", THREE_WAY, column)
    world.sync()
    world.assert_settled()


@contextmanager
def beside(world, name, catalog=None, *, atlas=False):
    """A world with the same Denodo and settings, but its own state folder and an empty catalog."""
    folder = world.folder / name
    folder.mkdir()
    with (AtlasSimulator if atlas else PurviewSimulator)(folder) as simulator:
        other = World(folder, world.denodo, catalog or simulator, None if atlas or catalog else SMALL_CONCURRENCY)
        other.estate, other.save, other.overrides = world.estate, world.save, dict(world.overrides)
        if "bridge.rules" in world.overrides:
            other.rules((world.folder / "rules.yaml").read_text())
        yield other


def run_of(world, *, apply=True):
    return CatalogRun.of(world.settings(), dry_run=not apply)


def save(world, name="snapshot.jsonl"):
    world.saved = save_snapshot(run_of(world), world.folder / name)
    return world.folder / name


def _checked(world, operation, expect):
    world.purview.calls.clear()
    report = operation()
    world.writes = sum(call.is_write for call in world.purview.calls)
    assert expect in (None, report.status), report.message
    return report


def load(world, file, *collections, apply=True, expect="applied", **options):
    return _checked(world, lambda: load_snapshot(run_of(world, apply=apply), file, collections, **options), expect)


def carry_over(world, source, target, *, apply=True, expect="applied", **options):
    return _checked(world, lambda: carry(run_of(world, apply=apply), source, target, **options), expect)


def purge_from(world, *databases, apply=True, expect="applied", **options):
    run, policy = run_of(world, apply=apply), world.settings().deletion
    return _checked(world, lambda: purge(run, databases, policy, **options), expect)


def facts(file):
    """Every single value in a snapshot, as a set in which two snapshots can be compared."""

    def leaves(path, value):
        if isinstance(value, dict):
            return [leaf for key, item in value.items() for leaf in leaves(f"{path}.{key}", item)]
        return [
            f"{path}: {json.dumps(item, ensure_ascii=False)}"
            for item in (value if isinstance(value, list) else [value])
        ]

    records = list(map(json.loads, file.read_text().splitlines()))[1:-1]
    collections = {each["id"]: each for each in records if each["record"] == "collection"}
    for record in records:
        # An id differs from one account to the next.
        if (collection := collections.get(record.pop("collection", None))) and not collection.get("isRoot"):
            record["collection"] = collection["friendlyName"]
    return {leaf for record in records if "name" in record for leaf in leaves(record["name"], record)}


def without_notes(all_facts):
    return {fact for fact in all_facts if ".synced.notes." not in fact}


def listed(report):
    return sorted((warning.code, warning.asset or "", warning.message) for warning in report.warnings)


def assert_round_trip(world, atlas=None):
    """Purview, a snapshot, Atlas, a snapshot and an empty Purview differ only in what the load into Atlas lists."""
    curate_everything(world)
    first = save(world)
    with beside(world, "atlas", atlas, atlas=True) as middle, beside(world, "last") as last:
        middle.overrides["atlas.type-prefix"] = "contract_denodo"
        into_atlas = load(middle, first)
        assert (load(middle, first).created, middle.writes) == ([], 0)
        assert listed(load(last, save(middle))) == []
        before, after = facts(first), facts(save(last))
        middle.assert_settled()
        last.assert_settled()

    assert after <= before, after - before
    assert {fact for fact in before - after if not fact.endswith('.collection: "Finance"')} == {
        'sales.curation.fields.location: "westeurope"',
        'Money_Umsatz €@Company.fields.status: "Approved"',
        'Money_Umsatz €@Company.parent: "Money@Company"',
        *(fact for fact in before if fact.startswith("Money@Company.")),  # Only its child led to this term.
    }
    assert [
        message.rpartition(": ")[2] if code == "not_loaded" else message for code, _, message in listed(into_atlas)
    ] == [
        "Atlas has no collections, so all who may read its assets see those from Finance.",
        "Atlas has no contacts. Custom attributes stand in for 6 contacts.",
        "Money@Company",
        "Approved",
        "westeurope",
    ], listed(into_atlas)
