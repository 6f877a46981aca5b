"""The command line."""

import atexit
import gc
import io
import os
import sys

from bridge.cli.commands import app
from bridge.model.errors import EXIT_CODES, BridgeError, SettingsError
from bridge.model.text import one_line
from bridge.runtime.log import describe_fault, start_plain_log
from bridge.runtime.private import create_files_private


def main() -> None:
    # With Python's defaults, collecting garbage during the imports and at exit takes over a quarter of a short command.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A Windows pipe cannot encode every character.
    create_files_private()
    start_plain_log()
    # Every HTTP library here is built on requests, which would send the passwords in ~/.netrc to any host.
    os.environ["NETRC"] = os.devnull
    try:
        app(prog_name="denodo-purview-bridge")
    except SettingsError as error:
        print("\n".join(map(one_line, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
    except BridgeError as error:
        print(one_line(error.message), file=sys.stderr)
        sys.exit(EXIT_CODES[error.status])
    except OSError as error:
        print(one_line(f"{error.filename or 'Stopped'}: {error.strerror or error}."), file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        print(f"The bridge met a fault of its own. Please report it: {describe_fault(error)}", file=sys.stderr)
        sys.exit(1)
