"""Runs the two simulators in a process of their own."""

import gc
import json
import multiprocessing
import os
import signal
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load import Load
from bridge.cli.sandbox import catalog_settings, driver_jar, sandbox_properties
from bridge.config.keys import known_key
from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.purview import PurviewSimulator
from bridge.sources.java import find_java

_SETTLING_SECONDS = 2.1
"""The simulator reads a changed file at each query for two seconds, in case it changes again."""


def variables():
    return {name: value for name, value in os.environ.items() if not known_key(name)} | {"NO_PROXY": "*"}


def route():
    return "jdbc" if driver_jar() and find_java() else "postgresql"


class Servers:
    def __init__(self, folder, pipe):
        self.config, self._estate, self._pipe = folder / "application.properties", folder / "estate.json", pipe
        self.process_id = None

    def save(self, estate):
        self._estate.write_text(json.dumps(estate))

    def change(self, estate):
        """Returns once the simulator has loaded the new estate, which is no part of a sync's time."""
        self.save(estate)
        self._pipe.send("load")
        self._pipe.recv()

    def counts(self):
        """Returns the counts of requests and queries since the last call."""
        self._pipe.send("counts")
        return self._pipe.recv()

    def scan(self, tables):
        """Puts other tools' entities into the catalog, one request for each list."""
        self._pipe.send(tables)
        self._pipe.recv()

    @contextmanager
    def frozen(self):
        """Meanwhile the simulators take connections, and answer nothing."""
        os.kill(self.process_id, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.process_id, signal.SIGCONT)

    def holdings(self):
        """How many entities and links the catalog has."""
        self._pipe.send("holdings")
        return self._pipe.recv()


@contextmanager
def running_servers(estate, *, jdbc=True, quirks=(), **load):
    """With `jdbc`, the settings use JDBC if Java and the jar are installed. `quirks` are Purview's."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with TemporaryDirectory() as name:
        servers = Servers(Path(name), ours)
        servers.save(estate)
        process = context.Process(target=_serve, args=(Path(name), theirs, jdbc, dict(quirks), load), daemon=True)
        process.start()
        servers.process_id = process.pid
        theirs.close()
        try:
            ours.recv()
            yield servers
        finally:
            process.kill()
            process.join()


def _serve(folder, pipe, jdbc, quirks, options):
    # A pause here, or a wait for another thread, would be taken for the client's time.
    gc.disable()
    sys.setswitchinterval(0.0002)
    with DenodoSimulator(folder / "estate.json") as denodo, PurviewSimulator(folder) as purview:
        purview.quirks = replace(purview.quirks, **quirks)
        load = Load(denodo, purview, **options)
        jar = driver_jar() if jdbc and route() == "jdbc" else None
        (folder / "application.properties").write_text(sandbox_properties(denodo, catalog_settings(purview), jar))
        pipe.send("ready")
        while question := pipe.recv():
            for entities in question if isinstance(question, list) else ():
                status, reply = purview.call("POST", "/atlas/v2/entity/bulk", {"entities": entities})
                assert status == 200, reply
            for _ in range(2) if question == "load" else ():
                denodo.log_in(denodo.user, denodo.password, "admin")
                time.sleep(_SETTLING_SECONDS)
            pipe.send(load.take_counts() if question != "holdings" else _holdings(purview))


def _holdings(purview):
    counts = Counter()
    for entity in purview.entities():
        if not entity["typeName"].endswith("_server"):
            links = {name: value for name, value in entity["relationshipAttributes"].items() if name != "server"}
            counts.update(entities=1, link_ends=sum(len(end) if isinstance(end, list) else 1 for end in links.values()))
    return dict(counts)
