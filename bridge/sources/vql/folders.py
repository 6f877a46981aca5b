"""Reads the statements on folders, which move and drop elements from outside their own definitions."""

from contextlib import suppress
from dataclasses import replace

from bridge.model.estate import DataSourceRef, fold, or_none
from bridge.sources.vql.definitions import Definitions, Place, source_key
from bridge.sources.vql.tokens import Cursor, Unreadable
from bridge.sources.vql.views import read_folder, read_ref


def read_folder_statement(text: str, verb: str, database: str, place: Place, definitions: Definitions) -> None:
    folders = definitions.folders.setdefault(fold(database), set())
    if verb == "CREATE":
        with suppress(Unreadable):  # A folder is not an asset, so an unreadable one loses nothing.
            folders.add(read_folder(_cursor_at_folder_name(text)))
        return
    cursor = _cursor_at_folder_name(text)
    folder = read_folder(cursor)
    if verb == "ALTER":
        _alter(folder, cursor, database, definitions)
    # An export drops each folder before creating it. That DROP must not remove the views of earlier files.
    elif cursor.take("CASCADE") and folder in folders:
        _drop(folder, fold(database), place, definitions)


def _cursor_at_folder_name(text: str) -> Cursor:
    cursor = Cursor.over(text)
    cursor.seek("FOLDER")
    cursor.take("IF", "EXISTS")
    return cursor


def _is_inside(folder: str | None, outer: str) -> bool:
    return f"{folder}/".startswith(f"{outer}/")


def _alter(folder: str, cursor: Cursor, database: str, definitions: Definitions) -> None:
    sources = definitions.datasources
    if cursor.take("RENAME"):
        _rename(folder, read_folder(cursor), fold(database), definitions)
    elif cursor.take("MOVE", "VIEW") or cursor.take("MOVE", "TABLE"):
        if view := definitions.views.get(definitions.named(read_ref(cursor, database)).folded):
            view.folder = folder
    elif cursor.take("MOVE", "DATASOURCE"):
        kind, ref = cursor.name(), definitions.named(read_ref(cursor, database))
        if (key := source_key(DataSourceRef(ref.database, kind, ref.name))) in sources:
            sources[key] = replace(sources[key], folder=folder)
    elif cursor.take("COPY") and cursor.peek().upper() in ("VIEW", "TABLE", "DATASOURCE"):
        raise Unreadable("the bridge does not follow a COPY")


def _rename(old: str, new: str, database: str, definitions: Definitions) -> None:
    def moved(folder: str) -> str:
        return new + folder.removeprefix(old) if _is_inside(folder, old) else folder

    definitions.folders[database] = set(map(moved, definitions.folders[database]))
    for ref, view in definitions.views.items():
        if ref.database == database:
            view.folder = moved(view.folder)
    for key, source in definitions.datasources.items():
        if key.database == database:
            definitions.datasources[key] = replace(source, folder=(folder := or_none(source.folder)) and moved(folder))


def _drop(folder: str, database: str, place: Place, definitions: Definitions) -> None:
    definitions.folders[database] = {path for path in definitions.folders[database] if not _is_inside(path, folder)}
    for ref, view in list(definitions.views.items()):
        if ref.database == database and _is_inside(view.folder, folder):
            del definitions.views[ref]
            definitions.assignments.pop(ref, None)
            definitions.note_drop("view", ref, place, cascades=True)
    for key, source in list(definitions.datasources.items()):
        if key.database == database and _is_inside(or_none(source.folder), folder):
            del definitions.datasources[key]
            definitions.note_drop("data source", key, place, cascades=True)
