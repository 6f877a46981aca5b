"""What the index remembers of earlier syncs. It is a cache: without it, a sync only takes longer.

A *stamp* is a digest of what Denodo's lists say about an element. An empty stamp matches nothing.
A *node* names a view, a database or another tool's asset in the graph of what depends on what.
"""

from collections.abc import Mapping

import msgspec


class ViewEntry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    stamp: str = ""
    guid: str | None = None
    digest: str = ""
    """Of all that the view's plan was made from, in Denodo and in the catalog."""
    catalog_digest: str = ""
    """The digest of the catalog's JSON for the view and its columns, if that plan had nothing to write or report."""
    had_tags: bool = False
    inputs: tuple[str, ...] = ()
    """The nodes that it depends on."""
    outputs: tuple[str, ...] = ()
    """The nodes of other datasets to which its own processes lead, such as a summary's table."""
    reach: str = ""
    """A digest of the policies that reach it, and of the columns that they name."""
    is_excluded: bool = False
    is_always_read: bool = False
    """Whether a quick sync reads it along with any other view, because that view's plan may depend on it."""
    changed_at: int = 0
    planned_at: int = 0
    """Both are in nanoseconds. A view is out of date if an input changed after the view was planned."""


class DatabaseEntry(msgspec.Struct, frozen=True, array_like=True):
    name: str
    stamp: str
    """It covers all but the views."""
    guid: str | None
    has_leftovers: bool
    """Whether it is held back, is closed to the account, or has obsolete assets. Requests treat those differently."""
    request: str
    """A digest of the parts of the request that mattered."""
    views: dict[str, ViewEntry]
    job_edges: tuple[tuple[str, str], ...] = ()
    """Pairs of nodes."""
    changed_at: int = 0


Index = Mapping[str, DatabaseEntry]
"""By each database's folded name."""


def node_of(database: str, view: str = "") -> str:
    """Views whose names differ only in case share a node, because they must be planned together."""
    return f"{database}\n{view}".lower()
