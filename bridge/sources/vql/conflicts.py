"""Finds the elements on which the files of a folder disagree. The files' order means nothing, so neither one wins."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bridge.model.estate import fold
from bridge.sources.vql.definitions import Creation, Definitions, ElementKey, Place, Problem, ViewDefinition
from bridge.sources.vql.queries import digest


def content_of(element: object) -> str:
    """Returns a digest of what the bridge has read from an element's definition."""
    if isinstance(element, ViewDefinition):
        columns = [(replace(column, tags=set()), sorted(column.tags)) for column in element.columns.values()]
        header = element.kind, element.folder, element.description, sorted(element.tags), element.wrapper
        query = element.query if element.kind == "interface" else element.digest
        element = header, sorted(element.primary_key or ()), columns, query
    return digest([f"'{element!r}"])


def cancel_disputed_cascades(definitions: Definitions) -> None:
    """A DROP of an element that another file defines takes nothing with it. Call this before following cascades."""
    for element, _, _ in _dropped_by_another_file(definitions):
        definitions.cascaded.pop(element, None)


def withdraw_conflicts(definitions: Definitions) -> None:
    """Treats each such element as unread, so that the catalog keeps what it has for it."""
    for (noun, key), by_file in definitions.creations.items():
        elements: dict[Any, Any] = definitions.elements(noun)
        first, *others = by_file.values()
        if key in elements and (other := next((other for other in others if other.content != first.content), None)):
            del elements[key]
            _doubt(definitions, noun, other, f"{first.place} defines it differently")
    for (noun, key), creation, place in _dropped_by_another_file(definitions):
        definitions.elements(noun).pop(key, None)
        _doubt(definitions, noun, creation, f"{place} drops it")
    for noun, creation, cause in _lost_with_their_database(definitions):
        _doubt(definitions, noun, creation, cause)


def _dropped_by_another_file(definitions: Definitions) -> Iterator[tuple[ElementKey, Creation, Place]]:
    """Yields each element that one file leaves defined and another leaves dropped, with the two statements."""
    for element, drops in definitions.drops.items():
        standing = (creation for file, creation in definitions.creations.get(element, {}).items() if file not in drops)
        if drops and (creation := next(standing, None)):
            yield element, creation, next(iter(drops.values()))


def _lost_with_their_database(definitions: Definitions) -> Iterator[tuple[str, Creation, str]]:
    """Another file drops the database. An older export in the folder creates it again, without the newer elements."""
    for (noun, key), place in definitions.wiped.items():
        creation = next(iter(definitions.creations[noun, key].values()))
        if key.database not in definitions.databases:
            yield noun, creation, f"{place} drops its database"
        elif key not in definitions.elements(noun):
            yield noun, creation, f"{place} creates its database again without it"


def _doubt(definitions: Definitions, noun: str, creation: Creation, cause: str) -> None:
    database, name = creation.ref
    if noun in ("web service", "procedure", "policy"):
        definitions.unread_nouns.add(noun)
    elif noun not in ("wrapper", "type"):  # These have no assets.
        definitions.uncertain_databases.add(fold(database))
    element = f'the {noun} "{name[:200]}"'
    definitions.problems.append(Problem(creation.place, database, element, cause, creation.content, is_understood=True))
