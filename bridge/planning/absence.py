"""Decides whether an asset that Denodo did not show is really gone."""

from typing import Protocol

from bridge.mapping.elements import is_left_out
from bridge.mapping.policies import has_all_tags
from bridge.mapping.rules.filters import Filters
from bridge.model.curation import MarkKind
from bridge.model.entity import Entity
from bridge.model.estate import Estate, fold
from bridge.model.names import CONSUMERS, AssetId
from bridge.model.request import SyncRequest
from bridge.planning.ownership import read_record
from metamodel import Kind


class AbsenceRules(Protocol):
    """What the planner asks about an asset that its source did not show."""

    partial: bool = False

    def is_proven(self, absent: AssetId) -> bool: ...

    def is_excluded(self, absent: AssetId) -> bool: ...

    def may_hide(self, absent: AssetId) -> bool:
        """Whether the element may exist, although the source did not show it."""
        return not (self.is_proven(absent) or self.is_excluded(absent))

    def is_unlisted(self, absent: AssetId) -> bool:
        return False

    def is_withdrawn(self, entity: Entity) -> bool:
        return False

    def awaits_source(self, absent: AssetId) -> bool:
        return False


class Absence(AbsenceRules):
    """Denodo hides what an account may not see, so an element that it did not show may still be there.

    | The missing asset      | is gone if                                                            |
    |------------------------|-----------------------------------------------------------------------|
    | a database             | the account administers the server, or the request drops the database |
    | an association         | its database is gone, or all of the database's associations were read |
    | a service or procedure | its database is gone, or all of that kind were read in the database   |
    | a policy               | its database is gone, or all policies and all of its tags were read   |
    | a column               | its view is gone, or the view's columns are complete                  |
    | a view's process       | its view is gone, or the view's inputs are complete                   |
    | a view's other process | its view is gone, or no longer needs the process                      |
    | a column's process     | its column is gone, or no longer needs the process                    |
    | a view, or any other   | its database is gone, or the database's lists are complete            |
    | an excluded asset      | the request prunes, and the filter could be decided                   |
    | an excluded view       | also, if a tag or a move in Denodo made the filter exclude it         |

    An export proves nothing gone unless the request says that it is complete. Even then, a database is gone only if
    the request drops it, because most exports hold only one database.
    """

    def __init__(self, estate: Estate, request: SyncRequest, filters: Filters) -> None:
        self.lists_databases, self.partial = estate.source.lists_databases, estate.partial
        self._server_admin = estate.rights.server_admin and self.lists_databases
        self._request, self._has_all_policies = request, estate.policies_complete
        self._filters = filters
        self._visible = set(map(fold, estate.visible))
        self._databases = {fold(database.name): database for database in estate.databases}
        self._views = {
            (fold(database.name), fold(view.name)): view for database in estate.databases for view in database.views
        }
        self._left_out = {
            (fold(database.name), fold(association.name))
            for database in estate.databases
            for association in database.associations
            if is_left_out(database, association)
        }

    def is_excluded(self, absent: AssetId) -> bool:
        """Whether the asset is missing because a filter leaves it out."""
        kind, database_name, name, _ = absent.folded
        database = self._databases.get(database_name)
        if database is None:
            return database_name in self._visible
        if kind is Kind.ASSOCIATION:
            return (database_name, name) in self._left_out
        return Kind.VIEW in (kind, kind.parent) and name in database.excluded

    def is_skipped(self, absent: AssetId) -> bool:
        """Whether it is a view that a quick sync did not read, or part of one."""
        database = self._databases.get(fold(absent.database))
        is_of_a_view = Kind.VIEW in (absent.kind, absent.kind.parent)
        return database is not None and is_of_a_view and absent.name.lower() in database.skipped

    def is_unlisted(self, absent: AssetId) -> bool:
        """Whether the source does not show the asset's database at all."""
        return fold(absent.database) not in self._visible

    def is_withdrawn(self, entity: Entity) -> bool:
        """Whether a filter excludes this synced view because of a tag or a move in Denodo."""
        database = self._databases.get(fold(entity.id.database))
        exclusion = database and database.excluded.get(fold(entity.id.name))
        if self.partial or entity.id.kind is not Kind.VIEW or not (exclusion and exclusion.is_decided):
            return False
        labels = (mark.key for mark in read_record(entity) if mark.kind is MarkKind.LABEL)
        return self._filters.is_withdrawn(entity.id.database, exclusion.view, entity.attributes.get("folder"), labels)

    def awaits_source(self, absent: AssetId) -> bool:
        """Whether it is a base view's process, which has an input again as soon as the view's source is scanned."""
        view = self._views.get((fold(absent.database), fold(absent.name)))
        return absent.kind is Kind.PROCESS and absent.detail != CONSUMERS and view is not None and view.kind == "base"

    def is_proven(self, absent: AssetId) -> bool:
        """Whether the asset is gone, by the table above."""
        if self.partial:
            return False
        database = self._databases.get(fold(absent.database))
        if self.is_excluded(absent):
            # An excluded view's associations go when the view does.
            is_decided = database is None or (
                absent.kind is not Kind.ASSOCIATION and database.excluded[fold(absent.name)].is_decided
            )
            return self._request.prune and is_decided
        if database is None:
            return self._server_admin or self._request.drops(absent.database)
        if self.is_skipped(absent):
            return False
        if absent.kind is Kind.ASSOCIATION:
            return database.associations_complete
        if absent.kind is Kind.WEBSERVICE:
            return database.services_complete
        if absent.kind is Kind.PROCEDURE:
            return database.procedures_complete
        if absent.kind is Kind.POLICY:
            return self._has_all_policies and has_all_tags(database)
        view = self._views.get((fold(absent.database), fold(absent.name)))
        if view and absent.kind is Kind.COLUMN:
            return view.columns_complete
        if view and absent.makes_column:
            return view.columns_complete or any(fold(column.name) == fold(absent.detail[1:]) for column in view.columns)
        if view and absent.kind is Kind.PROCESS:
            return view.inputs_complete or bool(absent.detail)
        return database.complete
