"""Runs `doctor`'s steps in order. A failure skips only the steps that depend on it."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from cryptography import x509

from bridge.catalog.writer.kafka import check_kafka
from bridge.config.catalog import read_catalog_settings
from bridge.config.denodo import DenodoSettings, read_address, read_denodo
from bridge.config.rules import read_rules
from bridge.config.schedule import ScheduleSettings, read_schedule
from bridge.config.server import ServerSettings, read_server
from bridge.config.settings import is_default_prefix, read_log, read_prefix, read_settings, read_state_dir
from bridge.config.sources import read_sources
from bridge.config.values import Values
from bridge.mapping.rules.coverage import describe_unmatched, unmatched_rules
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import BridgeError, SettingsError, Stopped
from bridge.model.findings import FIX_AND_RERUN, Finding, failure
from bridge.model.request import ALL, SyncRequest, parse_request
from bridge.operations.doctor.catalog import Feed, check_catalog
from bridge.operations.doctor.state import check_state
from bridge.runtime.calls import CallLog
from bridge.sources.checked_requests import Requests
from bridge.sources.jdbc.checks import check_source
from bridge.sources.reading import read_estate
from bridge.sources.registry import source_for
from bridge.sources.source import ReadScope
from bridge.state.prefixes import remembered_prefixes

T = TypeVar("T")

SETTINGS = "Settings"


def checkup(
    load: Callable[[], Values], request: SyncRequest, stop: threading.Event, call_log: CallLog | None = None
) -> Iterator[Finding]:
    """Writes nothing. `load` reads the settings afresh, so that a mistake in one section does not hide the others."""

    def if_valid(read: Callable[[Values], T]) -> T | None:
        try:
            values = load()
            section = read(values)
            values.check()
        except SettingsError:
            return None
        return section

    yield from _check_settings(load)
    if state_dir := if_valid(read_state_dir):
        yield from check_state(state_dir, if_valid(read_prefix) or "")
    if server := if_valid(read_server):
        yield _check_service_tls(server)
        if server.is_open:
            remedy = "Remove server.allow-unauthenticated, and have callers send the token."
            yield Finding("Service access", "warning", "Anyone who can reach the service may sync and delete.", remedy)

    rules = if_valid(read_rules) or Rules()
    jobs, sources = (if_valid(read_schedule) or ScheduleSettings()).jobs, if_valid(read_sources)
    requests = Requests(request, [job for job in jobs if not job.request.source])
    if denodo := if_valid(read_denodo):
        findings = []
        for finding in source_for(denodo).check(requests, ReadScope(request, rules.filters, stop, call_log=call_log)):
            findings.append(finding)
            yield finding
        if rules.rules and all(finding.status != "failed" for finding in findings):
            yield from _check_rules(rules, denodo, stop)
        for source in (sources or {}).values():
            yield from check_source(source, denodo)
    else:
        yield Finding("Denodo", "skipped", "Fix its settings first.")
    for job in jobs:
        if sources is not None and (name := job.request.source) and name not in sources:
            yield Finding(
                f'Source "{name}" in schedule "{job.name}"', "failed", "It is not set.", f"Set source.{name}.url."
            )
    if catalog := if_valid(read_catalog_settings):
        yield from check_catalog(catalog, rules, requests, if_valid(_read_feed), stop, call_log)
        yield from check_kafka(catalog.kafka) if catalog.kafka else ()
    else:
        yield Finding("Catalog", "skipped", "Fix its settings first.")


def _check_settings(load: Callable[[], Values]) -> Iterator[Finding]:
    values = None
    try:
        values = load()
        for read in (read_settings, read_server, read_schedule, read_log):
            read(values)
        yield from (Finding(SETTINGS, "warning", text) for text in dict.fromkeys(values.warnings))
        values.check()
        yield Finding(SETTINGS, "ok", f"{values.file} is complete.")
    except SettingsError as error:
        for problem in error.problems:
            cause, _, remedy = (problem if values else f"{error.source}: {problem}").partition(". ")
            yield Finding(SETTINGS, "failed", cause.rstrip(".") + ".", remedy or FIX_AND_RERUN)


def _check_rules(rules: Rules, denodo: DenodoSettings, stop: threading.Event) -> Iterator[Finding]:
    step = "Rules"
    without_lineage = replace(denodo, column_lineage=False, sources=False)  # Matching needs none of the slow queries.
    try:
        estate = read_estate(without_lineage, parse_request({"databases": [ALL]}), rules.filters, stop)
    except Stopped:
        raise
    except BridgeError as error:
        yield failure(step, error.message)
        return
    unmatched = unmatched_rules(rules, estate)
    yield from (Finding(step, "warning", *describe_unmatched(rule)) for rule in unmatched)
    if not unmatched:
        yield Finding(step, "ok", "Each rule matches something in Denodo.")


def _read_feed(values: Values) -> Feed:
    remembered = remembered_prefixes(read_state_dir(values))
    return Feed(read_prefix(values), is_default_prefix(values), read_address(values), remembered)


def _check_service_tls(server: ServerSettings) -> Finding:
    step = "Service TLS"
    if not server.tls:
        return Finding(step, "warning", "The service speaks plain HTTP.", "Put it behind a proxy that ends TLS.")
    if not server.key_pair:
        return Finding(step, "ok", "The service uses a self-signed certificate, which it renews itself.")
    expiry = x509.load_pem_x509_certificate(server.key_pair.chain).not_valid_after_utc
    time_left, remedy = expiry - datetime.now(UTC), "Renew the certificate that server.ssl.* names."
    if time_left < timedelta():
        return Finding(step, "failed", f"The service's certificate expired on {expiry:%Y-%m-%d}.", remedy)
    message = f"The service's certificate is valid until {expiry:%Y-%m-%d}."
    return Finding(step, "warning", message, remedy) if time_left < timedelta(days=30) else Finding(step, "ok", message)
