"""One random history: rounds of edits in Denodo and in the catalog, each ended by a run that is checked."""

import json
import threading
from contextlib import nullcontext
from datetime import timedelta
from random import Random

from bridge.model.errors import BridgeError
from bridge.operations.sync import sync
from bridge.state.archive import Archive
from tests.support.histories import checks, troubles
from tests.support.histories.developers import DATABASES, TABLE, Developers
from tests.support.histories.names import database_of, stem, view_of
from tests.support.histories.snapshot import LINK_ENDS, Snapshot
from tests.support.histories.stewards import Stewards
from tests.support.world import PREFIX, REPORT, World

ROUNDS = 6
QUIRKS = (
    "names_ignore_case",
    "soft_delete",
    "null_clears",
    "omitted_attributes_survive",
    "links_bump_neighbours",
    "columns_are_referred",
    "columns_follow_move",
)
RULES = """\
tags: {pii: {label: personal, classification: Personal}}
rules: [{match: {database: a, kind: view}, owners: 00000000-0000-4000-8000-00000000000a, attributes: {Stage: Gold}}]
"""
KEEP, NIGHTLY = {"onObsolete": "keep"}, {"forceDeletion": True, "graceDays": 7}
FIRST, SECOND = "var", "second bridge"
"""The bridges' state folders."""

DEVELOPERS_EVENTS = {
    Developers.add_view: 2,
    Developers.drop_view: 3,
    Developers.empty_or_drop_database: 2,
    Developers.refill_database: 2,
    Developers.describe: 3,
    Developers.drop_inputs: 2,
    Developers.add_column: 2,
    Developers.replace_column: 2,
    Developers.add_association: 1,
    Developers.drop_association: 1,
    Developers.repoint_datasource: 1,
    Developers.rename_view: 3,
    Developers.rename_column: 2,
    Developers.rename_association: 1,
}
STEWARDS_EVENTS = {
    Stewards.describe: 5,
    Stewards.edit_field: 6,
    Stewards.edit_twins: 1,
    Stewards.edit_qualified_name: 1,
    Stewards.label: 1,
    Stewards.classify: 1,
    Stewards.draw_link: 4,
    Stewards.draw_edge: 3,
    Stewards.move: 3,
    Stewards.remove_collection: 1,
}
THEMES = (
    (),
    (Developers.rename_view, Developers.rename_column, Developers.rename_association, Stewards.edit_twins),
    (Developers.empty_or_drop_database, Developers.refill_database, Stewards.move, Stewards.remove_collection),
    (Developers.drop_view, Developers.drop_inputs, Developers.drop_association, Stewards.draw_link, Stewards.draw_edge),
)
"""A history has the events of one theme four times as often. Otherwise those that need each other would rarely meet."""


class History:
    """It prints each event, so a failure shows the story so far."""

    def __init__(self, world, seed):
        self.world, self.random = world, Random(seed)
        self.is_atlas = world.purview.quirks.is_atlas
        if not self.is_atlas:
            world.quirks(world.purview, **{name: self.random.random() < 0.5 for name in QUIRKS})
        self.developers = Developers(world, self.random, links_tables=not self.is_atlas)
        self.stewards = Stewards(self)
        self.denodos_ever = set()
        """All the lineage that Denodo has had, by stems."""
        self._theme, self._days = self.random.choice(THEMES), 0
        self._homes = {}
        self._renamed = set()
        """The stems of the renames that were asked for, and may not be finished."""
        self._conflicts = set()
        self._deleted_work = {}
        """By bridge and run, the stewards' work that it was asked to delete."""

        self._scan(world)
        self._consumed = self.developers.views()[0]
        common = {"purview.batch-size": str(self.random.choice([4, 50])), "purview.max-attempts": "3"}
        files = {"bridge.rules": world.folder / "rules.yaml", "lineage.consumers": world.folder / "consumers.csv"}
        files["bridge.rules"].write_text(RULES)
        self._declare_consumers()
        self._settings = {
            FIRST: common | {key: str(file) for key, file in files.items()} | {"bridge.environment": "prod"},
            SECOND: common | {"bridge.state-dir": SECOND},
        }
        self.catalog = Snapshot(world.purview, {})

    def play(self):
        self._sync({})
        self._edit(self.stewards, {Stewards.give_databases_collections: 1}, self.random.randint(0, 1))
        for _ in range(ROUNDS):
            self._edit(self.developers, DEVELOPERS_EVENTS, self.random.randint(1, 3))
            self._edit(self.stewards, STEWARDS_EVENTS, self.random.randint(2, 6))
            self._days += self.random.choice([1, 8])
            runs = {self.sync: 5, self.rename: 2 * bool(self._renames()), self.restore: 2 * bool(self._deleted_work)}
            self.random.choices(list(runs), list(runs.values()))[0]()
        self.settle()

    # Runs

    def sync(self):
        request = self._request()
        databases = self.random.choice([["*"], ["*"], ["*"], ["*"], ["a"], ["b"]])
        self._sync(request, databases, self._bridge(), is_troubled=True)

    def rename(self):
        """Declares renames, in time or late. The last of its syncs has no trouble, so it must finish them."""
        renames = self._renames()
        if self.random.random() < 0.5:
            suggested = self._sync(KEEP)["renameSuggestions"]
            renames = [pair for pair in suggested if stem(pair["from"]) == stem(pair["to"])] or self._renames()
            self._edit(self.stewards, STEWARDS_EVENTS, 5)
        heirs = self._heirs(renames)
        self._renamed, request = set(map(stem, heirs)), KEEP | {"renames": renames}
        if self.random.random() < 0.5:
            self._declare_consumers()
        if self._sync(request, bridge=self._bridge(), is_troubled=True)["status"] != "synced" or self._is_renaming(
            heirs
        ):
            self._sync(request, expect="synced")
        assert not self._is_renaming(heirs), "The renames are not finished."
        self._renamed = set()

    def restore(self):
        bridge, run = self.random.choice(list(self._deleted_work))
        work, before, stop = self._deleted_work.pop((bridge, run)), self.catalog, threading.Event()
        self.world.overrides = self._settings[bridge]
        for trouble in (self._catalog_trouble(stop), nullcontext()):
            print("restore", run)
            with trouble:
                try:
                    status = self.world.restore(run, expect=None, stop=stop).status
                except BridgeError as error:
                    status = error.code
            print("  ->", status)
            assert status != "internal_error"
            self._check(may_delete=False)
            if status == "restored":
                break
            stop = threading.Event()
        # A link needs its other end, and a newer value in a field wins. All else must be back with its asset.
        new = {stem(name) for name, guid in self.catalog.guids.items() if guid not in before.entities}
        owed = {fact for fact in work if fact.asset in new and fact.field not in LINK_ENDS}
        owed -= self.catalog.facts_by_stems
        assert status != "restored" or not owed, f"The restore did not bring back {owed}."
        self.stewards.work |= work & self.catalog.facts_by_stems

    def settle(self):
        """A sync without trouble, which may delete, must leave what a first sync would."""
        self._declare_consumers()
        request = self._forced() | {"prune": True}
        for database in self._sync(request, expect="synced")["heldDatabases"]:
            self._sync({"collectionId": self.stewards.collections[-1]}, [database], expect="synced")
            self._sync(request, expect="synced")
        folder = self.world.folder / "first sync"
        with type(self.world.purview)(folder) as empty:
            first = World(folder, self.world.denodo, empty, self.world.concurrency)
            first.overrides = self._settings[FIRST] | {"purview.batch-size": "50"}
            self._scan(first)
            first.sync()
            checks.assert_same_as_a_first_sync(self.catalog, Snapshot(empty, {}), set(self.stewards.ever))

    def _sync(self, request, databases=("*",), bridge=FIRST, *, is_troubled=False, expect=None):
        print(f"sync {databases} on day {self._days} by {bridge}: {request}")
        world, before = self.world, self.catalog
        world.overrides = self._settings[bridge]
        run = world.prepare(*databases, **request)
        run.started += timedelta(days=self._days)
        with self._trouble(run.stop) if is_troubled else nullcontext():
            reply = json.loads(sync(run).to_json())
        print(
            "  ->", reply["status"], reply.get("code"), reply["deletedAssets"], {w["code"] for w in reply["warnings"]}
        )
        assert reply.get("code") != "internal_error"
        assert expect in (None, reply["status"]), reply["message"]

        conflicts = (warning for warning in reply["warnings"] if warning["code"] == "curation_conflict")
        self._conflicts |= {stem(warning["asset"]) for warning in conflicts}
        dropped = request.get("dropDatabases", ())
        deleted_work = self._check(
            may_delete=request.get("forceDeletion") and "graceDays" not in request, dropped=dropped
        )
        if reply["deletedAssets"] and "renames" not in request:
            self._deleted_work[bridge, run.id] = deleted_work
        checks.assert_new_parts_join_their_views(
            before, self.catalog, self.stewards.placed, self.developers.elements(), reply["status"] == "synced"
        )
        if not request.get("moveStrays"):
            checks.assert_nothing_moved(before, self.catalog, self._renamed)
        if "collectionId" not in request:
            checks.assert_new_databases_are_placed(before, self.catalog, self._homes, named=(*databases, *dropped))
        if bridge == SECOND:
            checks.assert_what_settings_made_stays(before, self.catalog, self.developers.elements())
        return reply

    def _check(self, *, may_delete, dropped=()):
        """Compares the catalog with what it was. Returns the stewards' work that has rightly gone to the archive."""
        before, work = self.catalog, self.stewards.work
        self._homes |= {name: before.collection(name) for name in before.ours("db")}
        self.catalog = after = Snapshot(self.world.purview, before.names)
        # The request's word that a database is dropped counts, if the account cannot see it.
        elements = {name for name in self.developers.elements() if database_of(name) not in dropped}
        checks.assert_denodos_elements_stay(before, after, elements, self.developers.lineage(), self._renamed)
        gone, archived = work - after.facts_by_stems, set()
        if before.entities.keys() - after.entities.keys():
            archive = Archive(self.world.settings().state_dir, PREFIX)
            documents = [history[-1] for run in archive.runs() for history in archive.deletions(run.run)]
            archived = checks.archived_facts(before, after, documents)
        assert not gone - archived, f"Neither the catalog nor the archive has {gone - archived}."
        unasked = {fact for fact in gone if not checks.lost_to_a_conflict(fact, work, after, self._conflicts)}
        assert may_delete or not unasked, f"Nobody asked to delete {unasked}."
        work -= gone
        return gone

    # Chance

    def _edit(self, people, events, count):
        weights = [weight * (4 if event in self._theme else 1) for event, weight in events.items()]
        for event in self.random.choices(list(events), weights, k=count):
            work, elements = set(self.stewards.work), self.developers.elements()
            self.denodos_ever |= {fact.by_stems() for fact in self.developers.lineage()}
            event(people)
            self.denodos_ever |= {fact.by_stems() for fact in self.developers.lineage()}
            print(event.__qualname__, *sorted(elements ^ self.developers.elements()), *(self.stewards.work - work))
            if people is self.stewards:
                self.catalog = Snapshot(self.world.purview, self.catalog.names)

    def _bridge(self):
        return SECOND if self.random.random() < 0.2 else FIRST

    def _trouble(self, stop):
        world, choice = self.world, self.random.choice
        database, view = choice(self.developers.views())
        procedure = choice(troubles.PROCEDURES)
        some = [view["name"] for _, view in self.developers.views() if self.random.random() < 0.5]
        grants = {name: choice(["admin", "metadata", "connect", some]) for name in DATABASES}
        # A view that is absent from both lists has really been dropped.
        absences = 1 if procedure == "GET_ELEMENTS" else self.random.randint(1, 6)
        return self._one_of(
            (4, nullcontext),
            (4, self._catalog_trouble, stop),
            (1, troubles.faults, world, "denodo=0.1", self.random.randrange(10**6)),
            (3, troubles.empty_answers, world, procedure, choice([1, 1000])),
            (2, troubles.view_made_again, world, database, view["name"], procedure, absences),
            (1, troubles.hooked, world.denodo, "grants", {"admin": "connect"} | choice([grants, {"a": grants["a"]}])),
        )

    def _catalog_trouble(self, stop):
        world, dice = self.world, Random(self.random.random())
        return self._one_of(
            (1, troubles.faults, world, "purview=0.15", dice.randrange(10**6)),
            (1, troubles.faults, world, "purview=0.35", dice.randrange(10**6)),
            (2, troubles.cancelling, world, stop, dice.choice([0, 1, 2, 3, 5, 8])),
            (
                1,
                troubles.hooked,
                world.purview,
                "before_call",
                lambda call: self.stewards.edit_during_write(call, dice),
            ),
        )

    def _one_of(self, *choices):
        _, trouble, *arguments = self.random.choices(choices, [choice[0] for choice in choices])[0]
        print("  with", trouble.__name__, *(each for each in arguments if isinstance(each, str | int | dict)))
        return trouble(*arguments)

    # Requests and settings

    def _request(self):
        request = self.random.choice([{}, KEEP, KEEP, NIGHTLY, *[self._forced() | NIGHTLY] * 3, *[self._forced()] * 2])
        return request | self.random.choice([{}, {}, {}, {}, {"full": True}, {"moveStrays": not self.is_atlas}])

    def _forced(self):
        """A request to delete, which confirms the databases that really have no view left."""
        emptied = self.developers.databases_without_views()
        return {"forceDeletion": True} | ({"dropDatabases": emptied} if emptied else {})

    def _renames(self):
        """The renames in Denodo that nobody has declared. A view's covers its columns, unless they were renamed too."""
        elements, renames = self.developers.elements(), {}
        new_names = {stem(name): name for name in elements}
        for old in self.catalog.ours("view", "column", "association"):
            new = new_names.get(stem(old), old)
            is_renamed = new.partition("#")[2] != old.partition("#")[2] if view_of(old) else new != old
            if is_renamed and f"{PREFIX}/{database_of(old)}" in self.catalog.guids:
                renames.setdefault(new, {"from": old, "to": new})
        return list(renames.values())

    def _heirs(self, renames):
        """The guid that each new name must have. A column that only the view's twin has is made again."""
        old_names, guids = {pair["to"]: pair["from"] for pair in renames}, self.catalog.guids
        heirs = {}
        for new, old in old_names.items():
            view, _, column = old.partition("#")
            heirs[new] = guids.get(f"{old_names[view]}#{column}") if column and view in old_names else guids[old]
        return heirs

    def _is_renaming(self, heirs):
        is_aside = any("~replaced~" in name for name in self.catalog.guids)
        return is_aside or any(guid not in (None, self.catalog.guids.get(name)) for name, guid in heirs.items())

    def _declare_consumers(self):
        database, consumed = self._consumed
        names = [view["name"] for _, view in self.developers.views() if stem(view["name"]) == stem(consumed["name"])]
        rows = ["database,view,type,qualifiedName", *(f"{database},{name},DataSet,{REPORT}" for name in names)]
        (self.world.folder / "consumers.csv").write_text("\n".join(rows))

    def _scan(self, world):
        world.api("POST", "/atlas/v2/types/typedefs", {"classificationDefs": [{"name": "Personal"}]})
        world.create("DataSet", REPORT)
        if not self.is_atlas:
            world.create("azure_sql_table", TABLE)
