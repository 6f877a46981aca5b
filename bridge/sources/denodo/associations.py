"""Reads the associations whose left view is in one database, and which of them are foreign keys."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from bridge.model.estate import UNKNOWN, Association, AssociationEnd, Database, Rights, Unknown, ViewRef
from bridge.model.text import some_of
from bridge.sources.denodo import procedures
from bridge.sources.denodo.connection import Row, is_true
from bridge.sources.denodo.session import Refused, Session

_END_LABELS = ("view_database", "view_name", "role", "multiplicity")


@dataclass(frozen=True)
class Associations:
    rows: dict[str, Row] = field(default_factory=dict)
    principals: dict[str, ViewRef] = field(default_factory=dict)
    """The view that each foreign key refers to."""
    complete: bool = False
    keys_complete: bool = False
    problem: str | None = None
    """Why the associations or their keys are incomplete."""
    names: frozenset[str] = frozenset()
    """Those with either view in the database."""

    def problem_for(self, rights: Rights) -> str | None:
        keyless = [
            name
            for name, row in sorted(self.rows.items())
            if is_true(row["is_referential_constraint"]) and name not in self.principals and self._sees_key(row, rights)
        ]
        return self.problem or (f"Denodo gave no foreign key for {some_of(keyless)}" if keyless else None)

    def _sees_key(self, row: Row, rights: Rights) -> bool:
        """Denodo hides a foreign key from an account without EXECUTE, and lists it only under its own database."""
        database = row["left_view_database"] or ""
        return self.keys_complete and database == row["right_view_database"] and rights.executes(database)

    def added_to(self, database: Database, rights: Rights) -> Database:
        associations = tuple(self._association(name, row, rights) for name, row in sorted(self.rows.items()))
        # A view without columns may have been dropped during the read, and its associations with it.
        complete = self.complete and database.complete and all(view.columns for view in database.views)
        return replace(database, associations=associations, associations_complete=complete)

    def _association(self, name: str, row: Row, rights: Rights) -> Association:
        left, right = _end(row, "left"), _end(row, "right")
        foreign_key: bool | Unknown = UNKNOWN
        if name in self.principals or row["is_referential_constraint"] or self._sees_key(row, rights):
            foreign_key = name in self.principals or is_true(row["is_referential_constraint"])
        principal = self.principals.get(name, None if foreign_key is False else UNKNOWN)
        return Association(name, row["association_description"], left, right, row["mappings"], foreign_key, principal)


def _end(row: Row, side: str) -> AssociationEnd:
    view = ViewRef(row[f"{side}_view_database"] or "", row[f"{side}_view_name"] or "")
    return AssociationEnd(view, row[f"{side}_role"], row[f"{side}_multiplicity"])


def _fetch(session: Session, *database: str) -> list[Row]:
    return session.fetch(
        "SELECT * FROM GET_ASSOCIATIONS() WHERE input_type = ?" + " AND input_database_name = ?" * len(database),
        "views",
        *database,
        labels=(
            "association_name",
            "mappings",
            *(f"{side}_{label}" for side in ("left", "right") for label in _END_LABELS),
        ),
        optional=("association_description", "is_referential_constraint"),
    )


def confirm_associations(session: Session, database: str, first: Associations, listed: Collection[str]) -> Associations:
    """Reads the associations again, because Denodo leaves out those of a view that is absent for a moment.

    They are complete only if both answers agree, and hold all that GET_ELEMENTS has `listed`.
    """
    if not first.complete:
        return first
    second = read_associations(session, database)
    both = replace(
        first,
        rows=first.rows | second.rows,
        principals=first.principals | second.principals,
        complete=second.complete,
        keys_complete=first.keys_complete and second.keys_complete,
        problem=first.problem or second.problem,
    )
    if not both.complete:
        return both
    if first.rows.keys() != second.rows.keys():
        return replace(both, complete=False, problem="Denodo gave two different answers")
    try:
        if missing := set(listed) - first.names - second.names:
            # An association can join two views that are both in other databases.
            missing -= {
                row["association_name"]
                for row in _fetch(session)
                if database not in (row["left_view_database"], row["right_view_database"])
            }
    except Refused as error:
        return replace(both, complete=False, problem=error.cause)
    if missing:
        return replace(both, complete=False, problem=f"Denodo lists {some_of(sorted(missing))}, but gave no details")
    return both


def read_associations(session: Session, database: str) -> Associations:
    try:
        rows = _fetch(session, database)
    except Refused as error:
        return Associations(problem=error.cause)
    rows_by_name = {row["association_name"] or "": row for row in rows if row["left_view_database"] == database}
    is_cut = len(rows) == procedures.ROW_LIMIT
    associations = Associations(
        rows_by_name,
        complete=not is_cut,
        problem=f"the result stops at {procedures.ROW_LIMIT:,} rows" if is_cut else None,
        names=frozenset(row["association_name"] or "" for row in rows),
    )
    if not rows_by_name:
        return associations
    try:
        statement = "SELECT * FROM GET_FOREIGN_KEYS() WHERE input_database_name = ?"
        keys = session.fetch(statement, database, labels=("fk_name", "pk_database_name", "pk_view_name"))
    except Refused as error:
        return replace(associations, problem=error.cause)
    principals = {
        key["fk_name"] or "": ViewRef(key["pk_database_name"] or "", key["pk_view_name"] or "") for key in keys
    }
    return replace(associations, principals=principals, keys_complete=len(keys) != procedures.ROW_LIMIT)
