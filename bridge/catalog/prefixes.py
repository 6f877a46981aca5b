"""Finds the prefixes under which the catalog already holds a Denodo server."""

from collections.abc import Iterable

from bridge.assets.flows import Wish
from bridge.assets.linking import Candidate
from bridge.catalog.entities import Entities
from bridge.catalog.http import API_VERSION, CatalogError, Http
from bridge.catalog.outside import find_outside
from bridge.dialect import ATLAS
from bridge.estate import Address
from bridge.plan.binding import feeds
from metamodel import Kind


def find_prefixes(entities: Entities, address: Address, remembered: Iterable[str]) -> tuple[str, ...]:
    """Search lags by minutes, so the prefixes that this installation has used are looked up too."""
    type_name = entities.metamodel.type_name(Kind.SERVER)
    guids = set(find_outside(entities, (Wish((Candidate(type_name, one),)) for one in remembered), {}).names)
    try:
        guids |= _search(entities.http, type_name)
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
    servers = (raw["attributes"] for raw in entities.by_guid(sorted(guids), links=False, forbidden=set()))
    return tuple(sorted({server["qualifiedName"] for server in servers if feeds(server, address)} - {entities.prefix}))


def _search(http: Http, type_name: str) -> set[str]:
    if http.dialect is ATLAS:
        basic = {"typeName": type_name, "excludeDeletedEntities": True, "limit": 1000}
        return {hit["guid"] for hit in http.call("POST", "/atlas/v2/search/basic", body=basic).get("entities") or ()}
    query = {"keywords": None, "limit": 1000, "filter": {"entityType": type_name}}
    return {
        hit["id"] for hit in http.call("POST", "/search/query", [API_VERSION], query).get("value") or () if "id" in hit
    }
