"""Takes a digest of each entity that a sync reads, and does not decode the columns of a view that the index knows.

Most of a catalog is columns, so this saves most of the time and the memory.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace

import msgspec

from bridge.catalog.decoding import Decoder, EntityJson, RawBulkJson
from bridge.catalog.response import decode
from bridge.model.digests import digest_bytes
from bridge.model.entity import Entity
from metamodel import Kind


@dataclass
class KnownViews:
    index_digests: Container[str]
    """Those that the index has for settled views."""
    digests: dict[str, str] = field(default_factory=dict)
    """By guid. A view has one only if all of its columns came along, and it covers them."""
    guids: set[str] = field(default_factory=set)
    """Those of the known views that were met. Their columns were not decoded."""

    def entities(self, reply: RawBulkJson, decoder: Decoder) -> Iterator[Entity]:
        """Raises BadReply."""

        def decoded(raw: msgspec.Raw) -> Entity | None:
            json = decode(raw, EntityJson)
            return None if json.status == "DELETED" else decoder.entity(json, is_lean=True)

        referred = reply.referred_entities or {}
        for raw in reply.entities or ():
            if (entity := decoded(raw)) is None:
                continue
            columns = sorted(entity.links.get("columns", ())) if entity.id.kind is Kind.VIEW else []
            self.guids.discard(entity.guid)
            self.digests.pop(entity.guid, None)
            if entity.id.kind is not Kind.COLUMN and all(guid in referred for guid in columns):
                self.digests[entity.guid] = digest_bytes(raw, *(referred[guid] for guid in columns))
            if columns and self.digests.get(entity.guid, "") in self.index_digests:
                self.guids.add(entity.guid)
                entity = replace(entity, links={end: guids for end, guids in entity.links.items() if end != "columns"})
                for guid in columns:
                    del referred[guid]
            yield entity
        yield from filter(None, map(decoded, referred.values()))
