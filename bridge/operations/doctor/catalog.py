"""Checks the connection to the catalog, and whether a sync would be allowed to write there."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from bridge.catalog.adapters import Adapter
from bridge.catalog.collections import find_collection
from bridge.catalog.entities import Entities
from bridge.catalog.http import UNTRUSTED, CatalogError, Http
from bridge.catalog.other_bridge import ADVICE, find_traces
from bridge.catalog.prefixes import find_other_servers
from bridge.catalog.probe.lookups import check_read_access, read_server_attributes
from bridge.catalog.types import plan_types
from bridge.config.catalog import CatalogSettings
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import BridgeError, Rejected, Stopped
from bridge.model.estate import Address
from bridge.model.findings import Finding, failure, skipped_after_failure
from bridge.model.text import counted
from bridge.planning.binding import other_address, refuse_new_prefix, refuse_other_source
from bridge.runtime.calls import CallLog
from bridge.sources.checked_requests import Requests
from metamodel import Kind, Metamodel


class Feed(NamedTuple):
    """The source that a sync would read, and the prefix that it would write under."""

    prefix: str
    is_default_prefix: bool
    address: Address
    remembered_prefixes: list[str]


def check_catalog(
    settings: CatalogSettings,
    rules: Rules,
    requests: Requests,
    feed: Feed | None,
    stop: threading.Event,
    call_log: CallLog | None,
) -> Iterator[Finding]:
    """`feed` is None if the settings that it comes from are invalid."""
    try:
        connection = Http(replace(settings, max_attempts=min(2, settings.max_attempts)), stop, call_log)
    except BridgeError as error:
        yield failure("Catalog TLS", error.message)
        return
    with connection as http:
        try:
            check_read_access(http)
        except Stopped:
            raise
        except BridgeError as error:
            yield _diagnose_connection(error, settings, http.adapter)
            yield skipped_after_failure("Collection and types")
            return
        yield from _describe_connection(settings, http.adapter)
        metamodel = Metamodel(settings.type_prefix)
        entities = Entities(http, metamodel, feed.prefix if feed else "")
        step = "Collection"
        try:
            for label, request in requests.labelled():
                if request.collection_id or not label:
                    yield _check_collection(http, f"Collection{label}", request.collection_id)
            for name in dict.fromkeys(name for _, name in rules.collections):
                yield _check_collection(http, "Collection in the rules", name)
            step = "Denodo's bridge"
            server = read_server_attributes(http, metamodel, feed.prefix) if feed else None
            if traces := find_traces(entities, types_count=server is None):
                yield Finding(step, "warning", f"{traces}.", f"{ADVICE}.")
            step = "Types"
            types = plan_types(http, metamodel, rules)
            if types.names:
                message = f"The first sync will create or extend {counted(len(types.names), 'type')}."
                remedy = "If this account may not write types, run `types` once with an account that may."
                yield Finding(step, "warning", message, remedy)
            else:
                yield Finding(step, "ok", "The types are installed and up to date.")
            step = "Prefix"
            if feed and metamodel.type_name(Kind.SERVER) not in types.missing:
                yield _check_prefix(entities, feed, server)
        except Stopped:
            raise
        except BridgeError as error:
            yield failure(step, error.message)


def _diagnose_connection(error: BridgeError, settings: CatalogSettings, adapter: Adapter) -> Finding:
    """Tells which step made the first call fail: the network, TLS, the sign-in or the role."""
    name, key = adapter.capabilities.name, settings.endpoint_key
    if UNTRUSTED in error.message:
        return failure(f"{name} TLS", error.message)
    if not isinstance(error, CatalogError):
        finding = failure(f"{adapter.sign_in.authority} sign-in", error.message)
        for code, remedy in adapter.advice.by_sign_in_code.items():
            if f"{code}:" in error.message:
                return finding._replace(remedy=f"{remedy}.")
        return finding
    if error.http_status is None and settings.endpoint.startswith("http:") and "aborted" in error.cause:
        return Finding(f"{name} TLS", "failed", f"{settings.endpoint} broke the connection.", f"Try https:// in {key}.")
    if error.http_status is None:
        remedy = f"Check {key}, DNS, the firewall and {adapter.capabilities.key}.proxy."
        return Finding(f"{name} network", "failed", f"A host is unreachable: {error.cause}.", remedy)
    if error.http_status == 401:
        return failure(f"{name} sign-in", error.message)
    if error.http_status == 403:
        return failure(f"{name} role", error.message)
    message = f"{settings.endpoint} answered {error.http_status}, which {name}'s API would not: {error.cause}."
    return Finding(f"{name} network", "failed", message, f"Check {key}, and that the server is up.")


def _describe_connection(settings: CatalogSettings, adapter: Adapter) -> Iterator[Finding]:
    """The steps that a successful first call has passed."""
    name, section, endpoint = adapter.capabilities.name, adapter.capabilities.key, settings.endpoint
    if not endpoint.startswith("https:"):
        yield Finding(f"{name} TLS", "warning", f"{endpoint} answers, without TLS.", "Use https if the server has it.")
    elif not settings.verifies_tls:
        remedy = f"Set {section}.ca-file, and remove {section}.allow-insecure."
        yield Finding(f"{name} TLS", "warning", f"{endpoint} answers, but its certificate is not verified.", remedy)
    else:
        yield Finding(f"{name} TLS", "ok", f"{endpoint} answers, with a certificate that is trusted.")
    yield Finding(f"{adapter.sign_in.authority} sign-in", "ok", f"Signed in {adapter.sign_in.describe(settings)}.")
    yield Finding(f"{name} role", "ok", "The bridge may read. To check that it may write too, add --probe.")


def _check_collection(http: Http, step: str, wanted: str | None) -> Finding:
    if not http.capabilities.has_collections:
        return Finding(step, "skipped", f"{http.capabilities.name} has no collections.")
    if wanted is None:
        return Finding(step, "skipped", "Name a collection with --collection, or give a request file.")
    try:
        collection_id, warnings = find_collection(http, wanted)
    except Rejected as error:
        return failure(step, error.message)
    if warnings:
        remedy = "Copy the id from the collection's address in the portal, or give the app Collection Admin."
        return Finding(step, "warning", warnings[0].message, remedy)
    return Finding(step, "ok", f'"{wanted}" exists, with the id {collection_id}.')


def _check_prefix(entities: Entities, feed: Feed, server: Mapping[str, object] | None) -> Finding:
    """Applies the same guards as a sync. `server` holds the attributes of the prefix's server asset."""
    if server is not None:
        refusal = refuse_other_source(feed.prefix, feed.address, server)
        if not refusal and (other := other_address(server, feed.address)):
            message = f"{feed.prefix} may be fed from {other} too, and that may be another server."
            remedy = "Sync once from the right server with --rebind. The catalog then records only that one."
            return Finding("Prefix", "warning", message, remedy)
        message = f"The catalog has {feed.prefix}, and {feed.address} may be synced to it."
    else:
        other_servers = find_other_servers(entities, feed.remembered_prefixes)
        refusal = refuse_new_prefix(feed.prefix, feed.address, other_servers, is_default=feed.is_default_prefix)
        message = f"{feed.prefix} is new to the catalog."
    return failure("Prefix", refusal.message) if refusal else Finding("Prefix", "ok", message)
