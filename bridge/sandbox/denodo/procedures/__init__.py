"""The predefined stored procedures."""

from bridge.sandbox.denodo.procedure import Procedure
from bridge.sandbox.denodo.procedures import columns, dependencies, elements, keys, permissions, services

_PROCEDURES = [
    *elements.PROCEDURES,
    *columns.PROCEDURES,
    *dependencies.PROCEDURES,
    *keys.PROCEDURES,
    *permissions.PROCEDURES,
    *services.PROCEDURES,
]


def available_procedures(version: int) -> dict[str, Procedure]:
    """Returns the procedures that this version of Denodo has, by lower-case name."""
    return {procedure.name.lower(): procedure for procedure in _PROCEDURES if procedure.since <= version}
