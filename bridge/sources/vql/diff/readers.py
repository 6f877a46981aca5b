"""Who can read an element in one export, and whether anyone gains by a change."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from bridge.mapping.policies import may_bind
from bridge.model.access import READING, Access, Holder, Route, Scope
from bridge.model.estate import Policy, ViewRef

_TAG_LIST = re.compile(r"masking (any|all) \([^)]*\)")


class Limit(NamedTuple):
    """Something that holds a reader back on one route."""

    name: str
    effect: str
    """It changes if what the limit does changes."""
    audience: str = ""
    """For a policy that binds the route only on a condition that an export cannot decide: that condition."""

    def is_as_strict_as(self, other: "Limit") -> bool:
        is_stronger = self.effect == "deny" and other not in (READ_ONLY, NO_CONNECT)
        return (is_stronger or self.effect == other.effect) and self.audience in ("", other.audience)


READ_ONLY, NO_CONNECT = Limit("read only", "no write"), Limit("the lack of CONNECT", "no connect")
Readers = Mapping[Holder, Set[frozenset[Limit]]]
"""Each reader, with the limits on each of their routes."""


class Audiences:
    """Elements with the same grants and policies have the same readers, so those are worked out once."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._numbers: dict[object, int] = {}
        self.readers: list[Readers] = []

    def number_for(self, element: ViewRef, column: str, policies: Sequence[Policy]) -> int:
        """Returns the index in `readers`."""
        grants = self._access.grants_on(Scope(*(name.lower() for name in element)))
        names = tuple(policy.name for policy in policies)
        key = element.database, grants, tuple(grant.covers(column) for _, grant in grants), names
        if key not in self._numbers:
            self._numbers[key] = len(self.readers)
            readers = defaultdict(set)
            for route in self._access.routes_to(*element):
                if _may_read(route, column):
                    readers[route.holder].add(frozenset(() if route.is_admin else _limits(route, policies)))
            self.readers.append(readers)
        return self._numbers[key]


def _may_read(route: Route, column: str) -> bool:
    """A role needs no CONNECT of its own, because its members may come from a directory and have other roles."""
    has_grant = not READING.isdisjoint(route.grant.privileges) and (route.is_admin or route.grant.covers(column))
    return has_grant and (route.can_connect or route.holder.kind == "role")


def _limits(route: Route, policies: Sequence[Policy]) -> Iterator[Limit]:
    if "WRITE" not in route.grant.privileges:
        yield READ_ONLY
    if not route.can_connect:
        yield NO_CONNECT
    yield from (Limit(f'the restriction "{each.text}"', each.digest) for each in route.grant.restrictions)
    for policy in (policy for policy in policies if may_bind(policy, route)):
        # Which tags a mask names does not matter here, as it is known to reach the column.
        effect = "deny" if policy.restriction == "deny" else _TAG_LIST.sub("masking", policy.restriction_text)
        is_sure = policy.audience.partition(":")[0] in ("all", "any roles") or (
            policy.audience == "any users" and route.holder.kind == "user"
        )
        yield Limit(f"the policy {policy.name}", effect, "" if is_sure else policy.audience_text)


def gains(before: Readers, after: Readers) -> list[tuple[Holder, str]]:
    """Returns each reader who can now get at more, with the cause."""
    causes = ((holder, _gain(before.get(holder, set()), routes)) for holder, routes in after.items())
    return [(holder, cause) for holder, cause in causes if cause]


def _gain(before: Set[frozenset[Limit]], after: Set[frozenset[Limit]]) -> str | None:
    """A reader gains nothing if each new route is at least as limited as one of their old routes."""
    if not before:
        return "can now read it"
    lost = set[Limit]()
    for limits in after:
        lost |= min(({old for old in route if not _is_kept(old, limits)} for route in before), key=len)
    if names := sorted(limit.name for limit in lost - {READ_ONLY}):
        return f"is no longer limited as before by {' and '.join(dict.fromkeys(names))}"
    return "can now change its view" if lost else None


def _is_kept(old: Limit, limits: Set[Limit]) -> bool:
    return any(limit.is_as_strict_as(old) for limit in limits)
