"""The `propagate` section of the rules: which tags and classifications follow the lineage, and where they stop."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bridge.mapping.rules.filters import view_subject
from bridge.mapping.rules.match import Match
from bridge.model.estate import Column, View
from bridge.model.expressions import is_only_inside_calls


class Trait(NamedTuple):
    """A tag or a classification. It is true of a column's data, and so of the columns that are made from it."""

    kind: Literal["tag", "classification"]
    name: str
    """A tag's name is folded."""


class Stop(NamedTuple):
    title: str
    match: Match
    """The columns to which it applies."""
    functions: tuple[re.Pattern[str], ...]
    """If there are any, it stops only the data that goes through one of them."""

    def names_function(self, name: str) -> bool:
        return any(pattern.fullmatch(name) for pattern in self.functions)


@dataclass(frozen=True)
class Propagation:
    tags: tuple[re.Pattern[str], ...] = ()
    classifications: tuple[re.Pattern[str], ...] = ()
    stops: tuple[Stop, ...] = ()
    tag_names: tuple[str, ...] = ()
    """The patterns in `tags`, as they were typed."""

    @property
    def is_on(self) -> bool:
        return bool(self.tags or self.classifications)

    def covers(self, trait: Trait) -> bool:
        patterns = self.tags if trait.kind == "tag" else self.classifications
        return any(pattern.fullmatch(trait.name) for pattern in patterns)

    def stop_for(self, database: str, view: View, column: Column, source: str, sources: Sequence[str]) -> Stop | None:
        """Returns the stop on the edge from `source` into the column. `sources` names all that it is made from.

        A stop that depends on something unread does not apply, because one mark too many is the safer mistake.
        """
        subject = view_subject(database, view)._replace(kinds=("column",), name=column.name, tags=column.tags)
        expression = column.expression if isinstance(column.expression, str) else ""
        for stop in self.stops:
            if isinstance(stop.match.captures(subject), dict) and (
                not stop.functions or is_only_inside_calls(expression, stop.names_function, source, sources)
            ):
                return stop
        return None
