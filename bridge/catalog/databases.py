"""Reads only the server's asset and its databases, in two requests for up to a hundred of them."""

from bridge.catalog.entities import Detail, Entities, ours
from bridge.catalog.http import CatalogError
from bridge.model.entity import Entity
from bridge.model.names import SERVER


def read_databases(entities: Entities) -> tuple[Entity | None, list[Entity]]:
    try:
        server = next((entity for entity in entities.by_name([SERVER], Detail.LEAN_ALONE) if entity.id == SERVER), None)
    except CatalogError as error:
        if error.http_status not in (400, 404):
            raise
        return None, []  # The catalog lacks the bridge's types.
    return server, ours(entities.by_guid(server.links.get("databases", ()), Detail.BARE)) if server else []
