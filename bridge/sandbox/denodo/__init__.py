"""A simulated Denodo server that speaks the PostgreSQL wire protocol and serves an estate file."""

from bridge.sandbox.denodo.errors import DropConnection, EstateFileError, VqlError
from bridge.sandbox.denodo.privileges import Grants
from bridge.sandbox.denodo.quirks import Quirks
from bridge.sandbox.denodo.simulator import DenodoSimulator
from bridge.sandbox.denodo.vql import Query

__all__ = ["DenodoSimulator", "DropConnection", "EstateFileError", "Grants", "Query", "Quirks", "VqlError"]
