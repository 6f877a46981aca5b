"""Fills ${NAME} and ${NAME:default} in a settings file's values, as Spring does."""

import re
from collections.abc import Mapping

from bridge.config.fields import relax

_BRACE = re.compile(r"\$\{|\{|\}")
_NAME = re.compile(r"\$\{([^:{}]+)")
MAX_NESTING = 10
MAX_FILLED = 100_000


class Placeholders:
    def __init__(self, defines: Mapping[str, str], environ: Mapping[str, str], properties: Mapping[str, str]) -> None:
        self._outside_sources = (defines, environ)
        self._properties = properties
        self._used_names = {relax(name) for value in properties.values() for name in _NAME.findall(value)}
        self._filled: dict[str, str] = {}
        """Each placeholder is filled once. Otherwise the work would multiply at each level of nesting."""

    def is_used(self, name: str) -> bool:
        return relax(name) in self._used_names

    def variable(self, name: str) -> str | None:
        """Looks the name up in the -D arguments, and then in the environment."""
        spellings = (name, re.sub(r"\W", "_", name).upper())
        values = (source[spelling] for source in self._outside_sources for spelling in spellings if spelling in source)
        return next(values, None)

    def fill(self, text: str, *, is_secret: bool, depth: int = 0) -> str:
        if depth > MAX_NESTING:
            raise ValueError(f"has a ${{...}} placeholder that refers to itself, or is nested over {MAX_NESTING} deep")
        parts: list[str] = []
        position = length = 0
        while span := _next_placeholder(text, position):
            start, end = span
            placeholder = text[start + 2 : end - 1]
            if placeholder not in self._filled:
                self._filled[placeholder] = self._value_of(placeholder, is_secret, depth)
            length += len(self._filled[placeholder])
            if length > MAX_FILLED:
                raise ValueError(f"gets more than {MAX_FILLED:,} characters from ${{...}} placeholders. Shorten them")
            parts += text[position:start], self._filled[placeholder]
            position = end
        return "".join(parts) + text[position:]

    def _value_of(self, placeholder: str, is_secret: bool, depth: int) -> str:
        name, has_default, default = placeholder.partition(":")
        if (value := self.variable(name)) is not None:
            return value
        unfilled = self._properties.get(name, default if has_default else None)
        if unfilled is None:
            # What looks like a placeholder may be part of a password.
            shown = "a ${...} placeholder" if is_secret else f"${{{name}}}"
            raise ValueError(f"uses {shown}, which is not set. Set it, or write ${{NAME:default}}")
        return self.fill(unfilled, is_secret=is_secret, depth=depth + 1)


def _next_placeholder(text: str, position: int) -> tuple[int, int] | None:
    start, open_braces = text.find("${", position), 0
    for brace in _BRACE.finditer(text, start) if start >= 0 else ():
        open_braces += -1 if brace[0] == "}" else 1
        if open_braces == 0:
            return start, brace.end()
    return None
