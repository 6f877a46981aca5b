"""Checks the way to the catalog, and whether a sync would be let in."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bridge.catalog.adapters import adapter_for
from bridge.catalog.collections import find_collection
from bridge.catalog.entities import Entities
from bridge.catalog.http import UNTRUSTED, CatalogError, Http
from bridge.catalog.other_bridge import ADVICE, find_traces
from bridge.catalog.prefixes import find_other_servers
from bridge.catalog.types import plan_types, stored_definition
from bridge.config.catalog import AzureSignIn, CatalogSettings
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import BridgeError, Rejected, Stopped
from bridge.model.estate import Address
from bridge.model.names import SERVER
from bridge.model.text import counted
from bridge.operations.doctor.findings import Finding, split_remedy
from bridge.operations.doctor.requests import Requests
from bridge.planning.binding import refuse_new_prefix, refuse_other_source
from metamodel import Kind, Metamodel

_ENTRA_REMEDIES = {
    "AADSTS7000215": "Correct purview.client.secret. It is the secret's value, not its id.",
    "AADSTS7000222": "The client secret has expired. Make a new one in Entra.",
    "AADSTS700016": "Correct purview.client.id, or purview.tenant.id: this tenant has no such app.",
    "AADSTS700027": "Upload the certificate to the app registration.",
    "AADSTS90002": "Correct purview.tenant.id.",
    "AADSTS70011": "Correct purview.scope.",
}


class Feed(NamedTuple):
    """What would write under which prefix."""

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
) -> Iterator[Finding]:
    with Http(replace(settings, max_attempts=min(2, settings.max_attempts)), stop) as http:
        try:
            http.call("GET", "/atlas/v2/types/typedef/name/DataSet")
        except Stopped:
            raise
        except BridgeError as error:
            yield _refusal(error, settings)
            yield Finding("Collection and types", "skipped", "The failure above must be put right first.")
            return
        yield from _reached(settings)
        metamodel = Metamodel(settings.type_prefix)
        step = "Collection"
        try:
            for label, request in requests.labelled():
                if request.collection_id or not label:
                    yield _collection(http, f"Collection{label}", request.collection_id)
            step = "Denodo's bridge"
            if traces := _other_bridge(Entities(http, metamodel, feed.prefix if feed else "")):
                yield Finding(step, "warning", f"{traces}.", f"{ADVICE}.")
            step = "Types"
            types = plan_types(http, metamodel, rules)
            if types.names:
                message = f"The first sync will create or extend {counted(len(types.names), 'type')}."
                yield Finding(step, "warning", message, "If this sign-in may not, run `types` once with one that may.")
            else:
                yield Finding(step, "ok", "They are installed, and match.")
            step = "Prefix"
            if feed and metamodel.type_name(Kind.SERVER) not in types.missing:
                yield _prefix(Entities(http, metamodel, feed.prefix), feed)
        except Stopped:
            raise
        except BridgeError as error:
            yield _failure(step, error)


def _failure(step: str, error: BridgeError) -> Finding:
    return Finding(step, "failed", *split_remedy(error.message))


def _refusal(error: BridgeError, settings: CatalogSettings) -> Finding:
    name, key = adapter_for(settings.kind).capabilities.name, settings.endpoint_key
    if UNTRUSTED in error.message:
        return _failure(f"{name} TLS", error)
    if not isinstance(error, CatalogError):
        found = _failure("Azure sign-in", error)
        known = (remedy for code, remedy in _ENTRA_REMEDIES.items() if f"{code}:" in error.message)
        return found._replace(remedy=next(known, found.remedy))
    if error.http_status is None and settings.endpoint.startswith("http:") and "aborted" in error.cause:
        return Finding(f"{name} TLS", "failed", f"{settings.endpoint} broke the connection.", f"Try https:// in {key}.")
    if error.http_status is None:
        remedy = f"Check {key}, DNS, the firewall and {adapter_for(settings.kind).capabilities.key}.proxy."
        return Finding(f"{name} network", "failed", f"A host is unreachable: {error.cause}.", remedy)
    if error.http_status == 401:
        return _failure(f"{name} sign-in", error)
    if error.http_status == 403:
        return _failure(f"{name} role", error)
    message = f"{settings.endpoint} answered {error.http_status}, not as {name}'s API does: {error.cause}."
    return Finding(f"{name} network", "failed", message, f"Check {key}, and that the server is up.")


def _reached(settings: CatalogSettings) -> Iterator[Finding]:
    name, sign_in = adapter_for(settings.kind).capabilities.name, settings.sign_in
    if settings.endpoint.startswith("https:") and not settings.verifies_tls:
        message = f"{settings.endpoint} answers, but its certificate is not verified."
        yield Finding(f"{name} TLS", "warning", message, "Set atlas.ca-file, and remove atlas.allow-insecure.")
    elif settings.endpoint.startswith("https:"):
        yield Finding(f"{name} TLS", "ok", f"{settings.endpoint} answers, with a certificate that is trusted.")
    else:
        yield Finding(f"{name} TLS", "warning", f"{settings.endpoint} answers, without TLS.", "Use https if it has it.")
    if isinstance(sign_in, AzureSignIn):
        yield Finding("Azure sign-in", "ok", f"Signed in by {sign_in.method}.")
    else:
        yield Finding("Atlas sign-in", "ok", f"Signed in {'by token' if sign_in.token else f'as {sign_in.username}'}.")
    yield Finding(f"{name} role", "ok", "It may read. Only a write shows whether it may write: --probe makes one.")


def _collection(http: Http, step: str, wanted: str | None) -> Finding:
    if not http.capabilities.has_collections:
        return Finding(step, "skipped", f"{http.capabilities.name} has no collections.")
    if wanted is None:
        return Finding(step, "skipped", "Name one with --collection, or give a request file.")
    try:
        found, warnings = find_collection(http, wanted)
    except Rejected as error:
        return _failure(step, error)
    if warnings:
        remedy = "Copy the id from the collection's address in the portal, or give the app Collection Admin."
        return Finding(step, "warning", warnings[0].message, remedy)
    return Finding(step, "ok", f'"{wanted}" is there, with the id {found}.')


def _other_bridge(entities: Entities) -> str | None:
    server_type = stored_definition(entities.http, f"typedef/name/{entities.metamodel.type_name(Kind.SERVER)}")
    is_synced = server_type and entities.prefix and any(entities.by_name([SERVER], links=False))
    return find_traces(entities, types_count=not is_synced)


def _prefix(entities: Entities, feed: Feed) -> Finding:
    """By the guards of a sync."""
    if server := next(entities.ours(entities.by_name([SERVER], links=False)), None):
        refusal = refuse_other_source(feed.prefix, feed.address, server.attributes)
        feeder = "export" if feed.address.is_export else "Denodo"
        message = f"The catalog has {feed.prefix}, and this {feeder} may feed it."
    else:
        others = find_other_servers(entities, feed.remembered_prefixes)
        refusal = refuse_new_prefix(feed.prefix, feed.address, others, is_default=feed.is_default_prefix)
        message = f"{feed.prefix} is new to the catalog."
    return _failure("Prefix", refusal) if refusal else Finding("Prefix", "ok", message)
