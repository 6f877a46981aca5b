"""What the user has said about other tools' assets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.model.estate import ViewRef

PLACEHOLDERS = ("host", "port", "instance", "database", "schema", "table")


class Candidate(NamedTuple):
    """A name under which the catalog may hold someone else's asset. It is only ever looked up."""

    type_name: str
    qualified_name: str


@dataclass(frozen=True)
class Linking:
    host_aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    templates: Mapping[str, tuple[Candidate, ...]] = field(default_factory=dict)
    """By lower-case data source name, adapter or JDBC subprotocol."""
    file_patterns: tuple[str, ...] = ()
    consumers: Mapping[ViewRef, tuple[Candidate, ...]] = field(default_factory=dict)
    """By folded view."""

    def hosts(self, host: str) -> list[str]:
        """The aliases first: the user knows best under which name the source was registered."""
        return list(dict.fromkeys([*self.host_aliases.get(host, ()), host]))
