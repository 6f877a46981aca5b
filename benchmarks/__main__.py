"""Runs the measures, and prints each figure with whether it meets its goal."""

import argparse
import json
import os
import platform
import sys
from functools import partial
from pathlib import Path

from benchmarks.measures import MEASURES, REPORTS
from benchmarks.servers import route
from benchmarks.shapes import SHAPES


def rows(figures):
    """Yields each measure's title, its result, and whether that meets the goal (None if there is no goal)."""
    if result := figures.get("help"):
        yield "--help", f"{result['seconds']} s", result["seconds"] < 0.4
    for key, title, goal in (("a", "1,000 views against A", 3), ("b", "100 views against B", 25)):
        if result := figures.get(key):
            bridge, baseline = result["bridge"]["seconds"], result["baseline"]["seconds"]
            text = f"{bridge} s to {baseline} s: {result['times_faster']}x faster"
            yield title, text, result["times_faster"] >= goal
    for title, result in (("command", figures.get("a", {}).get("bridge")), ("service", figures.get("service"))):
        if result:
            ratio = result["seconds"] / result["floor_seconds"]
            text = f"{result['seconds']} s to {result['floor_seconds']} s: {ratio:.2f}x"
            yield f"1,000 views against the floor, {title}", text, ratio <= 1.5
    if result := figures.get("serialised"):
        yield "1,000 views, one write at a time for a parent", f"{result['seconds']} s", None
    if result := figures.get("scale"):
        for views in (1000, 10_000):
            first, same, changed = result[str(views)].values()
            yield f"{views:,} views with column lineage", f"{first['seconds']} s", None
            text = "{seconds} s, {writes} writes, {view_queries} view queries, {requests} requests".format_map(same)
            yield (
                "  again, unchanged",
                text,
                not same["writes"] + same["view_queries"] and same["requests"] <= views / 20 + 30,
            )
            yield "  one column added", f"{changed['seconds']} s, {changed['writes']} writes", changed["writes"] <= 2
        ratios, peak = result["times_longer"], max(step["megabytes"] for step in result["10000"].values())
        text = ", ".join(f"{step} {ratio}x" for step, ratio in ratios.items())
        yield "1,000 to 10,000 views", text, max(ratios.values()) <= 12
        yield "  peak memory", f"{peak} MiB", peak * 2**20 < 10**9
    if result := figures.get("sensitive"):
        plain, propagating = result["plain"]["seconds"], result["propagating"]["seconds"]
        text = f"{plain} s to {propagating} s: {propagating / plain - 1:+.0%}, {result['propagating']['writes']} writes"
        yield "Propagation in an unchanged sync of 10,000 views", text, propagating <= 1.2 * plain
        for name in REPORTS:
            yield f"  report {name}", f"{result[name]['seconds']} s", result[name]["seconds"] <= propagating
    if result := figures.get("exports"):
        text = f"{result['1000']['seconds']} s to {result['10000']['seconds']} s: {result['times_longer']}x"
        yield "Reading an export of 1,000 and of 10,000 views", text, result["times_longer"] <= 12
        yield "  its best and worst round", f"{min(result['rounds'])}x and {max(result['rounds'])}x", None
        yield "  function calls", f"{result['times_the_calls']}x", result["times_the_calls"] <= 12
    for rate, result in figures.get("quota", {}).items():
        text = f"{result['used']:.1%} used, {result['share_throttled']:.1%} throttled"
        yield f"A quota of {rate} a second", text, result["used"] >= 0.9 and result["share_throttled"] < 0.02
    for name, result in figures.get("shapes", {}).items():
        title = f"{name}, {result['size']:,} to {10 * result['size']:,} {result['unit']}"
        yield title, result.get("failure") or _growth(result), result["met"]


def _growth(result):
    seconds = "{small:.2f} to {large:.1f} s: {times}x".format_map(result["cpu_seconds"])
    return seconds + "; {small:.0f} to {large:.0f} MiB: {times}x".format_map(result["megabytes"])


def main():
    parser = argparse.ArgumentParser(
        "bin/benchmark", description="All measures take about an hour. A missed goal gives exit code 1."
    )
    parser.add_argument("--only", action="append", choices=MEASURES, help="run just this measure; repeat for more")
    parser.add_argument("--json", action="store_true", help="print all figures as JSON")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="with --only shapes: run just this shape")
    parser.add_argument("--bridge", type=Path, metavar="DIR", help="with --only shapes: measure this checkout's bridge")
    options = parser.parse_args()
    if (options.shape or options.bridge) and options.only != ["shapes"]:
        parser.error("--shape and --bridge need --only shapes")
    if options.bridge and not (options.bridge / "bridge/__main__.py").is_file():
        parser.error(f"{options.bridge.absolute()} is not a checkout of the bridge")
    measures = MEASURES | {"shapes": partial(MEASURES["shapes"], options.bridge, options.shape)}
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
        figures[name] = measures[name]()
    missed = [title.strip() for title, _, met in rows(figures) if met is False]
    if options.json:
        print(json.dumps(figures | {"missed": missed}, indent=2))
    else:
        print("Both servers are simulated.", ", ".join(f"{key}: {value}" for key, value in figures["machine"].items()))
        for title, text, met in rows(figures):
            print(f"{title:48}{text:59} {'' if met is None else 'met' if met else 'MISSED'}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
