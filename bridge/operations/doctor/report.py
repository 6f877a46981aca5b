"""`doctor --report`: what is safe to share. It is built only from numbers, fixed phrases and Denodo's column labels."""

import platform
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from bridge.model.findings import Finding
from bridge.runtime.calls import Call, CallLog

_FORMAT = 1
_PACKAGES = ("denodo-purview-bridge", "azure-core", "azure-identity", "jpype1", "psycopg2-binary", "sqlglot")


def build_report(call_log: CallLog, findings: Iterable[Finding], answers: Mapping[str, str]) -> dict[str, Any]:
    by_name = defaultdict(list)
    for call in call_log.calls:
        by_name[call.system, call.name].append(call)
    versions = {"Python": platform.python_version(), **{package: version(package) for package in _PACKAGES}}
    steps = Counter((_without_names(finding.step), finding.status) for finding in findings)
    return {
        "format": _FORMAT,
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": versions | call_log.versions,
        "steps": [{"step": step, "status": status, "count": count} for (step, status), count in steps.items()],
        "calls": [_summary(calls) for _, calls in sorted(by_name.items())],
        "probe": dict(answers) or None,
    }


def _without_names(step: str) -> str:
    """A step's name has any database, file or schedule in quotes, after its fixed words."""
    return step.partition('"')[0].strip()


def _summary(calls: Sequence[Call]) -> dict[str, Any]:
    seconds = [call.seconds for call in calls]
    summary = {
        "system": calls[0].system,
        "call": calls[0].name,
        "outcomes": dict(Counter(call.outcome for call in calls)),
        "seconds": {"total": round(sum(seconds), 3), "longest": round(max(seconds), 3)},
    }
    if rows := [call.rows for call in calls if call.rows is not None]:
        summary["rows"] = {"total": sum(rows), "fewest": min(rows), "most": max(rows)}
        summary["columns"] = list(dict.fromkeys(column for call in calls for column in call.columns))
    return summary
