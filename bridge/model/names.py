"""Qualified names. They are a stored format: a change here orphans every user's assets."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from bridge.model.estate import DataSourceRef, ViewRef, fold
from metamodel import Kind

_FORMATS = {
    Kind.SERVER: "",
    Kind.DATABASE: "/{database}",
    Kind.DATASOURCE: "/{database}/datasources/{detail}/{name}",
    Kind.VIEW: "/{database}/views/{name}",
    Kind.COLUMN: "/{database}/views/{name}#{detail}",
    Kind.ASSOCIATION: "/{database}/associations/{name}",
    Kind.PROCESS: "/{database}/views/{name}/{detail}",
}
_PATTERNS = {kind: re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/#]+)", text)) for kind, text in _FORMATS.items()}
_PATTERNS[Kind.PROCESS] = re.compile(
    _PATTERNS[Kind.VIEW].pattern + r"/(?:lineage/?)?(?P<detail>[1-9][0-9]*|consumers|)"
)

_COLUMN_PROCESS = re.compile(_PATTERNS[Kind.COLUMN].pattern + "/lineage")

CONSUMERS = "consumers"


class AssetId(NamedTuple):
    """What a qualified name says, in Denodo's own spelling."""

    kind: Kind
    database: str = ""
    name: str = ""
    """Of the data source, the view or the association."""
    detail: str = ""
    """A data source's kind, or a column's name.

    For a process: nothing, an overflow's number, CONSUMERS, or `#` and the name of the column that it makes.
    """

    @classmethod
    def of(cls, element: ViewRef | DataSourceRef) -> "AssetId":
        if isinstance(element, ViewRef):
            return cls(Kind.VIEW, element.database, element.name)
        return cls(Kind.DATASOURCE, element.database, element.name, element.kind)

    @property
    def folded(self) -> "AssetId":
        """The same for two names that differ only in case, which makes such a change a rename."""
        return AssetId(self.kind, fold(self.database), fold(self.name), fold(self.detail))

    @property
    def process(self) -> "AssetId":
        """The one that makes this view or column."""
        return self._replace(kind=Kind.PROCESS, detail=f"#{self.detail}" if self.kind is Kind.COLUMN else "")

    @property
    def makes_column(self) -> bool:
        return self.kind is Kind.PROCESS and self.detail.startswith("#")

    @property
    def parent(self) -> "AssetId | None":
        if self.kind is Kind.COLUMN or self.kind is Kind.PROCESS:
            if self.kind is Kind.PROCESS and self.makes_column:
                return AssetId(Kind.COLUMN, self.database, self.name, self.detail[1:])
            return AssetId(Kind.VIEW, self.database, self.name)
        if self.kind in (Kind.VIEW, Kind.DATASOURCE, Kind.ASSOCIATION):
            return AssetId(Kind.DATABASE, self.database)
        return SERVER if self.kind is Kind.DATABASE else None

    def qualified(self, prefix: str) -> str:
        if self.kind is Kind.COLUMN:  # Most assets are, and this is several times quicker.
            return f"{prefix}/{encode(self.database)}/views/{encode(self.name)}#{encode(self.detail)}"
        if self.makes_column and self.parent:
            return f"{self.parent.qualified(prefix)}/lineage"
        parts = {"database": encode(self.database), "name": encode(self.name), "detail": encode(self.detail)}
        if self.kind is Kind.PROCESS and self.detail != CONSUMERS:
            parts["detail"] = f"lineage/{self.detail}".rstrip("/")
        return prefix + _FORMATS[self.kind].format_map(parts)


SERVER = AssetId(Kind.SERVER)


@lru_cache(maxsize=2**15)
def encode(name: str) -> str:
    return quote(name, safe="", errors="replace")


_decode = lru_cache(maxsize=2**15)(unquote)
"""Equal names then share their memory."""


def parse(prefix: str, kind: Kind, qualified_name: str) -> AssetId | None:
    """None for a name that the bridge would not have written under this prefix: someone else's asset."""
    head, rest = qualified_name[: len(prefix)], qualified_name[len(prefix) :]
    of_column = kind is Kind.PROCESS and "#" in rest
    match = (_COLUMN_PROCESS if of_column else _PATTERNS[kind]).fullmatch(rest)
    if match is None or fold(head) != fold(prefix):
        return None
    asset_id = AssetId(kind, **{part: _decode(text) for part, text in match.groupdict().items()})
    if of_column:
        asset_id = asset_id._replace(kind=Kind.COLUMN).process
    return asset_id if asset_id.qualified("") == rest else None
