"""Fills ${NAME} and ${NAME:default} in a settings file's values, as Spring does."""

import re
from collections.abc import Mapping

from bridge.config.fields import relax

_BRACE = re.compile(r"\$\{|\{|\}")
_NAME = re.compile(r"\$\{([^:{}]+)")
_MAX_NESTING = 10


class Placeholders:
    def __init__(self, defines: Mapping[str, str], environ: Mapping[str, str], properties: Mapping[str, str]) -> None:
        self._outside_sources = (defines, environ)
        self._properties = properties
        self._used_names = {relax(name) for value in properties.values() for name in _NAME.findall(value)}

    def is_used(self, name: str) -> bool:
        return relax(name) in self._used_names

    def variable(self, name: str) -> str | None:
        """Looks the name up in the -D arguments, and then in the environment."""
        spellings = (name, re.sub(r"\W", "_", name).upper())
        values = (source[spelling] for source in self._outside_sources for spelling in spellings if spelling in source)
        return next(values, None)

    def fill(self, text: str, *, is_secret: bool, depth: int = 0) -> str:
        if depth > _MAX_NESTING:
            raise ValueError("has a ${...} placeholder that refers to itself")
        filled = ""
        while span := _first_placeholder(text):
            start, end = span
            name, has_default, default = text[start + 2 : end - 1].partition(":")
            value = self.variable(name)
            if value is None:
                unfilled = self._properties.get(name, default if has_default else None)
                if unfilled is None:
                    # What looks like a placeholder may be part of a password.
                    shown = "a ${...} placeholder" if is_secret else f"${{{name}}}"
                    raise ValueError(f"uses {shown}, which is not set. Set it, or write ${{NAME:default}}")
                value = self.fill(unfilled, is_secret=is_secret, depth=depth + 1)
            filled, text = filled + text[:start] + value, text[end:]
        return filled + text


def _first_placeholder(text: str) -> tuple[int, int] | None:
    start, open_braces = text.find("${"), 0
    for brace in _BRACE.finditer(text, start) if start >= 0 else ():
        open_braces += -1 if brace[0] == "}" else 1
        if open_braces == 0:
            return start, brace.end()
    return None
