"""Compares each view and column in Denodo with the stewards' work on its asset."""

from collections import defaultdict
from collections.abc import Iterable

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import ReportQuery
from bridge.analysis.write_back.choice import Choice
from bridge.analysis.write_back.descriptions import DescriptionProposer
from bridge.analysis.write_back.elements import elements
from bridge.analysis.write_back.tags import TagProposer
from bridge.model.write_back import Addition, Proposal


def propose(inventory: Inventory, scope: ReportQuery, choice: Choice, journal: Iterable[Addition]) -> Proposal:
    tag_entries, description_entries = defaultdict[str, list[Addition]](list), defaultdict[str, list[Addition]](list)
    for entry in journal:
        (description_entries if entry.kind == "description" else tag_entries)[entry.guid].append(entry)
    proposal = Proposal([], [], [], set(), set())
    tags, descriptions = TagProposer(inventory, choice, proposal), DescriptionProposer(inventory, proposal)
    for element in elements(inventory, scope):
        tags.consider(element, tag_entries.get(element.entity.guid, ()))
        if choice.descriptions:
            descriptions.consider(element, description_entries.get(element.entity.guid, ()))
    tags.finish()
    descriptions.finish()
    return proposal
