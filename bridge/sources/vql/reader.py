"""Reads the requested databases of an export, trusting it as far as the request and the settings say."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.config.denodo import DenodoSettings, ExportSettings
from bridge.model.errors import Rejected
from bridge.model.estate import UNKNOWN, Database, Estate, Gap, Rights, View, ViewRef, fold
from bridge.model.text import some_of
from bridge.sources.source import ReadScope
from bridge.sources.vql.definitions import Place
from bridge.sources.vql.export import DEFAULT_DATABASE, Export, read_export

log = logging.getLogger(__name__)


def read_export_estate(settings: DenodoSettings, export_settings: ExportSettings, scope: ReadScope) -> Estate:
    request, filters = scope.request, scope.filters
    log.info("Reading the export %s", export_settings.path)
    is_guess_named = len(request.named) == 1
    guess = request.named[0] if is_guess_named else DEFAULT_DATABASE
    export = read_export(
        export_settings.path,
        export_settings.properties,
        export_settings.database,
        encoding=export_settings.encoding,
        guess=guess,
        stop=scope.stop,
    )
    if not is_guess_named and (place := export.assumed.get(guess)):
        message = f"{place}: the export does not say which database this is in. Name it in denodo.export.database."
        raise Rejected("database_unnamed", message)
    visible = tuple(database.name for database in export.databases)
    # A cut can leave a statement that looks whole, so an export is complete only if each of its files ends properly.
    unterminated = export.unterminated if request.export_complete else ()
    is_partial = not request.export_complete or bool(unterminated)
    databases = []
    for database in export.databases:
        if request.reads(database.name) and filters.keeps_database(database.name):
            is_complete = not is_partial and fold(database.name) not in export.assumed
            trusted = _trusted(database, settings, is_complete)
            databases.append(filters.applied_to(_doubting_inputs(trusted, export) if unterminated else trusted))
    gaps = (*find_gaps(export, databases), *_unterminated_gaps(export, unterminated), *filters.gaps(databases, visible))
    # A file hides nothing for lack of a grant, so it is read with full rights.
    rights = Rights(server_admin=True)
    estate = Estate(
        settings.address, rights, visible, tuple(databases), gaps, is_partial, access=export.access, tags=export.tags
    )
    estate = replace(estate, renames=export.renames)
    if not settings.tags:  # Policies choose their views and columns by tags.
        return estate
    return replace(estate, policies=export.policies, policies_complete=export.policies_complete)


def _trusted(database: Database, settings: DenodoSettings, complete: bool) -> Database:
    """Drops what the settings switch off, and marks the lists as incomplete unless the export is declared complete."""

    def trusted_view(view: View) -> View:
        columns = view.columns
        if not settings.tags:
            columns = tuple(column._replace(tags=()) for column in columns)
        if not settings.column_lineage and view.kind == "base":
            columns = tuple(column._replace(source_column=UNKNOWN) for column in columns)
        elif not settings.column_lineage:
            columns = tuple(column._replace(origins=UNKNOWN, expression=UNKNOWN) for column in columns)
        return replace(
            view,
            columns=columns,
            source=view.source if settings.sources or view.datasource is None else UNKNOWN,
            uses=view.uses if settings.column_lineage else UNKNOWN,
            writes=view.writes if settings.sources or view.writes is None else UNKNOWN,
            tags=view.tags if settings.tags else (),
            # A statement outside a partial export may tag the view too.
            tags_complete=view.tags_complete and settings.tags and complete,
        )

    return replace(
        database,
        datasources=tuple(
            datasource if settings.sources else replace(datasource, endpoint=UNKNOWN)
            for datasource in database.datasources
        ),
        views=tuple(map(trusted_view, database.views)),
        complete=database.complete and complete,
        associations_complete=database.associations_complete and complete,
        services_complete=database.services_complete and complete,
        procedures_complete=database.procedures_complete and complete,
    )


def _doubting_inputs(database: Database, export: Export) -> Database:
    """A query without its semicolon may have gone on with a join or a union."""
    places = set(export.unterminated)

    def checked(view: View) -> View:
        definition, _ = export.details[ViewRef(database.name, view.name).folded]
        return replace(view, inputs_complete=False, columns_complete=False) if definition.place in places else view

    return replace(database, views=tuple(map(checked, database.views)))


def find_gaps(export: Export, databases: Sequence[Database]) -> Iterator[Gap]:
    names = {fold(database.name): database.name for database in databases}
    exported = {fold(database.name) for database in export.databases}
    for problem in export.problems:
        if (key := fold(problem.database or "")) in names or key not in exported:
            yield Gap(names.get(key), "statement_unread", f"{problem} The catalog keeps what it has for that element.")
    for key, place in export.assumed.items():
        if key in names:
            message = f'{place}: the export does not say which database this is in, so "{names[key]}" is assumed.'
            yield Gap(names[key], "database_assumed", f"{message} To name it, set denodo.export.database.")
    for database in export.databases:
        if fold(database.name) in names:
            yield from _unresolved_gaps(export, database)


def _unterminated_gaps(export: Export, places: Sequence[Place]) -> Iterator[Gap]:
    reported = {problem.place for problem in export.problems}
    for place in places:
        if place not in reported:
            message = f"{place}: the file may be cut off, so this sync deletes nothing."
            yield Gap(None, "list_incomplete", f"{message} If it is whole, end its last statement with a semicolon.")


def _unresolved_gaps(export: Export, database: Database) -> Iterator[Gap]:
    incomplete_views = []
    for view in database.views:
        definition, columns = export.details[ViewRef(database.name, view.name).folded]
        if columns.missing:
            message = f'{definition.place}: the view "{view.name}" uses {some_of(sorted(columns.missing))}, which its'
            yield Gap(database.name, "column_missing", f"{message} inputs lack. That lineage stays as it is.")
        if definition.query is not UNKNOWN and not columns.all_shown:
            incomplete_views.append(view.name)
    if incomplete_views:
        message = (
            f"The export does not show all columns of {some_of(incomplete_views)}. The catalog keeps those that it has."
        )
        yield Gap(database.name, "columns_unread", f"{message} Export the views and types beneath them too.")
    if names := [datasource.name for datasource in database.datasources if datasource.endpoint is UNKNOWN]:
        message = f"The address of {some_of(names)} is a placeholder with no value, so links to it stay as they are."
        yield Gap(database.name, "source_unread", f"{message} Name the file of values in denodo.export.properties.")
