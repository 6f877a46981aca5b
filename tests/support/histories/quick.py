"""Histories that use the index: quick syncs among ordinary ones, with the index lost or damaged now and then."""

import shutil
from random import Random

from tests.support.histories.developers import Developers
from tests.support.histories.history import DEVELOPERS_EVENTS, KEEP, RULES, STEWARDS_EVENTS, History

SMALL_EVENTS = {Developers.add_view: 2, Developers.add_column: 2, Developers.retag: 4, Developers.describe_one: 2}
"""After these, a quick sync can skip most views."""


def index_files(world):
    return sorted(world.folder.glob("*/index-1/*/*.json"))


def spoil_index(world, random):
    for file in index_files(world):
        data = bytearray(file.read_bytes())
        match random.choice(["keep", "delete", "cut", "flip", "folder"]):
            case "delete":
                file.unlink()
            case "cut":
                file.write_bytes(data[: random.randrange(len(data))])
            case "flip":
                data[random.randrange(len(data))] ^= 1 << random.randrange(8)
                file.write_bytes(data)
            case "folder":
                shutil.rmtree(file.parent)
                return


class QuickHistory(History):
    """Half of its syncs are quick."""

    def __init__(self, world, seed):
        super().__init__(world, seed)
        self._dice = Random(-seed)

    def sync(self):
        if self._dice.random() < 0.3:
            print("the index is spoilt")
            spoil_index(self.world, self._dice)
        self._sync(KEEP | {"quick": True}, is_troubled=True)
        self._edit(self.developers, SMALL_EVENTS, 2)
        super().sync()

    def _request(self):
        request = super()._request()
        return request | {"quick": "full" not in request and self._dice.random() < 0.5}


class LargerEstate(History):
    """It has enough views for some to be skipped, and propagates tags."""

    def __init__(self, world, seed):
        super().__init__(world, seed)
        for _ in range(7):
            self.developers.add_view()
        (world.folder / "rules.yaml").write_text(RULES + 'propagate: {tags: [pii, "x*"]}\n')

    def play_quick_syncs(self):
        """After each change in Denodo, a quick sync must leave an ordinary one nothing to write."""
        self._sync({})
        for _ in range(8):
            events = DEVELOPERS_EVENTS if self.random.random() < 0.3 else SMALL_EVENTS
            self._edit(self.developers, events, self.random.randint(1, 2))
            request = self.random.choice([KEEP, self._forced()])
            # Two schedules may share the databases between them.
            for databases in self.random.choice([[["*"]], [["*"]], [["a"], ["*"]]]):
                self._sync(request | {"quick": True}, databases)
            self.world.purview.calls.clear()
            self._sync(request, bridge=self.random.choice(["var", "no index"]))
            assert [call.body for call in self.world.purview.calls if call.is_write] == []

    def play_ordinary_syncs(self):
        """Whatever people do, the index must not change an ordinary sync's plan or reply."""
        self._sync({})
        for _ in range(5):
            self._sync(KEEP)
            self._sync(KEEP)
            self._edit(
                self.developers, self.random.choice([DEVELOPERS_EVENTS, SMALL_EVENTS]), self.random.randint(0, 1)
            )
            self._edit(self.stewards, STEWARDS_EVENTS, self.random.randint(0, 2))
            request = self.random.choice([KEEP, self._forced()]) | {"dryRun": True}
            with_index, without = (
                self._sync(request, bridge=bridge) | {"runId": None} for bridge in ("var", "no index")
            )
            assert with_index == without

    def _sync(self, request, databases=("*",), bridge="var", **options):
        self._settings["no index"] = self._settings["var"] | {"bridge.state-dir": "no index"}
        shutil.rmtree(self.world.folder / "no index/index-1", ignore_errors=True)
        return super()._sync(request, databases, bridge, **options)
