"""Fetches entities in bulk and turns them into values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from sys import intern
from urllib.parse import quote

from bridge.catalog.http import API_VERSION, CatalogError, Http, Json, Query
from bridge.catalog.references import live_references
from bridge.catalog.writer.marks import read_marks
from bridge.model.asset import Mark
from bridge.model.names import AssetId, parse
from bridge.planning.existing import Entity
from bridge.runtime.parallel import in_parallel
from metamodel import Kind, Metamodel

BULK = "/atlas/v2/entity/bulk"
_MAX_QUERY = 4200
"""Characters, or 100 guids. Purview has been seen to take that, and to fail on a URL of about 5 KB."""

NAME_OVERHEAD = len("&attr_99:qualifiedName=")

_PROCESS_ENDS = ("inputs", "outputs")
_LINEAGE = ("inputToProcesses", "outputFromProcesses")
_NO_MARKS: Mapping[Mark, str] = {}


def url_sized(values: Iterable[str], overhead: int = len("&guid=")) -> Iterator[list[str]]:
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


class Entities:
    def __init__(self, http: Http, metamodel: Metamodel, prefix: str) -> None:
        self.http = http
        self.metamodel = metamodel
        self.prefix = prefix

    def by_guid(self, guids: Iterable[str], *, links: bool = True, forbidden: set[str] | None = None) -> Iterator[Json]:
        """The live ones, and with `links` also the columns that come with a view.

        With `forbidden`, those that the app may not read are put there and do not fail the call.
        """

        def fetch(group: list[str]) -> list[Json]:
            try:
                return self._get(BULK, [API_VERSION, *(("guid", guid) for guid in group)], links)
            except CatalogError as error:
                if error.http_status != 404 and (error.http_status != 403 or forbidden is None):
                    raise
                if len(group) == 1:
                    if error.http_status == 403 and forbidden is not None:
                        forbidden.update(group)
                    return []
            # One entity that has just been deleted, or is closed to us, may fail the whole call.
            return fetch(group[: len(group) // 2]) + fetch(group[len(group) // 2 :])

        return chain.from_iterable(in_parallel(fetch, url_sized(guids), self.http.concurrency))

    def by_name(self, ids: Iterable[AssetId], *, links: bool = True) -> Iterator[Json]:
        calls = [
            (self.metamodel.type_name(kind), group)
            for kind, some in groupby(sorted(ids), key=lambda asset_id: asset_id.kind)
            for group in url_sized((one.qualified(self.prefix) for one in some), overhead=NAME_OVERHEAD)
        ]
        found = in_parallel(lambda call: self.named(*call, links=links), calls, self.http.concurrency)
        return chain.from_iterable(found)

    def named(self, type_name: str, names: Sequence[str], *, links: bool) -> list[Json]:
        """One call, so `names` must fit in a URL."""
        query = [(f"attr_{index}:qualifiedName", name) for index, name in enumerate(names)]
        return self._get(f"{BULK}/uniqueAttribute/type/{quote(type_name, safe='')}", query, links)

    def upsert(self, bodies: Sequence[Json], collection: str | None) -> Json:
        query = [API_VERSION, *([("collectionId", collection)] if collection else [])]
        if self.http.capabilities.updates_managed_attributes and any("businessAttributes" in body for body in bodies):
            query.append(("businessAttributeUpdateBehavior", "merge"))
        return self.http.call("POST", BULK, query, {"entities": bodies}, operations=len(bodies))

    def _get(self, path: str, query: Query, links: bool) -> list[Json]:
        reply = self.http.call("GET", path, query if links else [*query, ("ignoreRelationships", "true")])
        found = [*(reply.get("entities") or ()), *((reply.get("referredEntities") or {}).values() if links else ())]
        return [entity for entity in found if entity.get("status") != "DELETED"]

    def ours(self, found: Iterable[Json]) -> Iterator[Entity]:
        """The one place that decides ownership: one of the bridge's types, named under its prefix."""
        for raw in found:
            kind = self.metamodel.kind_of(raw.get("typeName", ""))
            name = (raw.get("attributes") or {}).get("qualifiedName", "")
            if asset_id := parse(self.prefix, kind, name) if kind else None:
                yield self.as_entity(raw, asset_id)

    def as_entity(self, raw: Json, asset_id: AssetId) -> Entity:
        """Short texts repeat from column to column, so they are made to share their memory."""
        return Entity(
            id=asset_id,
            guid=intern(raw["guid"]),
            version=raw.get("lastModifiedTS"),
            collection=raw.get("collectionId") and intern(raw["collectionId"]),
            attributes={
                intern(name): intern(value) if isinstance(value, str) and len(value) < 40 else value
                for name, value in raw["attributes"].items()
                if value is not None and value not in ("", []) and name not in _PROCESS_ENDS
            },
            links=self._links(asset_id.kind, raw),
            contacts=raw.get("contacts") or None,
            marks=read_marks(raw) or _NO_MARKS,
        )

    def _links(self, kind: Kind, raw: Json) -> dict[str, tuple[str, ...]]:
        # Purview may show a process's ends only among its attributes.
        stated = {name: raw["attributes"].get(name) for name in _PROCESS_ENDS} if kind is Kind.PROCESS else {}
        links = {}
        for name, value in (stated | (raw.get("relationshipAttributes") or {})).items():
            if not value:
                continue
            references = live_references(value)
            if name in _LINEAGE:
                own_type = self.metamodel.type_name(Kind.PROCESS)
                references = [reference for reference in references if reference.get("typeName") == own_type]
            elif not (references and (name in stated or self.metamodel.end(kind, name))):
                continue
            if references:
                links[name] = tuple(dict.fromkeys(intern(reference["guid"]) for reference in references))
        return links
