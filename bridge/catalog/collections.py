"""Finds the collection that a request names."""

from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from bridge.catalog.http import CatalogError, Http, Json
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.text import suggestion


def find_collection(http: Http, wanted: str | None) -> tuple[str | None, tuple[SyncWarning, ...]]:
    """The id of the collection with that id or friendly name."""
    if wanted is None or not http.capabilities.has_collections:
        return None, ()
    try:
        friendly = {found["name"]: found.get("friendlyName") or found["name"] for found in _collections(http)}
    except CatalogError as error:
        # The new portal's hosts may not have this API at all.
        if error.http_status not in (403, 404):
            raise
        message = (
            f'The app cannot list collections, so "{wanted}" is taken as an id, unchecked. '
            "A friendly name needs the Collection Admin role."
        )
        return wanted, (SyncWarning("collection_unchecked", None, message),)
    matches = (
        [name for name in friendly if name == wanted]
        or [name for name, label in friendly.items() if label == wanted]
        or [name for name, label in friendly.items() if wanted.lower() in (name.lower(), label.lower())]
    )
    if len(matches) > 1:
        message = f'Several collections are called "{wanted}". Name one by its id: {", ".join(matches)}.'
        raise Rejected("ambiguous_collection", message)
    if not matches:
        advice = suggestion(wanted, [*friendly, *friendly.values()]) or " Create it in Purview first."
        raise Rejected("unknown_collection", f'Purview has no collection "{wanted[:200]}".{advice}')
    return matches[0], ()


def _collections(http: Http) -> Iterator[Json]:
    asked = []
    query = [("api-version", "2019-11-01-preview")]
    while query and query not in asked:
        asked.append(query)
        page = http.call("GET", "/collections", query, base="/account")
        yield from page.get("value") or ()
        # Only the link's query is used, so that the token never follows a link to another host.
        query = parse_qsl(urlsplit(page.get("nextLink") or "").query)
