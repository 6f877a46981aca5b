"""Finds the tagged data that the newer export lets go further than the older one did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from bridge.mapping.rules.propagation import Propagation
from bridge.model.access import Holder, Scope
from bridge.model.estate import UNKNOWN, Policy, ViewRef, fold
from bridge.sources.vql.diff.changes import Element, ElementChange
from bridge.sources.vql.diff.readers import gains
from bridge.sources.vql.diff.statements import NotCompared
from bridge.sources.vql.diff.tagged_data import TaggedData, columns_of, key_of, service_scope, tagged_columns
from bridge.sources.vql.export import Export


class Exposure(NamedTuple):
    tag: str
    kind: str
    """What the data reaches: a column, a web service, a role or a user."""
    name: str
    cause: str
    columns: tuple[str, ...]
    """The columns that it reads. For a column, the one from which its data comes, if that is another."""


class Exposures:
    """A column counts as tagged if it is so in either export. So adding a tag exposes nothing, and removing one can."""

    def __init__(self, old: Export, new: Export, rules: Propagation) -> None:
        old_columns, new_columns = columns_of(old), columns_of(new)
        self._old_tags, self._new_tags = tagged_columns(old_columns, rules), tagged_columns(new_columns, rules)
        old_starts, new_starts = {}, {}
        for tag in self._old_tags.keys() | self._new_tags.keys():
            old_keys, new_keys = self._old_tags.get(tag, set()), self._new_tags.get(tag, set())
            # Another base view over the same column of a table holds the same data.
            sources = {*(old_columns[key].source for key in old_keys), *(new_columns[key].source for key in new_keys)}
            old_starts[tag], new_starts[tag] = (
                {*old_keys, *new_keys, *(key for key, each in columns.items() if (each.source or ()) in sources)}
                for columns in (old_columns, new_columns)
            )
        self._old = TaggedData(old, old_columns, old_starts, rules, old.policies)
        self._new = TaggedData(new, new_columns, new_starts, rules, _valid_policies(old, new))
        self._gains = cache(self._find_gains)

    def find(self) -> list[Exposure]:
        columns: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
        for tag, reached in self._new.reached.items():
            for key, origin in reached.items():
                name = str(self._new.columns[key])
                if cause := self._why_untagged(tag, key):
                    columns[tag, "column", name, cause] += [str(self._new.columns[origin])] if origin != key else []
                old_audience = self._old.audience_of[key] if key in self._old.reached[tag] else None
                for holder, cause in self._gains(old_audience, self._new.audience_of[key]):
                    columns[tag, *holder, cause].append(name)
            for kind, name, cause, keys in self._through_services(tag):
                columns[tag, kind, name, cause] += (str(self._new.columns[key]) for key in keys)
        return sorted(Exposure(*what, tuple(sorted(names))) for what, names in columns.items())

    def _why_untagged(self, tag: str, key: str) -> str | None:
        if key in self._new_tags.get(tag, ()):
            return None
        if key in self._old_tags.get(tag, ()):
            return "has lost its tag"
        return None if key in self._old.reached[tag] else "gets it, and is not tagged"

    def _find_gains(self, old_audience: int | None, new_audience: int) -> list[tuple[Holder, str]]:
        before = {} if old_audience is None else self._old.audiences.readers[old_audience]
        return gains(before, self._new.audiences.readers[new_audience])

    def _through_services(self, tag: str) -> Iterator[tuple[str, str, str, set[str]]]:
        for ref, (service, published) in self._new.services.items():
            if not (keys := {key for key in published if key in self._new.reached[tag]}):
                continue
            old_service, old_published = self._old.services.get(ref, (None, set()))
            if added := {key for key in keys if not (key in old_published and key in self._old.reached[tag])}:
                yield "web service", ".".join(ref), "publishes it", added
            if old_service and old_service.authentication and not service.authentication:
                yield "web service", ".".join(ref), "no longer asks its callers to sign in", keys
            before, after = (dict(side.export.access.grants_on(service_scope(ref))) for side in (self._old, self._new))
            for holder in after.keys() - before.keys():
                yield *holder, f"can now call the web service {ref.name}", keys

    def with_tagged_columns(self, change: ElementChange) -> ElementChange:
        if change.element.kind not in ("policy", "role", "user", "grant"):
            return change
        names = {str(side.columns[key]) for side in (self._old, self._new) for key in self._keys(side, change.element)}
        return change._replace(tagged_columns=tuple(sorted(names)))

    def _keys(self, side: TaggedData, element: Element) -> Iterator[str]:
        kind, path = element
        if kind == "policy":
            for key in side.sensitive:
                if any(policy.name == path[0] for policy in side.policies.get(key, ())):
                    yield key
        elif kind == "grant":
            yield from side.by_scope.get(Scope(*path[2:]), ())
        else:
            holder = Holder("role" if kind == "role" else "user", path[0])
            other = self._new if side is self._old else self._old
            for key, audience in side.audience_of.items():
                before = other.audiences.readers[other.audience_of[key]] if key in other.audience_of else {}
                if side.audiences.readers[audience].get(holder) != before.get(holder):
                    yield key

    def untraced(self, changes: Sequence[ElementChange]) -> Iterator[NotCompared]:
        """Yields each new or changed view that may get tagged data through lineage that is not known."""
        sensitive_views = {self._new.columns[key].ref.folded for key in self._new.sensitive}
        changed = {ViewRef(*path[:2]).folded for _, (kind, path), *_ in changes if kind == "view"}
        for key, (definition, columns) in self._new.export.details.items():
            if key in changed and any(ref.folded in sensitive_views for ref in definition.inputs):
                unknown = (column for column in columns.resolved if column.origins is UNKNOWN)
                if not columns.all_shown or any(key_of(key, each.name) not in self._new.sensitive for each in unknown):
                    message = f"{'.'.join(definition.ref)} reads tagged data, and part of its lineage is not known."
                    yield NotCompared(message, definition.place, may_expose=True)


def _valid_policies(old: Export, new: Export) -> list[Policy]:
    """A policy that names a dropped role still says that it is enabled, but does nothing."""
    dropped = {
        fold(holder.name) for holder in old.access.grants.keys() - new.access.grants.keys() if holder.kind == "role"
    }
    return [
        policy for policy in new.policies if "roles" not in policy.audience or dropped.isdisjoint(policy.audience_names)
    ]
