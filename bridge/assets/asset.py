"""An asset as the bridge wants it to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.assets.names import AssetId
from metamodel import Kind

Value = str | int | bool | None

PARENT_LINK = {
    Kind.DATABASE: "server",
    Kind.DATASOURCE: "db",
    Kind.VIEW: "db",
    Kind.COLUMN: "view",
    Kind.PROCESS: "outputs",
}
"""The attribute in which a child names its parent."""


class Link(NamedTuple):
    targets: tuple[AssetId, ...]
    complete: bool
    """Whether a target that is not listed is known to be gone."""


@dataclass(frozen=True, slots=True)
class Asset:
    id: AssetId
    attributes: Mapping[str, Value]
    """Only what is known. An attribute that is left out keeps its value in the catalog."""
    links: Mapping[str, Link] = field(default_factory=dict)
    """Apart from the one to its parent."""
