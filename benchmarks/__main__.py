"""Runs the measures, and sets the figures beside their goals."""

import argparse
import json
import os
import platform
import sys

from benchmarks.measures import MEASURES
from benchmarks.servers import route


def rows(figures):
    """Each measure, what was found, and whether that meets its goal, if it has one."""
    if found := figures.get("help"):
        yield "--help", f"{found['seconds']} s", found["seconds"] < 0.4
    for key, title, goal in (("a", "1,000 views against A", 3), ("b", "100 views against B", 25)):
        if found := figures.get(key):
            text = (
                f"{found['bridge']['seconds']} s to {found['baseline']['seconds']} s: {found['times_faster']}x faster"
            )
            yield title, text, found["times_faster"] >= goal
    for title, found in (("command", figures.get("a", {}).get("bridge")), ("service", figures.get("service"))):
        if found:
            ratio = found["seconds"] / found["floor_seconds"]
            text = f"{found['seconds']} s to {found['floor_seconds']} s: {ratio:.2f}x"
            yield f"1,000 views against the floor, {title}", text, ratio <= 1.5
    if found := figures.get("serialised"):
        yield "1,000 views, one write at a time for a parent", f"{found['seconds']} s", None
    if found := figures.get("scale"):
        for views in (1000, 10_000):
            first, same, changed = found[str(views)].values()
            yield f"{views:,} views with column lineage", f"{first['seconds']} s", None
            text = "{seconds} s, {writes} writes, {view_queries} view queries, {requests} requests".format_map(same)
            yield (
                "  again, unchanged",
                text,
                not same["writes"] + same["view_queries"] and same["requests"] <= views / 20 + 30,
            )
            yield "  one column added", f"{changed['seconds']} s, {changed['writes']} writes", changed["writes"] <= 2
        ratios, peak = found["times_longer"], max(one["megabytes"] for one in found["10000"].values())
        text = ", ".join(f"{step} {ratio}x" for step, ratio in ratios.items())
        yield "1,000 to 10,000 views", text, max(ratios.values()) <= 12
        yield "  peak memory", f"{peak} MiB", peak * 2**20 < 10**9
    if found := figures.get("exports"):
        text = f"{found['1000']['seconds']} s to {found['10000']['seconds']} s: {found['times_longer']}x"
        yield "Reading an export of 1,000 and of 10,000 views", text, found["times_longer"] <= 12
        yield "  its best and worst round", f"{min(found['rounds'])}x and {max(found['rounds'])}x", None
        yield "  function calls", f"{found['times_the_calls']}x", found["times_the_calls"] <= 12
    for rate, found in figures.get("quota", {}).items():
        text = f"{found['used']:.1%} used, {found['share_throttled']:.1%} throttled"
        yield f"A quota of {rate} a second", text, found["used"] >= 0.9 and found["share_throttled"] < 0.02


def main():
    parser = argparse.ArgumentParser("bin/benchmark", description="All measures take about half an hour.")
    parser.add_argument("--only", action="append", choices=MEASURES, help="run just this measure; repeat for more")
    parser.add_argument("--json", action="store_true", help="print all figures as JSON")
    options = parser.parse_args()
    figures = {
        "machine": {
            "system": platform.system(),
            "cores": os.cpu_count(),
            "python": platform.python_version(),
            "route": route(),
        }
    }
    for name in options.only or MEASURES:
        print(f"Measuring {name}", file=sys.stderr, flush=True)
        figures[name] = MEASURES[name]()
    if options.json:
        print(
            json.dumps(
                figures | {"missed": [title.strip() for title, _, met in rows(figures) if met is False]}, indent=2
            )
        )
        return
    print("Both servers are simulated.", ", ".join(f"{key}: {value}" for key, value in figures["machine"].items()))
    for title, text, met in rows(figures):
        print(f"{title:48}{text:60}{'' if met is None else 'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
