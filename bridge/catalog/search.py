"""Finds entities by their type. Search lags by minutes, so a caller must read each hit before it trusts it."""

from collections.abc import Iterator

from bridge.catalog.http import Http


def search_type(http: Http, type_name: str, page_size: int = 1000) -> Iterator[str]:
    """Yields the entities' guids. A page is fetched only when the previous one is used up."""
    seen: set[str] = set()
    for page in http.adapter.search_pages(http, type_name, page_size):
        new_guids = [guid for guid in page if guid not in seen]
        if not new_guids:
            return  # A server that ignores paging would repeat this page for ever.
        seen.update(new_guids)
        yield from new_guids
