"""Turns whatever ended a run into an error that a user can be shown."""

import logging
import threading

from bridge.model.errors import BridgeError, Stopped

log = logging.getLogger(__name__)


def explain(error: Exception, stop: threading.Event) -> BridgeError:
    if isinstance(error, BridgeError):
        return error
    if stop.is_set() and isinstance(error, RuntimeError):  # Python starts no thread once it is exiting.
        return Stopped()
    log.error("The run met a fault in the bridge", exc_info=error)
    message = f"The bridge met a fault of its own ({type(error).__name__}). Please report it, with the log."
    return BridgeError("internal_error", message)
