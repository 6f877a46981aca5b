"""Finds the Denodo servers that the catalog holds under other prefixes."""

from collections.abc import Iterable

from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError, Json
from bridge.catalog.outside import find_outside
from bridge.catalog.search import search_type
from bridge.mapping.flows import ExternalLookup
from bridge.mapping.linking import Candidate
from metamodel import Kind


def find_other_servers(entities: Entities, remembered: Iterable[str]) -> dict[str, Json]:
    """Their attributes, by prefix. Search lags by minutes, so the prefixes used here before are looked up too."""
    type_name = entities.metamodel.type_name(Kind.SERVER)
    guids = set(find_outside(entities, (ExternalLookup((Candidate(type_name, one),)) for one in remembered), {}).names)
    try:
        guids.update(search_type(entities.http, type_name))
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
    servers = (raw["attributes"] for raw in entities.by_guid(sorted(guids), links=False, forbidden=set()))
    return {server["qualifiedName"]: server for server in servers if server["qualifiedName"] != entities.prefix}
