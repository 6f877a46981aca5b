"""Three other ways to fill an empty catalog: `python -m benchmarks.baselines A|B|C SETTINGS`.

A is a plain pyapacheatlas script at its best: parents first, links inline, every batch full, no diff.
B writes the entities likewise, and then makes one call for each relationship, as Denodo's manual describes.
C is A with 8 threads: it reads the databases side by side, and sends a batch as soon as its links allow.
None reads sources, keys or column lineage.
"""

import itertools
import sys
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import urlsplit

import javaproperties
import psycopg2
from azure.identity import ClientSecretCredential
from psycopg2.extras import RealDictCursor
from pyapacheatlas.auth.azcredential import AzCredentialWrapper
from pyapacheatlas.core import AtlasClient

from metamodel import Kind, Metamodel

BATCH, THREADS = 50, 8


def read_denodo(settings, threads):
    """Returns each asset's kind, attributes, links and labels, by qualified name."""
    port = urlsplit(settings["denodo.url"].removeprefix("jdbc:")).port
    sign_in = {"user": settings["denodo.username"], "password": settings["denodo.password"]}

    def connect():
        connection = psycopg2.connect(host="127.0.0.1", port=port, dbname="admin", **sign_in)
        connection.autocommit = True
        return connection.cursor(cursor_factory=RealDictCursor)

    cursor = connect()
    cursor.execute("LIST DATABASES")
    names = [row["name"] for row in cursor.fetchall()]
    with ThreadPoolExecutor(threads) as pool:
        parts = pool.map(lambda db: read_database(connect(), db), names)
    assets = {name: asset for part in parts for name, asset in part.items()}
    for name, (_, attributes, links, _) in list(assets.items()):
        if inputs := links.get("dependencies"):
            attributes = {"qualifiedName": f"{name}/lineage", "name": attributes["name"]}
            assets[f"{name}/lineage"] = Kind.PROCESS, attributes, {"inputs": inputs, "outputs": [name]}, []
    return assets


def read_database(cursor, db):
    assets = {}

    def rows(procedure, database, key="input_database_name", more=""):
        cursor.execute(f"SELECT * FROM {procedure}() WHERE {key} = %s{more}", [database])
        return cursor.fetchall()

    def add(name, kind, attributes, **links):
        assets[name] = kind, {"qualifiedName": name, **attributes}, defaultdict(list, links), []

    add(db, Kind.DATABASE, {"name": db, "vdbname": db})
    for row in rows("GET_ELEMENTS", db, more=" AND input_type = 'DataSources'"):
        add(f"{db}/sources/{row['name']}", Kind.DATASOURCE, {"name": row["name"], "vdbName": db}, db=db)
    for row in rows("GET_VIEWS", db):
        attributes = {key: row[key] for key in ("name", "folder", "description")} | {"vdbName": db}
        add(f"{db}/{row['name']}", Kind.VIEW, attributes, db=db)
    for row in rows("GET_VIEW_COLUMNS", db):
        view = f"{db}/{row['view_name']}"
        attributes = {"name": row["column_name"], "vdbName": db, "viewName": row["view_name"]}
        attributes |= {"data_type": row["column_vdp_type"], "description": row["column_remarks"]}
        add(f"{view}#{row['column_name']}", Kind.COLUMN, attributes, view=view)
    for row in rows("GET_VIEW_TAGS", db):
        assets["#".join(filter(None, (f"{db}/{row['view_name']}", row["column_name"])))][3].append(row["tag_name"])
    for row in rows("VIEW_DEPENDENCIES", db, "input_view_database_name", " AND depth = 1"):
        if row["view_database_name"] == db:
            links, other = assets[f"{db}/{row['view_name']}"][2], row["dependency_database_name"]
            if row["dependency_type"].endswith("Datasource"):
                links["datasource"] = f"{other}/sources/{row['dependency_name']}"
            elif (used := f"{other}/{row['dependency_name']}") not in links["dependencies"]:
                links["dependencies"].append(used)
    return assets


def as_list(target):
    return target if isinstance(target, list) else [target]


def sorter_of(assets):
    return TopologicalSorter(
        {name: [linked for target in asset[2].values() for linked in as_list(target)] for name, asset in assets.items()}
    )


def upload(client, metamodel, assets, batch, guids, inline=True):
    """Adds the new entities' guids to `guids`."""
    placeholders = {name: f"-{number}" for number, name in enumerate(batch, start=1)}

    def reference(name):
        return {"guid": placeholders.get(name) or guids[name], "typeName": metamodel.type_name(assets[name][0])}

    bodies = []
    for name in batch:
        kind, attributes, links, labels = assets[name]
        related = {
            end: list(map(reference, target)) if isinstance(target, list) else reference(target)
            for end, target in links.items()
            if inline or kind is Kind.PROCESS
        }
        body = {"typeName": metamodel.type_name(kind), "guid": placeholders[name], "attributes": attributes}
        bodies.append(body | {"relationshipAttributes": related, "labels": labels})
    assigned = client.upload_entities(bodies)["guidAssignments"]
    guids |= {name: assigned[placeholders[name]] for name in batch}
    return batch


def write_in_turn(client, metamodel, assets, inline):
    order, guids = iter(sorter_of(assets).static_order()), {}
    while batch := list(itertools.islice(order, BATCH)):
        upload(client, metamodel, assets, batch, guids, inline)
    return guids


def write_side_by_side(client, metamodel, assets):
    sorter, guids, ready, running = sorter_of(assets), {}, [], set()
    sorter.prepare()
    with ThreadPoolExecutor(THREADS) as pool:
        while sorter.is_active():
            # Views go first, because the most waits for them.
            ready = sorted([*ready, *sorter.get_ready()], key=lambda name: assets[name][0] is not Kind.VIEW)
            while ready and len(running) < THREADS:
                running.add(pool.submit(upload, client, metamodel, assets, ready[:BATCH], guids))
                del ready[:BATCH]
            done, running = wait(running, return_when=FIRST_COMPLETED)
            sorter.done(*(name for future in done for name in future.result()))


def main(method, settings_file):
    settings = javaproperties.loads(Path(settings_file).read_text())
    endpoint, ca_file = settings["purview.endpoint"], settings["purview.ca-file"]
    app = (settings[f"purview.{key}"] for key in ("tenant.id", "client.id", "client.secret"))
    credential = ClientSecretCredential(
        *app, authority=endpoint, disable_instance_discovery=True, connection_verify=ca_file
    )
    client = AtlasClient(f"{endpoint}/catalog/api/atlas/v2", AzCredentialWrapper(credential), requests_verify=ca_file)
    metamodel = Metamodel(f"baseline_{method}")
    definitions = metamodel.definitions()
    for relationship in definitions["relationshipDefs"] if method == "B" else ():
        relationship["relationshipCategory"], relationship["endDef1"]["isContainer"] = "ASSOCIATION", False
    client.upload_typedefs(definitions)

    if method == "C":
        write_side_by_side(client, metamodel, read_denodo(settings, THREADS))
        return
    assets = read_denodo(settings, threads=1)
    guids = write_in_turn(client, metamodel, assets, inline=method == "A")
    for name, (kind, _, links, _) in assets.items() if method == "B" else ():
        for end, target in links.items() if kind is not Kind.PROCESS else ():
            for linked in as_list(target):
                first, second = (name, linked) if end == "dependencies" else (linked, name)
                ends = {
                    key: {"guid": guids[each], "typeName": metamodel.type_name(assets[each][0])}
                    for key, each in (("end1", first), ("end2", second))
                }
                client.upload_relationship(
                    {"typeName": metamodel.relationship_name(kind.ends[end].relationship), **ends}
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
