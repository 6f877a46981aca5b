"""Reads the bridge's assets under a prefix, for an operation that has no estate to say which there should be."""

import logging
from collections.abc import Callable, Iterable, Iterator

from bridge.catalog.entities import Detail, Entities, ours
from bridge.catalog.http import CatalogError
from bridge.catalog.reader import Found, Walk
from bridge.catalog.scanned import read_scanned
from bridge.catalog.search import search_type
from bridge.catalog.types import stored_definition
from bridge.model.names import SERVER, AssetId
from bridge.planning.binding import refuse_newer_format
from metamodel import DENODO_KINDS, Kind

log = logging.getLogger(__name__)

ALL_SEARCHED = [*(kind for kind in DENODO_KINDS if kind not in (Kind.SERVER, Kind.COLUMN)), Kind.INSTANCE, Kind.JOB]
"""The server is found by its name, and a part cannot lose the asset that contains it."""


def read_assets(
    entities: Entities, in_scope: Callable[[str], bool], mentioned: Iterable[AssetId], searched: Iterable[Kind] = ()
) -> Found:
    """Raises if a newer release wrote them.

    A scanned source, or an asset that has lost its parent, is found only if it is `mentioned` or of a `searched` kind.
    """
    log.info("Reading the catalog")
    mentioned, searched = [SERVER, *mentioned], list(searched)
    names = {entities.metamodel.type_name(kind) for kind in {*searched, *(asset_id.kind for asset_id in mentioned)}}
    missing = {name for name in sorted(names) if stored_definition(entities.http, f"typedef/name/{name}") is None}
    searched = [kind for kind in searched if entities.metamodel.type_name(kind) not in missing]
    of_denodo = [asset_id for asset_id in mentioned if not asset_id.kind.is_scanned]
    walk = Walk(entities, missing)
    walk.descend(in_scope, of_denodo)
    for kind in (kind for kind in searched if not kind.is_scanned):
        walk.include(_search(entities, entities.metamodel.type_name(kind)))
        walk.descend(in_scope, of_denodo)
    for server in walk.of_kind(Kind.SERVER):
        if refusal := refuse_newer_format(server):
            raise refusal
    found = walk.finish()

    leads = [asset_id for asset_id in mentioned if asset_id.kind.is_scanned and asset_id.kind.value not in missing]
    # The tables that processes link to also lead to their sources.
    leads += (AssetId.scanned(each.id.source) for each in found.neighbours if each.id.kind.is_scanned)
    for kind in (kind for kind in searched if kind.is_scanned):
        hits = entities.by_guid(_search(entities, kind.value), Detail.BARE, forbidden=set())
        leads += (entity.id for entity in ours(hits))
    scanned = read_scanned(entities, leads, lambda asset_id: in_scope(asset_id.database))
    guids = {entity.guid for entity in scanned}
    neighbours = tuple(entity for entity in found.neighbours if entity.guid not in guids)
    return Found((*found.entities, *scanned), neighbours, found.outside)


def _search(entities: Entities, type_name: str) -> Iterator[str]:
    try:
        yield from search_type(entities.http, type_name)
    except CatalogError as error:
        if error.http_status not in (403, 404):
            raise
