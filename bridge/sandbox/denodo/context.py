"""Everything that one statement's answer depends on."""

from dataclasses import dataclass, field

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import Database, Estate
from bridge.sandbox.denodo.privileges import Level, Privileges
from bridge.sandbox.denodo.quirks import Quirks


@dataclass(eq=False)
class ClientSession:
    """One connection. It compares by identity, so a hook can use it as a dictionary key."""

    user: str
    database: str
    outer_databases: list[str] = field(default_factory=list)
    """The databases of the sessions that CONNECT DATABASE has left open. CLOSE returns to the last one."""
    query_timeout_seconds: float | None = None


@dataclass(frozen=True)
class Context:
    session: ClientSession
    estate: Estate
    privileges: Privileges
    quirks: Quirks

    def visible_databases(self, name: str | None = None) -> list[Database]:
        """Returns the named database, or all. A database that is missing or lacks CONNECT is silently left out."""
        return [
            database
            for database in self.estate.databases.values()
            if name in (None, database.name) and self.privileges.has(Level.CONNECT, database.name)
        ]

    def required_databases(self, name: str | None) -> list[Database]:
        """Like `visible_databases`, but raises if the named database is missing or lacks CONNECT."""
        databases = self.visible_databases(name)
        if name is None or databases:
            return databases
        if name in self.estate.databases:
            raise VqlError(f"The user does not have CONNECT privileges on the database '{name}'")
        raise VqlError(f"The database '{name}' does not exist")

    def check_connect(self, name: str) -> None:
        # Every real server has `admin`, whatever the estate holds. Like any database, it needs CONNECT.
        if name != "admin":
            self.required_databases(name)
        elif not self.privileges.has(Level.CONNECT, name):
            raise VqlError(f"The user does not have CONNECT privileges on the database '{name}'")

    def check_tags(self) -> None:
        if self.quirks.version < 9:
            raise VqlError("This version has no tags")
        if not self.quirks.tags_licensed:
            raise VqlError("The license does not allow tags")
