"""Made the files in this folder. It runs in a checkout of 23ab300, on that release's code and test helpers:

git worktree add ../23ab300 23ab300 && cd ../23ab300 && python3 bin/bootstrap.py --test
PYTHONPATH=. .venv/bin/python PATH/TO/make.py

Every secret in the estate starts with "canary". Released files never change, so there is no reason to run it again.
"""

import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

from tests.data_map import add_term
from tests.other_bridge import OldCatalog, run_adopt
from tests.world import World, view_name

from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.purview import PurviewSimulator

HERE = Path(__file__).resolve().parent
STEWARDS_TEXT = "Ask 'Finance' first: https://wiki.example.com/legacy?layout=wide"
RULES = """\
version: 1
group: Denodo
tags:
  pii: {classification: Denodo_Personal_Data, term: Personal data@Glossary}
filters:
  exclude: [{view: "tmp_*"}]
lookups:
  codes: {file: codes.csv, key: code}
rules:
  - name: layers
    match: {kind: [view, process], folder: "/{layer}/**"}
    attributes: {Stage: "{codes[layer].name}"}
    stakeholders: {Support team: Data platform}
    owners: [00000000-0000-4000-8000-000000000001]
    links: {Documentation: "https://wiki.example.com/{database}/{view}?layout=wide"}
"""


def base(database, name, datasource, *columns, **more):
    source = {"database": database, "name": datasource}
    return {"name": name, "kind": "base", "datasource": source, "columns": list(columns), **more}


def computed(name, expression, **more):
    column = {"name": "value", "from": [["shop", "customers", "email"]], "expression": expression}
    column["description"] = f"Checked at https://api.example.com/check?code=canary-{name}-column"
    return {"name": name, "kind": "derived", "dependsOn": [["shop", "customers"]], "columns": [column], **more}


def estate():
    crm = {"name": "crm", "kind": "jdbc", "adapter": "postgresql", "uri": "jdbc:postgresql://crm.example.com/crm"}
    shop = {
        "name": "shop",
        "description": "Loaded by jdbc:bigquery://bq.example.com:443;ProjectId=shop;OAuthPvtKey=canary-database",
        "datasources": [
            crm,
            {"name": "drop", "kind": "df", "uri": "ftp://etl:2024/canary-address@files.example.com/x"},
        ],
        "views": [
            base(
                "shop",
                "customers",
                "crm",
                {"name": "id", "type": "int"},
                {"name": "email", "tags": ["pii"]},
                source={"schema": "public", "table": "customers"},
                folder="/silver",
                description="See https://app.example.com/customers#access_token=canary-view",
            ),
            base("shop", "cards", "drop", {"name": "number"}),
            computed("masked", "decrypt('canary-first-key', email)", folder="/gold"),
            computed("legacy", "hash(concat('canary-salt', email))", description="At ftp://u:1/canary-legacy@h/x"),
            computed("retired", "email = 'canary-person'", description="At https://h/x?code=canary-retired"),
            base("shop", "tmp_load", "crm", {"name": "id"}, source={"schema": "public", "table": "load"}),
        ],
    }
    inputs = [["hr", "people"], ["hr", "teams"]]
    hr = {
        "name": "hr",
        "datasources": [crm],
        "views": [
            base(
                "hr",
                "people",
                "crm",
                {"name": "id"},
                source={"schema": "hr", "table": "people"},
                description="From https://hr.example.com/feed?code=canary-adopted",
            ),
            base("hr", "teams", "crm", {"name": "id"}, source={"schema": "hr", "table": "teams"}),
            {"name": "staff", "kind": "derived", "dependsOn": inputs, "columns": [{"name": "id"}]},
        ],
    }
    return {"databases": [shop, hr], "tags": [{"name": "pii"}]}


def play(world):
    """Returns what a later release is checked against."""
    old = OldCatalog(world, "serving").fill("hr")
    adopted = old.curate("view", "hr", "people")
    old.curate("process", "hr", "staff", "hr.people")
    run_adopt(world, apply=True, retire=True)

    add_term(world.purview, "Personal data@Glossary")
    (world.folder / "codes.csv").write_text("code,name\nsilver,Refined\ngold,Final\n")
    world.rules(RULES)
    world.sync(collectionId="Denodo", ticket="CHG-1 https://tickets.example.com/show?item=1")
    legacy = view_name("shop", "legacy")
    for name in (legacy, f"{legacy}#value", view_name("shop", "masked")):
        world.curate(name)
    world.edit(legacy, "userDescription", STEWARDS_TEXT)

    world.view("shop", "masked")["columns"][0]["expression"] = "decrypt('canary-second-key', email)"
    world.sync()
    before_deletion = {name: content for name, content in world.catalog().items() if name.startswith(legacy)}
    world.drop_view("shop", "legacy")
    world.sync(expect="halted")
    deletion = world.sync(forceDeletion=True)["runId"]
    world.drop_view("shop", "retired")
    world.sync(dryRun=True, expect="planned")
    world.sync(onObsolete="keep")
    return {"deletionRun": deletion, "beforeDeletion": before_deletion, "adoptedCuration": adopted}


def dump_catalog(purview, built_in_types):
    store = purview._store
    fields = ("contacts", "custom_attributes", "business_attributes", "classifications", "labels")
    return {
        "collection": purview.collection_id,
        "types": {
            group: [definition for definition in definitions if definition["name"] not in built_in_types]
            for group, definitions in purview.call("GET", "/atlas/v2/types/typedefs")[1].items()
        },
        "entities": [
            {"guid": entity.guid, "type": entity.type_name, "collection": entity.collection}
            | {"attributes": entity.attributes, "curation": {field: getattr(entity, field) for field in fields}}
            for entity in store.entities.values()
            if entity.is_active
        ],
        "links": [
            [link.end.relationship, link.first.guid, link.second.guid, link.attributes]
            for link in store.links.values()
            if link.is_active and link.first.is_active and link.second.is_active
        ],
    }


def main():
    os.environ["NO_PROXY"] = "*"
    socket.gethostname = lambda: "bridge-host"  # A loopback address is stored with the machine's name.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "estate.json").write_text(json.dumps(estate()))
        with DenodoSimulator(folder / "estate.json") as denodo, PurviewSimulator(folder) as purview:
            built_in_types = set(purview._store.schema.definitions)
            world = World(folder, denodo, purview)
            world.estate = estate()
            expected = play(world)
            catalog = dump_catalog(purview, built_in_types)
        for file, content in (("catalog", catalog), ("estate", world.estate), ("expected", expected)):
            (HERE / f"{file}.json").write_text(json.dumps(content, sort_keys=True) + "\n")
        for file in ("rules.yaml", "codes.csv", *folder.glob("var/*.sqlite3")):
            shutil.copy(folder / file, HERE)


if __name__ == "__main__":
    main()
