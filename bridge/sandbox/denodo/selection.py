"""Runs `SELECT ... FROM PROCEDURE(...) WHERE ...`."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from operator import itemgetter

from bridge.sandbox.denodo.context import Context
from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.procedure import ProcedureCall
from bridge.sandbox.denodo.procedures import available_procedures
from bridge.sandbox.denodo.quirks import Quirks
from bridge.sandbox.denodo.results import ResultField, ResultType, Row, Value, blank_nulls
from bridge.sandbox.denodo.vql import Condition, Select

_PYTHON_TYPES = {
    ResultType.TEXT: str,
    ResultType.INTEGER: int,
    ResultType.BOOLEAN: bool,
    ResultType.TIMESTAMP: datetime,
}


class Selection:
    """A SELECT whose names have been checked against the procedure as this version has it."""

    def __init__(self, select: Select, quirks: Quirks) -> None:
        version = quirks.version
        procedure = available_procedures(version).get(select.procedure)
        if procedure is None:
            raise VqlError(f"The stored procedure '{select.procedure}' does not exist")
        self._select = select
        self._procedure = procedure
        self._inputs = [field for field in procedure.inputs if field.since <= version]
        # A full row is the inputs followed by the outputs.
        self._columns: dict[str, tuple[int, ResultField]] = {}
        for position, field in enumerate([*self._inputs, *procedure.outputs]):
            is_missing = not quirks.missing_columns.isdisjoint((field.name, f"{procedure.name}.{field.name}"))
            if field.since <= version and not is_missing and (quirks.associations_have_details or not field.is_detail):
                label = field.label_in_7 if field.label_in_7 and version == 7 else field.name
                self._columns[label] = position, field._replace(name=label)
        self._selected = [self._column(name) for name in select.columns or self._columns]
        self.fields = [field for _, field in self._selected]

    def rows(self, context: Context) -> Sequence[Row]:
        on_inputs, on_outputs = self._conditions()
        inputs = self._bind(on_inputs)
        if inputs is None:
            return []
        for name in self._procedure.mandatory:
            if name not in inputs:
                raise VqlError(f"{self._procedure.name} needs a value for the mandatory input '{name}'")

        wanted = {column: values[0] for column, operator, values in on_outputs if operator == "="}
        rows = list(self._procedure.run(ProcedureCall(context, inputs, wanted)))
        if context.quirks.values_as_text:
            rows = blank_nulls(self._procedure.outputs, rows)
        for condition in on_outputs:
            rows = _filter(rows, self._column(condition.column)[0] - len(self._inputs), condition)
        return self._project(tuple(inputs.get(field.name) for field in self._inputs), rows)

    def _column(self, name: str) -> tuple[int, ResultField]:
        if name not in self._columns:
            raise VqlError(f"The field '{name}' does not exist in {self._procedure.name}")
        return self._columns[name]

    def _conditions(self) -> tuple[list[Condition], list[Condition]]:
        """Returns the conditions on inputs, including positional arguments, and the conditions on outputs."""
        arguments = self._select.arguments
        if len(arguments) > len(self._inputs):
            raise VqlError(f"{self._procedure.name} takes at most {len(self._inputs)} arguments")
        positional = [
            Condition(field.name, "=", (value,)) for field, value in zip(self._inputs, arguments, strict=False)
        ]
        on_inputs: list[Condition] = []
        on_outputs: list[Condition] = []
        for condition in (*positional, *self._select.conditions):
            position, field = self._column(condition.column)
            typed = condition._replace(values=tuple(_convert(value, field) for value in condition.values))
            (on_inputs if position < len(self._inputs) else on_outputs).append(typed)
        return on_inputs, on_outputs

    @staticmethod
    def _bind(conditions: list[Condition]) -> dict[str, Value] | None:
        """The inputs that are not null, or None if no row can meet the conditions."""
        inputs: dict[str, Value] = {}
        for name, operator, values in conditions:
            # Only `=` gives an input a value. Other operators test the null that it is left with.
            if operator in ("in", "is not null"):
                return None
            value = values[0] if values else None
            if inputs.setdefault(name, value) != value:
                return None
        return {name: value for name, value in inputs.items() if value is not None}

    def _project(self, inputs: Row, rows: list[Row]) -> list[Row]:
        positions = [position for position, _ in self._selected]
        if len(positions) == 1:
            return [((inputs + row)[positions[0]],) for row in rows]
        pick = itemgetter(*positions)
        return [pick(inputs + row) for row in rows]


def _filter(rows: list[Row], position: int, condition: Condition) -> list[Row]:
    if condition.operator == "is not null":
        return [row for row in rows if row[position] is not None]
    accepted = {None} if condition.operator == "is null" else set(condition.values) - {None}
    return [row for row in rows if row[position] in accepted]


def _convert(value: Value, field: ResultField) -> Value:
    if value is None or type(value) is _PYTHON_TYPES.get(field.type):
        return value
    if isinstance(value, str):
        with suppress(ValueError, KeyError):
            if field.type is ResultType.INTEGER:
                return int(value)
            if field.type is ResultType.BOOLEAN:
                return {"true": True, "false": False}[value.lower()]
            if field.type is ResultType.TIMESTAMP:
                return datetime.fromisoformat(value).replace(tzinfo=None)
    raise VqlError(f"Cannot compare the {field.type.value} field '{field.name}' with {value!r}")
