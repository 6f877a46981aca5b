"""Reads a database's web services and stored procedures, and the server's global security policies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bridge.model.estate import UNKNOWN, Database, Gap, Policy, Procedure, Published, Rights, ViewRef, WebService
from bridge.model.quoting import vql_name
from bridge.model.text import some_of
from bridge.sources.connection import Row
from bridge.sources.denodo.definitions import fetch_vql
from bridge.sources.denodo.elements import Elements
from bridge.sources.denodo.parts import ROW_LIMIT
from bridge.sources.denodo.session import Refused, Session, remedy_for


@dataclass(frozen=True)
class OtherElements:
    services: tuple[WebService, ...] = ()
    procedures: tuple[Procedure, ...] = ()
    services_problem: str | None = None
    """Why it is not known what each service publishes."""
    parameters_problem: str | None = None

    def added_to(self, database: Database) -> Database:
        return replace(
            database,
            services=self.services,
            services_complete=database.complete and not self.services_problem,
            procedures=self.procedures,
            procedures_complete=database.complete,
        )

    def gaps(self, database: str) -> Iterator[Gap]:
        for code, what, cause in (
            ("webservices_unread", "What the web services publish", self.services_problem),
            ("procedures_unread", "The procedures' parameters", self.parameters_problem),
        ):
            if cause:
                message = f"{what} could not be read ({cause}). The catalog keeps what it has."
                yield Gap(database, code, f"{message} {remedy_for(cause)}.")


def read_other_elements(session: Session, database: str, elements: Elements) -> OtherElements:
    """Asks nothing if the database lists no such element."""
    services, services_problem = (
        _read_services(session, database, elements.services) if elements.services else ((), None)
    )
    procedures, problem = (
        _read_procedures(session, database, elements.procedures) if elements.procedures else ((), None)
    )
    return OtherElements(services, procedures, services_problem, problem)


def _read_services(session: Session, database: str, listed: Sequence[Row]) -> tuple[tuple[WebService, ...], str | None]:
    rows, problem = [], None
    try:
        statement = "SELECT * FROM GET_CATALOG_METADATA_WS() WHERE input_database_name = ?"
        labels = ("ws_name", "ws_type", "column_name", "schema_database", "schema_name", "schema_type")
        rows = session.fetch(statement, database, labels=labels)
    except Refused as error:
        problem = error.cause
    if len(rows) == ROW_LIMIT:
        rows, problem = [], f"the result stops at {ROW_LIMIT:,} rows"
    kinds = {row["ws_name"]: row["ws_type"] for row in rows}
    published: dict[str | None, dict[ViewRef, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for row in (row for row in rows if "view" in (row["schema_type"] or "").lower()):
        view = ViewRef(row["schema_database"] or database, row["schema_name"] or "")
        published[row["ws_name"]][view].update(dict.fromkeys(filter(None, [row["column_name"]])))
    if silent := [row["name"] or "" for row in listed if row["name"] not in kinds]:
        problem = problem or f"Denodo lists {some_of(silent)}, but gave no details"
    services = tuple(
        WebService(
            row["name"] or "",
            "soap" if "soap" in f"{kinds.get(row['name'])} {row['subtype']}".lower() else "rest",
            row.get("folder", UNKNOWN),
            row.get("description", UNKNOWN),
            tuple(Published(view, tuple(columns)) for view, columns in sorted(published[row["name"]].items())),
        )
        for row in listed
    )
    return services, problem


def _read_procedures(
    session: Session, database: str, listed: Sequence[Row]
) -> tuple[tuple[Procedure, ...], str | None]:
    parameters, problem = defaultdict(list), None
    try:
        # The procedure's inputs are not confirmed, so the session switches database instead.
        session.use(database)
        labels = ("procedure_name", "column_name", "column_type", "column_vdp_type")
        for row in session.fetch("SELECT * FROM GET_PROCEDURE_COLUMNS()", labels=labels, optional=("database_name",)):
            if row["database_name"] in (None, database):
                parameters[row["procedure_name"]].append(" ".join(row[label] or "" for label in labels[1:]))
    except Refused as error:
        problem = error.cause
    procedures = tuple(
        Procedure(
            row["name"] or "",
            row.get("folder", UNKNOWN),
            row.get("description", UNKNOWN),
            ", ".join(parameters.get(row["name"], ())) or (None if parameters else UNKNOWN),
        )
        for row in listed
    )
    return procedures, problem


def read_policies(session: Session, rights: Rights) -> tuple[tuple[Policy, ...], bool, list[Gap]]:
    """Returns the policies, whether that list is complete, and at most one gap.

    Only an administrator is known to see every policy.
    """

    def gap(cause: str, advice: str) -> Gap:
        message = f"The global security policies could not all be read ({cause}). The catalog keeps those that it has."
        return Gap(None, "policies_unread", f"{message} {advice}.")

    policies, gaps = [], []
    try:
        rows = session.fetch("LIST GLOBAL_SECURITY_POLICIES", labels=("name",))
        for name in filter(None, (row["name"] for row in rows)):
            # Imported here because the parser is slow to load, and many servers have no policy.
            from bridge.sources.vql.described import read_described_policy

            text = fetch_vql(session, f"DESC VQL GLOBAL_SECURITY_POLICY {vql_name(name)}")
            if policy := read_described_policy(text, name):
                policies.append(policy)
            else:
                gaps = [gap(f'the bridge does not understand "{name}"', "Report this")]
    except Refused as error:
        gaps = [gap(error.cause, "To sync them, use an account that may run DESC VQL on them")]
    return tuple(policies), rights.server_admin and not gaps, gaps
