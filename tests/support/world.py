"""A simulated Denodo, a simulated Purview and the bridge between them, with the people who edit both."""

import copy
import json
import os
import shutil
import subprocess
import sys
import threading
import uuid
from dataclasses import replace
from pathlib import Path

from bridge.cli.sandbox import catalog_settings, sandbox_properties
from bridge.config.keys import known_key
from bridge.config.settings import read_settings
from bridge.config.values import Values
from bridge.model.request import parse_request
from bridge.operations.restore import RestoreRun, restore
from bridge.operations.run import Run
from bridge.operations.sync import sync
from tests.support.atlas.client import RealAtlas
from tests.support.data_map import add_term
from tests.support.fork_server import run_forked
from tests.support.paths import ROOT, java_jar

PREFIX = "denodo://sandbox"
KINDS = (
    "databases",
    "datasources",
    "views",
    "columns",
    "processes",
    "associations",
    "webservices",
    "procedures",
    "policies",
)
BOOKKEEPING = (
    "linkedInputs",
    "linkedOutputs",
    "lineageCache",
    "writtenName",
    "writtenValues",
    "sourceDigest",
    "formerCollections",
    "formerNames",
)
COMMAND = [sys.executable, "-m", "bridge"]
AWKWARD = json.loads((ROOT / "tests/data/awkward.json").read_bytes())
SMALL_CONCURRENCY = 2
"""Requests still overlap, but a small sync is spared six TLS handshakes, which take a fifth of its time."""


def environment(**extra):
    return {name: value for name, value in os.environ.items() if not known_key(name)} | {"NO_PROXY": "*"} | extra


def command(*arguments, input=None, cwd=None, **variables):
    words = list(map(str, arguments))
    if variables:  # Python and the libraries read some variables only as they start, so a fork would miss them.
        done = subprocess.run(
            [*COMMAND, *words], input=input or "", cwd=cwd, env=environment(**variables), capture_output=True, text=True
        )
    else:
        done = run_forked(words, input or "", cwd, environment())
    assert "Traceback" not in done.stdout + done.stderr
    return done


def view_name(database, view):
    return f"{PREFIX}/{database}/views/{view}"


def total(reply, action):
    return sum(reply[kind][action] for kind in KINDS)


def codes(reply):
    """Without those that only say that nothing has been scanned, which is the case in most tests."""
    return {warning["code"] for warning in reply["warnings"]} - {"source_not_found"}


def derived(name, *inputs, columns=("id",), **more):
    depends_on = [text.split(".") for text in inputs]
    return {"name": name, "kind": "derived", "dependsOn": depends_on, "columns": [{"name": c} for c in columns], **more}


def association(name, left, right):
    """Between the `id` columns of two views in `sales`."""
    ends = {
        side: {"view": ["sales", view], "role": view, "multiplicity": "1"}
        for side, view in (("left", left), ("right", right))
    }
    return {"name": name, **ends, "mappings": [["id", "id"]]}


def warnings_about(reply, code):
    return {warning["asset"]: warning["message"] for warning in reply["warnings"] if warning["code"] == code}


class World:
    def __init__(self, folder: Path, denodo, purview, concurrency=None):
        self.folder, self.denodo, self.purview = folder, denodo, purview
        self.concurrency = concurrency
        self.estate = copy.deepcopy(AWKWARD)
        self.overrides = {}
        self.config = folder / "application.properties"
        self.use_route("postgresql")
        purview.record = True

    def use_route(self, route):
        jar = java_jar("postgresql") if route == "jdbc" else None
        is_real = isinstance(self.purview, RealAtlas)
        catalog = self.purview.settings() if is_real else catalog_settings(self.purview)
        if self.concurrency:
            catalog["purview.concurrency"] = str(self.concurrency)
        self.config.write_text(sandbox_properties(self.denodo, catalog, jar))

    def copy_from(self, source):
        """Takes another world's catalog and state folder, as if its syncs had been made here."""
        self.denodo.copy_dates_from(source.denodo)  # The lineage caches in the catalog depend on them.
        self.purview.copy_from(source.purview)
        self.edit(PREFIX, "postgresqlAddress", str(self.settings().denodo.address))
        shutil.rmtree(self.folder / "var", ignore_errors=True)
        shutil.copytree(source.folder / "var", self.folder / "var")

    def quirks(self, server, **switches):
        server.quirks = replace(server.quirks, **switches)

    # Denodo's side

    def grant(self, grants):
        """Replaces the account's grants. It keeps CONNECT on `admin`, which the URL names. None is an administrator."""
        self.denodo.grants = None if grants is None else {"admin": "connect"} | grants

    def save(self):
        scratch = self.folder / "estate.new"
        scratch.write_text(json.dumps(self.estate))
        scratch.replace(self.folder / "estate.json")

    def database(self, name):
        return next(database for database in self.estate["databases"] if database["name"] == name)

    def view(self, database, name):
        return next(view for view in self.database(database)["views"] if view["name"] == name)

    def drop_view(self, database, name):
        self.database(database)["views"].remove(self.view(database, name))

    def drop_database(self, name):
        self.estate["databases"].remove(self.database(name))

    # The bridge

    def settings(self):
        values = Values(self.config, self.overrides, environ={})
        settings = read_settings(values)
        values.check()
        return settings

    def rules(self, text):
        (self.folder / "rules.yaml").write_text(text)
        self.overrides["bridge.rules"] = "rules.yaml"

    def restore(self, run, *names, expect="restored", **options):
        settings = self.settings()
        report = restore(RestoreRun(settings.catalog, settings.prefix, settings.state_dir, run, names, **options))
        assert expect in (None, report.status), report.to_json()
        return report

    def prepare(self, *databases, **request):
        self.save()
        return Run(self.settings(), parse_request({"databases": list(databases) or ["*"], **request}))

    def sync(self, *databases, expect="synced", **request):
        """The reply. `self.writes` is then the number of write calls that this sync made."""
        self.purview.calls.clear()
        reply = json.loads(sync(self.prepare(*databases, **request)).to_json())
        self.writes = sum(call.is_write for call in self.purview.calls)
        assert expect in (None, reply["status"]), reply.get("message")
        return reply

    def sync_with_unread(self, unread, *databases, **request):
        """A sync that cannot read just these databases. It is partial if there are any, and for no other reason."""
        reply = self.sync(*databases, expect="partial" if unread else "synced", **request)
        assert (reply["unreadDatabases"], reply["failedAssets"]) == (unread, [])
        return reply

    def assert_settled(self, *databases, unread=(), **request):
        reply = self.sync_with_unread(list(unread), *databases, **request)
        assert (self.writes, total(reply, "created"), total(reply, "updated")) == (0, 0, 0)
        return reply

    def command(self, name, *arguments, **options):
        self.save()
        return command(name, "--config", self.config, *arguments, **options)

    # Purview's side

    def entities(self):
        return {entity["attributes"]["qualifiedName"]: entity for entity in self.purview.entities()}

    def entity(self, name):
        return self.entities()[name]

    def guids(self):
        return {name: entity["guid"] for name, entity in self.entities().items()}

    def linked(self, name, attribute):
        return self.catalog()[name]["links"].get(attribute, [])

    def catalog(self):
        """Every entity's content, without the guids and times that differ between two equal catalogs."""
        entities = self.entities()
        names = {entity["guid"]: name for name, entity in entities.items()}
        content = {}
        for name, entity in entities.items():
            links = {}
            ends = {end: entity["attributes"].get(end) for end in ("inputs", "outputs")}
            for attribute, value in (ends | entity["relationshipAttributes"]).items():
                references = value if isinstance(value, list) else [value] if value else []
                live = [
                    r["guid"] for r in references if r["guid"] in names and r.get("relationshipStatus") != "DELETED"
                ]
                if live:
                    links[attribute] = sorted(names[guid] for guid in live)
            # Atlas repeats the links of its older types among their attributes.
            skipped = {*ends, *entity["relationshipAttributes"], *BOOKKEEPING}
            attributes = {k: v for k, v in entity["attributes"].items() if v and k not in skipped}
            content[name] = {"attributes": attributes, "links": links, "collection": entity.get("collectionId")}
            content[name] |= {
                key: entity[key] for key in ("contacts", "customAttributes", "businessAttributes") if entity.get(key)
            }
            content[name] |= {"labels": sorted(entity.get("labels") or ())}
            content[name] |= {
                "classifications": sorted(
                    classification["typeName"] for classification in entity.get("classifications") or ()
                )
            }
        return content

    def column_edges(self):
        """Every column edge in the catalog, as source, its column, sink, its column."""
        mappings = (entity["attributes"].get("columnMapping") for entity in self.entities().values())
        return sorted(
            (part["DatasetMapping"]["Source"], pair["Source"], part["DatasetMapping"]["Sink"], pair["Sink"])
            for mapping in filter(None, mappings)
            for part in json.loads(mapping)
            for pair in part["ColumnMapping"]
        )

    def api(self, method, path, body=None):
        status, reply = self.purview.call(method, path, body)
        assert status < 300, reply
        return reply

    def create(self, type_name, name, /, links=None, **attributes):
        entity = {
            "typeName": type_name,
            "guid": "-1",
            "attributes": {"qualifiedName": name, "name": name, **attributes},
            "relationshipAttributes": links or {},
        }
        return self.api("POST", "/atlas/v2/entity/bulk", {"entities": [entity]})["guidAssignments"]["-1"]

    def edit(self, name, attribute, value):
        self.api("PUT", f"/atlas/v2/entity/guid/{self.entity(name)['guid']}?name={attribute}", value)

    def move(self, collection, *names):
        self.api(
            "POST", f"/entity/moveTo?collectionId={collection}", {"entityGuids": list(map(self.guids().get, names))}
        )

    def attribute(self, name, attribute):
        return self.entity(name)["attributes"].get(attribute) or None

    def draw_edge(self, process, source, source_column, sink, sink_column):
        """Adds to a column mapping as a steward does. Returns the edge as `column_edges` lists it."""
        mapping = json.loads(self.attribute(process, "columnMapping") or "[]")
        pairs = [{"Source": source_column, "Sink": sink_column}]
        mapping.append({"DatasetMapping": {"Source": source, "Sink": sink}, "ColumnMapping": pairs})
        self.edit(process, "columnMapping", json.dumps(mapping))
        return source, source_column, sink, sink_column

    def relate(self, type_name, first, second):
        ends = {f"end{n}": {"guid": self.entity(name)["guid"]} for n, name in ((1, first), (2, second))}
        self.api("POST", "/atlas/v2/relationship", {"typeName": type_name, **ends})

    def curate(self, name):
        """Adds one of everything that a steward can, and returns it as `curation` will."""
        entity = self.entity(name)
        term = add_term(self.purview, f"term-{uuid.uuid4()}@Glossary")
        parent = {
            key: {"guid": value["guid"]} for key, value in entity["relationshipAttributes"].items() if key == "view"
        }
        edited = {
            **entity,
            "attributes": entity["attributes"] | {"userDescription": "In a steward's words", "owner": "finance"},
            "relationshipAttributes": parent | {"meanings": [{"guid": term}]},
            "contacts": {"Owner": [{"id": str(uuid.uuid4()), "info": "ask first"}]},
            "customAttributes": {"microsoft_isDescriptionRichText": "true"},
        }
        self.api("POST", f"/atlas/v2/entity/bulk?collectionId={entity['collectionId']}", {"entities": [edited]})
        path = f"/atlas/v2/entity/guid/{entity['guid']}"
        self.api("PUT", f"{path}/labels", ["gold"])
        self.api("POST", f"{path}/classifications", [{"typeName": "MICROSOFT.PERSONAL.EMAIL"}])
        found = self.curation(name)
        assert all(found.values())
        return found

    def curation(self, name):
        entity = self.entity(name)
        return {
            **{key: entity.get(key) for key in ("guid", "contacts", "customAttributes")},
            "labels": sorted(entity.get("labels") or ()),
            **{key: entity["attributes"].get(key) for key in ("userDescription", "owner")},
            "classifications": [classification["typeName"] for classification in entity.get("classifications") or ()],
            "terms": [term["guid"] for term in entity["relationshipAttributes"]["meanings"]],
        }


def once(action, when):
    """A hook that runs `action` for the first call or query that `when` accepts."""

    def hook(event):
        if not hook.ran and when(event):
            hook.ran = True
            return action(event)
        return None

    hook.ran = False
    return hook


def is_upsert(call):
    return call.method == "POST" and call.path.endswith("/entity/bulk")


def raises(error):
    def action(_event):
        raise error

    return action


class Pause:
    """A hook that holds the first call or query that `when` accepts, until it is released."""

    def __init__(self, when):
        self.reached, self._released, self._when = threading.Event(), threading.Event(), when

    def __call__(self, event):
        if self._when(event) and not self.reached.is_set():
            self.reached.set()
            self._released.wait(60)

    def release(self):
        self._released.set()


ORDER_LINES = "mssql://shop.database.windows.net/shop/dbo/Order%20Lines"
LEDGER, ACCOUNTS = "oracle://erp.example.com/FIN/LEDGER", "oracle://erp.example.com/FIN/ACCOUNTS"
WEBLOGS = "https://acme.dfs.core.windows.net/gold/weblogs/{LOC}/{Year}/{Month}/{Day}/{N}.csv"
REPORT = "https://app.powerbi.com/groups/g/datasets/d"


def scan(world):
    """What Purview's scanners would have found behind the awkward estate."""
    types = {ORDER_LINES: "azure_sql_table", LEDGER: "oracle_table", ACCOUNTS: "oracle_view"}
    for name, type_name in (types | {WEBLOGS: "azure_datalake_gen2_resource_set", REPORT: "powerbi_dataset"}).items():
        world.create(type_name, name, description="scanned")


def declare_consumers(world, *rows):
    (world.folder / "consumers.csv").write_text("\n".join(["database,view,type,qualifiedName", *rows]))
    world.overrides["lineage.consumers"] = "consumers.csv"
