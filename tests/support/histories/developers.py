"""Denodo's side of a history. Each event leaves the estate consistent, as a real Denodo would."""

import itertools
import json

from tests.support.histories.names import RENAMED, stem
from tests.support.histories.snapshot import Fact, edge
from tests.support.world import PREFIX, view_name

DATABASES = ("a", "b")
SCANNED_HOST, NEW_HOST = "shop.database.windows.net", "new.database.windows.net"
TABLE = f"mssql://{SCANNED_HOST}/shop/dbo/orders"


def _uri(host):
    return f"jdbc:sqlserver://{host};databaseName=shop"


class Developers:
    def __init__(self, world, random, links_tables):
        self.world, self.random, self._links_tables = world, random, links_tables
        self._numbers = itertools.count()
        world.estate = {"databases": []}
        databases = DATABASES if random.random() < 0.8 else DATABASES[:1]
        for database in (*databases, *random.choices(databases, k=3)):
            self.add_view(database)
        self.add_association()

    # What Denodo has

    def views(self):
        return [(database["name"], view) for database in self.world.estate["databases"] for view in database["views"]]

    def associations(self):
        databases = self.world.estate["databases"]
        return [(database["name"], each) for database in databases for each in database["associations"]]

    def databases_without_views(self):
        return sorted(set(DATABASES) - {database for database, _ in self.views()})

    def elements(self):
        """The qualified names of the assets that Denodo calls for."""
        names = {f"{PREFIX}/{database}/associations/{each['name']}" for database, each in self.associations()}
        for database in self.world.estate["databases"]:
            names.add(f"{PREFIX}/{database['name']}")
            names |= {
                f"{PREFIX}/{database['name']}/datasources/jdbc/{each['name']}" for each in database["datasources"]
            }
        for database, view in self.views():
            name = view_name(database, view["name"])
            names |= {name, *(f"{name}#{column['name']}" for column in view["columns"])}
        return names | {fact.asset for fact in self.lineage()}

    def lineage(self):
        """The links and column edges that Denodo calls for."""
        facts = set()
        for database, view in self.views():
            name = view_name(database, view["name"])
            process = f"{name}/lineage"
            for source in (view_name(*each) for each in view["dependsOn"]):
                facts |= {Fact(name, "dependencies", source), Fact(process, "inputs", source)}
            for column in view["columns"]:
                facts |= {edge(process, view_name(*each[:2]), each[2], name, column["name"]) for each in column["from"]}
            if (
                view["kind"] == "base"
                and self._links_tables
                and self._datasource(database)["uri"] == _uri(SCANNED_HOST)
            ):
                facts.add(Fact(process, "inputs", TABLE))
                facts |= {edge(process, TABLE, each["sourceColumn"], name, each["name"]) for each in view["columns"]}
        for database, association in self.associations():
            name = f"{PREFIX}/{database}/associations/{association['name']}"
            facts |= {Fact(name, "views", view_name(*association[side]["view"])) for side in ("left", "right")}
        return facts

    # Events

    def add_view(self, name=None):
        database = self._database(name or self.random.choice(DATABASES))
        view = {"name": self._name("v"), "kind": "derived", "tags": self._tags()}
        inputs = self.random.sample(self.views(), min(len(self.views()), self.random.choice([0, 1, 1, 2, 2])))
        if not inputs:
            source = {"catalog": "shop", "schema": "dbo", "table": "orders"}
            view |= {"kind": "base", "datasource": {"name": "shop", "kind": "jdbc"}, "source": source}
        view["dependsOn"] = [[other, each["name"]] for other, each in inputs]
        view["columns"] = [self._column(view), self._column(view)]
        database["views"].append(view)
        self._mend_references()

    def drop_view(self):
        if len(self.views()) > 2:
            database, view = self.random.choice(self.views())
            self.world.drop_view(database, view["name"])
            self._mend_references()

    def empty_or_drop_database(self):
        if not self.databases_without_views():
            name = self.random.choice(DATABASES)
            self.world.database(name)["views"] = []
            if self.random.random() < 0.7:
                self.world.drop_database(name)
            self._mend_references()

    def refill_database(self):
        for name in self.databases_without_views():
            self.add_view(name)

    def describe(self):
        databases, views = self.world.estate["databases"], [view for _, view in self.views()]
        tagged = [*views, *(column for view in views for column in view["columns"])]
        others = [
            *databases,
            *(each for database in databases for each in database["datasources"] + database["associations"]),
        ]
        for element in (*tagged, *others):
            if self.random.random() < 0.4:
                element["description"] = self.random.choice([None, self._name("text "), self._name("text ")])
        self.random.choice(tagged)["tags"] = self._tags()
        self.random.choice(views)["folder"] = self._name("/folder")

    def describe_one(self):
        self.random.choice(self.views())[1]["description"] = self._name("text ")

    def retag(self):
        self.random.choice(self.random.choice(self.views())[1]["columns"])["tags"] = self._tags()

    def drop_inputs(self):
        if derived := [view for _, view in self.views() if view["dependsOn"]]:
            self.random.choice(derived)["dependsOn"].pop()
            self._mend_references()

    def add_column(self):
        for _, view in self.random.sample(self.views(), min(2, len(self.views()))):
            view["columns"].append(self._column(view))

    def replace_column(self):
        _, view = self.random.choice(self.views())
        view["columns"] = [*view["columns"][1:], self._column(view)]
        self._mend_references()

    def add_association(self):
        if len(self.views()) > 1:
            ends = self.random.sample(self.views(), 2)
            left, right = (
                {"view": [database, view["name"]], "role": "part", "multiplicity": "1"} for database, view in ends
            )
            association = {
                "name": self._name("k"),
                "referential": True,
                "left": left | {"principal": True},
                "right": right,
            }
            association["mappings"] = [[view["columns"][-1]["name"] for _, view in ends]]
            self.world.database(ends[0][0])["associations"].append(association)

    def drop_association(self):
        if self.associations():
            database, association = self.random.choice(self.associations())
            self.world.database(database)["associations"].remove(association)

    def repoint_datasource(self):
        datasource = self._datasource(self.random.choice(self.views())[0])
        datasource["uri"] = _uri(NEW_HOST if datasource["uri"] == _uri(SCANNED_HOST) else SCANNED_HOST)

    def rename_view(self):
        self._rename([view for _, view in self.views()])

    def rename_column(self):
        self._rename([column for _, view in self.views() for column in view["columns"]])

    def rename_association(self):
        self._rename([association for _, association in self.associations()])

    def _rename(self, elements):
        if names := [element["name"] for element in elements if stem(element["name"]) == element["name"]]:
            old = self.random.choice(names)
            self.world.estate = json.loads(json.dumps(self.world.estate).replace(f'"{old}"', f'"{old}{RENAMED}"'))

    def _mend_references(self):
        """Denodo lets nothing refer to a view or column that is gone. A view with inputs takes a column from one."""
        columns = [
            [database, view["name"], each["name"]] for database, view in self.views() for each in view["columns"]
        ]
        views = [column[:2] for column in columns]
        for _, view in self.views():
            view["dependsOn"] = [each for each in view["dependsOn"] if each in views]
            for column in view["columns"]:
                column["from"] = [each for each in column["from"] if each in columns and each[:2] in view["dependsOn"]]
            if view["dependsOn"] and not any(column["from"] for column in view["columns"]):
                view["columns"][0]["from"] = [next(each for each in columns if each[:2] in view["dependsOn"])]
        for database, association in self.associations():
            ends = zip((association["left"], association["right"]), association["mappings"][0], strict=True)
            if any([*end["view"], column] not in columns for end, column in ends):
                self.world.database(database)["associations"].remove(association)

    def _database(self, name):
        if name not in (database["name"] for database in self.world.estate["databases"]):
            datasource = {"name": "shop", "kind": "jdbc", "adapter": "sqlserver", "uri": _uri(SCANNED_HOST)}
            database = {"name": name, "datasources": [datasource], "views": [], "associations": []}
            self.world.estate["databases"].append(database)
        return self.world.database(name)

    def _datasource(self, database):
        return self.world.database(database)["datasources"][0]

    def _column(self, view):
        name = self._name("c")
        origins = [[*each, self.random.choice(self.world.view(*each)["columns"])["name"]] for each in view["dependsOn"]]
        origins = self.random.sample(origins, min(len(origins), self.random.choice([0, 1, 1, 2])))
        return {"name": name, "from": origins, "sourceColumn": name.upper(), "tags": self._tags()}

    def _tags(self):
        return self.random.sample(["pii", "raw", "x y"], self.random.choice([0, 0, 1, 2]))

    def _name(self, start):
        return f"{start}{next(self._numbers)}"
