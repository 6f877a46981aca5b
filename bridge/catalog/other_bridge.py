"""Recognises what Denodo's own bridge has left in a catalog. Only its manual says what that looks like."""

import re
from collections.abc import Iterable
from itertools import islice

from bridge.catalog.entities import NAME_OVERHEAD, Entities, url_sized
from bridge.catalog.http import CatalogError, Http, Json
from bridge.catalog.search import search_type
from bridge.catalog.types import stored_definition
from bridge.model.names import AssetId, encode, parse
from bridge.planning.marks import RECORD
from bridge.runtime.parallel import in_parallel
from metamodel import Kind

ADVICE = "Run `denodo-purview-bridge adopt` to keep their curation: see docs/moving.md"

_ENDINGS = {
    Kind.DATABASE: ("db", "DB"),
    Kind.DATASOURCE: ("datasource", "Datasource"),
    Kind.VIEW: ("view", "View", "Denodo_View"),
    Kind.COLUMN: ("column", "Column"),
    Kind.PROCESS: ("process", "Process"),
}
OLD_TYPES = {
    name: kind
    for kind, endings in _ENDINGS.items()
    for name in (f"denodo_{endings[0]}", *(f"Denodo_{ending}" for ending in endings))
}
"""The manual spells them in several ways."""


def old_types(http: Http, kinds: Iterable[Kind] = tuple(Kind)) -> dict[str, Json]:
    """The definitions that the catalog has under those names, which may be this bridge's own."""
    names = [name for kind in kinds for name in OLD_TYPES if OLD_TYPES[name] is kind]
    found = in_parallel(lambda name: stored_definition(http, f"typedef/name/{name}"), names, http.concurrency)
    return {name: definition for name, definition in zip(names, found, strict=True) if definition}


def _stated(raw: Json, name: str) -> str:
    """An attribute as text, whatever the case of its name."""
    values = (value for key, value in raw["attributes"].items() if key.lower() == name.lower() and value)
    return str(next(values, ""))


def is_structure(relationship: Json) -> bool:
    """Whether the other bridge defined it. A steward may have defined one too, as from column to column."""
    ends = relationship["endDef1"], relationship["endDef2"]
    kinds = {OLD_TYPES.get(end["type"]) for end in ends}
    is_named = relationship["name"].lower().startswith("denodo_") or any(end["name"] == "used_by" for end in ends)
    return None not in kinds and (len(kinds) == 2 or is_named)


def stands_for(raw: Json) -> AssetId:
    """The Denodo element that its attributes name. A process has no such attributes."""
    kind, database, name = OLD_TYPES[raw["typeName"]], _stated(raw, "vdbName"), _stated(raw, "name")
    if kind is Kind.DATABASE:
        return AssetId(kind, database or name)
    return (
        AssetId(kind, database, _stated(raw, "viewName"), name)
        if kind is Kind.COLUMN
        else AssetId(kind, database, name)
    )


def prefixes_of(raws: Iterable[Json], entities: Entities) -> dict[str, str]:
    """By guid, the prefix of each that this bridge wrote, for whichever server and under whichever type prefix."""
    possible: dict[tuple[str, str], list[str]] = {}
    for raw in raws:
        name, kind = raw["attributes"]["qualifiedName"], OLD_TYPES[raw["typeName"]]
        for match in re.finditer(f"(?=/{re.escape(encode(_stated(raw, 'vdbName')))}(/|$))", name):
            if parse(name[: match.start()], kind, name):
                server_type = f"{raw['typeName'].rpartition('_')[0]}_{Kind.SERVER}"
                possible.setdefault((server_type, name[: match.start()]), []).append(raw["guid"])
    found: dict[str, str] = {}
    for server_type in sorted({server_type for server_type, _ in possible}):
        if stored_definition(entities.http, f"typedef/name/{server_type}"):
            for names in url_sized(
                (prefix for one, prefix in possible if one == server_type and prefix), NAME_OVERHEAD
            ):
                for server in entities.named(server_type, names, links=False):
                    prefix = server["attributes"]["qualifiedName"]
                    found |= dict.fromkeys(possible.get((server_type, prefix), ()), prefix)
    return found


def find_traces(entities: Entities, *, types_count: bool) -> str | None:
    """A sentence, if a quick look finds any. Its types stay after a move, so they say something only before one."""
    types = old_types(entities.http, [Kind.VIEW])
    try:
        for type_name in types:
            hits = islice(search_type(entities.http, type_name, 50), 50)
            found = entities.by_guid(hits, links=False, forbidden=set())
            views = [raw for raw in found if raw["typeName"] == type_name and not any(entities.ours([raw]))]
            own = prefixes_of(views, entities)
            if other := next((raw for raw in views if raw["guid"] not in own), None):
                return (
                    f"The catalog holds assets of Denodo's own bridge, such as {other['attributes']['qualifiedName']}"
                )
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
    for type_name, definition in types.items() if types_count else ():
        if all(attribute["name"] != RECORD for attribute in definition.get("attributeDefs") or ()):
            return f"The catalog has {type_name}, a type of Denodo's own bridge, and perhaps its assets"
    return None
