"""A catalog as Denodo's own bridge might leave it, reconstructed from its manual. The name formats are made up."""

import itertools
import json
import threading
from urllib.parse import quote

from bridge.operations.adoption.adopt import adopt
from bridge.operations.adoption.context import Options, run_adoption
from bridge.operations.adoption.undo import undo
from bridge.sandbox.purview import PurviewSimulator
from tests.support.data_map import TYPEDEFS, add_term, attribute, entity, entity_def, upsert
from tests.support.world import PREFIX, view_name

KINDS = ("db", "datasource", "view", "column", "process")
SPELLINGS = {
    "lower": {kind: f"denodo_{kind}" for kind in KINDS},
    "capital": {kind: f"Denodo_{kind}" for kind in KINDS} | {"datasource": "Denodo_Datasource"},
}
SPELLINGS["serving"] = SPELLINGS["lower"]
"""With relationships that are the bridge's own, so that the types can serve."""


def _like_ours(kind, db, name="", column=""):
    tail = {"db": "", "datasource": f"/ds/{name}", "column": f"/views/{name}#{column}", "view": f"/views/{name}"}
    return f"{PREFIX}/{db}{tail.get(kind, f'/views/{name}/from/{column}')}"


FORMATS = {
    "path": lambda kind, *names: f"vdp://prod/{kind}/{'/'.join(names)}",
    "reversed": lambda kind, *names: f"{'.'.join(reversed(names))}@{kind}@prod",
    "like ours": lambda kind, *names: _like_ours(kind, *(quote(name, safe="") for name in names)),
}
ORDERS = view_name("sales", "orders")
STEWARD = "8c1f6a52-0000-4000-8000-000000000001"


def _relationship(name, category, first, second):
    ends = [dict(zip(("type", "name", "cardinality"), end, strict=True)) for end in (first, second)]
    ends[0]["isContainer"] = category != "ASSOCIATION"
    return {"name": name, "relationshipCategory": category, "endDef1": ends[0], "endDef2": ends[1]}


class OldCatalog:
    def __init__(self, world, spelling="capital", name_format="path"):
        self.world, self.types, self.name = world, SPELLINGS[spelling], FORMATS[name_format]
        self.serves = spelling == "serving"
        self.collection = None
        self.guids = {}
        self._numbers = itertools.count()
        if isinstance(world.purview, PurviewSimulator):
            world.quirks(world.purview, search_lag_seconds=0)
            self.collection = None if world.purview.quirks.is_atlas else world.purview.collection_id
        if world.purview.call("GET", f"/atlas/v2/types/typedef/name/{self.types['db']}")[0] == 404:
            self._install()
        key = "purview.type-prefix" if self.collection else "atlas.type-prefix"
        world.overrides[key] = "denodo" if self.serves else "bridge"

    def _install(self):
        db, source, view, column, process = self.types.values()
        resource, table = (["azure_resource"], ["Purview_Table"]) if self.collection else (["Asset"], [])
        definitions = [
            entity_def(db, attribute("vdbname"), supertypes=resource),
            entity_def(source, attribute("vdbName"), supertypes=resource),
            entity_def(view, *map(attribute, ("vdbName", "catalogURL", "viewType")), supertypes=[*table, "DataSet"]),
            entity_def(column, *map(attribute, ("vdbName", "viewName", "data_type"))),
            entity_def(process, supertypes=["Process"]),
        ]
        holding = ("AGGREGATION", (db, "views", "SET")) if self.serves else ("COMPOSITION", (db, "database", "SET"))
        relationships = [
            _relationship("denodo_db_view", *holding, (view, "db", "SINGLE")),
            _relationship("denodo_view_column", "COMPOSITION", (view, "columns", "SET"), (column, "view", "SINGLE")),
            _relationship("denodo_db_datasource", "ASSOCIATION", (db, "datasources", "SET"), (source, "db", "SINGLE")),
        ]
        # As a steward would define it: for just the types that there were.
        options = {"applicableEntityTypes": json.dumps([*self.types.values()]), "maxStrLength": "50"}
        group = {"name": "Governance", "attributeDefs": [attribute("Tier", options=options)]}
        self.world.api("POST", TYPEDEFS, {"entityDefs": definitions, "relationshipDefs": relationships})
        self.world.api("POST", TYPEDEFS, {"businessMetadataDefs": [group], "classificationDefs": [{"name": "Secret"}]})

    def add(self, kind, *names, related=None, **attributes):
        own = {"vdbname" if kind == "db" else "vdbName": names[0], "name": names[-1]}
        body = entity(self.types[kind], self.name(kind, *names), own | attributes, related, guid="-1")
        reply = upsert(self.world.purview, body, query=f"collectionId={self.collection}" if self.collection else "")
        self.guids[kind, *names] = guid = reply["guidAssignments"]["-1"]
        return guid

    def add_view(self, db, name, columns):
        view = self.add("view", db, name, related={"db": {"guid": self.guids["db", db]}}, viewType="Base view")
        for column in columns:
            self.add_column(db, name, column["name"], userDescription=column.get("description") or None)
        return view

    def add_column(self, db, view, name, **attributes):
        related = {"view": {"guid": self.guids["view", db, view]}}
        return self.add("column", db, view, name, related=related, viewName=view, data_type="VARCHAR", **attributes)

    def fill(self, *names):
        """A process for each pair of views, as the manual has it."""
        databases = [database for database in self.world.estate["databases"] if not names or database["name"] in names]
        for database in databases:
            db = database["name"]
            parent = {"db": {"guid": self.add("db", db)}}
            for name in {source["name"]: None for source in database["datasources"]}:
                self.add("datasource", db, name, related=parent)
            for view in database["views"]:
                self.add_view(db, view["name"], view["columns"])
        for database in databases:
            for view in database["views"]:
                own = database["name"], view["name"]
                for other in (ref for ref in view.get("dependsOn") or () if ("view", *ref) in self.guids):
                    ends = {"inputs": [{"guid": self.guids["view", *other]}]}
                    self.add("process", *own, ".".join(other), outputs=[{"guid": self.guids["view", *own]}], **ends)
        return self

    def read(self, guid):
        return self.world.api("GET", f"/atlas/v2/entity/guid/{guid}")["entity"]

    def edit(self, guid, extras=None, **attributes):
        raw = self.read(guid)
        parents = {
            key: {"guid": parent["guid"]}
            for key, parent in raw["relationshipAttributes"].items()
            if key in ("view", "db") and parent
        }
        kept = {key: value for key, value in raw["attributes"].items() if key not in ("inputs", "outputs")}
        body = {**raw, "attributes": kept | attributes, "relationshipAttributes": parents, **(extras or {})}
        upsert(self.world.purview, body, query=f"collectionId={raw['collectionId']}" if self.collection else "")

    def curate(self, *key):
        """One of everything, and different for each asset. Returns it as `curation` will."""
        guid, number = self.guids[key], next(self._numbers)
        path, api = f"/atlas/v2/entity/guid/{guid}", self.world.api
        extras = {"customAttributes": {"note": f"n{number}"}}
        if self.collection:
            extras["contacts"] = {"Owner": [{"id": STEWARD, "info": f"ask {number}"}]}
        self.edit(guid, extras, userDescription=f"In a steward's words {number}", owner=f"team {number}")
        api("PUT", f"{path}/labels", [f"gold{number}"])
        api("POST", f"{path}/classifications", [{"typeName": "Secret", "propagate": False}])
        api("POST", f"{path}/businessmetadata", {"Governance": {"Tier": f"T{number}"}})
        self.relate("AtlasGlossarySemanticAssignment", add_term(self.world.purview, f"t{number}@G{number}"), guid)
        if key[0] in ("view", "column"):
            self.world.create("Process", f"powerbi://refresh/{number}", inputs=[{"guid": guid}])
        return curation(self.read(guid))

    def define_link(self, *definition):
        self.world.api("POST", TYPEDEFS, {"relationshipDefs": [_relationship(*definition)]})

    def relate(self, type_name, first, second, **attributes):
        body = {"typeName": type_name, "end1": {"guid": first}, "end2": {"guid": second}, "attributes": attributes}
        self.world.api("POST", "/atlas/v2/relationship", body)


def curation(raw):
    def linked(name):
        references = raw["relationshipAttributes"].get(name) or ()
        live = (
            reference
            for reference in references
            if "DELETED" not in (reference.get("relationshipStatus"), reference.get("entityStatus"))
        )
        return sorted(
            reference["guid"] for reference in live if reference["typeName"] in ("Process", "AtlasGlossaryTerm")
        )

    return {
        **{key: raw["attributes"].get(key) for key in ("userDescription", "owner")},
        **{key: raw.get(key) or None for key in ("contacts", "customAttributes", "businessAttributes")},
        "labels": [label for label in raw.get("labels") or () if label.startswith("gold")],
        "classifications": [mark["typeName"] for mark in raw.get("classifications") or ()],
        "terms": linked("meanings"),
        "consumers": linked("inputToProcesses"),
    }


def run_adopt(world, *, undoing=False, expect=None, **options):
    """The report. `world.writes` is then the number of write calls that it made."""
    world.save()
    world.purview.calls.clear()
    report = run_adoption(undo if undoing else adopt, world.settings(), Options(**options), threading.Event()).to_json()
    world.writes = sum(call.is_write for call in world.purview.calls)
    wanted = expect or ("done" if options.get("apply") else "planned")
    assert wanted in ("any", report["status"]), (report.get("message"), report["warnings"])
    return report


def curate_some(old):
    """By the name of the twin that should get it."""
    column = old.world.view("sales", "orders")["columns"][0]["name"]
    source = old.world.view("sales", "orders")["datasource"]
    process = next(key for key in old.guids if key[:3] == ("process", "sales", "three_way"))
    return {
        f"{PREFIX}/sales": old.curate("db", "sales"),
        f"{PREFIX}/sales/datasources/{source['kind']}/{source['name']}": old.curate(
            "datasource", "sales", source["name"]
        ),
        ORDERS: old.curate("view", "sales", "orders"),
        view_name("sales", "rates"): old.curate("view", "sales", "rates"),
        f"{ORDERS}#{column}": old.curate("column", "sales", "orders", column),
        f"{view_name('sales', 'three_way')}/lineage": old.curate(*process),
    }


def twins(world):
    prefix = world.settings().catalog.type_prefix
    return {
        entity["attributes"]["qualifiedName"]: entity
        for entity in world.purview.entities()
        if entity["typeName"].startswith(prefix)
    }


def assert_adopted(world, expected):
    found = twins(world)
    assert {name: curation(found[name]) for name in expected} == expected
    strays = [name for name, entity in found.items() if name.startswith(PREFIX) and entity["attributes"].get("owner")]
    assert sorted(name for name in strays if "/from/" not in name and "/ds/" not in name) == sorted(expected)
    world.assert_settled()


def everything(world):
    """The whole catalog, without the guids and times that differ between two equal ones."""
    entities = world.purview.entities()
    names = {raw["guid"]: (raw["typeName"], raw["attributes"]["qualifiedName"]) for raw in entities}
    content = {}
    for raw in entities:
        links = {
            name: sorted(
                (names[ref["guid"]], json.dumps((ref.get("relationshipAttributes") or {}).get("attributes") or {}))
                for ref in (value if isinstance(value, list) else [value])
                if ref and ref["guid"] in names and ref.get("relationshipStatus") != "DELETED"
            )
            for name, value in raw["relationshipAttributes"].items()
        }
        hidden = ("inputs", "outputs", "linkedInputs", "linkedOutputs", "lineageCache")
        content[names[raw["guid"]]] = {
            **{
                key: value
                for key, value in (raw["attributes"] | links).items()
                if value and (key in links or key not in hidden)
            },
            **{key: raw[key] for key in ("customAttributes", "businessAttributes") if raw.get(key)},
            "collection": raw.get("collectionId")
            and raw["collectionId"].replace(world.purview.collection_id, "Denodo"),
            "contacts": {role: people for role, people in (raw.get("contacts") or {}).items() if people},
            "labels": sorted(raw.get("labels") or ()),
            "classifications": sorted(mark["typeName"] for mark in raw.get("classifications") or ()),
        }
    return content
