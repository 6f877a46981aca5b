"""Finds entities by their type. Search lags by minutes, so each hit must be read before it is trusted."""

from collections.abc import Iterator

from bridge.catalog.adapters import ATLAS
from bridge.catalog.http import API_VERSION, Http


def search_type(http: Http, type_name: str, page_size: int = 1000) -> Iterator[str]:
    """Their guids. A page is asked for only when the one before it is used up."""
    seen: set[str] = set()
    paging: dict[str, object] = {}
    while True:
        if http.capabilities is ATLAS:
            basic = {"typeName": type_name, "excludeDeletedEntities": True, "limit": page_size, **paging}
            guids = [
                hit["guid"] for hit in http.call("POST", "/atlas/v2/search/basic", body=basic).get("entities") or ()
            ]
            paging = {"offset": len(seen) + len(guids)} if len(guids) == page_size else {}
        else:
            query = {"keywords": None, "limit": page_size, "filter": {"entityType": type_name}, **paging}
            page = http.call("POST", "/search/query", [API_VERSION], query)
            guids = [hit["id"] for hit in page.get("value") or () if "id" in hit]
            paging = {"continuationToken": token} if (token := page.get("continuationToken")) else {}
        new = [guid for guid in guids if guid not in seen]
        seen.update(new)
        yield from new
        if not (paging and new):
            return
