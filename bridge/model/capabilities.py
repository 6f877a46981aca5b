"""What a catalog can do and what a source can tell. Other code asks these, and never which one it has."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """Of a catalog."""

    name: str
    """For messages."""
    has_collections: bool
    has_contacts: bool
    has_versions: bool
    """Whether a write can be made to fail if someone else wrote first."""
    updates_managed_attributes: bool
    """Whether an upsert changes the managed attributes of an existing entity."""
    shows_column_mapping: bool
    """If not, column lineage takes a process for each column."""

    @property
    def key(self) -> str:
        """The value of catalog.kind, and the first word of the catalog's settings."""
        return self.name.lower()


@dataclass(frozen=True, kw_only=True)
class SourceCapabilities:
    identifies_server: bool
    """Whether it says which Denodo server it describes, so that a prefix can be bound to that server."""
    lists_databases: bool
    """Whether it sets out to list the server's databases, so that a missing one is hidden or dropped."""
    infers_values: bool
    """Whether it works some values out that a server would state, perhaps in other words."""
    may_be_partial: bool
    """Whether it may hold only part of a database, unless the request says that it is complete."""


SERVER_SOURCE = SourceCapabilities(
    identifies_server=True, lists_databases=True, infers_values=False, may_be_partial=False
)
EXPORT_SOURCE = SourceCapabilities(
    identifies_server=False, lists_databases=False, infers_values=True, may_be_partial=True
)
