"""Where Purview and Apache Atlas differ, as far as the bridge must know."""

from typing import NamedTuple


class Dialect(NamedTuple):
    name: str
    has_collections: bool
    has_contacts: bool
    has_versions: bool
    """Whether a write can be made to fail if someone else wrote first."""
    updates_managed_attributes: bool
    """Whether an upsert changes those of an existing entity."""
    shows_column_mapping: bool
    """If not, column lineage takes a process for each column."""

    @property
    def key(self) -> str:
        """The value of catalog.kind, and the first word of its settings."""
        return self.name.lower()


PURVIEW = Dialect("Purview", True, True, True, True, True)
ATLAS = Dialect("Atlas", False, False, False, False, False)
