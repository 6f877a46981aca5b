"""How long the console's pages take on a large estate, and with a catalog that hangs."""

import json
import re
import statistics
import sys
import time

from benchmarks.commands import running_service
from benchmarks.estates import COLUMNS, make_estate
from benchmarks.servers import running_servers

SEARCHES = ("layer2_view17", "pii", "column7", "the column7 layer1", "column", "c", "")
"""From one hit to a hit in every column."""
_HALTED_VIEWS = 10_000 // (COLUMNS + 1) + 1


def measure_console(views=10_000):
    estate = make_estate(views)
    with running_servers(estate) as servers, running_service(servers) as service:
        service.post("/api/sync", json={"databases": ["*"]}).raise_for_status()
        # They are base views, so that each has much downstream.
        database = estate["databases"][0]
        dropped = {view["name"] for view in database["views"][:_HALTED_VIEWS]}
        for each in estate["databases"]:
            each["views"] = [_without(view, dropped) for view in each["views"] if view["name"] not in dropped]
        servers.change(estate)
        halt = service.post("/api/sync", json={"databases": ["*"]}).json()
        if halt["status"] != "halted":
            sys.exit(f"The sync did not halt: {json.dumps(halt)[:500]}")

        signed_in = service.post("/console/sign-in", data={"token": service.token}, allow_redirects=False)
        service.headers["Cookie"] = signed_in.headers["Set-Cookie"].partition(";")[0]
        view = f"/console/view?database={database['name']}&view={database['views'][-1]['name']}"
        figures = {
            "searches": {
                text: _seconds(service, f"/console/search?q={text}", "[1-9][0-9,]* found") for text in SEARCHES
            },
            "halted_assets": len(halt["obsoleteAssets"]),
            "halt": _seconds(service, f"/console/runs/{halt['runId']}", "What is at stake"),
            "view": _seconds(service, view, "Recent changes"),
        }
        with servers.frozen():
            return figures | {"catalog_hangs": _seconds(service, view, "has not answered", runs=1)}


def _without(view, dropped):
    """The view, with no trace of the dropped inputs."""
    if "dependsOn" in view:
        view["dependsOn"] = [ref for ref in view["dependsOn"] if ref[1] not in dropped]
        for column in view["columns"]:
            column["from"] = [ref for ref in column["from"] if ref[1] not in dropped]
    return view


def _seconds(service, path, expected, runs=5):
    times = []
    for _ in range(runs):
        started = time.monotonic()
        page = service.get(path).text
        times.append(time.monotonic() - started)
        if not re.search(expected, page):
            sys.exit(f'{path} does not say "{expected}".')
    return round(statistics.median(times), 3)
