"""Reads the associations whose left view is in one database, and which of them are foreign keys."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, Association, AssociationEnd, Database, Rights, Unknown, ViewRef
from bridge.model.text import some_of
from bridge.sources.connection import Row, as_flag, is_true
from bridge.sources.denodo.parts import ROW_LIMIT
from bridge.sources.denodo.session import Refused, Session

_END_LABELS = ("view_database", "view_name")
_SIDES = ("left", "right")


class _Key(NamedTuple):
    """Two databases can each have an association of one name, so a name alone does not identify one."""

    name: str
    left: ViewRef
    right: ViewRef
    home: str
    mappings: str


def _key(row: Row) -> _Key:
    left, right = (_view(row, side) for side in _SIDES)
    return _Key(
        row["association_name"] or "", left, right, row["association_database"] or "", row.get("mappings") or ""
    )


@dataclass(frozen=True)
class Associations:
    rows: dict[_Key, Row] = field(default_factory=dict)
    principals: dict[tuple[str, frozenset[ViewRef]], ViewRef] = field(default_factory=dict)
    """The view that each foreign key refers to, by the key's name and its two views."""
    complete: bool = False
    keys_complete: bool = False
    problem: str | None = None
    """Why the associations or their keys are incomplete."""
    names: frozenset[str] = frozenset()
    """Those with either view in the database."""

    def problem_for(self, rights: Rights) -> str | None:
        keyless = [
            key.name
            for key, row in sorted(self.rows.items())
            if is_true(row["is_referential_constraint"]) and not self._principal(key) and self._sees_key(key, rights)
        ]
        return self.problem or (f"Denodo gave no foreign key for {some_of(keyless)}" if keyless else None)

    def _principal(self, key: _Key) -> ViewRef | None:
        row = self.rows[key]
        if row["is_left_principal"] and is_true(row["is_referential_constraint"]):
            return key.left if is_true(row["is_left_principal"]) else key.right
        return self.principals.get((key.name, frozenset((key.left, key.right))))

    def _sees_key(self, key: _Key, rights: Rights) -> bool:
        """Denodo hides a foreign key from an account without EXECUTE, and lists it only under its own database."""
        return self.keys_complete and key.left.database == key.right.database and rights.executes(key.left.database)

    def added_to(self, database: Database, rights: Rights) -> Database:
        associations = tuple(self._association(key, rights) for key in sorted(self.rows))
        # A view without columns may have been dropped during the read, and its associations with it.
        complete = self.complete and database.complete and all(view.columns for view in database.views)
        return replace(database, associations=associations, associations_complete=complete)

    def _association(self, key: _Key, rights: Rights) -> Association:
        row, principal = self.rows[key], self._principal(key)
        foreign_key: bool | Unknown = UNKNOWN
        if principal or row["is_referential_constraint"] or self._sees_key(key, rights):
            foreign_key = bool(principal) or is_true(row["is_referential_constraint"])
        is_valid = as_flag(row.get("valid"))
        return Association(
            name=key.name,
            description=row.get("association_description", UNKNOWN),
            left=_end(row, "left"),
            right=_end(row, "right"),
            mappings=row.get("mappings", UNKNOWN),
            foreign_key=foreign_key,
            principal=principal or (None if foreign_key is False else UNKNOWN),
            home=key.home or None,
            is_invalid=UNKNOWN if is_valid is UNKNOWN else not is_valid,
        )


def _view(row: Row, side: str) -> ViewRef:
    return ViewRef(row[f"{side}_view_database"] or "", row[f"{side}_view_name"] or "")


def _end(row: Row, side: str) -> AssociationEnd:
    return AssociationEnd(_view(row, side), row.get(f"{side}_role", UNKNOWN), row.get(f"{side}_multiplicity", UNKNOWN))


def _fetch(session: Session, *database: str) -> list[Row]:
    return session.fetch(
        "SELECT * FROM GET_ASSOCIATIONS() WHERE input_type = ?" + " AND input_database_name = ?" * len(database),
        "views",
        *database,
        labels=("association_name", *(f"{side}_{label}" for side in _SIDES for label in _END_LABELS)),
        optional=("is_referential_constraint", "association_database", "is_left_principal"),
        expected=(
            *("association_description", "mappings", "valid"),
            *(f"{side}_{label}" for side in _SIDES for label in ("role", "multiplicity")),
        ),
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
    own_rows = {_key(row): row for row in rows if row["left_view_database"] == database}
    is_cut = len(rows) == ROW_LIMIT
    associations = Associations(
        own_rows,
        complete=not is_cut,
        problem=f"the result stops at {ROW_LIMIT:,} rows" if is_cut else None,
        names=frozenset(row["association_name"] or "" for row in rows),
    )
    if not own_rows:
        return associations
    try:
        statement = "SELECT * FROM GET_FOREIGN_KEYS() WHERE input_database_name = ?"
        labels = ("fk_name", "pk_database_name", "pk_view_name", "fk_database_name", "fk_view_name")
        keys = session.fetch(statement, database, labels=labels)
    except Refused as error:
        return replace(associations, problem=error.cause)
    principals = {}
    for row in keys:
        primary, foreign = (
            ViewRef(row[f"{end}_database_name"] or "", row[f"{end}_view_name"] or "") for end in ("pk", "fk")
        )
        principals[row["fk_name"] or "", frozenset((primary, foreign))] = primary
    return replace(associations, principals=principals, keys_complete=len(keys) != ROW_LIMIT)
