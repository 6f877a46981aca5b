"""Attribute values: converting them to their declared types, and the limits on their size."""

import json
import math
from datetime import UTC, datetime
from typing import Any

from .calls import Json, atlas_error, invalid
from .schema import FRACTIONS, WHOLE_NUMBER_BITS, Schema, element_types

MAX_NAME_BYTES = 4 * 1024
MAX_VALUE_BYTES = 32 * 1024
MAX_ASSET_BYTES = 2 * 1024 * 1024

ZEROS: Json = {"boolean": False, "date": 0} | dict.fromkeys([*WHOLE_NUMBER_BITS, *FRACTIONS], 0)


def check_size(value: Any, limit: int, what: str) -> None:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text.encode(errors="surrogatepass")) > limit:
        raise invalid(f"{what} is larger than {limit} bytes")


def read_attributes(schema: Schema, declared: dict[str, Json], sent: Json, owner: str) -> Json:
    """The sent values in their declared types. Nulls stay, and unknown names are dropped silently."""
    values = {}
    for name, value in sent.items():
        if name not in declared:
            continue
        if value is not None:
            type_name = declared[name]["typeName"]
            try:
                value = _converted(schema, type_name, value)
            except (ValueError, TypeError, OverflowError):
                raise atlas_error("404-007", f"{owner}.{name}: the value is not a valid {type_name}") from None
            if isinstance(value, str | list | dict):
                check_size(value, MAX_NAME_BYTES if name == "name" else MAX_VALUE_BYTES, f"{owner}.{name}")
        values[name] = value
    return values


def require_mandatory(declared: dict[str, Json], values: Json, owner: str) -> None:
    for name, attribute in declared.items():
        if not attribute["isOptional"] and values.get(name) is None and "defaultValue" not in attribute:
            raise atlas_error("404-007", f"{owner}.{name}: mandatory attribute value missing")


def default_value(schema: Schema, attribute: Json) -> Any:
    if "defaultValue" not in attribute:
        return None
    name = attribute["name"]
    return read_attributes(schema, {name: attribute}, {name: attribute["defaultValue"]}, "default")[name]


def same_value(attribute: Json, stored: Any, sent: Any) -> bool:
    if attribute["cardinality"] == "SET" and stored and sent:
        return sorted(map(repr, stored)) == sorted(map(repr, sent))
    return bool(stored == sent)


def _converted(schema: Schema, type_name: str, value: Any) -> Any:
    if type_name == "string":
        return value if isinstance(value, str) else json.dumps(value)
    if type_name in ZEROS:
        return _scalar(type_name, value)
    match element_types(type_name), value:
        case [element], list():
            return [_converted(schema, element, item) for item in value]
        case [_, element], dict():
            return {key: _converted(schema, element, item) for key, item in value.items()}
        case [], _:
            definition = schema.definitions[type_name]
            if definition["category"] == "ENUM":
                if any(item.get("value") == value for item in definition["elementDefs"]):
                    return value
            elif isinstance(value, dict):
                return json.loads(json.dumps(value))
    raise ValueError(type_name)


def _scalar(type_name: str, value: Any) -> bool | int | float:
    if type_name == "boolean":
        if str(value).lower() not in ("true", "false"):
            raise ValueError(type_name)
        return str(value).lower() == "true"
    if isinstance(value, bool):
        raise TypeError(type_name)
    if type_name in FRACTIONS:
        if not math.isfinite(float(value)):
            raise ValueError(type_name)
        return float(value)
    if type_name == "date" and isinstance(value, str) and not value.isdecimal():
        moment = datetime.fromisoformat(value)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    bound = 1 << (WHOLE_NUMBER_BITS.get(type_name, 64) - 1)
    if not -bound <= int(value) < bound:
        raise OverflowError(type_name)
    return int(value)
