"""Checks the connection to Denodo, and what the account can read there."""

import socket
import threading
from collections.abc import Iterator
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.config.transport import is_loopback, tls_advice
from bridge.mapping.rules.filters import Filters
from bridge.model.errors import BridgeError, Stopped
from bridge.model.estate import UNKNOWN, DataSourceRef, Rights
from bridge.model.findings import FIX_AND_RERUN, Finding, skipped_after_failure
from bridge.model.redaction import quote_cause
from bridge.model.text import counted
from bridge.sources.checked_requests import Requests
from bridge.sources.denodo.connection import DriverError
from bridge.sources.denodo.java import java_version, require_class, start_java
from bridge.sources.denodo.lineage import LineageReader
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.reader import DatabaseReading, list_databases
from bridge.sources.denodo.renewal import Renewals
from bridge.sources.denodo.rights import read_rights
from bridge.sources.denodo.session import Refused, Session, SignInFailed, is_about_password

_REPORTED_WITH_GRANTS = ("limited_rights", "datasources_hidden")
"""The codes of the gaps that a database's own step already explains."""


def check_server(
    settings: DenodoSettings, requests: Requests, filters: Filters, stop: threading.Event
) -> Iterator[Finding]:
    prerequisites = [_check_java(settings)] if settings.address.route == "jdbc" else []
    prerequisites.append(_check_network(settings))
    yield from prerequisites
    if any(finding.status == "failed" for finding in prerequisites):
        yield skipped_after_failure("Denodo sign-in")
        return
    try:
        with Pool(settings, stop) as pool:
            yield Finding(
                "Denodo sign-in", "ok", f"Signed in{f' as {settings.username}' if settings.username else ''}."
            )
            yield _check_tls(settings)
            yield from _check_databases(pool, settings, requests, filters)
    except SignInFailed as error:
        yield Finding(
            "Denodo sign-in", "failed", f"Denodo said: {error.cause}.", _sign_in_remedy(settings, error.cause)
        )
    except Stopped:
        raise
    except BridgeError as error:
        yield Finding("Denodo", "failed", error.message, FIX_AND_RERUN)


def _check_java(settings: DenodoSettings) -> Finding:
    try:
        start_java(settings.jars, settings.jvm_options, settings.ca_file)
        require_class(settings.driver_class, settings.jars)
        return Finding("Java and driver", "ok", f"Java {java_version()} has loaded {settings.driver_class}.")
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
    if settings.verifies_tls or any(word in cause.lower() for word in ("pkix", "certificate", "ssl")):
        return f"Denodo must offer TLS, with a certificate for {settings.address.host}. {tls_advice('denodo')}."
    return (
        "Check denodo.username and denodo.password, that the account has CONNECT on the database in denodo.url, "
        "and that the driver is not newer than the server."
    )


def _check_databases(pool: Pool, settings: DenodoSettings, requests: Requests, filters: Filters) -> Iterator[Finding]:
    session = pool.first
    visible = list_databases(session)
    yield _check_version(session, visible[0])
    try:
        rights = read_rights(session, settings.username)
    except Refused as error:
        rights, message = Rights(), f"The account's rights cannot be read ({error.cause}), so nothing is ever deleted."
        yield Finding("Denodo rights", "warning", message, "Let it call GET_CATALOG_EFFECTIVE_PERMISSIONS.")
    else:
        role = "a server administrator" if rights.server_admin else "not a server administrator"
        note = "" if rights.server_admin else ', so a dropped database must be named in "dropDatabases"'
        yield Finding(
            "Denodo rights", "ok", f"The account is {role}{note}. It sees {counted(len(visible), 'database')}."
        )
    yield from requests.missing_databases(visible, "Denodo does not list it.", ", and grant the account CONNECT on it")
    for name in visible:
        if requests.given.asks_for(name) and filters.keeps_database(name):
            yield _check_grants(name, rights)
            yield from _check_procedures(pool, settings, name, rights, filters)


def _check_version(session: Session, database: str) -> Finding:
    if stated := session.version():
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
        return Finding("Denodo version", "ok", f"The result columns are those of Denodo {version}.")
    message = "The result columns are those of Denodo 7, which has no tags and does not say which views are invalid."
    return Finding("Denodo version", "warning", message, "Set denodo.tags=false.")


def _check_grants(name: str, rights: Rights) -> Finding:
    step = f'Database "{name}"'
    if rights.administers(name):
        return Finding(step, "ok", "The account administers it.")
    if not rights.sees_all_of(name):
        message = "The account lacks METADATA on the whole database. Views may be hidden, so no view is deleted."
        return Finding(step, "warning", message, "Grant it METADATA on the database.")
    grant = "EXECUTE"
    hidden = "which data source a base view reads, so base views are not linked to data sources or scanned assets"
    if not rights.executes(name):
        grant, hidden = "only METADATA", f"{hidden}. It also hides which view a foreign key refers to"
    remedy = "Everything else is synced. To get these links too, make the account an administrator of the database."
    return Finding(step, "warning", f"The account has {grant}. Denodo hides {hidden}.", remedy)


def _check_procedures(
    pool: Pool, settings: DenodoSettings, name: str, rights: Rights, filters: Filters
) -> Iterator[Finding]:
    """Makes the calls of a real sync. The calls that a sync makes for each view are tried on only two views."""
    step = f'Procedures in "{name}"'
    try:
        reading = DatabaseReading(pool.first, name, filters, settings.tags)
    except Refused as error:
        yield Finding(step, "failed", f"Denodo refused a call: {error.cause}.", "Check the account's grants there.")
        return
    database = reading.database(UNKNOWN, rights)
    over_jdbc = [
        view for view in database.views if isinstance(view.datasource, DataSourceRef) and view.datasource.kind == "jdbc"
    ]
    sample = (*over_jdbc[:1], *[view for view in database.views if view.inputs][:1])
    reader = LineageReader(pool, settings, caches={}, seen={}, wrappers={}, renewals=Renewals(None, ""))
    details = reader.read([replace(database, views=sample)])
    gaps = [
        gap
        for gap in (*reading.gaps(database, rights), *details.gaps(database), *filters.undecided(database))
        if gap.code not in _REPORTED_WITH_GRANTS
    ]
    for gap in gaps:
        yield Finding(step, "warning", gap.message, "Check the account's grants, and that these are valid in Denodo.")
    if reading.tags_refused:
        message = f"Tags cannot be read: {reading.tags_refused}."
        yield Finding(step, "warning", message, "Tags need Enterprise Plus. Without it, set denodo.tags=false.")
    elif not gaps:
        yield Finding(step, "ok", f"Every call works. The database has {counted(len(database.views), 'view')} to sync.")
