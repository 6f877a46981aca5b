"""The `encrypt` command."""

import getpass
import os
import sys

from bridge.cli.inputs import read_defines
from bridge.config import jasypt
from bridge.config.decoding import decode
from bridge.model.errors import Rejected


def print_encrypted(value: str | None, defines: list[str] | None) -> None:
    key = read_defines(defines).get(jasypt.KEY_NAME) or os.environ.get(jasypt.KEY_NAME)
    if not key and sys.stdin.isatty():
        key = getpass.getpass(f"Key ({jasypt.KEY_NAME}): ")
    if not key:
        raise Rejected("no_key", f"Set {jasypt.KEY_NAME} to the key that the bridge will be started with.")
    if not (key.isascii() and key.isprintable()):
        raise Rejected("bad_key", f"{jasypt.KEY_NAME} must be printable ASCII, or Jasypt could not use it.")
    if value is None:
        value = getpass.getpass("Value to encrypt: ") if sys.stdin.isatty() else _read_piped_value()
    if not value:
        raise Rejected("no_value", "There is nothing to encrypt. Type the value, or pipe it in.")
    print(jasypt.encrypt(value, key))


def _read_piped_value() -> str:
    try:
        return decode(sys.stdin.buffer.read()).text.rstrip("\r\n")
    except ValueError as error:
        raise Rejected("no_value", f"The piped value {error}.") from None
