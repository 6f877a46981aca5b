"""Checks the way to Denodo, and what the account can read there."""

import socket
import threading
from collections.abc import Iterator
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.config.transport import is_loopback, tls_advice
from bridge.mapping.rules.filters import Filters
from bridge.model.errors import BridgeError, Stopped
from bridge.model.estate import UNKNOWN, DataSourceRef, Rights
from bridge.model.redaction import quote_cause
from bridge.model.text import counted
from bridge.operations.doctor.findings import Finding
from bridge.operations.doctor.requests import Requests
from bridge.sources.denodo.connection import DriverError
from bridge.sources.denodo.java import java_version, require_class, start_java
from bridge.sources.denodo.lineage import LineageReader
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.reader import Reading, list_databases
from bridge.sources.denodo.rights import read_rights
from bridge.sources.denodo.session import Refused, Session, SignInFailed, is_about_password

_SAID_WITH_THE_RIGHTS = ("limited_rights", "datasources_hidden")


def check_denodo(
    settings: DenodoSettings, requests: Requests, filters: Filters, stop: threading.Event
) -> Iterator[Finding]:
    first = [*([_java(settings)] if settings.address.route == "jdbc" else []), _reach(settings)]
    yield from first
    if any(finding.status == "failed" for finding in first):
        yield Finding("Denodo sign-in", "skipped", "The failure above must be put right first.")
        return
    try:
        with Pool(settings, stop) as pool:
            yield Finding(
                "Denodo sign-in", "ok", f"Signed in{f' as {settings.username}' if settings.username else ''}."
            )
            yield _tls(settings)
            yield from _server(pool, settings, requests, filters)
    except SignInFailed as error:
        yield Finding(
            "Denodo sign-in", "failed", f"Denodo said: {error.cause}.", _sign_in_remedy(settings, error.cause)
        )
    except Stopped:
        raise
    except BridgeError as error:
        yield Finding("Denodo", "failed", error.message, "Put that right, and run this again.")


def _java(settings: DenodoSettings) -> Finding:
    try:
        start_java(settings.jars, settings.jvm_options, settings.ca_file)
        require_class(settings.driver_class, settings.jars)
        return Finding("Java and driver", "ok", f"Java {java_version()} has loaded {settings.driver_class}.")
    except DriverError as error:
        cause, _, remedy = quote_cause(error, settings.secrets).partition(". ")
        remedy = remedy or "Use a Java that the driver supports"
        return Finding("Java and driver", "failed", f"{cause[0].upper()}{cause[1:]}.", f"{remedy}.")


def _reach(settings: DenodoSettings) -> Finding:
    step, host, port = "Denodo network", settings.address.host, settings.address.port
    try:
        socket.create_connection((host, port), min(settings.connect_timeout, 10)).close()
    except (socket.gaierror, UnicodeError):
        return Finding(step, "failed", f"The host name {host} is unknown.", "Check it in denodo.url, and DNS.")
    except OSError as error:
        remedy = "Check that Denodo runs, the firewall, and the port in denodo.url: 9999 for JDBC, else 9996."
        return Finding(step, "failed", f"{host}:{port} is unreachable: {error.strerror or error}.", remedy)
    return Finding(step, "ok", f"{host}:{port} answers.")


def _tls(settings: DenodoSettings) -> Finding:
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


def _server(pool: Pool, settings: DenodoSettings, requests: Requests, filters: Filters) -> Iterator[Finding]:
    session = pool.first
    visible = list_databases(session)
    yield _version(session, visible[0])
    try:
        rights = read_rights(session, settings.username)
    except Refused as error:
        rights, message = Rights(), f"The account's rights cannot be read ({error.cause}), so nothing is ever deleted."
        yield Finding("Denodo rights", "warning", message, "Let it call GET_CATALOG_EFFECTIVE_PERMISSIONS.")
    else:
        role = "a server administrator" if rights.server_admin else "no server administrator"
        note = "" if rights.server_admin else ', so a dropped database must be named in "dropDatabases"'
        yield Finding(
            "Denodo rights", "ok", f"The account is {role}{note}. It sees {counted(len(visible), 'database')}."
        )
    yield from requests.missing_databases(visible, "Denodo does not list it.", ", and grant the account CONNECT on it")
    for name in visible:
        if requests.given.asks_for(name) and filters.keeps_database(name):
            yield _grants(name, rights)
            yield from _procedures(pool, settings, name, rights, filters)


def _version(session: Session, database: str) -> Finding:
    if stated := session.version():
        return Finding("Denodo version", "ok", f"The driver says {stated}.")
    # Port 9996 gives PostgreSQL's version, but procedures have gained columns with each of Denodo's.
    for version, procedure, label in (
        ("9 or later", "GET_VIEWS", "view_status"),
        ("8", "GET_VIEW_COLUMNS", "ordinal_position"),
    ):
        try:
            session.fetch(f"SELECT {label} FROM {procedure}() WHERE input_database_name = ?", database, labels=())
        except Refused:
            continue
        return Finding("Denodo version", "ok", f"Its procedures are those of Denodo {version}.")
    message = "Its procedures are those of Denodo 7, which has no tags and does not say which views are invalid."
    return Finding("Denodo version", "warning", message, "Set denodo.tags=false.")


def _grants(name: str, rights: Rights) -> Finding:
    step = f'Database "{name}"'
    if rights.administers(name):
        return Finding(step, "ok", "The account administers it.")
    if not rights.sees_all_of(name):
        message = "The account lacks METADATA on the whole database. Views may be hidden, and none is ever deleted."
        return Finding(step, "warning", message, "Grant it METADATA on the database.")
    held, lost = "EXECUTE", "which data source a base view reads, so none is linked to it or to scanned assets"
    if not rights.executes(name):
        held, lost = "only METADATA", f"{lost}. It also hides which view a foreign key refers to"
    remedy = "All else syncs. For these too, make the account an administrator of the database."
    return Finding(step, "warning", f"The account has {held}. Denodo hides {lost}.", remedy)


def _procedures(pool: Pool, settings: DenodoSettings, name: str, rights: Rights, filters: Filters) -> Iterator[Finding]:
    """The calls of a real sync, but those for single views on just two."""
    step = f'Procedures in "{name}"'
    try:
        reading = Reading(pool.first, name, filters, settings.tags)
    except Refused as error:
        yield Finding(step, "failed", f"Denodo refused a call: {error.cause}.", "Check the account's grants there.")
        return
    database = reading.database(UNKNOWN, rights)
    over_jdbc = [
        one for one in database.views if isinstance(one.datasource, DataSourceRef) and one.datasource.kind == "jdbc"
    ]
    sample = (*over_jdbc[:1], *[one for one in database.views if one.inputs][:1])
    details = LineageReader(pool, settings).read([replace(database, views=sample)], {})
    gaps = [
        gap
        for gap in (*reading.gaps(database, rights), *details.gaps(database), *filters.undecided(database))
        if gap.code not in _SAID_WITH_THE_RIGHTS
    ]
    for gap in gaps:
        yield Finding(step, "warning", gap.message, "Check the account's grants, and that these are valid in Denodo.")
    if reading.tags_refused:
        message = f"Tags cannot be read: {reading.tags_refused}."
        yield Finding(step, "warning", message, "They need Enterprise Plus. Without it, set denodo.tags=false.")
    elif not gaps:
        yield Finding(step, "ok", f"All answer. It has {counted(len(database.views), 'view')} to sync.")
