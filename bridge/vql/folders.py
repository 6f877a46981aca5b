"""Reads ALTER FOLDER, which moves elements from outside their own definitions."""

from dataclasses import replace

from bridge.estate import DataSourceRef, fold
from bridge.vql.definitions import Definitions, source_key
from bridge.vql.tokens import Cursor, Unreadable
from bridge.vql.views import read_folder, read_ref


def alter_folder(cursor: Cursor, database: str, definitions: Definitions) -> None:
    cursor.expect("ALTER", "FOLDER")
    folder, sources = read_folder(cursor), definitions.datasources
    if cursor.take("RENAME"):
        _rename(folder, read_folder(cursor), fold(database), definitions)
    elif cursor.take("MOVE", "VIEW") or cursor.take("MOVE", "TABLE"):
        if view := definitions.views.get(read_ref(cursor, database).folded):
            view.folder = folder
    elif cursor.take("MOVE", "DATASOURCE"):
        kind, ref = cursor.name(), read_ref(cursor, database)
        if (key := source_key(DataSourceRef(ref.database, kind, ref.name))) in sources:
            sources[key] = replace(sources[key], folder=folder)
    elif cursor.take("COPY") and cursor.peek().upper() in ("VIEW", "TABLE", "DATASOURCE"):
        raise Unreadable("the bridge does not follow a COPY")


def _rename(old: str, new: str, database: str, definitions: Definitions) -> None:
    def moved(folder: str) -> str:
        return new + folder.removeprefix(old) if f"{folder}/".startswith(f"{old}/") else folder

    for ref, view in definitions.views.items():
        if ref.database == database:
            view.folder = moved(view.folder)
    for key, source in definitions.datasources.items():
        if key.database == database:
            definitions.datasources[key] = replace(source, folder=source.folder and moved(source.folder))
