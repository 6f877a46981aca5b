"""The `encrypt` command."""

import getpass
import os
import sys

from bridge.cli.inputs import read_defines
from bridge.config import jasypt
from bridge.model.errors import Rejected
from bridge.model.text import decode


def print_encrypted(value: str | None, defines: list[str] | None) -> None:
    key = read_defines(defines).get(jasypt.KEY_NAME) or os.environ.get(jasypt.KEY_NAME)
    if not key and sys.stdin.isatty():
        key = getpass.getpass(f"Key ({jasypt.KEY_NAME}): ")
    if not key:
        raise Rejected("no_key", f"Set {jasypt.KEY_NAME} to the key that the bridge will be started with.")
    if not (key.isascii() and key.isprintable()):
        raise Rejected("bad_key", f"{jasypt.KEY_NAME} must be printable ASCII, or Jasypt could not use it.")
    if value is None:
        piped = not sys.stdin.isatty()
        value = decode(sys.stdin.buffer.read()).rstrip("\r\n") if piped else getpass.getpass("Value to encrypt: ")
    if not value:
        raise Rejected("no_value", "There is nothing to encrypt. Type the value, or pipe it in.")
    print(jasypt.encrypt(value, key))
