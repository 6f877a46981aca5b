"""Finds the prefixes under which the catalog already holds a Denodo server."""

from collections.abc import Iterable

from bridge.assets.flows import Wish
from bridge.assets.linking import Candidate
from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError
from bridge.catalog.outside import find_outside
from bridge.catalog.search import search_type
from bridge.estate import Address
from bridge.plan.binding import feeds
from metamodel import Kind


def find_prefixes(entities: Entities, address: Address, remembered: Iterable[str]) -> tuple[str, ...]:
    """Search lags by minutes, so the prefixes that this installation has used are looked up too."""
    type_name = entities.metamodel.type_name(Kind.SERVER)
    guids = set(find_outside(entities, (Wish((Candidate(type_name, one),)) for one in remembered), {}).names)
    try:
        guids.update(search_type(entities.http, type_name))
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
    servers = (raw["attributes"] for raw in entities.by_guid(sorted(guids), links=False, forbidden=set()))
    return tuple(sorted({server["qualifiedName"] for server in servers if feeds(server, address)} - {entities.prefix}))
