"""What a stored procedure declares, and what it is given when called."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bridge.sandbox.denodo.context import Context
from bridge.sandbox.denodo.estate import Database, View
from bridge.sandbox.denodo.like import Like
from bridge.sandbox.denodo.results import ResultField, Row, Value


@dataclass(frozen=True)
class ProcedureCall:
    context: Context
    inputs: Mapping[str, Value]  # without the null ones
    # The `output = value` conditions. They are applied afterwards, but let a procedure skip work.
    wanted: Mapping[str, Value]

    def text(self, name: str) -> str | None:
        value = self.inputs.get(name)
        return None if value is None else str(value)

    def like(self, name: str, *, ignore_case: bool = False) -> Like | None:
        pattern = self.text(name)
        if pattern is None:
            return None
        return Like(pattern, dollar_escapes=self.context.quirks.dollar_escapes, ignore_case=ignore_case)

    def visible_views(self, databases: Iterable[Database], names: Like | None = None) -> Iterator[View]:
        for database in databases:
            for view in names.pick(database.views) if names else database.views.values():
                if self.context.privileges.sees_view(database.name, view.name):
                    yield view


@dataclass(frozen=True)
class Procedure:
    name: str
    run: Callable[[ProcedureCall], Iterable[Row]]  # gives every output, whatever the version
    inputs: Sequence[ResultField]
    outputs: Sequence[ResultField]
    mandatory: Sequence[str] = ()
    since: int = 7
