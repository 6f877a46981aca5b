"""The statements with which an administrator gives the account what it lacks."""

import re


def identifier(name: str) -> str:
    """Quotes a name, for the statements that take no parameters."""
    return '"' + name.replace('"', '""') + '"'


def grant_statement(user: str | None, privileges: str, database: str) -> str:
    return f"ALTER USER {_as_typed(user) if user else '<user>'} GRANT {privileges} ON {_as_typed(database)};"


def _as_typed(name: str) -> str:
    return name if re.fullmatch(r"[a-z][a-z0-9_]*", name) else identifier(name)
