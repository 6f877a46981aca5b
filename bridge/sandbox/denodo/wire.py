"""The byte formats of the PostgreSQL wire protocol, version 3."""

import socket
import struct
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from bridge.sandbox.denodo.errors import DropConnection, VqlError
from bridge.sandbox.denodo.results import ResultField, ResultType, Row, Value

_BOOL, _INT8, _INT2, _INT4, _VARCHAR, _TIMESTAMP = 16, 20, 21, 23, 1043, 1114
_TEXT_OIDS = {0, 25, 705, 1042, _VARCHAR}  # 0 leaves the type to the server
_OID_AND_SIZE = {
    ResultType.TEXT: (_VARCHAR, -1),
    ResultType.INTEGER: (_INT4, 4),
    ResultType.BOOLEAN: (_BOOL, 1),
    ResultType.TIMESTAMP: (_TIMESTAMP, 8),
    ResultType.ARRAY: (_VARCHAR, -1),
}
_EPOCH = datetime(2000, 1, 1)
_LONGEST_MESSAGE = 1 << 24

# Denodo's error codes are unknown, but psycopg2 raises OperationalError only for some SQLSTATE classes.
# ODBC's "general error" is in such a class, and the JDBC driver gives it no special meaning.
GENERAL_ERROR = "HY000"


class Payload:
    """Reads the fields of one message in order."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if size < 0 or self._position > len(self._data):
            raise DropConnection
        return self._data[start : self._position]

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), signed=True)

    def integers(self, size: int) -> list[int]:
        return [self.integer(size) for _ in range(self.integer(2))]

    def text(self) -> str:
        end = self._data.find(0, self._position)
        data = self.take(end - self._position)
        self.take(1)
        return data.decode(errors="replace")

    def values(self) -> list[bytes | None]:
        sizes = (self.integer(4) for _ in range(self.integer(2)))
        return [None if size == -1 else self.take(size) for size in sizes]


class Channel:
    """Frames messages on a socket. Output waits for `flush`."""

    def __init__(self, client: socket.socket) -> None:
        self._socket = client
        self._input = client.makefile("rb")
        self._output: list[bytes] = []

    def receive(self) -> tuple[bytes, Payload]:
        return self._read(1), self.receive_untyped()

    def receive_untyped(self) -> Payload:
        size = int.from_bytes(self._read(4)) - 4
        if not 0 <= size <= _LONGEST_MESSAGE:
            raise DropConnection
        return Payload(self._read(size))

    def send(self, kind: bytes, body: bytes = b"") -> None:
        self.send_raw(_frame(kind, body))

    def send_raw(self, data: bytes) -> None:
        self._output.append(data)

    def flush(self) -> None:
        self._socket.sendall(b"".join(self._output))
        self._output.clear()

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def _read(self, size: int) -> bytes:
        data = self._input.read(size)
        if len(data) < size:
            raise DropConnection
        return data


def strings(*values: str) -> bytes:
    return b"".join(value.replace("\0", "").encode(errors="replace") + b"\0" for value in values)


def error_body(message: str, *, severity: str = "ERROR", code: str = GENERAL_ERROR) -> bytes:
    return strings(f"S{severity}", f"C{code}", f"M{message}", "")


def binary_flags(format_codes: Sequence[int], count: int) -> list[bool]:
    """No code means text throughout, and a single one applies to every value."""
    if len(format_codes) <= 1:
        return [any(format_codes)] * count
    if len(format_codes) != count:
        raise VqlError(f"Got {len(format_codes)} format codes for {count} values")
    return [bool(code) for code in format_codes]


def parameter_description(oids: Sequence[int]) -> bytes:
    return struct.pack(f"!h{len(oids)}i", len(oids), *(oid or _VARCHAR for oid in oids))


def row_description(fields: Sequence[ResultField], format_codes: Sequence[int]) -> bytes:
    return struct.pack("!h", len(fields)) + b"".join(
        strings(field.name) + struct.pack("!ihihih", 0, 0, *_OID_AND_SIZE[field.type], -1, binary)
        for field, binary in zip(fields, binary_flags(format_codes, len(fields)), strict=True)
    )


def data_rows(fields: Sequence[ResultField], rows: Sequence[Row], format_codes: Sequence[int]) -> bytes:
    flags = binary_flags(format_codes, len(fields))
    columns = [_Cells(_encoder(field.type, binary)) for field, binary in zip(fields, flags, strict=True)]
    count = struct.pack("!h", len(fields))
    return b"".join([_frame(b"D", count + b"".join(map(_Cells.__getitem__, columns, row))) for row in rows])


def decode_parameter(data: bytes | None, oid: int, binary: bool) -> Value:
    if data is None:
        return None
    try:
        if oid in _TEXT_OIDS:
            return data.decode()
        if oid in (_INT2, _INT4, _INT8):
            return int.from_bytes(data, signed=True) if binary else int(data)
    except ValueError:
        raise VqlError("A parameter's value does not fit its type") from None
    if oid == _BOOL:
        return any(data) if binary else data.lower() in (b"t", b"true", b"1")
    raise VqlError(f"Parameters of type {oid} are not supported")


class _Cells(dict[Value, bytes]):
    """One column's encoded values. Most repeat many times, so each is encoded once."""

    def __init__(self, encode: Callable[[Value], bytes]) -> None:
        super().__init__({None: struct.pack("!i", -1)})
        self._encode = encode

    def __missing__(self, value: Value) -> bytes:
        data = self._encode(value)
        cell = self[value] = len(data).to_bytes(4) + data
        return cell


def _encoder(type_: ResultType, binary: bool) -> Callable[[Value], bytes]:
    if binary and type_ is not ResultType.TEXT:
        return _as_binary
    if type_ is ResultType.BOOLEAN:
        return lambda value: b"t" if value else b"f"
    return _as_text


def _as_text(value: Value) -> bytes:
    return (str(value).lower() if isinstance(value, bool) else str(value)).encode(errors="replace")


def _as_binary(value: Value) -> bytes:
    if isinstance(value, datetime):
        return struct.pack("!q", (value - _EPOCH) // timedelta(microseconds=1))
    return struct.pack("!?" if isinstance(value, bool) else "!i", value)


def _frame(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body
