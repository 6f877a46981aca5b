"""The statements with which an administrator gives the account what it lacks."""

import re

from bridge.model.quoting import vql_name


def grant_statement(user: str | None, privileges: str, database: str) -> str:
    return f"ALTER USER {_as_typed(user) if user else '<user>'} GRANT {privileges} ON {_as_typed(database)};"


def _as_typed(name: str) -> str:
    return name if re.fullmatch(r"[a-z][a-z0-9_]*", name) else vql_name(name)
