"""Pages of a long list, and the addresses that lead from page to page."""

import math
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from flask import redirect, request, url_for
from werkzeug import Response

T = TypeVar("T")

PAGE_SIZE = 50


class Page(NamedTuple, Generic[T]):
    items: Sequence[T]
    number: int
    last: int
    total: int


def page_of(items: Sequence[T]) -> Page[T]:
    """The page that the address asks for, or the nearest that exists."""
    last = max(math.ceil(len(items) / PAGE_SIZE), 1)
    number = min(max(request.args.get("page", 1, type=int), 1), last)
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last, len(items))


def here(**changes: object) -> str:
    """Returns this page's address, with some of its parameters changed."""
    pairs = {**request.args.to_dict(), **changes}
    return f"{request.path}?{urlencode({name: value for name, value in pairs.items() if value})}".rstrip("?")


def redirect_to(endpoint: str, **values: Any) -> Response:
    return redirect(url_for(f"console.{endpoint}", **values), 303)
