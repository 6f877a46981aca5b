"""Estates of any size: 20 columns a view, 40% base views, three layers of derived ones, and some tags."""

import random

COLUMNS = 20
CLASSIFICATION = "MICROSOFT.PERSONAL.EMAIL"
SOURCES = {
    "sales": ("sqlserver", "jdbc:sqlserver://shop.database.windows.net:1433;databaseName=shop"),
    "finance": ("oracle", "jdbc:oracle:thin:@//erp.example.com:1521/erp"),
    "people": ("postgresql", "jdbc:postgresql://hr.example.com:5432/hr"),
    "web": ("mysql", "jdbc:mysql://web.example.com:3306/web"),
}


def make_estate(views):
    """The same size always gives the same estate. One derived view in ten also reads a view of another database."""
    dice, names = random.Random(views), list(SOURCES)
    databases = {
        name: {
            "name": name,
            "datasources": [{"name": "source", "kind": "jdbc", "adapter": adapter, "uri": uri}],
            "views": [],
        }
        for name, (adapter, uri) in SOURCES.items()
    }
    below = {}
    for layer, share in enumerate((0.4, 0.2, 0.2, 0.2)):
        made = {name: [] for name in names}
        for number in range(round(views * share)):
            database, name = names[number % len(names)], f"layer{layer}_view{number}"
            if layer:
                other = dice.choice(names) if dice.random() < 0.1 else database
                inputs = sorted({(home, dice.choice(below[home])) for home in (database, other)})
                view = _derived(inputs, dice)
            else:
                view = _base(database, name)
            for column in view["columns"]:
                column["description"] = f"The {column['name']} of {name}" if dice.random() < 0.3 else None
                column["tags"] = ["pii"] if dice.random() < 0.02 else []
            view |= {"name": name, "folder": f"/layer{layer}", "tags": ["gold"] if dice.random() < 0.1 else []}
            databases[database]["views"].append(view)
            made[database].append(name)
        below = made
    return {"tags": [{"name": "pii"}, {"name": "gold"}], "databases": list(databases.values())}


def _base(database, name):
    return {
        "kind": "base",
        "datasource": {"database": database, "name": "source", "kind": "jdbc"},
        "source": {"schema": "dbo", "table": name},
        "columns": [{"name": f"column{n}", "type": "text", "sourceColumn": f"COLUMN{n}"} for n in range(COLUMNS)],
    }


def _derived(inputs, dice):
    columns = [
        {"name": f"column{n}", "type": "text", "from": [[*dice.choice(inputs), f"column{n}"]]} for n in range(COLUMNS)
    ]
    for column in columns[-2:]:
        column["expression"] = f"upper({column['name']})"
    return {"kind": "derived", "dependsOn": [list(ref) for ref in inputs], "columns": columns}


def add_column(estate):
    """Adds a column to a derived view that others are built on. That is the most expensive one-column change."""
    views = estate["databases"][0]["views"]
    _, name = next(ref for ref in views[-1]["dependsOn"] if ref[0] == estate["databases"][0]["name"])
    view = next(view for view in views if view["name"] == name)
    view["columns"].append({"name": "added", "type": "text", "from": [[*view["dependsOn"][0], "column0"]]})


def with_scanned_sources(estate):
    """Puts every source on PostgreSQL. Returns each base view's table, as a scan would write it, with its columns.

    One column in twenty has a classification.
    """
    dice, tables = random.Random(0), []
    for database in estate["databases"]:
        host = f"{database['name']}.example.com:5432"
        database["datasources"][0] |= {"adapter": "postgresql", "uri": f"jdbc:postgresql://{host}/app"}
        for view in (view for view in database["views"] if view["kind"] == "base"):
            name = f"postgresql://servers/{host}/dbs/app/schemas/dbo/tables/{view['name']}"
            table = {"typeName": "postgresql_table", "guid": "-1", "attributes": {"qualifiedName": name, "name": name}}
            columns = [
                {
                    "typeName": "postgresql_table_column",
                    "attributes": {"qualifiedName": f"{name}#{column['sourceColumn']}", "name": column["sourceColumn"]},
                    "relationshipAttributes": {"table": {"guid": "-1"}},
                    "classifications": [{"typeName": CLASSIFICATION, "propagate": False}] * (dice.random() < 0.05),
                }
                for column in view["columns"]
            ]
            tables.append([table, *columns])
    return tables
