"""What write-back proposes for Denodo, and what it remembers of its proposals."""

from typing import Literal, NamedTuple

from bridge.model.names import AssetId


class Addition(NamedTuple):
    """Something that a write-back file has proposed for an asset. Nobody knows whether that file was run."""

    guid: str
    kind: Literal["tag", "propagated tag", "description"]
    value: str
    """The tag's folded name, or a digest of the description."""
    cause: str = ""
    """The classification or the term that a tag stands for, such as `term:Revenue`."""
    replaced: str | None = None
    """The element's own description before write-back first changed it."""
    has_arrived: bool = False
    """Whether Denodo was seen to have it. Until then it is never forgotten, as its file may still be run."""


class TagChange(NamedTuple):
    tag: str
    is_new: bool
    added: list[AssetId]
    removed: list[AssetId]
    policies: tuple[str, ...] | None
    """The security policies that name the tag. None if the policies could not be read."""
    is_left_out: bool


class DescriptionChange(NamedTuple):
    element: AssetId
    view_kind: str
    text: str | None
    replaced: str | None


class Proposal(NamedTuple):
    tags: list[TagChange]
    descriptions: list[DescriptionChange]
    skipped: list[tuple[str, str]]
    """What cannot be written back, and why. The first part is an asset's name, or a flag that chooses nothing."""
    additions: set[Addition]
    """The journal's new entries."""
    forgotten: set[Addition]
    """The entries that Denodo shows to be undone."""

    @property
    def is_empty(self) -> bool:
        return not self.descriptions and all(change.is_left_out for change in self.tags)
