"""What passes between a client and the simulator, as the hooks and the handlers see it."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """One call to the Purview API. `path` lacks the /datamap/api or /catalog/api base."""

    method: str
    path: str
    query: dict[str, list[str]]
    body: Any

    @property
    def is_write(self) -> bool:
        return self.method not in ("GET", "HEAD") and "/search/" not in self.path

    def parameter(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[0]

    def flag(self, name: str) -> bool:
        return self.parameter(name).lower() == "true"


@dataclass(frozen=True)
class Reply:
    """An HTTP response. A body of bytes is sent as it is, None as nothing, and anything else as JSON."""

    status: int
    body: Any = None
    headers: Mapping[str, str] = field(default_factory=dict)


class DropConnection(Exception):
    """Raised by a hook to close the socket without a reply."""


class Refusal(Exception):
    """Ends a call with an error reply, undoing whatever the call changed."""

    def __init__(self, status: int, body: Json | bytes) -> None:
        super().__init__(body)
        self.reply = Reply(status, body)


def data_map_error(status: int, code: str, message: str) -> Refusal:
    return Refusal(status, {"requestId": str(uuid.uuid4()), "errorCode": code, "errorMessage": message})


def atlas_error(code: str, message: str) -> Refusal:
    """`code` is abbreviated: 404-007 stands for status 404 and ATLAS-404-00-007."""
    status, number = code.split("-")
    return data_map_error(int(status), f"ATLAS-{status}-00-{number}", message)


def crash() -> Refusal:
    """What Atlas answers when it meets an exception that it did not expect."""
    return Refusal(500, b"There was an error processing your request.")


def gateway_error(status: int, code: str, message: str) -> Refusal:
    """The other error shape, which comes from the service in front of Atlas."""
    return Refusal(status, {"error": {"code": code, "message": message}})


def invalid(message: str) -> Refusal:
    return atlas_error("400-01A", f"invalid parameters: {message}")


def an_object(value: Any, what: str) -> Json:
    """Null counts as empty, here and in `a_list`, because clients send it for parts they do not use."""
    if not isinstance(value, dict | None):
        raise invalid(f"{what} must be a JSON object")
    return value or {}


def a_list(value: Any, what: str, of: type = dict) -> list[Any]:
    if not isinstance(value, list | None) or not all(isinstance(item, of) for item in value or ()):
        raise invalid(f"{what} must be a list of {'objects' if of is dict else 'strings'}")
    return value or []
