"""The simulated server, as tests and the sandbox command drive it."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from bridge.sandbox.denodo import engine
from bridge.sandbox.denodo.context import ClientSession, Context
from bridge.sandbox.denodo.errors import EstateFileError, VqlError
from bridge.sandbox.denodo.estate import Estate
from bridge.sandbox.denodo.estate_file import EstateFile
from bridge.sandbox.denodo.listener import Listener
from bridge.sandbox.denodo.privileges import Grants, Privileges
from bridge.sandbox.denodo.quirks import Quirks
from bridge.sandbox.denodo.results import Result, ResultField
from bridge.sandbox.denodo.vql import Query

Answer = Callable[[Estate], Result]
AroundQuery = Callable[[ClientSession, Query, Estate, Answer], Result]

_USUAL_QUIRKS = Quirks()


class DenodoSimulator:
    """Serves an estate file to one account on a free loopback port.

    `grants`, `quirks` and `before_query` may be assigned at any time. A `grants` key in the file wins
    over the attribute. `before_query` runs before the file is reloaded and holds no lock, so it may
    sleep, change any of these or the file, or raise VqlError or DropConnection.

    `around_query` runs next and gives the result. It gets the estate and a function that answers the
    query from any estate, so it can show one connection something that the file does not hold.

    psycopg2's `connection.cancel()` keeps the GIL until the server answers. Called in the process that
    runs the simulator, it therefore never returns.
    """

    def __init__(
        self,
        estate_file: Path,
        *,
        user: str = "bridge",
        password: str | None = None,
        grants: Grants = None,
        quirks: Quirks = _USUAL_QUIRKS,
    ) -> None:
        self.user = user
        self.password = secrets.token_hex(16) if password is None else password
        self.grants = grants
        self.quirks = quirks
        self.port = 0
        self.queries: list[Query] = []
        self.cancellations = 0
        self.before_query: Callable[[Query], None] | None = None
        self.around_query: AroundQuery | None = None
        self._file = EstateFile(Path(estate_file))
        self._listener: Listener | None = None

    @property
    def grants(self) -> Grants:
        return self._grants

    @grants.setter
    def grants(self, grants: Grants) -> None:
        Privileges.from_grants(grants)  # so that a typing mistake fails here, not in some later query
        self._grants = grants

    def sign_in_database(self) -> str:
        """A database that a connection's URL can name: `admin`, unless the account lacks CONNECT there."""
        privileges = self._file.last_good.privileges or Privileges.from_grants(self.grants)
        return "admin" if privileges.level("admin") else min(privileges.levels, default="admin")

    def start(self) -> Self:
        """Raises EstateFileError. After a stop it takes the same port again, as a restarted server would."""
        if self._listener is None:
            self._file.current()
            self._listener = Listener(self, self.port)
            self.port = self._listener.port
        return self

    def stop(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.close()

    def copy_dates_from(self, source: "DenodoSimulator") -> None:
        """Gives each element the dates that it has in the source, as if both were one server."""
        self._file.copy_dates_from(source._file)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    # The connections call the methods below.

    def log_in(self, user: str, password: str, database: str) -> ClientSession:
        if (user, password) != (self.user, self.password):
            raise VqlError("The username or password is incorrect")
        try:
            estate = self._file.current()
        except EstateFileError:
            estate = self._file.last_good  # The first query will report the bad file.
        session = ClientSession(user, database, query_timeout_seconds=self.quirks.query_timeout_seconds)
        self._context(session, estate).check_connect(database)
        return session

    def describe(self, query: Query) -> Sequence[ResultField]:
        try:
            return engine.describe(query, self.quirks)
        except VqlError:
            self.queries.append(query)  # it will not get as far as `execute`
            raise

    def execute(self, session: ClientSession, query: Query) -> Result:
        self.queries.append(query)
        if hook := self.before_query:
            hook(query)
        try:
            estate = self._file.current()
        except EstateFileError as error:
            raise VqlError(str(error)) from None

        def answer(shown: Estate) -> Result:
            return engine.execute(query, self._context(session, shown))

        around = self.around_query
        return around(session, query, estate, answer) if around else answer(estate)

    def _context(self, session: ClientSession, estate: Estate) -> Context:
        privileges = estate.privileges or Privileges.from_grants(self.grants)
        return Context(session, estate, privileges, self.quirks)
