"""Which handler answers which call."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from . import account, curation, entities, glossary, lineage, relationships, search, typedefs, upsert
from .calls import Call, gateway_error

CURRENT_BASE = "/datamap/api"
OLD_BASE = "/catalog/api"
ACCOUNT = "/account/"

_API_VERSION = "2023-09-01"
_PART = "([^/]+)"
_TYPES = "/atlas/v2/types"
_ENTITIES = "/atlas/v2/entity"
# Most calls about one entity can name it in either way.
_ENTITY = f"{_ENTITIES}/(?:guid/{_PART}|uniqueAttribute/type/{_PART})"


@dataclass(frozen=True)
class Route:
    methods: str
    pattern: str
    # Takes the store, the call and the pattern's groups. Returns the reply's body, or None for a 204.
    handler: Callable[..., Any]
    # The api-version that the call must carry, except on the old base.
    version: str | None = None
    only_on_old_base: bool = False


_ROUTES = (
    Route("POST", f"{_ENTITIES}/bulk", upsert.upsert_many, _API_VERSION),
    Route("GET", f"{_ENTITIES}/bulk", entities.get_by_guids, _API_VERSION),
    Route("DELETE", f"{_ENTITIES}/bulk", entities.delete_many),
    Route("GET", f"{_ENTITIES}/bulk/uniqueAttribute/type/{_PART}", entities.get_by_names),
    Route("POST", f"{_ENTITIES}/bulk/classification", curation.classify_many),
    Route("POST", _ENTITIES, upsert.upsert_one, _API_VERSION),
    Route("GET", _ENTITY, entities.get_one),
    Route("PUT", _ENTITY, upsert.update_partly),
    Route("DELETE", _ENTITY, entities.delete_one),
    Route("GET", f"{_ENTITY}/header", entities.get_header),
    Route("PUT POST DELETE", f"{_ENTITY}/labels", curation.change_labels),
    Route("GET", f"{_ENTITY}/classifications", curation.get_classifications),
    Route("POST", f"{_ENTITY}/classifications", curation.add_classifications),
    Route("PUT", f"{_ENTITY}/classifications", curation.update_classifications),
    Route("GET", f"{_ENTITY}/classification/{_PART}", curation.get_classification),
    Route("DELETE", f"{_ENTITY}/classification/{_PART}", curation.remove_classification),
    Route("POST DELETE", f"{_ENTITY}/businessmetadata(?:/{_PART})?", curation.change_business_metadata),
    Route("POST", "/entity/moveTo", entities.move, _API_VERSION),
    Route("POST", f"/collections/{_PART}/entity", upsert.upsert_one, only_on_old_base=True),
    Route("POST", f"/collections/{_PART}/entity/bulk", upsert.upsert_many, only_on_old_base=True),
    Route("POST", f"/collections/{_PART}/entity/moveHere", entities.move, only_on_old_base=True),
    Route("POST", "/atlas/v2/glossary", glossary.create_glossary),
    Route("POST", "/atlas/v2/glossary/term", glossary.create_term),
    Route("POST", "/atlas/v2/relationship", relationships.create),
    Route("PUT", "/atlas/v2/relationship", relationships.update),
    Route("GET", f"/atlas/v2/relationship/guid/{_PART}", relationships.get),
    Route("DELETE", f"/atlas/v2/relationship/guid/{_PART}", relationships.delete),
    Route("GET", f"/atlas/v2/lineage/(?:{_PART}|uniqueAttribute/type/{_PART})", lineage.get),
    Route("GET", f"(?:/atlas/v2)?/lineage/{_PART}/next/?", lineage.get_next, _API_VERSION),
    Route("POST", "/search/query", search.query_by_offset, only_on_old_base=True),
    Route("POST", "/search/query", search.query, _API_VERSION),
    Route("GET", f"{_TYPES}/([a-z]+)def/(name|guid)/{_PART}", typedefs.get_one),
    Route("DELETE", f"{_TYPES}/typedef/name/{_PART}", typedefs.delete_one),
    Route("GET", f"{_TYPES}/typedefs", typedefs.get_all, _API_VERSION),
    Route("GET", f"{_TYPES}/typedefs/headers", typedefs.get_headers, _API_VERSION),
    Route("POST", f"{_TYPES}/typedefs", typedefs.create),
    Route("PUT", f"{_TYPES}/typedefs", typedefs.update),
    Route("DELETE", f"{_TYPES}/typedefs", typedefs.delete_many),
    Route("GET", f"{ACCOUNT}collections", lambda store, call: store.collections.page(call), account.API_VERSION),
    Route(
        "GET",
        f"{ACCOUNT}collections/{_PART}",
        lambda store, call, name: store.collections.describe(name),
        account.API_VERSION,
    ),
)


def find_route(call: Call, *, on_old_base: bool) -> tuple[Route, list[str | None]]:
    """The route of a call, and the decoded parts of its path."""
    path_is_known = False
    for route in _ROUTES:
        match = re.fullmatch(route.pattern, call.path)
        if match and (on_old_base or not route.only_on_old_base):
            if call.method in route.methods.split():
                return route, [part and unquote(part) for part in match.groups()]
            path_is_known = True
    if path_is_known:
        raise gateway_error(405, "MethodNotAllowed", f"{call.path} does not take {call.method}")
    raise gateway_error(404, "NotFound", f"There is no operation at {call.path}")
