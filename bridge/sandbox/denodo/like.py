"""LIKE patterns as VQL has them: `$` is the escape, and a backslash is ordinary."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

_T = TypeVar("_T")

_WILDCARDS = {"%": ".*", "_": "."}


class Like:
    def __init__(self, pattern: str, *, dollar_escapes: bool, ignore_case: bool = False) -> None:
        parts = re.findall(r"\$.|." if dollar_escapes else ".", pattern, re.DOTALL)
        expression = "".join(_WILDCARDS.get(part) or re.escape(part[-1]) for part in parts)
        self.matches = re.compile(expression, re.DOTALL | (re.IGNORECASE if ignore_case else 0)).fullmatch
        is_exact = not ignore_case and _WILDCARDS.keys().isdisjoint(parts)
        self._exact = "".join(part[-1] for part in parts) if is_exact else None

    def pick(self, by_name: Mapping[str, _T]) -> Iterable[_T]:
        if self._exact is not None:
            return [by_name[self._exact]] if self._exact in by_name else []
        return [by_name[name] for name in filter(self.matches, by_name)]
