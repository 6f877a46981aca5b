"""The reads that `doctor` needs. They write nothing."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from bridge.catalog.http import Http, Json
from bridge.catalog.types import stored_definition
from metamodel import Kind, Metamodel

BULK = "/atlas/v2/entity/bulk"
_TYPE_BY_NAME = "/atlas/v2/types/typedef/name"


def check_read_access(http: Http) -> None:
    """Reads a type that every catalog has, and raises the error if that fails."""
    http.get(f"{_TYPE_BY_NAME}/DataSet")


def read_server_attributes(http: Http, metamodel: Metamodel, prefix: str) -> Mapping[str, object] | None:
    """Returns the attributes of the prefix's server asset, or None if nothing was synced under that prefix."""
    type_name = metamodel.type_name(Kind.SERVER)
    if stored_definition(http, f"typedef/name/{type_name}") is None:
        return None
    servers = live_entities(read_by_name(http, type_name, [prefix]))
    return next((server["attributes"] for server in servers if server.get("typeName") == type_name), None)


def read_by_name(http: Http, type_name: str, qualified_names: Sequence[str], *, with_links: bool = False) -> Json:
    """Makes one call, so the names must fit in a URL."""
    query = [(f"attr_{index}:qualifiedName", name) for index, name in enumerate(qualified_names)]
    if not with_links:
        query.append(("ignoreRelationships", "true"))
    return http.get(f"{BULK}/uniqueAttribute/type/{quote(type_name, safe='')}", query)


def live_entities(reply: Json, *, with_referred: bool = False) -> list[Json]:
    """A catalog that deletes softly still returns its deleted entities."""
    referred = (reply.get("referredEntities") or {}).values() if with_referred else ()
    return [entity for entity in (*(reply.get("entities") or ()), *referred) if entity.get("status") != "DELETED"]
