"""The catalog types, declared once."""

from metamodel.definitions import FORMAT_VERSION, OPTIONAL_SUPERTYPES, SERVICE_TYPE, Kind, Metamodel

__all__ = ["FORMAT_VERSION", "OPTIONAL_SUPERTYPES", "SERVICE_TYPE", "Kind", "Metamodel"]
