"""Typed access to parsed JSON, with errors that say where the bad value is."""

from typing import Any


class ShapeError(ValueError):
    """A value in the document has the wrong type or shape."""


class JsonObject:
    """A JSON object in which a null counts as an absent key."""

    def __init__(self, value: object, place: str = "") -> None:
        if not isinstance(value, dict):
            raise ShapeError(f"{place or 'the top level'} must be an object")
        self.fields: dict[str, Any] = value
        self._place = place

    def error(self, key: str, problem: str) -> ShapeError:
        return ShapeError(f"{self._at(key)} {problem}")

    def required_text(self, key: str) -> str:
        if value := self.text(key):
            return value
        raise self.error(key, "is required")

    def text(self, key: str) -> str | None:
        value = self.fields.get(key)
        if value is None or isinstance(value, str):
            return value
        raise self.error(key, "must be a string")

    def choice(self, key: str, choices: tuple[str, ...], default: str | None = None) -> str:
        value = self.text(key) or default
        if value is None or value not in choices:
            raise self.error(key, f"must be one of {', '.join(choices)}")
        return value

    def flag(self, key: str, default: bool) -> bool:
        value = self.fields.get(key)
        if value is None:
            return default
        if isinstance(value, bool):
            return value
        raise self.error(key, "must be true or false")

    def texts(self, key: str) -> tuple[str, ...]:
        values = self._list(key)
        if values and not all(isinstance(value, str) for value in values):
            raise self.error(key, "must be a list of strings")
        return tuple(values)

    def records(self, key: str, *parts: str) -> list[list[str]]:
        """A list of lists, each with one string for each of `parts`."""
        records = self._list(key)
        for index, record in enumerate(records):
            if not (
                isinstance(record, list) and len(record) == len(parts) and all(isinstance(part, str) for part in record)
            ):
                raise self.error(f"{key}[{index}]", f"must be [{', '.join(parts)}]")
        return records

    def child(self, key: str) -> "JsonObject":
        value = self.fields.get(key)
        return JsonObject({} if value is None else value, self._at(key))

    def children(self, key: str) -> list["JsonObject"]:
        place = self._at(key)
        return [JsonObject(value, f"{place}[{index}]") for index, value in enumerate(self._list(key))]

    def _list(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        if value is None:
            return []
        if isinstance(value, list):
            return value
        raise self.error(key, "must be a list")

    def _at(self, key: str) -> str:
        return f"{self._place}.{key}" if self._place else key
