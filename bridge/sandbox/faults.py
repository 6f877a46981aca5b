"""Seeded fault injection: the faults, how their rates are written, and the switch for both simulators."""

import math
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack

from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.denodo.faults import DENODO_FAULTS, DenodoFaults
from bridge.sandbox.dice import Dice
from bridge.sandbox.purview import PurviewSimulator
from bridge.sandbox.purview.faults import PURVIEW_FAULTS, PurviewFaults

__all__ = ["FAULTS", "Faults", "parse_faults"]

FAULTS: dict[str, str] = PURVIEW_FAULTS | DENODO_FAULTS

# A group leaves out the faults that a prompt retry does not cure.
_GROUPS = {
    "purview": [name for name in PURVIEW_FAULTS if name not in ("stall", "steward-edit")],
    "denodo": [name for name in DENODO_FAULTS if name != "row-cut"],
}
_KNOWN = f"The known faults are {', '.join(FAULTS)}"


def parse_faults(text: str) -> dict[str, float]:
    """Reads `429=0.1,lost-reply=5%,denodo=0.05`. A fault's own rate wins over its share of a group's."""
    shares: dict[str, float] = {}
    named_rates: dict[str, float] = {}
    known = f"{_KNOWN}; {' and '.join(_GROUPS)} each spread a rate over several."
    for item in filter(str.strip, text.split(",")):
        name, _, written = (part.strip() for part in item.partition("="))
        if name not in FAULTS and name not in _GROUPS:
            raise ValueError(f"There is no fault named {name!r}. {known}")
        rate = _number(written)
        if not 0 <= rate <= 1:
            raise ValueError(f"{item.strip()!r} needs a rate from 0 to 1, such as {name}=0.05 or {name}=5%. {known}")
        if members := _GROUPS.get(name):
            shares |= dict.fromkeys(members, rate / len(members))
        else:
            named_rates[name] = rate
    return shares | named_rates


def _number(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


class Faults:
    """Makes the simulators fail at random, and in the same way for the same seed and sequence of calls.

    A rate is the probability for each call that the fault can strike. A call gets at most one fault, so
    rates that add up to more than 1 are scaled down together.
    """

    def __init__(
        self, rates: Mapping[str, float], seed: int = 0, *, stall_seconds: float = 150.0, retry_after: float = 1
    ) -> None:
        for name, rate in rates.items():
            if name not in FAULTS:
                raise ValueError(f"There is no fault named {name!r}. {_KNOWN}.")
            if not 0 <= rate <= 1:
                raise ValueError(f"The rate of {name} must be from 0 to 1, not {rate}.")
        self.steward_edits: dict[str, str] = {}
        self._rates = dict(rates)
        self._stall_seconds = stall_seconds
        self._retry_after = retry_after
        # Each service has its own dice, so the way their calls interleave changes nothing.
        self._denodo_dice, self._purview_dice = Dice(f"denodo {seed}"), Dice(f"purview {seed}")
        self._counts: Counter[str] = Counter()
        self._lock = threading.RLock()
        self._attached = ExitStack()

    @property
    def injected(self) -> Counter[str]:
        """Counts the faults injected so far. The result is a copy, so it is safe to read while calls go on."""
        with self._lock:
            return self._counts.copy()

    def attach(self, denodo: DenodoSimulator, purview: PurviewSimulator) -> None:
        """Hooks that the simulators already have keep running. Attaching again continues the same sequence."""
        with self._lock:
            self.detach()
            self._attached.callback(DenodoFaults(denodo, self._rates, self._denodo_dice, self._count).detach)
            purview_faults = PurviewFaults(
                purview,
                self._rates,
                self._purview_dice,
                self._count,
                self.steward_edits,
                stall_seconds=self._stall_seconds,
                retry_after=self._retry_after,
            )
            self._attached.callback(purview_faults.detach)

    def detach(self) -> None:
        """Ends stalls and brings dropped views back. Stewards' edits stay, as real ones would."""
        with self._lock:
            self._attached.close()

    def _count(self, name: str) -> None:
        with self._lock:
            self._counts[name] += 1
