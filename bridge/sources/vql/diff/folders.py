"""Finds the folders that elements name, but that the export no longer creates. Denodo refuses such an element."""

from collections import defaultdict
from collections.abc import Iterator

from bridge.model.estate import Database, ViewRef, fold
from bridge.model.text import some_of
from bridge.sources.vql.definitions import Place
from bridge.sources.vql.diff.breaks import Break
from bridge.sources.vql.export import Export


def missing_folders(old: Export, new: Export) -> Iterator[Break]:
    old_databases = {fold(database.name): database for database in old.databases}
    for database in new.databases:
        key = fold(database.name)
        old_folders = old.folders.get(key, frozenset())
        # Some exports leave their folders to be created elsewhere. Then only a folder that they lose counts.
        creates_all = bool(old_folders) and key in old_databases and not _missing(old, old_databases[key])
        for folder, names in sorted(_missing(new, database).items()):
            if creates_all or folder in old_folders:
                cause = f"it is never created, but should hold {some_of(names)}"
                yield Break(ViewRef(database.name, folder), _place(new, database, names), (cause,), (), "folder")


def _missing(export: Export, database: Database) -> dict[str, list[str]]:
    created, contents = export.folders.get(fold(database.name), frozenset()), defaultdict(list)
    for elements in (database.views, database.datasources, database.services, database.procedures):
        for element in elements:
            contents[element.folder].append(element.name)
    for folder in sorted(created):
        contents[folder.rpartition("/")[0]].append(folder)
    return {
        path: names
        for path, names in contents.items()
        if isinstance(path, str) and path.strip("/") and path not in created
    }


def _place(export: Export, database: Database, names: list[str]) -> Place:
    """The place of the folder's first view, or else the start of the export."""
    if detail := export.details.get(ViewRef(database.name, names[0]).folded):
        return detail.definition.place
    return export.written[0].place if export.written else Place("the export", 1)
