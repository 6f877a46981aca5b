"""Finds the Denodo servers that the catalog holds under other prefixes."""

from collections.abc import Iterable, Mapping
from typing import Any

from bridge.catalog.entities import Detail, Entities
from bridge.catalog.http import CatalogError
from bridge.catalog.outside import find_outside
from bridge.catalog.search import search_type
from bridge.mapping.linking import Candidate, ExternalLookup
from metamodel import Kind


def find_other_servers(entities: Entities, remembered: Iterable[str]) -> dict[str, Mapping[str, Any]]:
    """Returns each server asset's attributes, by its prefix.

    The catalog's search lags by minutes, so the `remembered` prefixes, which were used here before, are looked up too.
    """
    type_name = entities.metamodel.type_name(Kind.SERVER)
    lookups = (ExternalLookup((Candidate(type_name, prefix),)) for prefix in remembered)
    guids = set(find_outside(entities, lookups, {}).names)
    try:
        guids.update(search_type(entities.http, type_name))
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
    servers = entities.by_guid(sorted(guids), Detail.BARE, forbidden=set())
    return {server.qualified_name: server.attributes for server in servers if server.qualified_name != entities.prefix}
