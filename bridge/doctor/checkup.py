"""The steps in order. A failure skips only those that depend on it."""

import os
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from cryptography import x509

from bridge.config.catalog import read_catalog_settings
from bridge.config.denodo import read_address, read_denodo
from bridge.config.rules import read_rules
from bridge.config.schedule import read_schedule
from bridge.config.server import ServerSettings, read_server
from bridge.config.settings import read_log, read_prefix, read_settings, read_state_dir
from bridge.config.values import Values
from bridge.doctor.catalog import check_catalog
from bridge.doctor.denodo import check_denodo
from bridge.doctor.export import check_export
from bridge.doctor.findings import Finding
from bridge.errors import SettingsError
from bridge.request import SyncRequest
from bridge.rules.rules import Rules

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
        yield _state_folder(state_dir)
    if server := part(read_server):
        yield _service(server)

    rules = part(read_rules) or Rules()
    if denodo := part(read_denodo):
        yield from (check_export if denodo.export else check_denodo)(denodo, request, rules.filters, stop)
    else:
        yield Finding("Denodo", "skipped", "Its settings must be put right first.")
    if catalog := part(read_catalog_settings):
        yield from check_catalog(catalog, rules, request, part(read_prefix), part(read_address), stop)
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


def _state_folder(folder: Path) -> Finding:
    nearest = next(one for one in (folder, *folder.parents) if os.path.exists(one))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding("State folder", "ok", f"{folder} can be written.")
    remedy = "Let this user write there, or set bridge.state-dir. It holds the locks and the deletion archive."
    return Finding("State folder", "failed", f"{folder} cannot be written.", remedy)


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
