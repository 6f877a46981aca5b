"""The catalog types, declared once."""

from metamodel.definitions import FORMAT_VERSION, OPTIONAL_SUPERTYPES, SERVICE_TYPE, USER_DESCRIPTION, Metamodel
from metamodel.kinds import BOOKKEEPING, DENODO_KINDS, LINEAGE_ENDS, PROCESS_ENDS, SCANNED_KINDS, Kind

__all__ = [
    "BOOKKEEPING",
    "DENODO_KINDS",
    "FORMAT_VERSION",
    "LINEAGE_ENDS",
    "OPTIONAL_SUPERTYPES",
    "PROCESS_ENDS",
    "SCANNED_KINDS",
    "SERVICE_TYPE",
    "USER_DESCRIPTION",
    "Kind",
    "Metamodel",
]
