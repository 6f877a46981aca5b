"""The lineage cache: what the catalog stores with a view, so that the next sync can skip queries and notice losses.

The text is a checksum and a JSON object. It is valid on its own, so no order of writes can make it wrong.
"""

import hashlib
import json
from typing import Any, NamedTuple

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.estate import DataSourceRef, View, ViewRef

_FORMAT = 4
"""Raise this when the answers or the text change. Older caches then miss, and their views are read again."""


class WrapperSource(NamedTuple):
    """The data source that a base view's wrapper names."""

    database: str
    kind: str
    name: str
    wrappers: list[str]
    """The view's wrapper. It is empty if Denodo does not name it."""
    stamp: str
    """A digest of the view's and the wrappers' modification dates. The answer holds while they do."""

    @property
    def datasource(self) -> DataSourceRef:
        return DataSourceRef(self.database, self.kind, self.name)


class Seen(NamedTuple):
    """What the view had when it was last read. Denodo is asked again before the view loses any of it."""

    inputs: tuple[ViewRef, ...] = ()
    inputs_date: str | None = None
    """The view's modification date when it had those inputs. It is None if the view is not known to have had any."""
    feeding_inputs: int = 0
    """The number of inputs from which a column was made."""
    tags_date: str | None = None
    """The view's modification date, or an empty string for no date, if it or a column had tags."""
    has_unnamed_inputs: bool = False
    """Whether only the catalog showed that the view had inputs at `inputs_date`."""
    wrapper_source: WrapperSource | None = None

    def updated(self, view: View, feeding_inputs: int, *, has_all_origins: bool) -> "Seen":
        """Takes over what was read in full. What was read in part can only add to it."""
        seen = self._replace(feeding_inputs=max(self.feeding_inputs, feeding_inputs))
        if view.inputs_complete:
            # A view that lost its last input keeps a date, because its curated process may still show the old inputs.
            has_had_inputs = view.inputs or self.inputs or self.inputs_date is not None
            seen = seen._replace(
                inputs=view.inputs,
                inputs_date=(view.modified or "") if has_had_inputs else None,
                has_unnamed_inputs=False,
            )
            if has_all_origins:
                seen = seen._replace(feeding_inputs=feeding_inputs)
        elif view.inputs and not self.inputs:
            # These are linked too, so a later sync must be able to tell whether the view has changed since.
            seen = seen._replace(inputs=view.inputs, inputs_date=view.modified or "", has_unnamed_inputs=False)
        if view.tags_complete:
            has_tags = view.tags or any(column.tags for column in view.columns)
            seen = seen._replace(tags_date=(view.modified or "") if has_tags else None)
        return seen


class CachedAnswers(NamedTuple):
    fingerprint: str
    """The answers hold for as long as the view has this fingerprint."""
    text: str
    """The answers, as a JSON object."""
    read_at: int
    """When Denodo gave them, in seconds since the epoch."""


class Cache(NamedTuple):
    seen: Seen = Seen()
    answers: CachedAnswers | None = None

    @classmethod
    def from_text(cls, text: str) -> "Cache":
        """Returns an empty cache if the text has another format, or if someone has edited it."""
        checksum, _, rest = text.partition(" ")
        if checksum != digest(rest):
            return cls()
        body = json.loads(rest)
        inputs, *other_facts = body.pop("seen")
        seen = Seen(tuple(ViewRef(*input_view) for input_view in inputs), *other_facts)
        if seen.wrapper_source:
            seen = seen._replace(wrapper_source=WrapperSource(*seen.wrapper_source))
        if "fingerprint" not in body:
            return cls(seen)
        fingerprint, read_at = body.pop("fingerprint"), body.pop("readAt")
        return cls(seen, CachedAnswers(fingerprint, compact_json(body), read_at))

    def to_text(self) -> str | None:
        """Leaves out what does not fit in an attribute: first the answers, and then the inputs."""
        for cache in (self, Cache(self.seen), Cache(self.seen._replace(inputs=(), inputs_date=None))):
            body: dict[str, Any] = {"expressions": {}}
            if answers := cache.answers:
                body = json.loads(answers.text) | {"fingerprint": answers.fingerprint, "readAt": answers.read_at}
            text = compact_json(body | {"seen": cache.seen})
            if cache != Cache() and len(text) <= MAX_VALUE_BYTES - 100:
                return f"{digest(text)} {text}"
        return None


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=str)


def digest(text: str) -> str:
    return hashlib.sha256(f"{_FORMAT}{text}".encode(errors="replace")).hexdigest()[:20]
