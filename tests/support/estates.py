"""What a catalog must hold for an estate."""

from urllib.parse import quote

from tests.support.world import PREFIX, view_name

# Databases, data sources, views, columns view edges and column edges.
FIGURES = {
    "training": (1, 10, 70, 683, 53, 310),
    "bank": (4, 9, 48, 346, 33, 226),
    "unicode": (1, 2, 13, 53, 3, 8),
    "awkward": (3, 5, 13, 26, 6, 6),
}


def name_of(database, view):
    return view_name(quote(database, safe=""), quote(view, safe=""))


def assert_catalog_holds_the_estate(world):
    catalog = world.catalog()
    edges = 0
    for database in world.estate["databases"]:
        for view in database["views"]:
            name = name_of(database["name"], view["name"])
            found = catalog[name]
            inputs = sorted(name_of(*other) for other in view.get("dependsOn") or ())
            edges += len(inputs)
            assert found["links"].get("dependencies", []) == inputs
            assert found["links"].get("outputFromProcesses", []) == ([f"{name}/lineage"] if inputs else [])
            if inputs:
                assert catalog[f"{name}/lineage"]["links"] == {"inputs": inputs, "outputs": [name]}
            assert [found["attributes"].get(key) for key in ("viewType", "folder", "description")] == [
                view["kind"],
                view["folder"],
                view["description"] or None,
            ]
            if source := view.get("datasource"):
                parts = (source["database"], "datasources", source["kind"], source["name"])
                assert found["links"]["datasource"] == ["/".join([PREFIX, *(quote(p, safe="") for p in parts)])]
            assert len(found["links"]["columns"]) == len(view["columns"])
            for position, column in enumerate(view["columns"], start=1):
                stored = catalog[f"{name}#{quote(column['name'], safe='')}"]["attributes"]
                assert [stored.get(key) for key in ("name", "data_type", "position", "description")] == [
                    column["name"],
                    column["type"] or "text",
                    position,
                    column["description"] or None,
                ]
                assert stored.get("nullable", False) == column["nullable"]
    assert world.column_edges() == sorted(
        (name_of(*origin[:2]), origin[2], name_of(database["name"], view["name"]), column["name"])
        for database in world.estate["databases"]
        for view in database["views"]
        for column in view["columns"]
        for origin in column.get("from") or ()
    )
    return edges
