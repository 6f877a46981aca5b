"""The settings of a sync, checked and typed."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.config.catalog import CatalogSettings, read_catalog_settings
from bridge.config.declarations import DenodoKeys, NameKeys, PolicyKeys, ServerKeys, StateKeys
from bridge.config.denodo import DenodoSettings, read_address, read_denodo
from bridge.config.jobs import JobSettings, read_jobs
from bridge.config.lineage import OpenLineageSettings, read_linking, read_openlineage
from bridge.config.rules import read_rules
from bridge.config.sources import SourceSettings, read_sources
from bridge.config.values import Values
from bridge.config.webhook import Webhook, read_webhook
from bridge.mapping.linking import Linking
from bridge.mapping.rules.rules import Rules
from bridge.model.policy import DeletionPolicy
from bridge.model.redaction import holds_credential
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
    sources: Mapping[str, SourceSettings]
    linking: Linking
    rules: Rules
    deletion: DeletionPolicy
    openlineage: OpenLineageSettings
    jobs: JobSettings
    history_days: int
    archive_days: int
    """In both retention periods, 0 keeps everything."""
    webhook: Webhook | None
    public_url: str | None = None


def read_settings(values: Values) -> Settings:
    state = values.section(StateKeys)
    return Settings(
        denodo=read_denodo(values),
        catalog=read_catalog_settings(values),
        prefix=read_prefix(values),
        is_default_prefix=is_default_prefix(values),
        catalog_url=values.section(DenodoKeys).catalog_url,
        state_dir=state.state_dir,
        rules=read_rules(values),
        deletion=read_deletion_policy(values),
        sources=(sources := read_sources(values)),
        linking=replace(
            read_linking(values),
            scanned={name: each.location for name, each in sources.items()},
            prefix=read_prefix(values),
        ),
        openlineage=read_openlineage(values),
        jobs=read_jobs(values),
        history_days=state.history_days,
        archive_days=state.archive_days,
        webhook=read_webhook(values),
        public_url=values.section(ServerKeys).public_url,
    )


def read_deletion_policy(values: Values) -> DeletionPolicy:
    keys = values.section(PolicyKeys)
    return DeletionPolicy(keys.deletion_allowed, keys.grace_days, keys.max_deletions, keys.second_person)


def read_state_dir(values: Values) -> Path:
    return values.section(StateKeys).state_dir


def read_log(values: Values) -> LogSettings:
    keys = values.section(StateKeys)
    return LogSettings(
        level=_LEVELS[keys.log_level],
        file=keys.log_file,
        max_bytes=keys.log_max_bytes,
        max_history=keys.log_max_history,
        as_json=keys.log_format == "json",
    )


def is_default_prefix(values: Values) -> bool:
    return not values.section(NameKeys).prefix


def read_prefix(values: Values) -> str:
    keys = values.section(NameKeys)
    explicit = keys.prefix
    key = "prefix.qualified.name" if explicit else "denodo.host"
    host = "" if explicit else keys.host or read_address(values).host
    if not (explicit or host) and read_address(values).is_export:
        values.problem("prefix.qualified.name", "is not set, and an export names no host. Give one, as denodo://HOST")
    prefix = (explicit or f"denodo://{host}").rstrip("/")
    if not prefix or len(prefix) > 200 or not prefix.isprintable() or re.search("[{}]", prefix):
        # Purview rewrites braces, so the bridge would never find its assets again.
        values.problem(key, "must be 1 to 200 printable characters, without { or }")
    if holds_credential(prefix):
        values.problem(key, "holds a credential, which would appear in every asset's name")
    return prefix
