"""Measures scans of a real PostgreSQL, and Kafka beside REST on a real Atlas."""

import json
import os
from contextlib import closing
from urllib.parse import urlsplit

import psycopg2

from benchmarks.commands import BRIDGE, median_run, run, timed
from benchmarks.estates import make_estate
from benchmarks.servers import running_servers
from tests.support.atlas.server import running_atlas
from tests.support.databases import running_postgresql

COLUMNS = 20
KAFKA_VIEWS = 50


def defines(settings):
    return [f"-D{key}={value}" for key, value in settings.items()]


def create_tables(database, number):
    """Each has a primary key with its index, and a foreign key to the table before it."""
    columns = ", ".join(f"c{column} text" for column in range(COLUMNS - 2))
    database.new_database().run(
        *(
            f"CREATE TABLE t{table} (id int PRIMARY KEY, earlier int REFERENCES t{max(table - 1, 0)}, {columns})"
            for table in range(number)
        )
    )


def transactions(database):
    """Each query of a scan is a transaction of its own, so PostgreSQL counts them."""
    with closing(psycopg2.connect(host="127.0.0.1", port=database.port, user="postgres")) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT xact_commit FROM pg_stat_database WHERE datname = %s", [database.name])
        return cursor.fetchone()[0]


def two_scans(database, tables):
    create_tables(database, tables)
    figures = {}
    with running_servers(make_estate(0)) as servers:
        for step in ("first", "unchanged"):
            before = transactions(database)
            words = [*BRIDGE, "scan", "erp", "--config", servers.config, *defines(database.settings())]
            figures[step] = run(servers, words) | {"queries": transactions(database) - before}
    return figures


def measure_scans():
    with running_postgresql() as database:
        small, large = two_scans(database, 500), two_scans(database, 5000)
    ratios = {step: round(large[step]["seconds"] / small[step]["seconds"], 1) for step in small}
    return {"500": small, "5000": large, "times_longer": ratios}


def measure_kafka():
    """Each first sync goes to a new prefix. They take turns, after a round that warms Atlas up."""
    os.environ["NO_PROXY"] = "*"
    runs = {"rest": [], "kafka": []}
    with running_atlas() as variables, running_servers(make_estate(KAFKA_VIEWS)) as servers:
        url, folder = urlsplit(variables["ATLAS_TEST_URL"]), servers.config.parent
        atlas = {
            "catalog.kind": "atlas",
            "atlas.url": f"http://127.0.0.1:{url.port}",
            "atlas.username": url.username,
            "atlas.password": url.password,
        }
        for number in range(4):
            for way, brokers in (("rest", ""), ("kafka", variables["KAFKA_TEST_SERVER"])):
                own = {"prefix.qualified.name": f"denodo://{way}{number}", "atlas.kafka.bootstrap.servers": brokers}
                words = [*BRIDGE, "sync", "--config", servers.config, "--database", "*", "--new-prefix", "--json"]
                figures = timed([*words, *defines(atlas | own)], folder)
                runs[way].append(figures | {"created": _created((folder / "output").read_text())})
    return {way: median_run(figures[1:]) for way, figures in runs.items()}


def _created(output):
    reply, _ = json.JSONDecoder().raw_decode(output[output.index("{") :])
    return sum(counts["created"] for counts in reply.values() if isinstance(counts, dict) and "created" in counts)
