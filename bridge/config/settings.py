"""All that a sync needs to know, checked and typed."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from bridge.config.catalog import CatalogSettings, read_catalog_settings
from bridge.config.denodo import DenodoSettings, read_address, read_denodo
from bridge.config.lineage import OpenLineageSettings, read_linking, read_openlineage
from bridge.config.rules import read_rules
from bridge.config.transport import Receiver, read_receiver
from bridge.config.values import Values
from bridge.mapping.linking import Linking
from bridge.mapping.rules.rules import Rules
from bridge.model.policy import DeletionPolicy, Limit
from bridge.model.redaction import holds_credential, redact_uri
from bridge.runtime.log import LogSettings

_LEVELS = {
    "trace": logging.DEBUG,
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warn": logging.WARNING,
    "warning": logging.WARNING,
    "error": logging.ERROR,
}


@dataclass(frozen=True)
class Settings:
    denodo: DenodoSettings
    catalog: CatalogSettings
    prefix: str
    is_default_prefix: bool
    catalog_url: str | None
    state_dir: Path
    linking: Linking
    rules: Rules
    deletion: DeletionPolicy
    openlineage: OpenLineageSettings
    history_days: int
    archive_days: int
    """For these two, 0 keeps everything."""
    webhook: Receiver | None


def read_settings(values: Values) -> Settings:
    return Settings(
        denodo=read_denodo(values),
        catalog=read_catalog_settings(values),
        prefix=read_prefix(values),
        is_default_prefix=is_default_prefix(values),
        catalog_url=values.url("denodo.catalog.url", ("http", "https")),
        state_dir=read_state_dir(values),
        rules=read_rules(values),
        deletion=_deletion(values),
        linking=read_linking(values),
        openlineage=read_openlineage(values),
        history_days=values.number("history.retention-days", 0, 36500),
        archive_days=values.number("archive.retention-days", 0, 36500),
        webhook=_webhook(values),
    )


def _webhook(values: Values) -> Receiver | None:
    if not values.url("webhook.url", ("https", "http")):
        return None
    url = (values.text("webhook.url") or "").strip()  # Whole, because a webhook's secret is often in its query.
    return read_receiver(values, "webhook", url, gets_secret=redact_uri(url) != url)


def read_state_dir(values: Values) -> Path:
    return values.path("bridge.state-dir") or values.file.parent


def read_log(values: Values) -> LogSettings:
    size = re.fullmatch(r"([1-9][0-9]{0,11}) ?(|B|KB|MB|GB)", (values.text("logging.file.max-size") or "").upper())
    if not size:
        values.problem("logging.file.max-size", "must be a size such as 10MB")
    return LogSettings(
        level=_LEVELS[values.choice("logging.level", _LEVELS) or "info"],
        file=values.path("logging.file.name"),
        max_bytes=int(size[1]) * {"KB": 2**10, "MB": 2**20, "GB": 2**30}.get(size[2], 1) if size else 0,
        max_history=values.number("logging.file.max-history", 1, 1000),
        as_json=values.choice("logging.format", ("text", "json")) == "json",
    )


def is_default_prefix(values: Values) -> bool:
    return not values.text("prefix.qualified.name")


def read_prefix(values: Values) -> str:
    explicit = values.text("prefix.qualified.name")
    key = "prefix.qualified.name" if explicit else "denodo.host"
    host = "" if explicit else values.text("denodo.host") or read_address(values).host
    if not (explicit or host) and read_address(values).is_export:
        values.problem("prefix.qualified.name", "is not set, and an export names no host. Give one, as denodo://HOST")
    prefix = (explicit or f"denodo://{host}").rstrip("/")
    if not prefix or len(prefix) > 200 or not prefix.isprintable() or re.search("[{}]", prefix):
        # Purview rewrites braces, so the bridge would never find its assets again.
        values.problem(key, "must be 1 to 200 printable characters, without { or }")
    if holds_credential(prefix):
        values.problem(key, "holds a credential, which would appear in every asset's name")
    return prefix


def _deletion(values: Values) -> DeletionPolicy:
    limit = None
    try:
        if text := values.text("deletion.max-deletions"):
            limit = Limit.parse(text)
    except ValueError as error:
        values.problem("deletion.max-deletions", str(error))
    return DeletionPolicy(values.flag("deletion.allowed"), values.number("deletion.grace-days", 0, 3650), limit)
