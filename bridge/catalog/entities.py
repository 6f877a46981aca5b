"""The one reader: fetches entities in bulk, as typed values."""

import math
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache, partial
from itertools import chain, groupby
from typing import TypeVar
from urllib.parse import quote

from bridge.catalog.decoding import BulkJson, Decoder, RawBulkJson
from bridge.catalog.http import API_VERSION, TOO_SLOW, CatalogError, Http, Json, Query
from bridge.catalog.known_views import KnownViews
from bridge.catalog.response import BadReply
from bridge.catalog.search import search_type
from bridge.config.catalog import CatalogSettings
from bridge.model.entity import Document, Entity, RelationshipType
from bridge.model.names import AssetId, type_name_of
from bridge.runtime.parallel import in_parallel
from metamodel import DENODO_KINDS, LINEAGE_ENDS, Kind, Metamodel

T = TypeVar("T")

BULK = "/atlas/v2/entity/bulk"
_MAX_QUERY = 4200
"""Characters, or 100 guids. Purview has been seen to take that, and to fail on a URL of about 5 KB."""

_SMALLEST_USUAL_READ = 12

NAME_OVERHEAD = len("&attr_99:qualifiedName=")
_LONGEST_ESCAPE = len(quote("\U0010ffff"))


class Detail(Enum):
    """How much of an entity to read."""

    BARE = auto()
    """No links and no terms."""
    LEAN = auto()
    """Declared links only as guids. A view may bring its columns along."""
    LEAN_ALONE = auto()
    """The same, without what it contains, for entities of one type. A schema would bring all of its tables."""
    FULL = auto()
    """Every link as a Relation."""
    FULL_WITH_COLUMNS = auto()
    """The same, and a table may bring its columns along."""


_LEAN = (Detail.LEAN, Detail.LEAN_ALONE)
_NO_CONTENTS = ("minExtInfo", "true")
"""Shortens the entities that an entity contains, and that come along unasked.

Atlas also shortens one that was asked for, if its container comes first. So this is only for entities of one type.
"""


def url_sized(values: Iterable[str], overhead: int = len("&guid=")) -> Iterator[list[str]]:
    """Groups that each fit in one URL."""
    group: list[str] = []
    size = 0
    for value in values:
        length = len(quote(value, safe="")) + overhead
        if group and size + length > _MAX_QUERY:
            yield group
            group, size = [], 0
        group.append(value)
        size += length
    if group:
        yield group


def fits_in_url(name: str) -> bool:
    """A qualified name is encoded a second time in a URL, so one CJK letter takes 15 characters."""
    room = _MAX_QUERY - NAME_OVERHEAD
    return len(name) * _LONGEST_ESCAPE <= room or len(quote(name, safe="")) <= room


def _ends_from_parent(asset_id: AssetId) -> Iterable[str]:
    link = asset_id.kind.parent_link
    return [link.other_end] if link else LINEAGE_ENDS


def ours(entities: Iterable[Entity]) -> list[Entity]:
    return [entity for entity in entities if entity.id.is_ours]


class Entities:
    """An entity that does not exist, or is softly deleted, is left out of every answer."""

    def __init__(self, http: Http, metamodel: Metamodel, prefix: str) -> None:
        self.http = http
        self.metamodel = metamodel
        self.prefix = prefix
        self.decoder = Decoder(metamodel, prefix)
        self.type_names: dict[str, str] = {}
        """By guid, the types of the entities that have been read, apart from the columns that a sync reads in bulk."""
        self._most_in_a_read = math.inf
        self.relationship_type = cache(self._read_relationship_type)
        self._long_named_of_type = cache(self._search_long_named)

    def by_guid(self, guids: Iterable[str], detail: Detail, *, forbidden: set[str] | None = None) -> Iterator[Entity]:
        """With `forbidden`, the guids that the app may not read are put there, and do not fail the call."""
        return self._in_bulk(guids, partial(self._get, BULK, detail), forbidden)

    def without_known_columns(self, guids: Iterable[str], known: KnownViews) -> Iterator[Entity]:
        """As `by_guid` with Detail.LEAN."""

        def get(query: Query, can_split: bool) -> list[Entity]:
            try:
                reply = self.http.get_as(RawBulkJson, BULK, query, can_split=can_split)
                return self._with_types_noted(list(known.entities(reply, self.decoder)), is_lean=True)
            except BadReply:  # The plain read says what is wrong with it.
                return self._get(BULK, Detail.LEAN, query, can_split)

        return self._in_bulk(guids, get, None)

    def current(self, guids: Iterable[str]) -> dict[str, Entity]:
        return {entity.guid: entity for entity in self.by_guid(guids, Detail.FULL)}

    def readable(self, guids: Iterable[str]) -> dict[str, Entity]:
        """As `current`, but it leaves out what the app may not read."""
        return {entity.guid: entity for entity in self.by_guid(sorted(guids), Detail.FULL, forbidden=set())}

    def documents(self, guids: Iterable[str]) -> Iterator[tuple[Entity, Document]]:
        """Each with all that the catalog says about it, for storing."""
        documents = self._in_bulk(guids, self._get_documents, None)
        return (
            (self.decoder.document(document), document) for document in documents if document.get("status") != "DELETED"
        )

    def by_name(self, ids: Iterable[AssetId], detail: Detail) -> Iterator[Entity]:
        named = [(asset_id, asset_id.qualified(self.prefix)) for asset_id in ids]
        too_long = [asset_id for asset_id, name in named if not fits_in_url(name)]
        names = sorted(
            {(type_name_of(asset_id, self.metamodel), name) for asset_id, name in named if fits_in_url(name)}
        )
        calls = [
            (type_name, group)
            for type_name, of_type in groupby(names, key=lambda pair: pair[0])
            for group in url_sized((name for _, name in of_type), NAME_OVERHEAD)
        ]
        replies = in_parallel(lambda call: self.named(*call, detail), calls, self.http.concurrency)
        mixed = Detail.LEAN if detail is Detail.LEAN_ALONE else detail
        return chain(chain.from_iterable(replies), self.by_guid(self._find_without_url(too_long), mixed))

    def named(self, type_name: str, names: Sequence[str], detail: Detail) -> list[Entity]:
        """`names` must fit in a URL."""
        if detail is Detail.LEAN and type_name in (Kind.INSTANCE, Kind.SCHEMA):
            detail = Detail.LEAN_ALONE
        path = f"{BULK}/uniqueAttribute/type/{quote(type_name, safe='')}"

        def get(part: Sequence[str]) -> list[Entity]:
            query = [(f"attr_{index}:qualifiedName", name) for index, name in enumerate(part)]
            return self._get(path, detail, query, len(part) > 1)

        return self._halving_if_slow(names, get)

    def relationship_types(self, entities: Iterable[Entity]) -> dict[str, RelationshipType]:
        """The definitions behind these entities' links, by name. An archived link's may be gone."""
        names = {relation.type_name for entity in entities for relation in entity.relations}
        definitions = {}
        for name in sorted(names):
            try:
                definitions[name] = self.relationship_type(name)
            except CatalogError as error:
                if error.http_status != 404:
                    raise
        return definitions

    def _find_without_url(self, ids: Collection[AssetId]) -> list[str]:
        """Returns the guids for names that are too long to look up.

        It looks among the children of each one's parent. Search comes second, because it lags by minutes. Only search
        finds an entity that has lost its parent, which a column cannot do.
        """
        if not ids:
            return []
        ends = {end for asset_id in ids for end in _ends_from_parent(asset_id)}
        parent_ids = {parent for asset_id in ids if (parent := asset_id.parent)}
        parents = self.by_name(parent_ids, Detail.LEAN_ALONE)
        guids = self._long_named({guid for parent in parents for end in ends for guid in parent.links.get(end, ())})
        missing = (asset_id for asset_id in ids if asset_id.folded not in guids and asset_id.kind is not Kind.COLUMN)
        for type_name in sorted({type_name_of(asset_id, self.metamodel) for asset_id in missing}):
            guids = self._long_named_of_type(type_name) | guids
        return sorted({guids[asset_id.folded] for asset_id in ids if asset_id.folded in guids})

    def _search_long_named(self, type_name: str) -> dict[AssetId, str]:
        try:
            return self._long_named(search_type(self.http, type_name))
        except CatalogError as error:
            if error.http_status not in (403, 404):
                raise
            return {}

    def _long_named(self, guids: Iterable[str]) -> dict[AssetId, str]:
        """Returns those of the guids whose entity has a name too long to look up, by folded id."""
        entities = self.by_guid(sorted(guids), Detail.BARE, forbidden=set())
        return {entity.id.folded: entity.guid for entity in entities if not fits_in_url(entity.qualified_name)}

    def _read_relationship_type(self, name: str) -> RelationshipType:
        definition = self.http.get(f"/atlas/v2/types/typedef/name/{quote(name, safe='')}")
        first, second = definition["endDef1"], definition["endDef2"]
        return RelationshipType(
            name,
            ends=(first["name"], second["name"]),
            end_types=(first["type"], second["type"]),
            container_end=next((end["name"] for end in (first, second) if end.get("isContainer")), None),
            is_composition=definition.get("relationshipCategory") == "COMPOSITION",
        )

    def _in_bulk(
        self, guids: Iterable[str], get: Callable[[Query, bool], list[T]], forbidden: set[str] | None
    ) -> Iterator[T]:
        def get_part(part: Sequence[str]) -> list[T]:
            return get([API_VERSION, *(("guid", guid) for guid in part)], len(part) > 1)

        def fetch(group: list[str]) -> list[T]:
            try:
                return self._halving_if_slow(group, get_part)
            except CatalogError as error:
                if error.http_status != 404 and (error.http_status != 403 or forbidden is None):
                    raise
                if len(group) == 1:
                    if error.http_status == 403 and forbidden is not None:
                        forbidden.update(group)
                    return []
            # One entity that has just been deleted, or that the app may not read, can fail the whole call.
            return fetch(group[: len(group) // 2]) + fetch(group[len(group) // 2 :])

        return chain.from_iterable(in_parallel(fetch, url_sized(guids), self.http.concurrency))

    def _halving_if_slow(self, keys: Sequence[str], get: Callable[[Sequence[str]], list[T]]) -> list[T]:
        """Entities with many links can take the catalog too long. Later reads then start at the smaller size."""
        half = (len(keys) + 1) // 2
        if len(keys) <= self._most_in_a_read:
            try:
                return get(keys)
            except CatalogError as error:
                if len(keys) == 1 or error.http_status not in TOO_SLOW:
                    raise
            # Below this size one heavy entity is the likelier cause, and that should not slow every later read.
            self._most_in_a_read = min(self._most_in_a_read, max(half, _SMALLEST_USUAL_READ))
        return self._halving_if_slow(keys[:half], get) + self._halving_if_slow(keys[half:], get)

    def _get_documents(self, query: Query, can_split: bool) -> list[Document]:
        return self.http.get_as(Json, BULK, query, can_split=can_split).get("entities") or []

    def _get(self, path: str, detail: Detail, query: Query, can_split: bool) -> list[Entity]:
        if detail is Detail.BARE:
            query = [*query, ("ignoreRelationships", "true")]
        brings_contents, is_lean = detail in (Detail.LEAN, Detail.FULL_WITH_COLUMNS), detail in _LEAN
        is_of_one_type = path != BULK or detail is Detail.LEAN_ALONE
        query = [*query, _NO_CONTENTS] if is_of_one_type and not brings_contents else query
        reply = self.http.get_as(BulkJson, path, query, can_split=can_split)
        referred = (reply.referred_entities or {}).values() if brings_contents else ()
        live = (json for json in (*(reply.entities or ()), *referred) if json.status != "DELETED")
        return self._with_types_noted([self.decoder.entity(json, is_lean=is_lean) for json in live], is_lean=is_lean)

    def _with_types_noted(self, entities: list[Entity], *, is_lean: bool) -> list[Entity]:
        linkable = (entity for entity in entities if not is_lean or entity.id.kind is not Kind.COLUMN)
        self.type_names.update({entity.guid: entity.type_name for entity in linkable})
        return entities


@contextmanager
def open_catalog(
    settings: CatalogSettings, prefix: str, stop: threading.Event, *, owns_every_kind: bool = False
) -> Iterator[Entities]:
    """With `owns_every_kind`, scanned tables and jobs count as the bridge's, and not as another tool's."""
    with Http(settings, stop) as http:
        yield Entities(http, Metamodel(settings.type_prefix, tuple(Kind) if owns_every_kind else DENODO_KINDS), prefix)
