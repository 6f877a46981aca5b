"""Turns stewards' classifications and terms into tags.

Only a steward's or a scan's mark is a cause. A mark that a Denodo tag gave is none, or a tag would keep itself alive.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from bridge.analysis.inventory import Inventory
from bridge.analysis.write_back.choice import Cause, Choice, default_tag
from bridge.analysis.write_back.elements import Element
from bridge.mapping.policies import names_tag
from bridge.mapping.rules.propagation import Trait
from bridge.model.curation import MarkKind
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, fold
from bridge.model.names import AssetId
from bridge.model.text import suggestion
from bridge.model.write_back import Addition, Proposal, TagChange
from bridge.planning.ownership import read_record


class TagProposer:
    def __init__(self, inventory: Inventory, choice: Choice, proposal: Proposal) -> None:
        self._inventory, self._choice, self._proposal = inventory, choice, proposal
        self._tags_in_rules: dict[Cause, str] = {}
        for tag, mapping in inventory.rules.tags.items():
            if mapping.classification:
                self._tags_in_rules.setdefault(Cause(MarkKind.CLASSIFICATION, mapping.classification), tag)
            if mapping.term:
                self._tags_in_rules.setdefault(Cause.of_term(mapping.term), tag)
        self._added: dict[str, dict[AssetId, list[Addition]]] = defaultdict(lambda: defaultdict(list))
        self._removed: dict[str, list[AssetId]] = defaultdict(list)
        views = (flow.view for flow in inventory.desired.flows)
        assigned = [tag for view in views for tag in chain(view.tags, *(column.tags for column in view.columns))]
        self._existing = {fold(tag): tag for tag in sorted({*(inventory.estate.tags or ()), *assigned})}
        self._assignments, self._own_assignments = Counter(map(fold, assigned)), Counter[str]()
        self._spellings = dict(self._existing)
        self._propagated: dict[str, set[Cause]] = defaultdict(set)
        self._in_doubt: set[str] = set()
        self._causes_seen: set[Cause] = set()
        if inventory.rules.propagation.is_on:
            self._follow_lineage()

    def _follow_lineage(self) -> None:
        lineage, starts = self._inventory.lineage, defaultdict[Cause, dict[str, str]](dict)
        entities = {name: column.entity for name, column in lineage.columns.items()} | lineage.unread_columns
        for name, entity in entities.items():
            for cause in _stewards_causes(entity) if entity else ():
                starts[cause][name] = name
        for name, marks in lineage.scanned.items():
            for mark in marks:
                starts[Cause(mark.kind, mark.key)][name] = name
        for cause, origins in starts.items():
            if self._is_propagated(cause):
                for name in lineage.graph.arrivals(origins):
                    self._propagated[name].add(cause)
        hidden = (
            name for name, entity in lineage.unread_columns.items() if self._inventory.absence.may_hide(entity.id)
        )
        unread_sources = (
            name
            for name, (flow, column, _) in lineage.columns.items()
            if flow.view.kind == "base" and UNKNOWN in (flow.view.source, column.source_column)
        )
        self._in_doubt = lineage.in_doubt() | lineage.graph.downstream((*hidden, *unread_sources))

    def consider(self, element: Element, journal: Sequence[Addition]) -> None:
        """`journal` has the entries for the tags that were proposed for the element."""
        name = self._inventory.name(element.id)
        own = _stewards_causes(element.entity)
        causes = own | self._propagated.get(name, set())
        self._causes_seen.update(causes, (Cause.parse(entry.cause) for entry in journal))
        wanted = {cause: tag for cause in sorted(causes) if (tag := self._tag_for(cause))}
        if not (wanted or journal):
            return
        if problem := self._obstacle(element):
            self._proposal.skipped.append((name, f"Its tags are not written back, because {problem}."))
            return
        present = set(map(fold, (element.column or element.view).tags))
        by_tag = defaultdict(list)
        for entry in journal:
            by_tag[entry.value].append(entry)
            if entry.value in present:
                self._proposal.additions.add(entry._replace(has_arrived=True))
        self._own_assignments.update(present & by_tag.keys())
        for cause, tag in wanted.items():
            entry = Addition(element.entity.guid, "tag" if cause in own else "propagated tag", fold(tag), str(cause))
            self._spellings.setdefault(fold(tag), tag)
            if fold(tag) not in present:
                self._added[fold(tag)][element.id].append(entry)
            elif fold(tag) in by_tag and all(known.cause != entry.cause for known in by_tag[fold(tag)]):
                self._proposal.additions.add(entry._replace(has_arrived=True))
        for tag in by_tag.keys() - set(map(fold, wanted.values())):
            if tag not in present:
                self._proposal.forgotten.update(entry for entry in by_tag[tag] if entry.has_arrived)
            elif all(self._is_withdrawn(entry, causes) for entry in by_tag[tag]):
                if any(self._may_still_arrive(entry, name) for entry in by_tag[tag]):
                    reason = f'Its tag "{tag}" stays, because it is not known whether that still propagates to it.'
                    self._proposal.skipped.append((name, reason))
                else:
                    self._removed[tag].append(element.id)

    def _tag_for(self, cause: Cause) -> str | None:
        selector = self._choice.selector_for(cause)
        return (selector.tag or self._tags_in_rules.get(cause) or default_tag(cause)) if selector else None

    def _obstacle(self, element: Element) -> str | None:
        if not element.view.tags_complete or self._inventory.estate.tags is None:
            return "Denodo's tags could not be read"
        return None if element.has_writable_name else "its name has a line break"

    def _is_withdrawn(self, entry: Addition, causes: set[Cause]) -> bool:
        cause = Cause.parse(entry.cause)
        return cause not in causes and self._choice.selector_for(cause) is not None

    def _may_still_arrive(self, entry: Addition, name: str) -> bool:
        if not self._inventory.rules.has_file:
            return entry.kind == "propagated tag"
        return name in self._in_doubt and self._is_propagated(Cause.parse(entry.cause))

    def _is_propagated(self, cause: Cause) -> bool:
        propagation = self._inventory.rules.propagation
        return cause.kind is MarkKind.CLASSIFICATION and propagation.covers(Trait("classification", cause.name))

    def _knows_policies_for(self, tag: str) -> bool:
        """An export without policies may just have left them out. It vouches only for a tag that nobody else uses."""
        estate = self._inventory.estate
        is_whole_export = estate.source.may_be_partial and all(gap.code != "statement_unread" for gap in estate.gaps)
        is_only_ours = 0 < self._own_assignments[tag] == self._assignments[tag]
        return estate.policies_complete or (is_whole_export and is_only_ours)

    def finish(self) -> None:
        for selector in (each for each in self._choice.selectors if each.name != "*"):
            names = [cause.name for cause in self._causes_seen if cause.kind is selector.kind]
            if not any(map(selector.pattern.fullmatch, names)):
                reason = f"No steward has put it on a view or a column.{suggestion(selector.name, names)}"
                self._proposal.skipped.append((f"--{selector.kind} {selector.name}", reason))
        estate = self._inventory.estate
        for key in sorted(self._added.keys() | self._removed.keys()):
            tag, added = self._spellings.get(key, key), self._added.get(key, {})
            policies = tuple(policy.name for policy in estate.policies if names_tag(policy, tag))
            # No policy can name a tag that does not exist yet.
            is_known = bool(policies) or key not in self._existing or self._knows_policies_for(key)
            is_left_out = bool(policies or not is_known) and not self._choice.includes_policy_tags
            targets = sorted(added), sorted(self._removed.get(key, ()))
            change = TagChange(tag, key not in self._existing, *targets, policies if is_known else None, is_left_out)
            self._proposal.tags.append(change)
            if not is_left_out:
                self._proposal.additions.update(_entries(added))


def _entries(by_element: Mapping[AssetId, list[Addition]]) -> Iterable[Addition]:
    return (entry for entries in by_element.values() for entry in entries)


def _stewards_causes(entity: Entity) -> set[Cause]:
    record = read_record(entity)
    return {
        Cause.of_term(str(value)) if mark.kind is MarkKind.TERM else Cause(mark.kind, mark.key)
        for mark, value in entity.marks.items()
        if mark.kind in (MarkKind.CLASSIFICATION, MarkKind.TERM) and mark not in record
    }
