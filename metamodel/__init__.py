"""The catalog types, declared once."""

from metamodel.definitions import FORMAT_VERSION, OPTIONAL_SUPERTYPES, SERVICE_TYPE, USER_DESCRIPTION, Metamodel
from metamodel.kinds import BOOKKEEPING, LINEAGE_ENDS, PROCESS_ENDS, Kind

__all__ = [
    "BOOKKEEPING",
    "FORMAT_VERSION",
    "LINEAGE_ENDS",
    "OPTIONAL_SUPERTYPES",
    "PROCESS_ENDS",
    "SERVICE_TYPE",
    "USER_DESCRIPTION",
    "Kind",
    "Metamodel",
]
