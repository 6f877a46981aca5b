"""The steps in order. A failure skips only those that depend on it."""

import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from cryptography import x509

from bridge.config.catalog import read_catalog_settings
from bridge.config.denodo import read_address, read_denodo
from bridge.config.rules import read_rules
from bridge.config.schedule import ScheduleSettings, read_schedule
from bridge.config.server import ServerSettings, read_server
from bridge.config.settings import is_default_prefix, read_log, read_prefix, read_settings, read_state_dir
from bridge.config.values import Values
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import SettingsError
from bridge.model.request import SyncRequest
from bridge.operations.doctor.catalog import Feed, check_catalog
from bridge.operations.doctor.denodo import check_denodo
from bridge.operations.doctor.export import check_export
from bridge.operations.doctor.findings import Finding
from bridge.operations.doctor.requests import Requests
from bridge.operations.doctor.state import check_state
from bridge.state.prefixes import remembered_prefixes

T = TypeVar("T")

SETTINGS = "Settings"


def checkup(load: Callable[[], Values], request: SyncRequest, stop: threading.Event) -> Iterator[Finding]:
    """Writes nothing. `load` reads the settings anew, so that each part can be judged alone."""

    def part(read: Callable[[Values], T]) -> T | None:
        try:
            values = load()
            found = read(values)
            values.check()
        except SettingsError:
            return None
        return found

    yield from _settings(load)
    if state_dir := part(read_state_dir):
        yield from check_state(state_dir, part(read_prefix) or "")
    if server := part(read_server):
        yield _service(server)
        if server.is_open:
            remedy = "Remove server.allow-unauthenticated, and have callers send the token."
            yield Finding("Service access", "warning", "Anyone who can reach the service may sync and delete.", remedy)

    rules = part(read_rules) or Rules()
    requests = Requests(request, (part(read_schedule) or ScheduleSettings()).jobs)
    if denodo := part(read_denodo):
        yield from (check_export if denodo.export else check_denodo)(denodo, requests, rules.filters, stop)
    else:
        yield Finding("Denodo", "skipped", "Its settings must be put right first.")
    if catalog := part(read_catalog_settings):
        yield from check_catalog(catalog, rules, requests, part(_read_feed), stop)
    else:
        yield Finding("Catalog", "skipped", "Its settings must be put right first.")


def _settings(load: Callable[[], Values]) -> Iterator[Finding]:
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
            yield Finding(SETTINGS, "failed", cause.rstrip(".") + ".", remedy or "Correct it, and run this again.")


def _read_feed(values: Values) -> Feed:
    remembered = remembered_prefixes(read_state_dir(values))
    return Feed(read_prefix(values), is_default_prefix(values), read_address(values), remembered)


def _service(server: ServerSettings) -> Finding:
    step = "Service TLS"
    if not server.tls:
        return Finding(step, "warning", "The service speaks plain HTTP.", "Put it behind a proxy that ends TLS.")
    if not server.key_pair:
        return Finding(step, "ok", "The service uses a self-signed certificate, which it renews itself.")
    end = x509.load_pem_x509_certificate(server.key_pair.chain).not_valid_after_utc
    left, remedy = end - datetime.now(UTC), "Renew the one that server.ssl.* names."
    if left < timedelta():
        return Finding(step, "failed", f"The service's certificate expired on {end:%Y-%m-%d}.", remedy)
    message = f"The service's certificate lasts until {end:%Y-%m-%d}."
    return Finding(step, "warning", message, remedy) if left < timedelta(days=30) else Finding(step, "ok", message)
