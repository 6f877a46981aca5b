"""Recognises what Denodo's own bridge has left in a catalog."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from bridge.catalog.entities import Detail, Entities
from bridge.catalog.http import CatalogError, Http, Json
from bridge.catalog.search import search_type
from bridge.catalog.types import stored_definition
from bridge.model.adoption import OLD_TYPES, stated
from bridge.model.entity import Entity
from bridge.model.names import ForeignId, encode, parse
from bridge.planning.ownership import RECORD
from bridge.runtime.parallel import in_parallel
from metamodel import Kind

ADVICE = "Run `denodo-purview-bridge adopt` to keep their curation: see docs/moving.md"


def old_types(http: Http, kinds: Iterable[Kind] = tuple(Kind)) -> dict[str, Json]:
    """The definitions that the catalog has under the old types' names. They may be this bridge's own."""
    names = [name for kind in kinds for name in OLD_TYPES if OLD_TYPES[name] is kind]
    definitions = in_parallel(lambda name: stored_definition(http, f"typedef/name/{name}"), names, http.concurrency)
    return {name: definition for name, definition in zip(names, definitions, strict=True) if definition}


def written_by_this_product(entities: Entities, candidates: Iterable[Entity]) -> set[str]:
    """The guids of those that lie under a server asset, whatever its prefix and its type prefix."""
    guids_by_server: dict[ForeignId, list[str]] = defaultdict(list)
    for entity in candidates:
        name, server_type = entity.qualified_name, f"{entity.type_name.rpartition('_')[0]}_{Kind.SERVER}"
        for match in re.finditer(f"(?=/{re.escape(encode(stated(entity, 'vdbName')))}(/|$))", name):
            prefix = name[: match.start()]
            if prefix and parse(prefix, OLD_TYPES[entity.type_name], name):
                guids_by_server[ForeignId.named(Kind.SERVER, server_type, prefix)].append(entity.guid)
    types = {server.type_name for server in guids_by_server}
    defined = {type_name for type_name in types if stored_definition(entities.http, f"typedef/name/{type_name}")}
    servers = entities.by_name((server for server in guids_by_server if server.type_name in defined), Detail.BARE)
    ids = (ForeignId.named(Kind.SERVER, server.type_name, server.qualified_name) for server in servers)
    return {guid for server in ids for guid in guids_by_server.get(server, ())}


def find_traces(entities: Entities, *, types_count: bool) -> str | None:
    """A sentence, if a quick look finds any. The old types stay after a move, so they count only before one."""
    types = old_types(entities.http, [Kind.VIEW])
    try:
        for type_name in types:
            hits = entities.by_guid(islice(search_type(entities.http, type_name, 50), 50), Detail.BARE, forbidden=set())
            views = [view for view in hits if view.type_name == type_name and not view.id.is_ours]
            of_other_servers = written_by_this_product(entities, views)
            if old := next((view for view in views if view.guid not in of_other_servers), None):
                return f"The catalog holds assets of Denodo's own bridge, such as {old.qualified_name}"
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
    for type_name, definition in types.items() if types_count else ():
        if all(attribute["name"] != RECORD for attribute in definition.get("attributeDefs") or ()):
            return f"The catalog has {type_name}, a type of Denodo's own bridge, and perhaps its assets"
    return None
