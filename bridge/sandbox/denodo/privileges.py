"""What the one account may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

# None is a server administrator. Otherwise each database has a level's name or a list of view names.
Grants = Mapping[str, str | Sequence[str]] | None


class Level(IntEnum):
    """A right on a whole database. Each includes those before it."""

    NONE = 0
    CONNECT = 1
    METADATA = 2
    EXECUTE = 3
    ADMIN = 4


_LEVELS = {level.name.lower(): level for level in Level if level}


@dataclass(frozen=True)
class Privileges:
    server_admin: bool
    levels: Mapping[str, Level]
    single_views: Mapping[str, frozenset[str]]

    @classmethod
    def from_grants(cls, grants: object) -> "Privileges":
        """Raises ValueError unless `grants` has the shape of `Grants`."""
        if grants is None:
            return cls(True, {}, {})
        if not isinstance(grants, Mapping):
            raise ValueError("grants must be null, or map each database to its grant")
        levels, single_views = {}, {}
        for database, grant in grants.items():
            if isinstance(grant, str) and grant in _LEVELS:
                levels[database] = _LEVELS[grant]
            elif isinstance(grant, list | tuple) and all(isinstance(name, str) for name in grant):
                levels[database] = Level.CONNECT
                single_views[database] = frozenset(grant)
            else:
                choices = ", ".join(_LEVELS)
                raise ValueError(f"grants[{database!r}] must be one of {choices}, or a list of view names")
        return cls(False, levels, single_views)

    def level(self, database: str) -> Level:
        return Level.ADMIN if self.server_admin else self.levels.get(database, Level.NONE)

    def has(self, level: Level, database: str) -> bool:
        return self.level(database) >= level

    def sees_view(self, database: str, view: str) -> bool:
        return self.has(Level.METADATA, database) or view in self.single_views.get(database, ())
