"""Qualified names. They are a stored format: a change here orphans every user's assets."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from bridge.model.estate import CaseTwin, DataSourceRef, ViewRef, fold, number_of, numbered
from metamodel import SCANNED_KINDS, Kind, Metamodel

_FORMATS = {kind: kind.declared.name_format for kind in Kind}
_PATTERNS = {kind: re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/#]+)", text)) for kind, text in _FORMATS.items()}
_PATTERNS[Kind.PROCESS] = re.compile(
    _PATTERNS[Kind.VIEW].pattern + r"/(?:lineage/?)?(?P<detail>[1-9][0-9]*|consumers|)"
)

_OUTSIDE_DENODO = frozenset((*SCANNED_KINDS, Kind.JOB))
"""Their names start with @. No Denodo database gets such a name, because an @ in that is encoded."""
for _kind in _OUTSIDE_DENODO:
    _place = r"@[^/#.]+" if _kind is Kind.INSTANCE else r"@[^/#.]+\.[^/#]+"
    _PATTERNS[_kind] = re.compile(_PATTERNS[_kind].pattern.replace("<database>[^/#]+", f"<database>{_place}"))

_COLUMN_PROCESS = re.compile(_PATTERNS[Kind.COLUMN].pattern + "/lineage")

_NUMBERED = re.compile(r"(.+)@([1-9][0-9]{0,8})")
"""A case twin's name. An @ in a name itself is always percent-encoded."""

CONSUMERS = "consumers"
JOBS = "@jobs"


class AssetId(NamedTuple):
    """What a qualified name says, in Denodo's own spelling."""

    kind: Kind
    database: str = ""
    """For a scanned asset: `@SOURCE`, or `@SOURCE.SCHEMA`. For a job: `@jobs.NAMESPACE`."""
    name: str = ""
    """The element's name. A column and a process have their view's."""
    detail: str = ""
    """A data source's kind, or a column's name.

    For a process: nothing, an overflow's number, CONSUMERS, or `#` and the name of the column that it makes.
    """

    @classmethod
    def of(cls, element: ViewRef | DataSourceRef) -> "AssetId":
        if isinstance(element, ViewRef):
            return cls(Kind.VIEW, element.database, element.name)
        return cls(Kind.DATASOURCE, element.database, element.name, element.kind)

    @classmethod
    def scanned(cls, source: str, schema: str | None = None) -> "AssetId":
        """A source's name has no dot."""
        if schema is None:
            return cls(Kind.INSTANCE, f"@{source}")
        return cls(Kind.SCHEMA, numbered(f"@{source}.{schema}", number_of(schema)))

    @property
    def source(self) -> str:
        """Of a scanned asset."""
        return self.database[1:].partition(".")[0]

    @property
    def schema(self) -> str:
        """Of a scanned asset."""
        return numbered(self.database.partition(".")[2], number_of(self.database))

    @property
    def folded(self) -> "AssetId":
        """The same for two names that differ only in case, which makes such a change a rename."""
        return AssetId(self.kind, fold(self.database), fold(self.name), fold(self.detail))

    @property
    def process(self) -> "AssetId":
        """The process that makes this view or column."""
        detail = numbered(f"#{self.detail}", number_of(self.detail)) if self.kind is Kind.COLUMN else ""
        return self._replace(kind=Kind.PROCESS, detail=detail)

    @property
    def makes_column(self) -> bool:
        return self.kind is Kind.PROCESS and self.detail.startswith("#")

    @property
    def parent(self) -> "AssetId | None":
        if self.makes_column:
            return AssetId(Kind.COLUMN, self.database, self.name, numbered(self.detail[1:], number_of(self.detail)))
        if self.kind is Kind.SCHEMA:
            return AssetId.scanned(self.source)
        kind = self.kind.parent
        # The parent's name has the first few of the child's parts.
        return AssetId(kind, *self[1 : 1 + _PATTERNS[kind].groups]) if kind else None

    @property
    def is_ours(self) -> bool:
        return True

    @property
    def dotted(self) -> str:
        """A short name for people to read, such as `sales.orders.id`."""
        return ".".join(part.removeprefix("#") for part in self[1:] if part)

    def qualified(self, prefix: str) -> str:
        if self.kind is Kind.COLUMN:  # Most assets are, and this is several times quicker.
            return f"{prefix}/{encode(self.database)}/views/{encode(self.name)}#{encode(self.detail)}"
        if self.makes_column and self.parent:
            return f"{self.parent.qualified(prefix)}/lineage"
        parts = {"database": encode(self.database), "name": encode(self.name), "detail": encode(self.detail)}
        if self.kind in _OUTSIDE_DENODO:
            parts["database"] = parts["database"].replace("%40", "@", 1)
        if self.kind is Kind.PROCESS and self.detail != CONSUMERS:
            parts["detail"] = f"lineage/{self.detail}".rstrip("/")
        return prefix + _FORMATS[self.kind].format_map(parts)


class ForeignId(AssetId):
    """Names an entity that is not one of the bridge's assets. Its kind only says where it goes in a plan's order."""

    __slots__ = ()

    @classmethod
    def named(cls, kind: Kind, type_name: str, qualified_name: str) -> "ForeignId":
        return cls(kind, "", qualified_name, type_name)

    @property
    def type_name(self) -> str:
        return self.detail

    @property
    def folded(self) -> AssetId:
        return self

    @property
    def parent(self) -> None:
        return None

    @property
    def is_ours(self) -> bool:
        return False

    def qualified(self, prefix: str) -> str:
        return self.name


SERVER = AssetId(Kind.SERVER)

Target = str | AssetId
"""What a link points at: a guid, or an asset whose guid is not known yet."""


def type_name_of(asset_id: AssetId, metamodel: Metamodel) -> str:
    return asset_id.type_name if isinstance(asset_id, ForeignId) else metamodel.type_name(asset_id.kind)


def encode(name: str) -> str:
    return f"{_quote(str(name))}@{name.number}" if type(name) is CaseTwin else _quote(name)


@lru_cache(maxsize=2**15)
def _quote(name: str) -> str:
    return quote(name, safe="", errors="replace")


@lru_cache(maxsize=2**15)
def _decode(text: str) -> str:
    """The cache lets equal names share their memory."""
    twin = _NUMBERED.fullmatch(text) if "@" in text else None
    return numbered(unquote(twin[1]), int(twin[2])) if twin else unquote(text)


def parse_any(prefix: str, qualified_name: str) -> AssetId | None:
    """As `parse`, for a name whose kind is not known. No two kinds share a format."""
    return next(filter(None, (parse(prefix, kind, qualified_name) for kind in Kind)), None)


def title_of(prefix: str, qualified_name: str) -> str:
    """One of the bridge's assets as `database.view.column`, and any other by its qualified name."""
    asset_id = parse_any(prefix, qualified_name)
    return (asset_id and asset_id.dotted) or qualified_name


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
