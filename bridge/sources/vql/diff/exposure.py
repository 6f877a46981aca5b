"""Finds the tagged data that the newer export lets go further than the older one did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bridge.mapping.rules.propagation import Propagation
from bridge.model.access import Holder, Scope
from bridge.model.estate import UNKNOWN, ViewRef
from bridge.sources.vql.diff.changes import Element, ElementChange
from bridge.sources.vql.diff.statements import NotCompared
from bridge.sources.vql.diff.tagged_data import READ_ONLY, Limits, TaggedData, key_of, tagged_columns
from bridge.sources.vql.export import Export


class Exposure(NamedTuple):
    tag: str
    kind: str
    """What the data reaches: a column, a web service, a role or a user."""
    name: str
    cause: str
    columns: tuple[str, ...]
    """The columns that it reads. For a column, the tagged one from which its data comes."""


class Exposures:
    """A column counts as tagged if it is so in either export. So adding a tag exposes nothing, and removing one can."""

    def __init__(self, old: Export, new: Export, rules: Propagation) -> None:
        self._old_tags, self._new_tags = tagged_columns(old, rules), tagged_columns(new, rules)
        tags = self._old_tags.keys() | self._new_tags.keys()
        starts = {tag: self._old_tags.get(tag, set()) | self._new_tags.get(tag, set()) for tag in tags}
        self._old, self._new = TaggedData(old, starts, rules), TaggedData(new, starts, rules)

    def find(self) -> list[Exposure]:
        columns: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
        old_published, new_published = self._old.published(), self._new.published()
        for tag, reached in self._new.reached.items():
            before = self._old.reached[tag]
            for key, origin in reached.items():
                name = str(self._new.columns[key])
                if key not in self._new_tags.get(tag, ()):
                    if key in self._old_tags.get(tag, ()):
                        columns[tag, "column", name, "has lost its tag"].append(str(self._new.columns[origin]))
                    elif key not in before:
                        columns[tag, "column", name, "gets it, and is not tagged"].append(
                            str(self._new.columns[origin])
                        )
                old_readers = self._old.readers(key) if key in before else {}
                for holder, routes in self._new.readers(key).items():
                    if cause := _gain(old_readers.get(holder, set()), routes):
                        columns[tag, holder.kind, holder.name, cause].append(name)
            for service, key in new_published:
                if key in reached and not (key in before and (service, key) in old_published):
                    columns[tag, "web service", ".".join(service), "publishes it"].append(str(self._new.columns[key]))
        return sorted(Exposure(*what, tuple(sorted(names))) for what, names in columns.items())

    def with_tagged_columns(self, change: ElementChange) -> ElementChange:
        if change.element.kind not in ("policy", "role", "user", "grant"):
            return change
        names = {str(side.columns[key]) for side in (self._old, self._new) for key in self._keys(side, change.element)}
        return change._replace(tagged_columns=tuple(sorted(names)))

    def _keys(self, side: TaggedData, element: Element) -> Iterator[str]:
        kind, path = element
        if kind == "policy":
            named = (key for key, policies in side.policies.items() if path[0] in (each.name for each in policies))
            yield from side.holding.intersection(named)
        elif kind == "grant":
            yield from side.holding_in(Scope(*path[2:]))
        else:
            holder = Holder("role" if kind == "role" else "user", path[0])
            other = self._new if side is self._old else self._old
            for key in side.holding:
                if side.readers(key).get(holder) != (other.readers(key).get(holder) if key in other.columns else None):
                    yield key

    def untraced(self, changes: Sequence[ElementChange]) -> Iterator[NotCompared]:
        """Yields each new or changed view that may get tagged data through lineage that is not known."""
        holding = {self._new.columns[key].ref.folded for key in self._new.holding}
        changed = {ViewRef(*path[:2]).folded for _, (kind, path), *_ in changes if kind == "view"}
        for key, (definition, columns) in self._new.export.details.items():
            if key in changed and any(ref.folded in holding for ref in definition.inputs):
                unknown = (column for column in columns.resolved if column.origins is UNKNOWN)
                if not columns.all_shown or any(key_of(key, each.name) not in self._new.holding for each in unknown):
                    message = f"{'.'.join(definition.ref)} reads tagged data, and part of its lineage is not known."
                    yield NotCompared(message, definition.place)


def _gain(before: set[Limits], after: set[Limits]) -> str | None:
    """A route is a gain unless it has all the limits of one that the reader had."""
    if not before:
        return "can now read it"
    gains = [limits for limits in after if not any(old <= limits for old in before)]
    lost = {limit for limits in gains for old in before for limit in old - limits}
    if names := sorted({name for name, _ in lost - {READ_ONLY}}):
        return f"is no longer limited as before by {' and '.join(names)}"
    return "can now change its view" if lost else None
