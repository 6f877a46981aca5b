"""One adapter for each catalog: all that sets it apart from the others."""

from typing import NamedTuple

from bridge.model.capabilities import Capabilities


class Adapter(NamedTuple):
    capabilities: Capabilities


PURVIEW = Capabilities(
    name="Purview",
    has_collections=True,
    has_contacts=True,
    has_versions=True,
    updates_managed_attributes=True,
    shows_column_mapping=True,
)
ATLAS = Capabilities(
    name="Atlas",
    has_collections=False,
    has_contacts=False,
    has_versions=False,
    updates_managed_attributes=False,
    shows_column_mapping=False,
)


def adapter_for(kind: str) -> Adapter:
    """`kind` is the value of catalog.kind."""
    return Adapter(ATLAS if kind == "atlas" else PURVIEW)
