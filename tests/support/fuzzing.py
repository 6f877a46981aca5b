"""Damages exports at random. `python -m tests.support.fuzzing SECONDS [SEED]` runs for longer than the tests."""

import random
import re
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from bridge.model.errors import BridgeError
from bridge.sources.vql.diff.comparison import compare
from bridge.sources.vql.export import read_export
from tests.support.exports import QUERIES, SHOP, STATEMENTS

_PIECE = re.compile(r"\w+|\s+|\W")


@cache
def seeds():
    return [*(f"CREATE VIEW v AS {query};" for query in QUERIES), *STATEMENTS]


@cache
def _words():
    return [*sorted(set(_PIECE.findall(SHOP + "".join(seeds())))), '""', "${x}", "/*", "\n", "\ufeff", "é", "٣", "²"]


def mutated(seed, dice):
    """Most of the damage goes to the seed, so that the views beneath it are there to be resolved."""
    head, tail = _PIECE.findall(SHOP), _PIECE.findall(seed)
    for _ in range(dice.randint(1, 4)):
        pieces = head if dice.random() < 0.2 else tail
        at, length = dice.randrange(len(pieces) + 1), dice.choice((1, 1, 1, 2, 5, 20))
        pieces[at : at + length] = dice.choice(
            (
                [],
                [dice.choice(_words())],
                [f" {dice.choice(_words())} ", *pieces[at : at + length]],
                pieces[at : at + length] * 9,
            )
        )
    return "".join(head + tail)


def main(seconds, seed=0):
    dice, end, count, slowest = random.Random(seed), time.monotonic() + seconds, 0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fuzzed.vql")
        file.write_text(SHOP + "".join(seeds()), "utf-8")
        whole = read_export(file)
        while (start := time.monotonic()) < end:
            file.write_text(text := mutated(dice.choice(seeds()), dice), "utf-8")
            try:
                compare(whole, read_export(file))
            except BridgeError:
                pass
            except Exception:
                print(text)
                raise
            count, slowest = count + 1, max(slowest, time.monotonic() - start)
    print(f"{count:,} damaged exports were read without a crash. The slowest took {slowest:.2f} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
