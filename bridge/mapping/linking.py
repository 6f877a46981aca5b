"""The user's settings for linking to other tools' assets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.model.estate import ViewRef
from bridge.model.location import Location

PLACEHOLDERS = ("host", "port", "instance", "database", "schema", "table")


class Candidate(NamedTuple):
    """A name under which the catalog may hold another tool's asset. The bridge looks it up, but never creates it."""

    type_name: str
    qualified_name: str


class ExactCandidate(Candidate):
    """A name that must match in case too, even if the catalog would answer with another spelling."""

    __slots__ = ()


class ExternalLookup(NamedTuple):
    """A wanted link to another tool's asset. Its target is the first candidate that the catalog has."""

    candidates: tuple[Candidate, ...]
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of (the external asset's column, the view's column)."""
    possible: tuple[tuple[str, str], ...] = ()
    """More such pairs, which hold only if the catalog shows that the asset has that column."""
    search_word: str | None = None
    """The table's name, if a person typed it and its engine ignores case. The scan may then spell it otherwise."""
    table: str | None = None
    """The table's name with its database and schema, for a report."""


@dataclass(frozen=True)
class Linking:
    host_aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    templates: Mapping[str, tuple[Candidate, ...]] = field(default_factory=dict)
    """Name templates, keyed by a data source's name, an adapter or a JDBC subprotocol, in lower case."""
    file_patterns: tuple[str, ...] = ()
    consumers: Mapping[ViewRef, tuple[Candidate, ...]] = field(default_factory=dict)
    """The assets that read each view, keyed by the view's folded name."""
    has_consumers_file: bool = False
    """Without a file, the consumers are unknown. An empty file says that there are none."""

    scanned: Mapping[str, Location] = field(default_factory=dict)
    """Where each source that `scan` reads is, by its name."""
    prefix: str = ""
    """Of the assets that `scan` writes."""

    def hosts(self, host: str) -> list[str]:
        """Returns the names to try for a host. Aliases come first, because the user knows how the source was
        registered.
        """
        return list(dict.fromkeys([*self.host_aliases.get(host, ()), host]))
