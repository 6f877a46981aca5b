"""Injects faults into the simulated Denodo."""

import threading
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from bridge.sandbox.denodo.context import ClientSession
from bridge.sandbox.denodo.estate import Estate, ViewRef
from bridge.sandbox.denodo.results import Result
from bridge.sandbox.denodo.simulator import Answer, DenodoSimulator
from bridge.sandbox.denodo.vql import Query, Select, parse
from bridge.sandbox.dice import Dice

DENODO_FAULTS = {
    "dropped-result": "Denodo closes the socket in the middle of a result",
    "row-cut": "Denodo silently cuts every result at 10,000 rows (any rate above 0)",
    "view-dropped": "A view that a connection has listed disappears for the rest of that connection",
    "view-created": "A view is missing from a connection's first GET_VIEWS and present afterwards",
}

_EXPRESS_ROW_LIMIT = 10_000


@dataclass
class _Reading:
    """What one connection has been shown."""

    databases: set[str] = field(default_factory=set)
    listed: set[ViewRef] = field(default_factory=set)
    dropped: set[ViewRef] = field(default_factory=set)


class DenodoFaults:
    """Injects faults from its construction until `detach`."""

    def __init__(
        self, simulator: DenodoSimulator, rates: Mapping[str, float], dice: Dice, count: Callable[[str], None]
    ) -> None:
        self._simulator = simulator
        self._rates = rates
        self._dice = dice
        self._count = count
        self._lock = threading.Lock()
        self._readings: WeakKeyDictionary[ClientSession, _Reading] = WeakKeyDictionary()
        self._earlier_hook = simulator.around_query
        simulator.around_query = self._around

    def detach(self) -> None:
        self._simulator.around_query = self._earlier_hook

    def _around(self, session: ClientSession, query: Query, estate: Estate, plain: Answer) -> Result:
        def answer(hidden: Set[ViewRef]) -> Result:
            shown, hook = _without(estate, hidden), self._earlier_hook
            return hook(session, query, shown, plain) if hook else plain(shown)

        with self._lock:
            reading = self._readings.setdefault(session, _Reading())
        # The true answer comes first, because it decides which faults are possible.
        result = answer(reading.dropped)
        if self._rates.get("row-cut") and len(result.rows) > _EXPRESS_ROW_LIMIT:
            self._count("row-cut")
            return result._replace(rows=result.rows[:_EXPRESS_ROW_LIMIT])

        new_databases = _listed_databases(query, estate) - reading.databases
        newly_listed = _listed_views(estate, new_databases, result)
        candidates = {"view-dropped": reading.listed - reading.dropped, "view-created": newly_listed}
        possible = ["dropped-result"] if result.rows else []
        possible += [name for name, views in candidates.items() if views]
        reading.databases |= new_databases
        reading.listed |= newly_listed

        with self._lock:
            fault = self._dice.fault(self._rates, possible)
            if fault == "dropped-result":
                self._count(fault)
                return result._replace(drop_after=self._dice.randint(1, max(1, len(result.rows) - 1)))
            if not fault or not (views := _unused(_without(estate, reading.dropped), candidates[fault])):
                return result
            view = self._dice.choice(views)
        self._count(fault)
        if fault == "view-dropped":
            reading.dropped.add(view)
        else:
            reading.listed.discard(view)
        return answer(reading.dropped | {view})


def _listed_databases(query: Query, estate: Estate) -> set[str]:
    """The databases that a GET_VIEWS asks about. For any other statement, there are none."""
    statement = parse(query)
    if not isinstance(statement, Select) or statement.procedure.upper() != "GET_VIEWS":
        return set()
    databases = set(estate.databases)
    filters = [each.values for each in statement.conditions if each.column.lower().endswith("database_name")]
    for values in (statement.arguments[:1], *filters):
        if names := {value for value in values if isinstance(value, str)}:
            databases &= names
    return databases


def _listed_views(estate: Estate, databases: Set[str], result: Result) -> set[ViewRef]:
    views = {view.ref for name in databases for view in estate.databases[name].views.values()}
    labels = [each.name.lower() for each in result.fields]
    if not views or "name" not in labels:
        return views
    # Privileges and conditions can leave views out.
    position = labels.index("name")
    names = {row[position] for row in result.rows}
    return {view for view in views if view.name in names}


def _unused(estate: Estate, views: Set[ViewRef]) -> list[ViewRef]:
    """Returns the views that no view is built on. Only those can vanish or appear without breaking another."""
    used = {ref for each in estate.databases.values() for view in each.views.values() for ref in view.depends_on}
    return sorted(view for view in views - used if estate.view(view))


def _without(estate: Estate, hidden: Set[ViewRef]) -> Estate:
    if not hidden:
        return estate
    databases = dict(estate.databases)
    for name in {view.database for view in hidden} & databases.keys():
        kept = {key: view for key, view in databases[name].views.items() if view.ref not in hidden}
        databases[name] = replace(databases[name], views=kept)
    return replace(estate, databases=databases)
