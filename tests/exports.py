"""Exports for tests: the shared ones, and small ones written on the spot."""

import json

from bridge.estate import UNKNOWN
from bridge.vql.export import read_export
from tests.support import shared_file

SHARED = ("training", "bank", "unicode")
CANARY = "canary-not-a-secret"

SHOP = f"""
CREATE OR REPLACE DATABASE shop 'What we sell';
CONNECT DATABASE shop;
CREATE OR REPLACE DATASOURCE JDBC ds
    DATABASEURI = 'jdbc:postgresql://db.example.com:5432/shop?password={CANARY}'
    USERNAME = 'app' USERPASSWORD = '{CANARY}' ENCRYPTED DATABASENAME = 'postgresql';
CREATE OR REPLACE WRAPPER JDBC a DATASOURCENAME=ds SCHEMANAME='public' RELATIONNAME='A'
    OUTPUTSCHEMA (id = 'ID' :'java.lang.Integer' (OPT) NOT NULL, x = 'X' :'java.lang.String', y = 'Y');
CREATE OR REPLACE TYPE line AS REGISTER OF (id:int, sku:text);
CREATE OR REPLACE TYPE lines AS ARRAY OF line;
CREATE OR REPLACE TYPE detail AS REGISTER OF (note:text, items:lines);
CREATE OR REPLACE TABLE a I18N us_pst (id:int (notnull, description = 'The key') TAGS (pii), x:text, y:text)
    FOLDER = '/Base' PRIMARY KEY ('id') CACHE OFF
    ADD SEARCHMETHOD a (I18N us_pst CONSTRAINTS (ADD id (any) OPT ANY) OUTPUTLIST (id, x, y) WRAPPER (jdbc a));
CREATE OR REPLACE TABLE b I18N us_pst (id:int, z:long, items:lines, detail:detail);
"""


def twin(name):
    return json.loads(shared_file(f"estates/{name}.json").read_bytes())


def read_text(folder, text, **options):
    (folder / "export.vql").write_text(text, "utf-8")
    return read_export(folder / "export.vql", **options)


def views_of(export):
    return {view.name: view for database in export.databases for view in database.views}


def lineage(view):
    """Each column's origins, as in `a.id b.id`. A question mark where they are unknown."""
    return {
        column.name: "?" if column.origins is UNKNOWN else " ".join(f"{o.view.name}.{o.name}" for o in column.origins)
        for column in view.columns
    }


def sync_export(world, export, *databases, **request):
    """`export` is a path, or the text of one."""
    if isinstance(export, str):
        (world.folder / "export.vql").write_text(export, "utf-8")
    world.overrides["denodo.url"] = "file:export.vql" if isinstance(export, str) else export.as_uri()
    try:
        return world.sync(*databases, **request)
    finally:
        del world.overrides["denodo.url"]
