"""The search index, which learns of each change some time after it happened."""

import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from .calls import Json
from .records import StoredEntity


class SearchDocument(NamedTuple):
    guid: str
    type_name: str
    attributes: Json
    collection: str
    created: int
    updated: int
    labels: tuple[str, ...]
    classifications: tuple[str, ...]
    contacts: Json | None
    # The guid and name of each glossary term.
    terms: tuple[tuple[str, str], ...]


class SearchIndex:
    def __init__(self) -> None:
        self.documents: dict[str, SearchDocument] = {}
        # The last query and its matches, so that paging does not filter everything again for each page.
        self.last_result: tuple[str, list[SearchDocument]] | None = None
        self._pending: deque[tuple[float, dict[str, SearchDocument | None]]] = deque()

    def submit(self, entities: Iterable[StoredEntity]) -> None:
        if batch := {entity.guid: _document(entity) if entity.is_active else None for entity in entities}:
            self._pending.append((time.monotonic(), batch))

    def catch_up(self, lag_seconds: float) -> None:
        horizon = time.monotonic() - lag_seconds
        while self._pending and self._pending[0][0] <= horizon:
            self.last_result = None
            for guid, document in self._pending.popleft()[1].items():
                if document:
                    self.documents[guid] = document
                else:
                    self.documents.pop(guid, None)


def _document(entity: StoredEntity) -> SearchDocument:
    return SearchDocument(
        entity.guid,
        entity.type_name,
        entity.attributes,
        entity.collection,
        entity.created,
        entity.updated,
        entity.labels,
        tuple(entity.classifications or ()),
        entity.contacts,
        tuple((term.guid, term.attributes.get("name", "")) for _, term in entity.live_links("meanings")),
    )
