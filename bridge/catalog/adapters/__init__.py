"""One adapter for each catalog. To add a catalog, write its adapter, list it here, and declare its settings."""

from bridge.catalog.adapters.adapter import Adapter
from bridge.catalog.adapters.atlas import ATLAS
from bridge.catalog.adapters.purview import PURVIEW

__all__ = ["ADAPTERS", "Adapter", "adapter_for"]

ADAPTERS = {adapter.capabilities.key: adapter for adapter in (PURVIEW, ATLAS)}


def adapter_for(kind: str) -> Adapter:
    """`kind` is the value of catalog.kind."""
    return ADAPTERS[kind]
