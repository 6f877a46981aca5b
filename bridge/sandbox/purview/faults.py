"""Injects faults into the simulated Purview."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace

from bridge.sandbox.dice import Dice

from . import steward
from .calls import Call, DropConnection, Reply, data_map_error, gateway_error
from .simulator import PurviewSimulator

PURVIEW_FAULTS = {
    "429": "Purview throttles the call and sends Retry-After",
    "429-bare": "Purview throttles the call without Retry-After",
    "408": "Purview answers that the request timed out",
    "409": "Purview refuses a write as a conflict",
    "412": "Purview refuses a write as a failed precondition",
    "5xx": "Purview answers 500 without JSON, 502, 503 or 504",
    "not-json": "Purview applies nothing and sends HTML or cut JSON, with 200 or 502",
    "lost-reply": "Purview applies a write and closes the socket without a reply",
    "expired-token": "Every access token expires, so the call gets 401",
    "stall": "Purview carries out the call and holds the reply back",
    "steward-edit": "A steward sets an entity's userDescription just before it is upserted",
}

_ONLY_WRITES = ("409", "412", "lost-reply", "steward-edit")
_THROTTLED = gateway_error(429, "TooManyRequests", "The account is over its capacity").reply
_REPLIES = {
    "429-bare": [_THROTTLED],
    "408": [gateway_error(408, "RequestTimeout", "The request timed out").reply],
    "409": [data_map_error(409, "Conflict", "Another request is changing the same entity").reply],
    "412": [data_map_error(412, "PreConditionCheckFailed", "PreConditionCheckFailed: the entity has changed").reply],
    "5xx": [
        Reply(500, b"Internal Server Error", {"Content-Type": "text/plain"}),
        gateway_error(502, "BadGateway", "The service sent an invalid response").reply,
        gateway_error(503, "ServiceUnavailable", "The service is unavailable").reply,
        gateway_error(504, "GatewayTimeout", "The service did not answer in time").reply,
    ],
    "not-json": [
        Reply(status, body, {"Content-Type": content_type})
        for status in (200, 502)
        for body, content_type in (
            (b"<html><body>The service is being updated.</body></html>", "text/html"),
            (b'{"entities":[{"typeName":"', "application/json"),
        )
    ],
}


class PurviewFaults:
    """Injects faults from its construction until `detach`."""

    def __init__(
        self,
        simulator: PurviewSimulator,
        rates: Mapping[str, float],
        dice: Dice,
        count: Callable[[str], None],
        steward_edits: dict[str, str],
        *,
        stall_seconds: float,
        retry_after: float,
    ) -> None:
        self._simulator = simulator
        self._rates = rates
        self._dice = dice
        self._count = count
        self._steward_edits = steward_edits
        self._stall_seconds = stall_seconds
        self._replies = _REPLIES | {"429": [replace(_THROTTLED, headers={"Retry-After": f"{retry_after:g}"})]}
        self._lock = threading.Lock()
        self._detached = threading.Event()
        # Both hooks of a call run on its connection's thread.
        self._current = threading.local()
        self._earlier_before, self._earlier_after = simulator.before_call, simulator.after_call
        simulator.after_call, simulator.before_call = self._after, self._before

    def detach(self) -> None:
        self._simulator.before_call, self._simulator.after_call = self._earlier_before, self._earlier_after
        self._detached.set()

    def _before(self, call: Call) -> Reply | None:
        self._current.fault = None
        if self._earlier_before and (substitute := self._earlier_before(call)):
            return substitute
        possible = [name for name in PURVIEW_FAULTS if call.is_write or name not in _ONLY_WRITES]
        with self._lock:
            fault = self._current.fault = self._dice.fault(self._rates, possible)
            if fault in self._replies:
                self._count(fault)
                return self._dice.choice(self._replies[fault])
            if fault == "expired-token":
                self._count(fault)
                self._simulator.expire_tokens()
            elif fault == "steward-edit" and self._edit(call):
                self._count(fault)
        return None

    def _after(self, call: Call) -> Reply | None:
        substitute = self._earlier_after(call) if self._earlier_after else None
        # A call that began before the hooks were attached has no fault.
        fault = getattr(self._current, "fault", None)
        if fault == "lost-reply":
            self._count(fault)
            raise DropConnection
        if fault == "stall":
            self._count(fault)
            self._detached.wait(self._stall_seconds)
        return substitute

    def _edit(self, call: Call) -> bool:
        entities = steward.upserted(call)
        self._dice.shuffle(entities)
        for sent in entities:
            if edit := steward.describe(self._simulator, sent):
                guid, text = edit
                self._steward_edits[guid] = text
                return True
        return False
