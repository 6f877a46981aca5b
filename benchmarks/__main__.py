"""Runs the measures, and prints each figure with whether it meets its goal."""

import argparse
import json
import math
import os
import platform
import sys
from functools import partial
from pathlib import Path

from benchmarks.measures import MEASURES, REPORTS
from benchmarks.servers import route
from benchmarks.shapes import SHAPES

_BASELINES = (("c", "1,000 views against C", 1), ("a", "1,000 views against A", 3), ("b", "100 views against B", 25))


def rows(figures):
    """Yields each measure's title, its result, and whether that meets the goal (None if there is no goal)."""
    if result := figures.get("help"):
        yield "--help", f"{result['seconds']} s", result["seconds"] < 0.4
    for key, title, goal in _BASELINES:
        if result := figures.get(key):
            bridge, baseline = result["bridge"]["seconds"], result["baseline"]["seconds"]
            text = f"{bridge} s to {baseline} s: {result['times_faster']}x faster"
            yield title, text, result["times_faster"] >= goal
    for title, result in (("command", figures.get("c", {}).get("bridge")), ("service", figures.get("service"))):
        if result:
            ratio = result["seconds"] / result["floor_seconds"]
            text = f"{result['seconds']} s to {result['floor_seconds']} s: {ratio:.2f}x"
            yield f"1,000 views against the floor, {title}", text, ratio <= 1.5
    if result := figures.get("serialised"):
        yield "1,000 views, one write at a time for a parent", f"{result['seconds']} s", None
    if result := figures.get("release"):
        before, quick, same = result["release_unchanged"]["seconds"], result["quick"], result["unchanged"]
        text = f"{quick['seconds']} s to {before} s: {before / quick['seconds']:.1f}x, {quick['requests']} requests"
        is_met = before >= 15 * quick["seconds"] and quick["requests"] <= 10
        yield "Quick sync of 10,000 views against the release", text, is_met
        text = f"{same['seconds']} s to {before} s: {before / same['seconds']:.1f}x"
        yield "Unchanged sync against the release", text, before >= 2 * same["seconds"]
        text = "{writes} writes, {view_queries} view queries, {requests} requests".format_map(same)
        yield "  its cost", text, not same["writes"] + same["view_queries"] and same["requests"] <= 530
        yield from _peaks(result, 600)
    if result := figures.get("scale"):
        column = result["large"]["one_column"]
        text = "{seconds} s, {writes} writes".format_map(column)
        yield "One column among 50,000 views, quick", text, column["seconds"] < 30
        text = ", ".join(f"{step} {ratio}x" for step, ratio in result["times_longer"].items())
        yield "5,000 to 50,000 views", text, max(result["times_longer"].values()) <= 12
        yield from _peaks(result["large"], 2000)
    if result := figures.get("sensitive"):
        plain, propagating = result["plain"]["seconds"], result["propagating"]["seconds"]
        text = f"{plain} s to {propagating} s: {propagating / plain - 1:+.0%}, {result['propagating']['writes']} writes"
        yield "Propagation in an unchanged sync of 10,000 views", text, propagating <= 1.2 * plain
        for name in REPORTS:
            yield f"  report {name}", f"{result[name]['seconds']} s", result[name]["seconds"] <= propagating
    if result := figures.get("snapshots"):
        for step, peer, factor in (("save", "unchanged", 1), ("load", "first", 1.5), ("load_again", "first", 1.5)):
            own, requests = result[step], result[peer]["requests"]
            text = f"{own['seconds']} s, {own['megabytes']} MiB, {own['requests']} requests to a sync's {requests}"
            is_met = own["requests"] <= factor * requests and own["megabytes"] * 2**20 < 10**9
            yield f"snapshot {step.replace('_', ' ')}, 10,000 views", text, is_met
    if result := figures.get("scans"):
        for step, times in result["times_longer"].items():
            small, large = result["500"][step], result["5000"][step]
            text = f"{small['seconds']} s to {large['seconds']} s: {times}x"
            yield f"Scan of 500 and of 5,000 tables, {step}", text, times <= 12
            text = f"{large['megabytes']} MiB, {large['queries']} queries"
            yield "  at 5,000", text, large["megabytes"] * 2**20 < 10**9 and large["queries"] < 4 * 5000
    for way, result in figures.get("kafka", {}).items():
        yield f"First sync into a real Atlas, {way}", "{seconds} s for {created} assets".format_map(result), None
    if result := figures.get("jobs"):
        text = "{per_second} a second, for {sync_seconds} s".format_map(result)
        yield "Jobs' events accepted during a sync", text, result["per_second"] >= 200
        text = "{unchanged_writes} writes for {unchanged_runs} runs, one a second".format_map(result)
        yield "  an unchanged job", text, result["unchanged_writes"] <= math.ceil(result["unchanged_runs"] / 60)
    if result := figures.get("console"):
        for text, seconds in result["searches"].items():
            yield f'Search for "{text}", 10,000 views', f"{seconds} s", seconds <= 0.3
        yield f"The page of a halt on {result['halted_assets']:,} assets", f"{result['halt']} s", result["halt"] <= 1
        yield "A view's page", f"{result['view']} s", None
        yield "  with a catalog that hangs", f"{result['catalog_hangs']} s", result["catalog_hangs"] <= 10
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


def _peaks(result, megabytes):
    for step in ("first", "second", "unchanged"):
        peak = result[step]["megabytes"]
        yield f"  peak memory, {step} sync", f"{peak} MiB", peak * 2**20 <= megabytes * 10**6


def _growth(result):
    seconds = "{small:.2f} to {large:.1f} s: {times}x".format_map(result["cpu_seconds"])
    return seconds + "; {small:.0f} to {large:.0f} MiB: {times}x".format_map(result["megabytes"])


def main():
    parser = argparse.ArgumentParser(
        "bin/benchmark", description="All measures take about an hour and a half. A missed goal gives exit code 1."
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
        print(
            "Denodo and Purview are simulated.",
            ", ".join(f"{key}: {value}" for key, value in figures["machine"].items()),
        )
        for title, text, met in rows(figures):
            print(f"{title:48}{text:59} {'' if met is None else 'met' if met else 'MISSED'}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
