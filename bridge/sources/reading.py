"""Reads the estate from where `denodo.url` says: a server or an export."""

import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.mapping.rules.filters import Filters
from bridge.model.errors import Rejected
from bridge.model.estate import Association, Column, Database, Estate, View, ViewRef, fold
from bridge.model.redaction import clean_attribute
from bridge.model.request import SyncRequest
from bridge.model.text import suggestion
from bridge.sources.registry import source_for
from bridge.sources.source import ChooseSkipped, Extra, ReadScope, StoredView


def read_estate(
    settings: DenodoSettings,
    request: SyncRequest,
    filters: Filters,
    stop: threading.Event,
    stored_views: Callable[[], Mapping[ViewRef, StoredView]] | None = None,
    extras: Collection[Extra] = (),
    choose_skipped: ChooseSkipped | None = None,
) -> Estate:
    """Reads the requested databases, and hides the literals in their expressions, whatever the source."""
    source = source_for(settings)
    estate = source.read(ReadScope(request, filters, stop, stored_views, extras=extras, choose_skipped=choose_skipped))
    # A database that only "dropDatabases" names was read just to see whether it is empty.
    databases = tuple(
        _without_literals(database, settings.show_literals)
        for database in estate.databases
        if request.asks_for(database.name) or database.is_empty
    )
    return replace(estate, databases=databases, shows_literals=settings.show_literals, source=source.capabilities)


def _without_literals(database: Database, show_literals: bool) -> Database:
    def clean_column(column: Column) -> Column:
        if not isinstance(column.expression, str):
            return column
        return column._replace(expression=clean_attribute("expression", column.expression, show_literals=show_literals))

    def clean_view(view: View) -> View:
        return view if view.kind == "base" else replace(view, columns=tuple(map(clean_column, view.columns)))

    def clean_association(association: Association) -> Association:
        pairs = clean_attribute("columnPairs", association.mappings, show_literals=show_literals)
        return replace(association, mappings=pairs)

    return replace(
        database,
        views=tuple(map(clean_view, database.views)),
        associations=tuple(map(clean_association, database.associations)),
    )


def require_named_databases(estate: Estate, request: SyncRequest) -> None:
    """For a command that does not read the catalog, which may know a database that Denodo has dropped."""
    for name in request.named:
        if fold(name) not in map(fold, estate.visible):
            message = f'Denodo shows no database "{name}".{suggestion(name, estate.visible)}'
            raise Rejected("unknown_database", message)
