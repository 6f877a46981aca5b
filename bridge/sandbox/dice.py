"""Decides which fault, if any, strikes a call."""

import random
from collections.abc import Iterable, Mapping


class Dice(random.Random):
    """Its user holds a lock across all the draws for one call, so that calls do not interleave them."""

    def fault(self, rates: Mapping[str, float], possible: Iterable[str]) -> str | None:
        """One draw decides among them all, so each keeps its own rate and no two strike together."""
        shares = {name: rates.get(name, 0.0) for name in possible}
        point = self.random() * max(1.0, sum(shares.values()))
        for name, share in shares.items():
            if point < share:
                return name
            point -= share
        return None
