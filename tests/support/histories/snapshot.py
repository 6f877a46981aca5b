"""The catalog at one moment, as a set of facts that can be compared with another moment's."""

import json
import re
from functools import cached_property
from typing import NamedTuple

from tests.support.histories.names import stem
from tests.support.world import PREFIX

STEWARDS = re.compile(r"steward\d+")
"""Every text that a steward types has such a word, with a number of its own."""

DESCRIPTIONS = ("description", "userDescription")
LINK_ENDS = ("inputs", "outputs", "dependencies", "views", "datasource", "sinks")
"""The ends from which stewards draw links."""


class Fact(NamedTuple):
    asset: str
    field: str
    """An attribute, a link's end, or one of "text", "label", "classification" and "edge"."""
    value: object

    def by_stems(self):
        return Fact(stem(self.asset), self.field, stem(self.value) if isinstance(self.value, str) else self.value)


def edge(process, source, source_column, sink, sink_column):
    return Fact(process, "edge", f"{source}#{source_column} {sink}#{sink_column}")


def edges_in(process, mapping):
    return {
        edge(process, part["DatasetMapping"]["Source"], pair["Source"], part["DatasetMapping"]["Sink"], pair["Sink"])
        for part in json.loads(mapping or "[]")
        for pair in part["ColumnMapping"]
    }


def targets(entity, end):
    value = (entity.get("relationshipAttributes") or {}).get(end) or entity["attributes"].get(end) or []
    references = value if isinstance(value, list) else [value]
    return [
        each["guid"]
        for each in references
        if "DELETED" not in (each.get("relationshipStatus"), each.get("entityStatus"))
    ]


def facts_of(entity, names):
    """`names` has the qualified name for each guid."""
    name, attributes = names[entity["guid"]], entity["attributes"]
    facts = {Fact(name, key, value) for key, value in attributes.items() if isinstance(value, str | int)}
    # A steward's description may move to the other field, or be joined with another.
    facts |= {Fact(name, "text", word) for key in DESCRIPTIONS for word in STEWARDS.findall(attributes.get(key) or "")}
    facts |= {Fact(name, "label", label) for label in entity.get("labels") or ()}
    own = (each for each in entity.get("classifications") or () if each.get("entityGuid") in (None, entity["guid"]))
    facts |= {Fact(name, "classification", each["typeName"]) for each in own}
    ends = [end for end in LINK_ENDS if (entity["typeName"], end) != ("denodo_datasource", "views")]
    facts |= {Fact(name, end, names[guid]) for end in ends for guid in targets(entity, end) if guid in names}
    return facts | edges_in(name, attributes.get("columnMapping"))


class Snapshot:
    def __init__(self, catalog, earlier_names):
        self.entities = {entity["guid"]: entity for entity in catalog.entities()}
        shown = {guid: entity["attributes"]["qualifiedName"] for guid, entity in self.entities.items()}
        self.names = earlier_names | {guid: name for guid, name in shown.items() if not STEWARDS.search(name)}
        """The last name that a steward did not type, for each guid that there has been."""
        for guid in shown.keys() - self.names.keys():
            self.names[guid] = self.entities[guid]["attributes"]["writtenName"]
        self.guids = {self.names[guid]: guid for guid in self.entities}

    def named(self, name):
        return self.entities[self.guids[name]]

    def collection(self, name):
        return self.named(name).get("collectionId")

    def ours(self, *kinds):
        """The names of the bridge's assets, of these kinds or of all."""
        names = sorted(name for name in self.guids if name.startswith(PREFIX))
        return [name for name in names if not kinds or self.kind(name) in kinds]

    def kind(self, name):
        return self.named(name)["typeName"].removeprefix("denodo_")

    @cached_property
    def facts(self):
        return {fact for entity in self.entities.values() for fact in facts_of(entity, self.names)}

    @cached_property
    def facts_by_stems(self):
        return {fact.by_stems() for fact in self.facts}
