"""The records of a snapshot: the bridge's assets with their curation, in a form that belongs to no catalog.

This is a stored format, and docs/snapshot.schema.json is made from it. A record holds no guid, and the names of the
bridge's assets lack their prefix. So two catalogs with the same content give the same records.
"""

from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from bridge.model.curation import MarkKind
from bridge.model.names import AssetId, parse, parse_any
from metamodel import DENODO_KINDS, Kind, Metamodel

FORMAT: Final = "denodo-purview-bridge snapshot"
VERSION: Final = 1

_OWN_TYPE = "bridge:"
"""Stands for the type prefix, which may be another in the catalog that loads the snapshot."""
_OWN_ENDINGS = {*DENODO_KINDS, Kind.JOB, *(link.name for kind in DENODO_KINDS for link in kind.relationships)}


class Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", frozen=True, use_attribute_docstrings=True
    )


class OutsideAsset(Part):
    """An asset that is not under the snapshot's prefix."""

    name: str
    """Its whole qualified name."""
    type: str | None = None
    """A column mapping does not give the type."""


Reference = str | OutsideAsset
"""A text is the name of one of the snapshot's assets."""


class SavedClassification(Part):
    name: str
    attributes: dict[str, Any] = {}
    propagates: bool = False
    """Whether the catalog itself spreads it downstream."""
    validity_periods: tuple[dict[str, Any], ...] = ()


class SavedAssignment(Part):
    term: str
    """The name of a term record."""
    attributes: dict[str, Any] = {}


class SavedContact(Part):
    role: str
    id: str
    """An Entra object id."""
    info: str | None = None


class SavedLink(Part):
    end: str
    """The attribute in which this asset shows the link."""
    target: Reference
    type: str | None = None
    """The relationship's type. The bridge's own links need none."""
    attributes: dict[str, Any] = {}


class SavedEdge(Part):
    """One column that feeds another."""

    source: Reference
    source_column: str
    sink: Reference
    sink_column: str


class SavedMarks(Part):
    """What is on an asset."""

    fields: dict[str, Any] = {}
    labels: tuple[str, ...] = ()
    classifications: tuple[SavedClassification, ...] = ()
    terms: tuple[SavedAssignment, ...] = ()
    contacts: tuple[SavedContact, ...] = ()
    managed_attributes: dict[str, Any] = {}
    """By `Group.Name`."""
    custom_attributes: dict[str, Any] = {}
    links: tuple[SavedLink, ...] = ()
    edges: tuple[SavedEdge, ...] = ()


NO_MARKS = SavedMarks()


class SavedUse(Part):
    """An input's column that the view joins, filters, groups or orders by."""

    dataset: Reference
    column: str
    role: str


class SavedUses(Part):
    found: tuple[SavedUse, ...] = ()
    are_complete: bool


class SavedOrigin(Part):
    """The column from which a mark was propagated."""

    kind: MarkKind
    name: str
    column: Reference


class Synced(SavedMarks):
    """What the bridge itself wrote. A sync may change or remove it."""

    uses: SavedUses | None = None
    origins: tuple[SavedOrigin, ...] = ()
    label_settings: dict[str, str] = {}
    """By label, the setting that gave it."""
    notes: dict[str, str | int] = {}
    """The bridge's bookkeeping. Other readers can skip it."""


class SavedAsset(Part):
    record: Literal["asset"]
    name: str
    """Its qualified name, without the prefix and the slash after that. The server's is empty."""
    kind: Kind
    collection: str | None = None
    """The id of a collection record."""
    curation: SavedMarks = Field(default_factory=lambda: NO_MARKS)
    """What stewards and other tools added."""
    synced: Synced

    @property
    def is_curated(self) -> bool:
        return self.curation is not NO_MARKS and self.curation != NO_MARKS

    @property
    def id(self) -> AssetId:
        if (asset_id := parse("", self.kind, self.name and f"/{self.name}")) is None:
            raise ValueError(f'"{self.name[:200]}" is not the name of a {self.kind.noun}')
        return asset_id


class SavedAttribute(Part):
    name: str
    type: str
    """Such as `string`, `date`, `array<string>`, or the name of an enum or a struct."""
    is_required: bool = False
    is_list: bool = False
    """For an array: whether its order counts."""
    description: str | None = None
    default: str | None = None
    options: dict[str, str] = {}


class SavedEnd(Part):
    name: str
    type: str
    is_set: bool = False
    is_container: bool = False


class SavedDefinition(Part):
    """A type that the curation needs."""

    record: Literal["definition"]
    name: str
    kind: Literal["enum", "struct", "classification", "attributeGroup", "link"]
    description: str | None = None
    supertypes: tuple[str, ...] = ()
    attributes: tuple[SavedAttribute, ...] = ()
    options: dict[str, str] = {}
    values: tuple[str, ...] = ()
    """Of an enum."""
    ends: tuple[SavedEnd, SavedEnd] | None = None
    """Of a link."""
    category: Literal["ASSOCIATION", "AGGREGATION", "COMPOSITION"] | None = None
    """Of a link."""


class SavedGlossary(Part):
    record: Literal["glossary"]
    name: str
    """Its qualified name."""
    fields: dict[str, Any] = {}


class SavedTerm(Part):
    record: Literal["term"]
    name: str
    """Its qualified name."""
    glossary: str
    parent: str | None = None
    fields: dict[str, Any] = {}


class SavedCollection(Part):
    record: Literal["collection"]
    id: str
    friendly_name: str | None = None
    is_root: bool = False


class Header(Part):
    """The first line."""

    record: Literal["header"]
    format: Literal["denodo-purview-bridge snapshot"]
    version: Literal[1]
    prefix: str


class End(Part):
    """The last line."""

    record: Literal["end"]
    sha256: str | None = None
    """Of all the other lines in UTF-8, each trimmed and followed by a line feed. Without it, edits are accepted."""


Context = SavedCollection | SavedDefinition | SavedGlossary | SavedTerm
"""The records that assets refer to."""
Record = Header | Context | SavedAsset
Line = Annotated[Record | End, Field(discriminator="record")]


def saved_name(asset_id: AssetId) -> str:
    return asset_id.qualified("").removeprefix("/")


def id_of(name: str) -> AssetId | None:
    return parse_any("", name and f"/{name}")


def saved_type(type_name: str, metamodel: Metamodel) -> str:
    ending = type_name.removeprefix(f"{metamodel.prefix}_")
    return _OWN_TYPE + ending if ending != type_name and ending in _OWN_ENDINGS else type_name


def is_own_type(saved: str) -> bool:
    return saved.startswith(_OWN_TYPE)


def loaded_type(saved: str, metamodel: Metamodel) -> str:
    return f"{metamodel.prefix}_{saved.removeprefix(_OWN_TYPE)}" if is_own_type(saved) else saved
