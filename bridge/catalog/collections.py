"""Reads the catalog's collections."""

from collections.abc import Iterable, Mapping

from bridge.catalog.http import CatalogError, Http
from bridge.model.entity import Collection
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.text import suggestion


def list_collections(http: Http) -> list[Collection] | None:
    """None if the app may not list them."""
    try:
        collections = http.adapter.list_collections(http)
    except CatalogError as error:
        # The hosts of Purview's new portal may not have this API at all.
        if error.http_status not in (403, 404):
            raise
        return None
    http.collection_names |= {collection.id: collection.friendly_name for collection in collections}
    return collections


def lost_collections(collections: list[Collection] | None, ids: Iterable[str | None]) -> set[str]:
    """Those of the ids that a listing shows to be gone."""
    return set(filter(None, ids)) - {collection.id for collection in collections} if collections else set()


def find_collection(http: Http, wanted: str | None) -> tuple[str | None, tuple[SyncWarning, ...]]:
    """Returns the id of the collection that has `wanted` as its id or its friendly name."""
    if wanted is None or not http.capabilities.has_collections:
        return None, ()
    return _find_among(list_collections(http), wanted, http.capabilities.name)


def find_collections(http: Http, wanted: Mapping[str, str]) -> tuple[dict[str, str], tuple[SyncWarning, ...]]:
    """As `find_collection`, for each value of `wanted`."""
    if not (wanted and http.capabilities.has_collections):
        return {}, ()
    collections = list_collections(http)
    found = {name: _find_among(collections, name, http.capabilities.name) for name in sorted(set(wanted.values()))}
    warnings = tuple(warning for _, each in found.values() for warning in each)
    return {key: found[name][0] for key, name in wanted.items()}, warnings


def _find_among(collections: list[Collection] | None, wanted: str, catalog: str) -> tuple[str, tuple[SyncWarning, ...]]:
    if collections is None:
        message = (
            f'The app cannot list collections, so "{wanted}" is used as an id without a check. '
            "To use a friendly name, give the app the Collection Admin role."
        )
        return wanted, (SyncWarning("collection_unchecked", None, message),)
    friendly_names = {collection.id: collection.friendly_name for collection in collections}
    matches = (
        [id_ for id_ in friendly_names if id_ == wanted]
        or [id_ for id_, name in friendly_names.items() if name == wanted]
        or [id_ for id_, name in friendly_names.items() if wanted.lower() in (id_.lower(), name.lower())]
    )
    if len(matches) > 1:
        message = f'Several collections are called "{wanted}". Name one by its id: {", ".join(matches)}.'
        raise Rejected("ambiguous_collection", message)
    if not matches:
        advice = suggestion(wanted, [*friendly_names, *friendly_names.values()]) or f" Create it in {catalog} first."
        raise Rejected("unknown_collection", f'{catalog} has no collection "{wanted[:200]}".{advice}')
    return matches[0], ()
