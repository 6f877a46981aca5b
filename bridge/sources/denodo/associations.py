"""Reads the associations whose left view is in one database, and which of them are foreign keys."""

from dataclasses import dataclass, field, replace

from bridge.model.estate import UNKNOWN, Association, AssociationEnd, Database, Rights, Unknown, ViewRef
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
    refusal: str | None = None

    def added_to(self, database: Database, rights: Rights) -> Database:
        associations = tuple(self._association(name, row, rights) for name, row in sorted(self.rows.items()))
        # A view without columns may have been dropped during the read, and its associations with it.
        complete = self.complete and database.complete and all(view.columns for view in database.views)
        return replace(database, associations=associations, associations_complete=complete)

    def _association(self, name: str, row: Row, rights: Rights) -> Association:
        left, right = _end(row, "left"), _end(row, "right")
        # Denodo hides a foreign key from an account without EXECUTE, and lists it only under its own database.
        sees_all_keys = (
            self.keys_complete and left.view.database == right.view.database and rights.executes(left.view.database)
        )
        foreign_key: bool | Unknown = UNKNOWN
        if name in self.principals or row["is_referential_constraint"] or sees_all_keys:
            foreign_key = name in self.principals or is_true(row["is_referential_constraint"])
        principal = self.principals.get(name, None if foreign_key is False else UNKNOWN)
        return Association(name, row["association_description"], left, right, row["mappings"], foreign_key, principal)


def _end(row: Row, side: str) -> AssociationEnd:
    view = ViewRef(row[f"{side}_view_database"] or "", row[f"{side}_view_name"] or "")
    return AssociationEnd(view, row[f"{side}_role"], row[f"{side}_multiplicity"])


def read_associations(session: Session, database: str) -> Associations:
    try:
        rows = session.fetch(
            "SELECT * FROM GET_ASSOCIATIONS() WHERE input_type = ? AND input_database_name = ?",
            "views",
            database,
            labels=(
                "association_name",
                "mappings",
                *(f"{side}_{label}" for side in ("left", "right") for label in _END_LABELS),
            ),
            optional=("association_description", "is_referential_constraint"),
        )
    except Refused as error:
        return Associations(refusal=error.cause)
    rows_by_name = {row["association_name"] or "": row for row in rows if row["left_view_database"] == database}
    associations = Associations(rows_by_name, complete=len(rows) != procedures.ROW_LIMIT)
    if not rows_by_name:
        return associations
    try:
        statement = "SELECT * FROM GET_FOREIGN_KEYS() WHERE input_database_name = ?"
        keys = session.fetch(statement, database, labels=("fk_name", "pk_database_name", "pk_view_name"))
    except Refused as error:
        return replace(associations, refusal=error.cause)
    principals = {
        key["fk_name"] or "": ViewRef(key["pk_database_name"] or "", key["pk_view_name"] or "") for key in keys
    }
    return replace(associations, principals=principals, keys_complete=len(keys) != procedures.ROW_LIMIT)
