"""What one request to the catalog brought back, and its decoding."""

import json
from typing import Any, NamedTuple, TypeVar

import msgspec

from bridge.catalog.decoding import RawBulkJson

T = TypeVar("T")


class BadReply(Exception):
    """A reply is not the JSON that was expected. The text may quote the reply."""


class Response(NamedTuple):
    status: int | None
    """None if the catalog did not answer."""
    content: bytes = b""
    cause: str = ""
    """Why the request failed, in words that are safe to show."""
    retry_after: str | None = None
    correlation_id: str | None = None

    @property
    def is_success(self) -> bool:
        return self.status is not None and self.status < 300

    @property
    def body(self) -> dict[str, Any] | None:
        """The reply's JSON object, or None if it has none."""
        try:
            return self.decode(dict[str, Any])
        except BadReply:
            return None

    def decode(self, reply_type: type[T]) -> T:
        return decode(b"{}" if self.status == 204 else self.content, reply_type)

    def error_text(self) -> str:
        """The reason that an error reply gives, in Atlas's format or in Azure's."""
        if (body := self.body) is None:
            return "the sign-in was refused" if self.status == 401 else "the reply is not JSON"
        nested = body["error"] if isinstance(body.get("error"), dict) else {}
        parts = (body.get("errorCode") or nested.get("code"), body.get("errorMessage") or nested.get("message"))
        return " ".join(str(part) for part in parts if part) or "no reason given"


def decode(content: bytes | msgspec.Raw, reply_type: type[T]) -> T:
    try:
        return _decode(content, reply_type)
    except msgspec.ValidationError as error:
        raise BadReply(f"the reply has an unexpected shape ({error})") from None
    except (ValueError, RecursionError):
        raise BadReply("the reply is not JSON") from None


def _decode(content: bytes | msgspec.Raw, reply_type: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=reply_type)
    except (msgspec.DecodeError, UnicodeError):
        # msgspec refuses half a surrogate pair, which is what remains of an emoji when Java shortens a text.
        # One steward's description must not make every asset in the reply unreadable.
        parsed = json.loads(bytes(content))
        return msgspec.convert(_with_raw_entities(parsed) if reply_type is RawBulkJson else parsed, reply_type)


def _with_raw_entities(parsed: object) -> dict[str, object]:
    def raw(entity: object) -> msgspec.Raw:
        return msgspec.Raw(json.dumps(entity).encode())

    reply = msgspec.convert(parsed, dict[str, Any])
    referred = {guid: raw(entity) for guid, entity in (reply.get("referredEntities") or {}).items()}
    return {"entities": list(map(raw, reply.get("entities") or ())), "referredEntities": referred}
