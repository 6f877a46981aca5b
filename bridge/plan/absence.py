"""Decides whether an asset that Denodo did not show is really gone."""

from bridge.assets.names import AssetId
from bridge.estate import Estate, fold
from bridge.request import SyncRequest
from metamodel import Kind


class Absence:
    """
    | Not shown           | is gone when                                                  |
    |---------------------|---------------------------------------------------------------|
    | database            | the account administers the server, or the request drops it   |
    | view, data source   | its database is gone, or the database's lists are complete    |
    | column              | its view is gone, or the view's columns are complete          |
    | process             | its view is gone, or the view's inputs are complete           |
    | further process     | its view is gone, or has no more use for it                   |
    """

    def __init__(self, estate: Estate, request: SyncRequest) -> None:
        self._server_admin = estate.rights.server_admin
        self._request = request
        self._databases = {fold(database.name): database for database in estate.databases}
        self._views = {
            (fold(database.name), fold(view.name)): view for database in estate.databases for view in database.views
        }

    def is_proven(self, absent: AssetId) -> bool:
        database = self._databases.get(fold(absent.database))
        if database is None:
            return self._server_admin or self._request.drops(absent.database)
        view = self._views.get((fold(absent.database), fold(absent.name)))
        if view and absent.kind is Kind.COLUMN:
            return view.columns_complete
        if view and absent.kind is Kind.PROCESS:
            return view.inputs_complete or bool(absent.detail)
        return database.complete
