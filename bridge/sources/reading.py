"""Reads the estate from where `denodo.url` says: a server or an export."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace

from bridge.config.denodo import DenodoSettings
from bridge.mapping.rules.filters import Filters
from bridge.model.estate import Association, Column, Database, Estate, View, ViewRef
from bridge.model.redaction import clean_attribute
from bridge.model.request import SyncRequest
from bridge.sources.denodo.reader import read_served_estate


def read_estate(
    settings: DenodoSettings,
    request: SyncRequest,
    filters: Filters,
    stop: threading.Event,
    caches: Callable[[], Mapping[ViewRef, str]] = dict,
) -> Estate:
    if settings.export is None:
        estate = read_served_estate(settings, request.reads, filters, stop, caches, full=request.full)
    else:
        # Imported here because sqlglot is slow to load.
        from bridge.sources.vql.reader import read_exported_estate

        estate = read_exported_estate(settings, settings.export, request, filters, stop)
    # A database that only "dropDatabases" names was read to see whether it is empty.
    databases = tuple(
        _without_literals(database, settings.show_literals)
        for database in estate.databases
        if request.asks_for(database.name) or database.is_empty
    )
    return replace(estate, databases=databases, shows_literals=settings.show_literals)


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
