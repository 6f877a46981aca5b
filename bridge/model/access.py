"""Who may do what in Denodo: roles, users and their grants. None of this is published to the catalog."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

READING = frozenset(("ADMIN", "EXECUTE", "WRITE"))
"""WRITE counts, because its holder can change the view, and the safer mistake is to list one reader too many."""
ON_DATA = READING | {"INSERT", "UPDATE", "DELETE"}
ADMIN_ROLE = "serveradmin"


class Holder(NamedTuple):
    kind: Literal["role", "user"]
    name: str


class Scope(NamedTuple):
    """What a grant is on, in lower case: an element, a whole database, or with neither name the server."""

    database: str = ""
    view: str = ""

    def __str__(self) -> str:
        return ".".join(filter(None, self)) or "the server"


class Restriction(NamedTuple):
    text: str
    """In words, with literals hidden."""
    digest: str = ""
    """It changes with a hidden literal too."""


class Grant(NamedTuple):
    privileges: frozenset[str] = frozenset()
    columns: tuple[str, ...] | None = None
    """In lower case, the only columns that may be selected. None means all."""
    restrictions: tuple[Restriction, ...] = ()

    def covers(self, column: str) -> bool:
        return self.columns is None or column.lower() in self.columns


class Route(NamedTuple):
    """One way in which a role or a user has a grant."""

    holder: Holder
    through: tuple[str, ...]
    """The roles between the holder and the grant. The grant was made to the last."""
    scope: Scope
    grant: Grant
    can_connect: bool
    """Without CONNECT on a database, Denodo ignores every other grant there."""
    is_admin: bool
    """No policy or restriction binds an administrator of the server or of the database."""

    @property
    def can_read(self) -> bool:
        return self.can_connect and not READING.isdisjoint(self.grant.privileges)

    @property
    def roles(self) -> tuple[str, ...]:
        return (self.holder.name, *self.through) if self.holder.kind == "role" else self.through


@dataclass(frozen=True)
class Access:
    grants: Mapping[Holder, Mapping[Scope, Grant]] = field(default_factory=dict)
    """It lists every known role and user, even one that has no grant."""
    roles: Mapping[Holder, Set[str]] = field(default_factory=dict)
    """The roles that were granted to each."""
    problems: tuple[str, ...] = ()
    """Why there may be more grants."""

    def routes_to(self, database: str, view: str) -> Iterator[Route]:
        """Yields each way to the view's data. A grant that shows only its metadata is none."""
        whole_database = Scope(database.lower())
        admins = self._holders_with("ADMIN", Scope()) | self._holders_with("ADMIN", whole_database)
        connecting = admins | self._holders_with("CONNECT", whole_database)
        for scope in (Scope(), whole_database, Scope(database.lower(), view.lower())):
            for grantee, grant in self._by_scope.get(scope, ()):
                if not ON_DATA.isdisjoint(grant.privileges):
                    for holder, through in self._members(grantee).items():
                        yield Route(holder, through, scope, grant, holder in connecting, holder in admins)

    def grants_on(self, scope: Scope) -> tuple[tuple[Holder, Grant], ...]:
        return tuple(self._by_scope.get(scope, ()))

    def _holders_with(self, privilege: str, scope: Scope) -> set[Holder]:
        if (privilege, scope) not in self._known_holders:
            grantees = (grantee for grantee, grant in self._by_scope.get(scope, ()) if privilege in grant.privileges)
            self._known_holders[privilege, scope] = {holder for each in grantees for holder in self._members(each)}
        return self._known_holders[privilege, scope]

    def _members(self, grantee: Holder) -> dict[Holder, tuple[str, ...]]:
        """The grantee and all who inherit from it, each with the shortest chain of roles to it."""
        members, queue = {grantee: tuple[str, ...]()}, [grantee]
        for role in queue:
            for member in self._direct_members.get(role, ()):
                if member not in members:
                    members[member] = (role.name, *members[role])
                    queue.append(member)
        return members

    @cached_property
    def _known_holders(self) -> dict[tuple[str, Scope], set[Holder]]:
        return {}

    @cached_property
    def _direct_members(self) -> Mapping[Holder, list[Holder]]:
        members = defaultdict(list)
        for holder, roles in sorted(self.roles.items()):
            for role in roles:
                members[Holder("role", role)].append(holder)
        return members

    @cached_property
    def _by_scope(self) -> Mapping[Scope, list[tuple[Holder, Grant]]]:
        by_scope = defaultdict(list)
        for holder, grants in sorted(self.grants.items()):
            for scope, grant in grants.items():
                by_scope[scope].append((holder, grant))
            if ADMIN_ROLE in self.roles.get(holder, ()) and Scope() not in grants:
                by_scope[Scope()].append((holder, Grant(frozenset(["ADMIN"]))))
        return by_scope
