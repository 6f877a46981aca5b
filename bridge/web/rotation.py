"""Reads the vault again now and then, so that the service picks up a rotated secret without a restart."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bridge.config.catalog import read_catalog_settings
from bridge.config.declarations import VaultKeys
from bridge.config.denodo import read_denodo
from bridge.config.lineage import read_openlineage
from bridge.config.server import read_server
from bridge.config.sources import read_sources
from bridge.config.values import Values
from bridge.config.webhook import read_webhook
from bridge.model.errors import SettingsError
from bridge.operations.failures import explain
from bridge.operations.service import Service
from bridge.web.access import Access

log = logging.getLogger(__name__)

_CONNECTIONS: dict[str, Callable[[Values], Any]] = {
    "denodo": read_denodo,
    "catalog": read_catalog_settings,
    "sources": read_sources,
    "openlineage": read_openlineage,
    "webhook": read_webhook,
}
"""The fields of the Settings that hold secrets. The others, such as the prefix and the rules, wait for a restart."""


def keep_secrets_fresh(values: Values, service: Service, access: Access) -> None:
    if values.uses_vault:
        threading.Thread(target=_refresh_until_stopped, args=(values, service, access), daemon=True).start()


def _refresh_until_stopped(values: Values, service: Service, access: Access) -> None:
    seconds, reported = values.section(VaultKeys).refresh_seconds, set[str]()
    while not service.stopping.wait(seconds):
        problems = set[str]()
        # Each part is read apart, so that one bad secret does not keep the others from being rotated.
        for part in (*_CONNECTIONS, "server"):
            values = values.afresh()
            try:
                _refresh_callers(values, access) if part == "server" else _refresh_connection(part, values, service)
            except SettingsError as error:
                problems.update(error.problems)
            except Exception as error:
                problems.add(explain(error, service.stopping).message)
        for problem in sorted(problems - reported):
            log.warning("A secret could not be read again: %s", problem)
        reported = problems


def _refresh_connection(part: str, values: Values, service: Service) -> None:
    fresh = _CONNECTIONS[part](values)
    values.check()
    service.settings = service.jobs.settings = replace(service.settings, **{part: fresh})


def _refresh_callers(values: Values, access: Access) -> None:
    """A token that the vault refuses to give was probably revoked, so it stops working. In an outage, all stay."""
    old, fresh = access.server, read_server(values)
    if not values.is_vault_down:
        access.server = replace(
            old,
            api_token=fresh.api_token if values.is_set("server.api-token") else old.api_token,
            named_tokens=fresh.named_tokens,
            sso=fresh.sso if fresh.sso and fresh.sso.client_secret else old.sso,
        )
    values.check()
