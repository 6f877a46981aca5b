"""Sums a report's rows up as bars."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bridge.analysis.report import Report
from bridge.model.names import parse_any

_MAX_BARS = 12


class Bar(NamedTuple):
    label: str
    good: float
    bad: float
    """Both are percentages of the chart's width."""
    text: str


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    left_out: int


def charts_of(name: str, report: Report, prefix: str) -> list[Chart]:
    rows = report.rows.to_json()

    def database_of(asset: str) -> str:
        asset_id = parse_any(prefix, asset)
        return asset_id.database if asset_id else "Outside Denodo"

    if name == "exposure":
        columns = {(row["asset"], row["marked"]) for row in rows if row["marked"] is not None and row["kind"] != "view"}
        outcomes = ((database_of(asset), is_marked) for asset, is_marked in columns)
        charts = [_counts("Columns that the data reaches, by database", outcomes, "marked", "unmarked")]
    elif name == "sources":
        outcomes = ((row["host"] or "No host", row["linked"]) for row in rows)
        charts = [_counts("Base views' sources, by host", outcomes, "linked", "not linked")]
    elif name == "coverage":
        databases = [row for row in rows if row["kind"] == "database"]
        charts = [
            _shares(key.capitalize(), ((database_of(row["asset"]), row[key]) for row in databases))
            for key in ("descriptions", "owners", "terms", "lineage")
        ]
    else:
        charts = []
    return [chart for chart in charts if chart.bars]


def _counts(title: str, outcomes: Iterable[tuple[str, bool]], good: str, bad: str) -> Chart:
    """The groups with the most bad outcomes come first."""
    counts = Counter(outcomes)
    groups = {label: (counts[label, True], counts[label, False]) for label, _ in counts}
    scale = 100 / max(map(sum, groups.values()), default=1)
    bars = [
        Bar(label, goods * scale, bads * scale, f"{goods:,} {good}, {bads:,} {bad}")
        for label, (goods, bads) in sorted(groups.items(), key=lambda group: (-group[1][1], -group[1][0], group[0]))
    ]
    return Chart(title, bars[:_MAX_BARS], len(bars[_MAX_BARS:]))


def _shares(title: str, shares: Iterable[tuple[str, float | None]]) -> Chart:
    """The lowest shares come first."""
    known = sorted((share, label) for label, share in shares if share is not None)
    bars = [Bar(label, share * 100, 0, f"{share:.1%}") for share, label in known]
    return Chart(title, bars[:_MAX_BARS], len(bars[_MAX_BARS:]))
