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
from bridge.cli.inputs import local_caller, read_defines, read_request_file
from bridge.cli.run import stopping
from bridge.cli.show import say
from bridge.config.catalog import CatalogSettings, read_catalog_settings
from bridge.config.rules import read_rules
from bridge.config.settings import read_settings
from bridge.config.values import Values
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import Rejected, SettingsError, Stopped
from bridge.model.findings import STOPPED, Finding, skipped_after_failure
from bridge.model.request import ALL, parse_request, read_json
from bridge.model.text import counted
from bridge.operations.doctor.alert import TEST_ALERT, send_test_alert
from bridge.operations.doctor.checkup import SETTINGS, checkup
from bridge.operations.doctor.probe import probe
from bridge.operations.doctor.report import build_report
from bridge.runtime.calls import CallLog

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def run_doctor(
    config: Path,
    defines: list[str] | None,
    file: Path | None,
    flags: dict[str, Any],
    probing: bool,
    tests_alert: bool,
    report_file: Path | None,
    as_json: bool,
) -> int:
    logging.disable()  # Log lines would only repeat the findings.
    overrides, stop = read_defines(defines), threading.Event()
    findings: list[Finding] = []
    report: dict[str, str] = {}
    answers: dict[str, str] = {}
    call_log = CallLog() if report_file else None

    def show(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            say(f"{finding.status:8}{finding.step}: {finding.message}", _STYLES[finding.status])
            if finding.remedy:
                say(f"{'':8}To do: {finding.remedy}")

    def announce_probe(prefix: str) -> None:
        print(f"Probing on scratch assets under {prefix}. After Ctrl-C, wait while they are removed.", file=sys.stderr)

    request = parse_request({"databases": [ALL]})
    try:
        request = parse_request({"databases": [ALL]} | (read_json(read_request_file(file)) if file else {}) | flags)
    except Rejected as error:
        show(Finding(SETTINGS, "failed", error.message, "Correct the request. Meanwhile, all databases are checked."))
    with stopping(stop):
        try:
            for finding in checkup(lambda: Values(config, overrides), request, stop, call_log):
                show(finding)
        except Stopped:
            show(STOPPED)
        if tests_alert and not stop.is_set():
            show(_test_alert(config, overrides))
        can_read_catalog = any(finding.step.endswith(" role") and finding.status == "ok" for finding in findings)
        # Without a valid request, the probe might write into the wrong collection.
        is_request_in_doubt = file and findings[0].status == "failed"
        can_probe = probing and can_read_catalog and not is_request_in_doubt and not stop.is_set()
        if can_probe and (inputs := _probe_inputs(Values(config, overrides))):
            catalog, rules = inputs
            result = probe(catalog, request.collection_id, stop, announce_probe, rules, call_log)
            for finding in result.findings:
                show(finding)
            if answers := result.answers:
                report = {
                    "Bridge": version("denodo-purview-bridge"),
                    "Catalog": adapter_for(catalog.kind).capabilities.name,
                } | answers
        elif probing:
            show(skipped_after_failure("Probe"))

    if report_file and call_log:
        show(_write_report(report_file, build_report(call_log, findings, answers)))
    counts = Counter(finding.status for finding in findings)
    if as_json:
        status = "failed" if counts["failed"] else "warning" if counts["warning"] else "ok"
        checks = [finding._asdict() for finding in findings]
        print(json.dumps({"status": status, "checks": checks, "probe": report or None}))
    else:
        _summarise(counts["failed"], counts["warning"], report, probing)
    failed_steps = {finding.step for finding in findings if finding.status == "failed"}
    return 2 if SETTINGS in failed_steps else 1 if failed_steps else 0


def _probe_inputs(values: Values) -> tuple[CatalogSettings, Rules] | None:
    """None if the rules are invalid, because the probe would install their types for good."""
    catalog, rules = read_catalog_settings(values), read_rules(values)
    try:
        values.check()
    except SettingsError:
        return None
    return catalog, rules


def _test_alert(config: Path, overrides: dict[str, str]) -> Finding:
    try:
        values = Values(config, overrides)
        settings = read_settings(values)
        values.check()
    except SettingsError:
        return skipped_after_failure(TEST_ALERT)
    return send_test_alert(settings, local_caller())


def _write_report(file: Path, report: dict[str, Any]) -> Finding:
    try:
        file.write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    except OSError as error:
        return Finding("Report", "failed", f"{file} cannot be written: {error.strerror}.", "Name another file.")
    return Finding("Report", "ok", f"{file} is safe to share: it holds no name, host or secret.")


def _summarise(failures: int, warnings: int, report: dict[str, str], probing: bool) -> None:
    say()
    written = "" if probing else " Nothing was written to the catalog."
    say(f"{counted(failures, 'failure')} and {counted(warnings, 'warning')}.{written}", "bold")
    if report:
        say()
        say("The report below is safe to share: it names no host, account or asset.", "bold")
        for question, answer in report.items():
            say(f"  {question + ':':38}{answer}")
