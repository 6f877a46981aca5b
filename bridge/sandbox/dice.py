"""Decides which fault, if any, strikes a call."""

import random
from collections.abc import Iterable, Mapping


class Dice(random.Random):
    """A seeded source of faults. Callers hold a lock across one call's draws, so that calls do not interleave."""

    def fault(self, rates: Mapping[str, float], possible: Iterable[str]) -> str | None:
        """Picks at most one of the possible faults with a single draw, so that each keeps its own rate."""
        shares = {name: rates.get(name, 0.0) for name in possible}
        point = self.random() * max(1.0, sum(shares.values()))
        for name, share in shares.items():
            if point < share:
                return name
            point -= share
        return None
