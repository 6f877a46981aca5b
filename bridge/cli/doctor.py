"""The `doctor` command."""

import json
import logging
import sys
import threading
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bridge.catalog.adapters import adapter_for
from bridge.cli.inputs import read_defines, read_request_file
from bridge.cli.run import stopping
from bridge.cli.show import say
from bridge.config.catalog import read_catalog_settings
from bridge.config.values import Values
from bridge.model.errors import Rejected, Stopped
from bridge.model.request import ALL, parse_request, read_json
from bridge.model.text import counted
from bridge.operations.doctor.checkup import SETTINGS, checkup
from bridge.operations.doctor.findings import STOPPED, Finding
from bridge.operations.doctor.probe import probe

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def run_doctor(
    config: Path, defines: list[str] | None, file: Path | None, flags: dict[str, Any], probing: bool, as_json: bool
) -> int:
    logging.disable()  # The findings say it all.
    given, stop = read_defines(defines), threading.Event()
    findings: list[Finding] = []
    report: dict[str, str] = {}

    def note(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            say(f"{finding.status:8}{finding.step}: {finding.message}", _STYLES[finding.status])
            if finding.remedy:
                say(f"{'':8}To do: {finding.remedy}")

    def starting(prefix: str) -> None:
        print(f"Probing on scratch assets under {prefix}. After Ctrl-C, wait while they are removed.", file=sys.stderr)

    request = parse_request({"databases": [ALL]})
    try:
        request = parse_request({"databases": [ALL]} | (read_json(read_request_file(file)) if file else {}) | flags)
    except Rejected as error:
        note(Finding(SETTINGS, "failed", error.message, "Correct the request. All databases are checked in its place."))
    with stopping(stop):
        try:
            for finding in checkup(lambda: Values(config, given), request, stop):
                note(finding)
        except Stopped:
            note(STOPPED)
        # The role is judged once the catalog has answered.
        reached = any(one.step.endswith(" role") and one.status == "ok" for one in findings)
        if probing and reached and not stop.is_set() and not (file and findings[0].status == "failed"):
            catalog = read_catalog_settings(Values(config, given))
            probed = probe(catalog, request.collection_id, stop, starting)
            for finding in probed.findings:
                note(finding)
            if probed.answers:
                report = {
                    "Bridge": version("denodo-purview-bridge"),
                    "Catalog": adapter_for(catalog.kind).capabilities.name,
                } | probed.answers
        elif probing:
            note(Finding("Probe", "skipped", "The failure above must be put right first."))

    counts = Counter(finding.status for finding in findings)
    if as_json:
        status = next((one for one in ("failed", "warning") if counts[one]), "ok")
        print(json.dumps({"status": status, "checks": [one._asdict() for one in findings], "probe": report or None}))
    else:
        _summarise(counts["failed"], counts["warning"], report, probing)
    return max((2 if one.step == SETTINGS else 1 for one in findings if one.status == "failed"), default=0)


def _summarise(failures: int, warnings: int, report: dict[str, str], probing: bool) -> None:
    say()
    written = "" if probing else " Nothing was written."
    say(f"{counted(failures, 'failure')} and {counted(warnings, 'warning')}.{written}", "bold")
    if report:
        say()
        say("From here on it is safe to share: it names no host, account or asset.", "bold")
        for question, answer in report.items():
            say(f"  {question + ':':38}{answer}")
