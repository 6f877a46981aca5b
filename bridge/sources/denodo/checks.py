"""Checks the connection to Denodo, and what the account can read there."""

import re
import socket
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.config.fields import is_loopback
from bridge.config.transport import tls_advice
from bridge.model.errors import BridgeError, Stopped
from bridge.model.estate import UNKNOWN, Database, Estate, Gap, Rights, fold
from bridge.model.findings import FIX_AND_RERUN, Finding, skipped_after_failure, split_remedy
from bridge.model.redaction import quote_cause
from bridge.model.text import counted
from bridge.runtime.calls import CallLog
from bridge.sources.checked_requests import Requests
from bridge.sources.connection import DriverError
from bridge.sources.denodo.grants import grant_statement
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.reader import is_only_for_signing_in, list_databases, read_server_estate
from bridge.sources.denodo.session import (
    Refused,
    Session,
    SignInFailed,
    connect_advice,
    is_about_connect,
    is_about_password,
)
from bridge.sources.java import java_version, require_class, start_java
from bridge.sources.source import ReadScope

_SAMPLE = 25
_MAX_CHILDREN = 20_000


def check_server(settings: DenodoSettings, requests: Requests, scope: ReadScope) -> Iterator[Finding]:
    prerequisites = [_check_java(settings, scope.call_log)] if settings.address.route == "jdbc" else []
    prerequisites.append(_check_network(settings))
    yield from prerequisites
    if any(finding.status == "failed" for finding in prerequisites):
        yield skipped_after_failure("Denodo sign-in")
        return
    try:
        with Pool(settings, scope.stop, scope.call_log) as pool:
            yield Finding(
                "Denodo sign-in", "ok", f"Signed in{f' as {settings.username}' if settings.username else ''}."
            )
            yield _check_tls(settings)
            yield _check_version(pool.first, list_databases(pool.first)[0], scope.call_log)
        estate = read_server_estate(settings, replace(scope, sample=_SAMPLE))
        yield from _check_estate(estate, settings, requests)
    except SignInFailed as error:
        yield Finding(
            "Denodo sign-in", "failed", f"Denodo said: {error.cause}.", _sign_in_remedy(settings, error.cause)
        )
    except Stopped:
        raise
    except BridgeError as error:
        yield Finding("Denodo", "failed", error.message, FIX_AND_RERUN)


def _check_java(settings: DenodoSettings, call_log: CallLog | None) -> Finding:
    try:
        start_java(settings.jars, settings.jvm_options, settings.ca_file)
        require_class(settings.driver_class, settings.jars)
        _note_version(call_log, "Java", version := java_version())
        return Finding("Java and driver", "ok", f"Java {version} has loaded {settings.driver_class}.")
    except DriverError as error:
        cause, _, remedy = quote_cause(error, settings.secrets).partition(". ")
        remedy = remedy or "Use a Java that the driver supports"
        return Finding("Java and driver", "failed", f"{cause[0].upper()}{cause[1:]}.", f"{remedy}.")


def _check_network(settings: DenodoSettings) -> Finding:
    step, host, port = "Denodo network", settings.address.host, settings.address.port
    try:
        socket.create_connection((host, port), min(settings.connect_timeout, 10)).close()
    except (socket.gaierror, UnicodeError):
        return Finding(step, "failed", f"The host name {host} is unknown.", "Check it in denodo.url, and DNS.")
    except OSError as error:
        remedy = "Check that Denodo runs, the firewall, and the port in denodo.url: 9999 for JDBC, else 9996."
        return Finding(step, "failed", f"{host}:{port} is unreachable: {error.strerror or error}.", remedy)
    return Finding(step, "ok", f"{host}:{port} answers.")


def _check_tls(settings: DenodoSettings) -> Finding:
    step = "Denodo TLS"
    if settings.verifies_tls:
        return Finding(step, "ok", "The connection is encrypted, and the certificate is trusted.")
    if is_loopback(settings.address.host):
        return Finding(step, "ok", "The connection stays on this machine, so it needs no TLS.")
    remedy = "Turn TLS on in Denodo, and remove denodo.allow-insecure."
    return Finding(
        step, "warning", "The password travels without verified TLS, as denodo.allow-insecure allows.", remedy
    )


def _sign_in_remedy(settings: DenodoSettings, cause: str) -> str:
    if is_about_password(cause):
        return "Correct denodo.username and denodo.password."
    if is_about_connect(cause):
        return connect_advice(settings)
    if settings.verifies_tls or any(word in cause.lower() for word in ("pkix", "certificate", "ssl")):
        return f"Denodo must offer TLS, with a certificate for {settings.address.host}. {tls_advice('denodo')}."
    return (
        "Check denodo.username and denodo.password, that the account has CONNECT on the database in denodo.url, "
        "and that the driver is not newer than the server."
    )


def _note_version(call_log: CallLog | None, product: str, stated: str) -> None:
    """Only the numbers are kept, because the report must hold no text from a server."""
    if call_log and (numbers := re.search(r"\b\d{1,2}(\.\d{1,8}){0,2}\b", stated)):
        call_log.versions[product] = numbers[0]


def _check_version(session: Session, database: str, call_log: CallLog | None) -> Finding:
    if stated := session.version():
        _note_version(call_log, "Denodo", stated)
        return Finding("Denodo version", "ok", f"The driver says {stated}.")
    # Port 9996 reports PostgreSQL's version, so Denodo's is inferred from result columns that each version added.
    for version, procedure, label in (
        ("9 or later", "GET_VIEWS", "view_status"),
        ("8", "GET_VIEW_COLUMNS", "ordinal_position"),
    ):
        try:
            session.fetch(f"SELECT {label} FROM {procedure}() WHERE input_database_name = ?", database, labels=())
        except Refused:
            continue
        _note_version(call_log, "Denodo, inferred", version)
        return Finding("Denodo version", "ok", f"The result columns are those of Denodo {version}.")
    _note_version(call_log, "Denodo, inferred", "7")
    message = "The result columns are those of Denodo 7, which has no tags and does not say which views are invalid."
    return Finding("Denodo version", "warning", message, "Set denodo.tags=false.")


def _check_estate(estate: Estate, settings: DenodoSettings, requests: Requests) -> Iterator[Finding]:
    """Reports what a sync's own reader has found."""
    rights, user = estate.rights, settings.username
    if rights.is_known:
        role = "a server administrator" if rights.server_admin else "not a server administrator"
        note = "" if rights.server_admin else ', so a dropped database must be named in "dropDatabases"'
        seen = counted(len(estate.visible), "database")
        yield Finding("Denodo rights", "ok", f"The account is {role}{note}. It sees {seen}.")

    def grant_advice(name: str) -> str:
        return f" If the name is right, have an administrator run: {grant_statement(user, 'CONNECT, METADATA', name)}"

    yield from requests.missing_databases(estate.visible, "Denodo does not list it.", grant_advice)
    gaps = defaultdict(list)
    for gap in estate.gaps:
        gaps[gap.database].append(gap)
    yield from (Finding("Denodo procedures", "warning", *split_remedy(gap.message)) for gap in gaps[None])
    # As in a sync, a database in which the account sees nothing is unread in two cases: the request names it, or the
    # account sees nothing in any database.
    named = estate.visible if all(map(estate.is_closed, estate.databases)) else requests.given.named
    for database in estate.databases:
        if is_only_for_signing_in(database, settings, requests.given, rights) and database.name not in named:
            yield Finding(f'Database "{database.name}"', "ok", "The account only signs in to it.")
        else:
            is_unread = estate.is_closed(database) and fold(database.name) in map(fold, named)
            yield from _check_grants(database, rights, user, gaps[database.name], is_unread=is_unread)
            yield from _check_procedures(database, gaps[database.name])


def _check_grants(
    database: Database, rights: Rights, user: str | None, gaps: list[Gap], *, is_unread: bool
) -> Iterator[Finding]:
    name = database.name
    step, run = f'Database "{name}"', "Have an administrator run: "
    if not rights.is_known:
        return
    if not rights.sees_all_of(name):
        message = "The account lacks METADATA on the whole database. Views may be hidden, so no view is deleted."
        remedy = run + grant_statement(user, "CONNECT, METADATA", name)
        yield Finding(step, "failed" if is_unread else "warning", message, remedy)
    elif hidden := next((gap for gap in gaps if gap.code == "datasources_hidden"), None):
        yield Finding(step, "warning", split_remedy(hidden.message)[0], run + grant_statement(user, "ADMIN", name))
    else:
        yield Finding(step, "ok", "The account has the grants that a sync needs.")
    if not rights.executes(name) and any(association.principal is UNKNOWN for association in database.associations):
        message = (
            "This Denodo says which view a foreign key refers to only with EXECUTE, which also allows reading data."
        )
        yield Finding(step, "warning", message, "If you want that, run: " + grant_statement(user, "EXECUTE", name))


def _check_procedures(database: Database, gaps: list[Gap]) -> Iterator[Finding]:
    step, views = f'Procedures in "{database.name}"', counted(len(database.views), "view")
    gaps = [gap for gap in gaps if gap.code not in ("limited_rights", "datasources_hidden")]
    for gap in gaps:
        yield Finding(step, "failed" if database.failure else "warning", *split_remedy(gap.message))
    if not gaps:
        yield Finding(step, "ok", f"Every call works. The database has {views} to sync.")
    if len(database.views) > _MAX_CHILDREN:
        message = f"The database has {views}, and Purview may allow an asset only {_MAX_CHILDREN:,} children."
        yield Finding(step, "warning", message, "If a sync reports asset_rejected, exclude some in the rules file.")
