"""Random histories of edits, grants, faults, renames, restores and syncs. HISTORIES sets how many."""

import itertools
import json
import os
import random

import pytest

from bridge.sandbox.faults import Faults, parse_faults
from bridge.sandbox.purview import AtlasSimulator
from bridge.state.archive import Archive
from tests.support.world import PREFIX, World, view_name

QUIRKS = (
    "names_ignore_case",
    "soft_delete",
    "null_clears",
    "omitted_attributes_survive",
    "links_bump_neighbours",
    "columns_are_referred",
)
DATABASES = ("a", "b")


class History:
    def __init__(self, world, seed):
        self.world, self.random, self.numbers = world, random.Random(seed), itertools.count()
        self.live = {}  # The guid of each synced element that Denodo has had ever since.
        self.work = {}  # What stewards wrote, by guid.
        world.estate = {"databases": [{"name": name, "views": []} for name in DATABASES]}
        world.overrides = {"purview.batch-size": str(self.random.choice([3, 50])), "purview.max-attempts": "3"}
        if not world.purview.quirks.is_atlas:
            world.quirks(world.purview, **{name: self.random.random() < 0.5 for name in QUIRKS})
        for _ in range(5):
            self.add_view()

    def views(self):
        return [(database["name"], view) for database in self.world.estate["databases"] for view in database["views"]]

    def elements(self):
        names = {view_name(database, view["name"]): view for database, view in self.views()}
        return {*names, *(f"{name}#{column['name']}" for name, view in names.items() for column in view["columns"])}

    def column(self, inputs):
        origins = [[database, view["name"], self.random.choice(view["columns"])["name"]] for database, view in inputs]
        return {"name": f"c{next(self.numbers)}", "from": origins[: self.random.randint(0, 2)], "tags": self.tags()}

    def tags(self):
        return self.random.sample(["pii", "raw", "x y"], self.random.randint(0, 2))

    def add_view(self):
        inputs = self.random.sample(self.views(), min(len(self.views()), self.random.randint(0, 3)))
        view = {"name": f"v{next(self.numbers)}", "kind": "derived", "tags": self.tags()}
        view |= {
            "dependsOn": [[database, input_view["name"]] for database, input_view in inputs],
            "columns": [self.column(inputs) for _ in "ab"],
        }
        name, databases = self.random.choice(DATABASES), self.world.estate["databases"]
        if name not in (database["name"] for database in databases):
            databases.append({"name": name, "views": []})
        self.world.database(name)["views"].append(view)

    def drop_view(self):
        if len(self.views()) > 1:
            database, view = self.random.choice(self.views())
            self.world.drop_view(database, view["name"])

    def empty_or_drop_database(self):
        if not self.databases_without_views():
            name = self.random.choice(DATABASES)
            self.world.database(name)["views"] = []
            if self.random.random() < 0.5:
                self.world.drop_database(name)

    def databases_without_views(self):
        return sorted(set(DATABASES) - {database for database, _ in self.views()})

    def forced(self):
        """A request to delete, which confirms the databases that really have no view left."""
        emptied = self.databases_without_views()
        return {"forceDeletion": True} | ({"dropDatabases": emptied} if emptied else {})

    def edit_view(self):
        _, view = self.random.choice(self.views())
        target = self.random.choice([view, *view["columns"]])
        target |= {"description": self.random.choice([None, f"text {next(self.numbers)}"]), "tags": self.tags()}
        if view["dependsOn"] and self.random.random() < 0.5:
            gone = view["dependsOn"].pop()
            for column in view["columns"]:
                column["from"] = [origin for origin in column["from"] if origin[:2] != gone]

    def replace_column(self):
        _, view = self.random.choice(self.views())
        view["columns"] = [*view["columns"][1:], self.column([])]

    def change_grants(self):
        some = [view["name"] for _, view in self.views() if self.random.random() < 0.5]
        grants = {name: self.random.choice(["admin", "metadata", "connect", some]) for name in DATABASES}
        self.world.denodo.grants = self.random.choice([None, grants, {"a": grants["a"]}])

    def curate(self):
        entities = self.world.entities()
        if names := sorted(name for name in entities if name.startswith(f"{PREFIX}/")):
            name, label = self.random.choice(names), f"steward{next(self.numbers)}"
            self.world.api("PUT", f"/atlas/v2/entity/guid/{entities[name]['guid']}/labels", [label])
            self.world.edit(name, "userDescription", label)
            self.work.setdefault(entities[name]["guid"], {"labels": set()})["labels"].add(label)
            self.work[entities[name]["guid"]]["text"] = label

    def sync(self, *databases, **request):
        rates = self.random.choice(["", "purview=0.15,steward-edit=0.2", "purview=0.4", "denodo=0.1"])
        faults = Faults(parse_faults(rates) if rates else {}, self.random.randrange(10**6))
        request = request or self.random.choice(
            [{}, {"forceDeletion": True}, self.forced(), self.forced(), {"onObsolete": "keep"}]
        )
        faults.attach(self.world.denodo, self.world.purview)
        reply = self.world.sync(
            *(databases or self.random.choice([["*"], ["*"], ["a"], ["b"]])), expect=None, **request
        )
        faults.detach()
        assert reply.get("code") != "internal_error"
        for guid, text in faults.steward_edits.items():
            self.work.setdefault(guid, {"labels": set()})["text"] = text

    def rename(self):
        synced = [(database, view) for database, view in self.views() if view_name(database, view["name"]) in self.live]
        if synced:
            database, view = self.random.choice(synced)
            old, new = view["name"], f"v{next(self.numbers)}"
            self.world.estate = json.loads(json.dumps(self.world.estate).replace(f'"{old}"', f'"{new}"'))
            old, new = view_name(database, old), view_name(database, new)
            self.live = {
                new + name[len(old) :] if name.partition("#")[0] == old else name: guid
                for name, guid in self.live.items()
            }
            self.world.denodo.grants = None
            request = {"renames": [{"from": old, "to": new}], "onObsolete": "keep"}
            self.sync(database, **request)
            self.world.sync(database, **request)

    def restore(self):
        if runs := Archive(self.world.folder / "var", PREFIX).runs():
            self.world.restore(runs[-1].run)

    def check(self):
        entities, elements = self.world.entities(), self.elements()
        self.live = {name: guid for name, guid in self.live.items() if name in elements}
        assert {name: entities.get(name, {}).get("guid") for name in self.live} == self.live
        self.live |= {name: entities[name]["guid"] for name in elements & entities.keys()}

        by_guid = {entity["guid"]: entity for entity in entities.values()}
        if self.work.keys() - by_guid.keys():
            archive = Archive(self.world.folder / "var", PREFIX)
            by_guid = {
                history[-1]["guid"]: history[-1] for run in archive.runs() for history in archive.deletions(run.run)
            } | by_guid
        for guid, work in self.work.items():
            assert work["labels"] <= set(by_guid[guid].get("labels") or ())
            assert by_guid[guid]["attributes"]["userDescription"] == work["text"]


def without_curation(catalog):
    for found in catalog.values():
        found["attributes"].pop("userDescription", None)
        found["labels"] = [label for label in found["labels"] if not label.startswith("steward")]
    return catalog


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "20"))))
def test_no_history_loses_a_live_asset_or_a_stewards_work(world, waits, seed):
    if seed % 4:
        play(History(world, seed))
    else:
        with AtlasSimulator(world.folder / "atlas") as atlas:
            play(History(World(world.folder, world.denodo, atlas), seed))


def play(history):
    world = history.world
    edits = [
        history.add_view,
        history.drop_view,
        history.empty_or_drop_database,
        history.edit_view,
        history.replace_column,
        history.change_grants,
        history.curate,
    ]
    for step in [
        history.sync,
        *history.random.choices(
            [*edits, history.rename, history.restore, history.sync], [1, 2, 1, 2, 2, 1, 3, 1, 1, 4], k=14
        ),
    ]:
        step()
        history.check()

    world.denodo.grants = None
    world.sync(prune=True, **history.forced())
    history.check()
    (world.folder / "fresh").mkdir()
    with type(world.purview)(world.folder / "fresh") as empty:
        first = World(world.folder / "fresh", world.denodo, empty)
        first.sync()
        assert without_curation(world.catalog()) == without_curation(first.catalog())
