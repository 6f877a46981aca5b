"""The stewards of a history. They note each piece of their work as a fact, by the stems of its names."""

import itertools
import json
from collections import Counter

from metamodel import Kind
from tests.support.histories.names import database_of, stem, view_of
from tests.support.histories.snapshot import DESCRIPTIONS, STEWARDS, Fact, edge, targets
from tests.support.world import PREFIX, is_upsert

CLASSIFICATION = "Reviewed"
_NOTES = {
    *("formatVersion", "jdbcAddress", "postgresqlAddress", "formerCollections", "formerNames", "pendingRenames"),
    *("lineageCache", "linkedInputs", "linkedOutputs", "sourceDigest", "columnMapping", "propagatedFrom"),
}
"""The attributes in which nobody types: the bridge's notes, and the mapping, in which stewards draw."""

FLAGS = {"nullable": False, "isPrimaryKey": True, "isForeignKey": False, "isInvalid": True}
"""A history's Denodo always has the other value."""
FIRST_NUMBER = 1000
"""A number that a steward types is at least this."""

_LINKS = {
    "inputs": ("dataset_process_inputs", "process", "view"),
    "outputs": ("process_dataset_outputs", "process", "view"),
    "dependencies": ("denodo_view_dependency", "view", "view"),
    "views": ("denodo_view_association", "association", "view"),
    "datasource": ("denodo_datasource_view", "view", "datasource"),
    "sinks": ("direct_lineage_dataset_dataset", "view", "view"),
}
"""By the end from which it is drawn: a link's type, the kind that has that end, and the target's kind."""


class Stewards:
    def __init__(self, history):
        self.history, self.world, self.random = history, history.world, history.random
        self.work = set()
        """What must be in the catalog now."""
        self.ever = set()
        self.placed = set()
        """Each stem that a steward has moved, with the collection."""
        self.collections = [] if self.world.purview.quirks.is_atlas else [self.world.purview.root_collection]
        self._numbers = itertools.count(FIRST_NUMBER)
        self.world.api("POST", "/atlas/v2/types/typedefs", {"classificationDefs": [{"name": CLASSIFICATION}]})

    @property
    def catalog(self):
        return self.history.catalog

    # Events

    def describe(self):
        self._type(self._choose(), self.random.choice(DESCRIPTIONS))

    def edit_field(self):
        name = self._choose()
        declared = sorted(Kind(self.catalog.kind(name)).declared.attributes.keys() - _NOTES)
        self._type(name, self.random.choice(["owner", "displayName", "name", *declared]))

    def edit_twins(self):
        """Types in the same field of an old asset and of its twin."""
        names = self.catalog.ours()
        if twins := [(old, new) for old, new in itertools.combinations(names, 2) if stem(old) == stem(new)]:
            field = self.random.choice([*DESCRIPTIONS, "owner", "name"])
            for name in self.random.choice(twins):
                self._type(name, field)

    def edit_qualified_name(self):
        name, word = self._choose(), self._word()
        print("editing the qualified name of", name)
        self._put(self.catalog.guids[name], "qualifiedName", self.random.choice([word, f"{name}_{word}"]))

    def label(self):
        self._label(self._choose())

    def classify(self):
        name = self._choose()
        if (fact := Fact(name, "classification", CLASSIFICATION)) not in self.catalog.facts:
            body = [{"typeName": CLASSIFICATION, "propagate": False}]
            self.world.api("POST", f"/atlas/v2/entity/guid/{self.catalog.guids[name]}/classifications", body)
            self._note(fact)

    def draw_link(self):
        end = self.random.choice([end for end in _LINKS if end != "sinks" or self.collections])
        _, kind, target_kind = _LINKS[end]
        if (name := self._choose(kind)) and (target := self._choose(target_kind)):
            self._link(name, end, target)

    def draw_edge(self):
        """From an input that the process has, or from one that the steward draws first."""
        catalog = self.catalog
        if not (processes := [name for name in catalog.ours("process") if name == f"{view_of(name)}/lineage"]):
            return
        process = self.random.choice(processes)
        inputs = [catalog.names[guid] for guid in targets(catalog.named(process), "inputs")]
        inputs = sorted(name for name in inputs if name.startswith(PREFIX))
        source, sink = self.random.choice([*inputs, self._choose("view")]), view_of(process)
        columns = [[name for name in catalog.ours("column") if view_of(name) == view] for view in (source, sink)]
        if not all(columns):
            return
        source_column, sink_column = (self.random.choice(names).partition("#")[2] for names in columns)
        fact = edge(process, source, source_column, sink, sink_column)
        if self._is_new(fact) and (source in inputs or self._link(process, "inputs", source)):
            mapping = json.loads(catalog.named(process)["attributes"].get("columnMapping") or "[]")
            pairs = [{"Source": source_column, "Sink": sink_column}]
            mapping.append({"DatasetMapping": {"Source": source, "Sink": sink}, "ColumnMapping": pairs})
            self._put(catalog.guids[process], "columnMapping", json.dumps(mapping))
            self._note(fact)

    def move(self):
        """A database or view goes with all its parts, or any asset goes alone."""
        if not self.collections:
            return
        if len(self.collections) < 3:
            self.collections.append(self.world.purview.add_collection(self._word()))
        name = self._choose(*self.random.choice([["db"], ["db"], ["view"], ["view"], ["view"], []]))
        parts = [part for part in self.catalog.ours() if name in (view_of(part), f"{PREFIX}/{database_of(part)}")]
        if name:
            self._move([name, *(parts if self.random.random() < 0.8 else ())], self.random.choice(self.collections[1:]))

    def give_databases_collections(self):
        for database in self.catalog.ours("db") if self.collections else ():
            self.collections.append(self.world.purview.add_collection(self._word()))
            parts = [name for name in self.catalog.ours() if database_of(name) == database_of(database)]
            self._move(parts, self.collections[-1])

    def remove_collection(self):
        """An empty one goes first, such as that of a deleted database."""
        if below_root := self.collections[1:]:
            used = set(map(self.catalog.collection, self.catalog.guids))
            lost = self.random.choice([each for each in below_root if each not in used] or below_root)
            self.collections.remove(lost)
            if inside := [name for name in self.catalog.guids if self.catalog.collection(name) == lost]:
                self._move(inside, self.random.choice(self.collections))
            self.world.purview.remove_collection(lost)

    def edit_during_write(self, call, random):
        """Works on an asset just before the bridge writes it, or on another."""
        if is_upsert(call) and random.random() < 0.25:
            sent = [self.catalog.names.get(entity.get("guid")) for entity in call.body["entities"]]
            if name := random.choice([*sent, *random.sample(self.catalog.ours(), 1)]):
                status, reply = self.world.purview.call("GET", f"/atlas/v2/entity/guid/{self.catalog.guids[name]}")
                if status == 200 and reply["entity"]["status"] == "ACTIVE":
                    self._label(name)

    def _choose(self, *kinds):
        """Each kind gets attention, and so does what is at risk: an asset that is obsolete, or a twin."""
        names = self.catalog.ours(*kinds)
        elements, stems = self.history.developers.elements(), Counter(map(stem, names))
        of_kind = Counter(map(self.catalog.kind, names))
        weights = [
            (0.2 if name == PREFIX else 4 if name not in elements or stems[stem(name)] > 1 else 1)
            / of_kind[self.catalog.kind(name)] ** 0.5
            for name in names
        ]
        return self.random.choices(names, weights)[0] if names else None

    def _type(self, name, field):
        stored = self.catalog.named(name)["attributes"].get(field)
        value = FLAGS.get(field, next(self._numbers) if field == "position" else self._word())
        self._put(self.catalog.guids[name], field, value)
        if field in DESCRIPTIONS:
            self.work -= {Fact(stem(name), "text", word) for word in STEWARDS.findall(stored or "")}
        else:
            self.work.discard(Fact(stem(name), field, stored))
        self._note(Fact(name, "text" if field in DESCRIPTIONS else field, value))

    def _label(self, name):
        word = self._word()
        self.world.api("PUT", f"/atlas/v2/entity/guid/{self.catalog.guids[name]}/labels", [word])
        self._note(Fact(name, "label", word))

    def _link(self, name, end, target):
        """False if the link makes no sense, or is not the steward's alone."""
        fact, type_name = Fact(name, end, target), _LINKS[end][0]
        is_loop = stem(target) == stem(view_of(name) or name)
        has_one = end == "datasource" and (
            self.catalog.named(name)["attributes"]["viewType"] != "derived"
            or any(other[:2] == (stem(name), end) for other in self.ever)
        )
        if is_loop or has_one or not self._is_new(fact):
            return False
        is_first = self.world.api("GET", f"/atlas/v2/types/relationshipdef/name/{type_name}")["endDef1"]["name"] == end
        first, second = (
            {"guid": self.catalog.guids[each]} for each in ((name, target) if is_first else (target, name))
        )
        self.world.api("POST", "/atlas/v2/relationship", {"typeName": type_name, "end1": first, "end2": second})
        self._note(fact)
        return True

    def _is_new(self, fact):
        return all(fact.by_stems() not in facts for facts in (self.history.denodos_ever, self.catalog.facts_by_stems))

    def _move(self, names, collection):
        guids = [self.catalog.guids[name] for name in dict.fromkeys(names)]
        self.world.api("POST", f"/entity/moveTo?collectionId={collection}", {"entityGuids": guids})
        print("moved to", collection, *names)
        self.placed |= {(stem(name), collection) for name in names}

    def _put(self, guid, field, value):
        self.world.api("PUT", f"/atlas/v2/entity/guid/{guid}?name={field}", value)

    def _note(self, fact):
        self.work.add(fact.by_stems())
        self.ever.add(fact.by_stems())

    def _word(self):
        return f"steward{next(self._numbers)}"
