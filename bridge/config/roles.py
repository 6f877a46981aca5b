"""Who calls the service, and what they may do."""

from enum import IntEnum
from typing import NamedTuple


class Role(IntEnum):
    """Each role may do all that the roles before it may, except that `read` may not send jobs' lineage."""

    LINEAGE = 0
    READ = 1
    SYNC = 2
    DELETE = 3

    def __str__(self) -> str:
        return self.name.lower()

    def includes(self, other: "Role") -> bool:
        return self >= other and (self, other) != (Role.READ, Role.LINEAGE)


class Caller(NamedTuple):
    name: str
    role: Role
    person_id: str | None = None
    """The provider's lasting id, if the caller is a person who has signed in."""
    is_from_provider: bool = False
