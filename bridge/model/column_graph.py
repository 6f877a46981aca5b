"""Column lineage as a graph, down which a tag or a classification can be followed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

_MAX_PATH = 40
"""A longer path keeps only its two ends. Otherwise the paths along a chain would grow with its square."""


class Arrival(NamedTuple):
    origin: str
    previous: str
    """The column before this one, on the way from the origin."""


class ColumnGraph:
    """Its nodes are the names of columns."""

    def __init__(self, is_stopped: Callable[[str, str], bool] | None = None) -> None:
        self._sinks: dict[str, list[str]] = defaultdict(list)
        self._is_stopped = is_stopped

    def add(self, source: str, sink: str) -> None:
        self._sinks[source].append(sink)

    def sinks_of(self, source: str) -> list[str]:
        """The columns that are made from it, whether or not a stop lies between."""
        return self._sinks.get(source, [])

    def arrivals(self, starts: Mapping[str, str]) -> dict[str, Arrival]:
        """Returns the columns that the starts reach, each after the column before it.

        `starts` gives the origin that each passes on. A column that several reach gets the first origin by name, and a
        start passes on only its own. So the result is the same whether databases are synced together or one by one.
        """
        arrivals: dict[str, Arrival] = {}
        for origin, start in sorted((origin, start) for start, origin in starts.items()):
            queue = [start]
            for source in queue:
                for sink in self._sinks.get(source, ()):
                    if sink not in arrivals and not (self._is_stopped and self._is_stopped(source, sink)):
                        arrivals[sink] = Arrival(origin, source)
                        if sink not in starts:
                            queue.append(sink)
        return arrivals

    def downstream(self, columns: Iterable[str]) -> set[str]:
        """Returns the columns, and all that is made from them. Stops do not apply."""
        reached = set(columns)
        queue = list(reached)
        for source in queue:
            new = set(self._sinks.get(source, ())) - reached
            reached |= new
            queue += new
        return reached


def paths(starts: Mapping[str, str], arrivals: Mapping[str, Arrival]) -> dict[str, list[str]]:
    """Returns, for each start and each column that is reached, the columns from its origin to itself."""
    found = {start: list(dict.fromkeys((origin, start))) for start, origin in starts.items()}
    for column, arrival in arrivals.items():
        if column not in found:
            path = [*found[arrival.previous], column]
            half = _MAX_PATH // 2
            found[column] = path if len(path) <= _MAX_PATH else [*path[: half - 1], "…", *path[-half:]]
    return found
