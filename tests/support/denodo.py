"""Starts a simulated Denodo and talks to it through psycopg2."""

import json
from contextlib import closing, contextmanager

import psycopg2

from bridge.sandbox.denodo import DenodoSimulator, Quirks
from tests.support.paths import ROOT

AWKWARD = ROOT / "tests" / "data" / "awkward.json"


def login(server, **overrides):
    account = {"user": server.user, "password": server.password, "dbname": "admin"}
    return {"host": "127.0.0.1", "port": server.port, **account, **overrides}


class Client:
    def __init__(self, server, **overrides):
        self.server = server
        self.connection = psycopg2.connect(**login(server, **overrides))
        self.connection.autocommit = True

    def close(self):
        self.connection.close()

    def records(self, text, *parameters):
        with self.connection.cursor() as cursor:
            cursor.execute(text, parameters or None)
            if cursor.description is None:
                return []
            labels = [column.name for column in cursor.description]
            return [dict(zip(labels, row, strict=True)) for row in cursor]

    def rows(self, text, *parameters):
        """Sorted, since the server promises no order."""
        return sorted((tuple(record.values()) for record in self.records(text, *parameters)), key=repr)

    def values(self, text, *parameters):
        return [value for (value,) in self.rows(text, *parameters)]


@contextmanager
def serving(path=AWKWARD, grants=None, **quirks):
    with DenodoSimulator(path, quirks=Quirks(**quirks)) as server, closing(Client(server)) as client:
        server.grants = grants
        yield client


def write_estate(folder, *views, associations=(), **top):
    """One database, `db`, with one JDBC data source, `src`."""
    datasources = [{"name": "src", "kind": "jdbc"}]
    database = {"name": "db", "datasources": datasources, "views": views, "associations": associations}
    path = folder / "estate.json"
    path.write_text(json.dumps({"databases": [database], **top}))
    return path


def base(name, *columns, **keys):
    columns = [{"name": column} for column in columns]
    return {"name": name, "kind": "base", "datasource": {"name": "src"}, "columns": columns, **keys}


def derived(name, inputs, columns=None, **keys):
    """`columns` maps each name to its origins, written `view.column`."""
    columns = [
        {"name": column, "from": [["db", *origin.split(".")] for origin in origins], "expression": f"f({column})"}
        for column, origins in (columns or {}).items()
    ]
    return {"name": name, "kind": "derived", "dependsOn": [["db", view] for view in inputs], "columns": columns, **keys}
