"""Why a base view or a column has no lineage. docs/lineage.md lists the same reasons for users."""

from enum import StrEnum


class Reason(StrEnum):
    """Of several that apply, the last one here is given."""

    # There is nothing to link.
    CONSTANT = "constant"
    PARAMETER = "parameter"
    PROCEDURE = "procedure"
    NO_SOURCE = "no_source"
    NOT_SCANNABLE = "not_scannable"
    # The source is known, but its asset is not.
    NOT_IN_CATALOG = "not_in_catalog"
    NAME_UNKNOWN = "name_unknown"
    NO_SCHEMA = "no_schema"
    # The definition does not say.
    AMBIGUOUS = "ambiguous"
    HIDDEN_SOURCE = "hidden_source"
    COLUMN_MISSING = "column_missing"
    # The bridge could not find out.
    UNREAD = "unread"
    NOT_UNDERSTOOD = "not_understood"
