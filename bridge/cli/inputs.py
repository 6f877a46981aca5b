"""Reads what a command is given: its settings, -D arguments and request file."""

import getpass
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.config.values import Values
from bridge.model.errors import Rejected, SettingsError
from bridge.model.request import MAX_BYTES
from bridge.model.text import one_line
from bridge.runtime.private import make_private
from bridge.state.folder import prepare_state_folder

log = logging.getLogger(__name__)


def read_defines(arguments: list[str] | None) -> dict[str, str]:
    if not all("=" in argument for argument in arguments or ()):
        raise SettingsError("A -D argument", ["It has no value. Write it as -DNAME=VALUE."])
    return dict(argument.split("=", 1) for argument in arguments or ())


@contextmanager
def reading_settings(config: Path | None, defines: list[str] | None) -> Iterator[Values]:
    """Read the settings that the command needs inside this block. Its end raises all their problems together."""
    values = Values(config or Path(os.devnull), read_defines(defines))
    yield values
    for warning in dict.fromkeys(values.warnings):
        print(one_line(f"Warning: {values.file.name}: {warning}"), file=sys.stderr)
    values.check()


def prepare_state(values: Values, state_dir: Path) -> None:
    """Prepares the state folder, and makes a settings file that holds a secret private.

    Only the folder's owner can run a command that uses the folder, so nobody else needs to read the settings.
    """
    prepare_state_folder(state_dir)
    if values.has_plain_secret and make_private(values.file):
        log.warning("%s holds a secret, so it is now readable by you alone.", values.file)


def read_request_file(file: Path) -> bytes:
    if str(file) == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise Rejected("invalid_request", f"Cannot read the request {file}: {error.strerror}.") from None


def local_caller() -> str:
    try:
        return one_line(f"user:{getpass.getuser()}")
    except (KeyError, OSError, ImportError):  # A container's user may have no name.
        return "user:unknown"
