"""Behaviour of a real server that nobody has confirmed, so that the bridge can be tested both ways."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Quirks:
    # Denodo 8 lacks GET_DATABASES, tags and view_status, which only 9 is known to have.
    # Denodo 7 also lacks ordinal_position, and labels one column `columns_name` as its manual does.
    version: int = 9
    # Denodo Express stops at 10,000 rows, perhaps without saying so.
    row_limit: int | None = None
    # Output types are mostly undocumented: send everything as text, and '' for a null text.
    values_as_text: bool = False
    # What the driver's identifiersUppercase option does.
    uppercase_labels: bool = False
    # The ordinal_position of a view's first column.
    first_position: int = 1
    # Whether `$` escapes in LIKE inputs, as it does for the LIKE operator.
    dollar_escapes: bool = True
    # Whether METADATA on one view, not on its database, is enough for GET_VIEW_COLUMNS.
    view_grant_shows_columns: bool = True
    # False: effective permissions omit what a grant implies, such as METADATA under EXECUTE.
    implied_privileges_shown: bool = True
    # False: tag calls fail, as they may without the Enterprise Plus bundle.
    tags_licensed: bool = True
    # Result columns that this server lacks, each as `description` or as `GET_VIEWS.description`.
    missing_columns: frozenset[str] = frozenset()
    # Calls that this server refuses, such as `GET_VIEWS` or `DESC SESSION`.
    refused_calls: frozenset[str] = frozenset()
    # False: the effective permissions have no rows, as they may for an account from a directory.
    permissions_have_rows: bool = True
    # False: GET_ASSOCIATIONS lacks the columns that were only seen on 9.5.
    associations_have_details: bool = True
    # The most sessions that one connection may have open. Each CONNECT DATABASE opens one.
    max_sessions: int | None = None
    # The time limit of port 9996, until a client sets another.
    query_timeout_seconds: float = 900

    # The manual's picture counts a private view as a hop, and its text does not.
    private_views_count_in_depth: bool = True
    # Asking about an invalid view or an unimplemented interface, or about the whole database
    # that holds one, is an error. Otherwise such a view has no rows.
    invalid_view_fails_lineage: bool = False
    # False is the 7.0 manual's reading: dependency_database_name repeats the view's database.
    dependency_database_is_own: bool = True
    # True: a column computed from no other has one row, with a null dependency.
    constant_columns_have_rows: bool = False
    # What an account with rights on a whole database learns of a dependency hidden in another.
    hidden_foreign_dependency: Literal["no_privileges", "named", "omitted"] = "no_privileges"
    # Whether GET_PUBLIC_VIEW_DEPENDENCIES names data sources to an account that is no administrator.
    public_dependencies_show_datasources: bool = False
    # Whether a base view also depends on the data sources of its alternative wrappers.
    alternative_wrappers_listed: bool = True
    # True: COLUMN_DEPENDENCIES also gives the origins that an input view does not have as columns.
    missing_origins_listed: bool = False

    # Whether DESC DATASOURCE takes `database.name`, or works only after CONNECT DATABASE.
    desc_accepts_database: bool = False
    # True: DESC DATASOURCE needs an administrator. False: METADATA on the database is enough.
    desc_datasource_needs_admin: bool = False
    # True: a file's `data route` is a clause as in an export, not the bare location.
    routes_as_clauses: bool = False
    # True: a file's `data route` is the name of a Java object, and shows no location.
    routes_are_opaque: bool = False
    # True: DESC WRAPPER needs an administrator. False: METADATA on the database is enough.
    desc_wrapper_needs_admin: bool = False
    # Whether DESC WRAPPER gives a data source of another database as `database.name`.
    wrapper_qualifies_datasource: bool = False
    # True: only a server administrator sees the global security policies.
    policies_need_admin: bool = False
