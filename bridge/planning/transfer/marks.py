"""Turns the marks in a record into the marks that one catalog can hold, and lists the others."""

from collections.abc import Callable, Iterator, Mapping

from bridge.mapping.linking import Candidate
from bridge.model.curation import (
    TERM_END,
    TERM_RELATIONSHIP,
    Classification,
    Contact,
    Mark,
    MarkKind,
    MarkValue,
    Relation,
    describe,
)
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import CONSUMERS, AssetId, Target
from bridge.model.snapshot import (
    Reference,
    SavedClassification,
    SavedEdge,
    SavedLink,
    SavedMarks,
    id_of,
    loaded_type,
)
from bridge.planning.column_mapping import Edge
from bridge.planning.ownership import NOTES
from bridge.planning.transfer.contacts import as_custom_attribute
from bridge.planning.transfer.destination import Destination
from metamodel import LINEAGE_ENDS, PROCESS_ENDS

_NEVER_LOADED = {"qualifiedName", *PROCESS_ENDS, *NOTES}
"""No snapshot has these among its fields, unless someone has edited it."""


class Translator:
    def __init__(
        self,
        destination: Destination,
        targets: Mapping[AssetId, Target],
        relocate: Callable[[AssetId], AssetId],
        code: str,
        *,
        is_copy: bool,
    ) -> None:
        """`targets` has all that can be linked to, by folded id. `code` is for the warnings about what is left out.

        `is_copy` says that the assets get other names, so that another tool's processes have never used them.
        """
        self._is_copy = is_copy
        self._destination, self._targets, self._relocate, self._code = destination, targets, relocate, code
        self.warnings: list[SyncWarning] = []
        self.converted_contacts = 0
        """How many contacts have become custom attributes."""

    def curation(self, owner: AssetId, saved: SavedMarks) -> dict[Mark, MarkValue]:
        """Leaves out the edges."""
        relations = filter(None, (self._relation(owner, link) for link in saved.links))
        return self.marks(owner, saved, is_curation=True) | {relation.mark: relation for relation in relations}

    def marks(self, owner: AssetId, saved: SavedMarks, *, is_curation: bool) -> dict[Mark, MarkValue]:
        """Leaves out the links and the edges."""
        marks: dict[Mark, MarkValue] = {}
        for mark, value in _plain_marks(saved):
            if mark.kind is MarkKind.FIELD and (
                mark.key in _NEVER_LOADED or mark.key not in self._destination.fields[owner.kind]
            ):
                self.leave_out(owner, describe(mark, value), f"a {owner.kind.noun} has no such field in this catalog")
            elif mark in self._destination.undefined:
                self.leave_out(owner, describe(mark, value), "the catalog has no definition for it")
            elif isinstance(value, Contact) and not self._destination.capabilities.has_contacts:
                marks.update([as_custom_attribute(mark, value, is_from_rules=not is_curation)])
                self.converted_contacts += 1
            else:
                marks[mark] = value
        for assignment in saved.terms:
            if guid := self._destination.terms.get(assignment.term):
                term = Relation(TERM_RELATIONSHIP, TERM_END, guid, assignment.attributes, target_name=assignment.term)
                marks[term.mark] = term
            else:
                self.leave_out(owner, f"term: {assignment.term}", "the catalog has no such term")
        return marks

    def target(self, owner: AssetId, link: SavedLink) -> Target | None:
        if isinstance(link.target, str):
            asset_id = self.id_of(link.target)
            target = asset_id and self._targets.get(asset_id.folded)
        else:
            type_name = loaded_type(link.target.type or "", self._destination.metamodel)
            target = self._destination.outside.guids.get(Candidate(type_name, link.target.name))
        if target is None:
            self.leave_out(owner, self.describe(link), "the catalog has no such asset, or the app may not read it")
        return target

    def _relation(self, owner: AssetId, link: SavedLink) -> Relation | None:
        if (target := self.target(owner, link)) is None:
            return None
        if self._is_loop(owner, link, target):
            self.leave_out(owner, self.describe(link), "it would link the asset to itself")
        elif self._is_copy and link.end in LINEAGE_ENDS and not isinstance(link.target, str):
            self.leave_out(owner, self.describe(link), "it is the lineage of another tool's process")
        elif link.type is None or link.type not in self._destination.link_types:
            self.leave_out(owner, self.describe(link), f"the catalog has no links of the type {link.type}")
        else:
            type_name = loaded_type(link.type, self._destination.metamodel)
            return Relation(type_name, link.end, target, link.attributes, target_name=self.name_of(link.target))
        return None

    def _is_loop(self, owner: AssetId, link: SavedLink, target: Target) -> bool:
        """A view that replaces another may have that one as an input."""
        other = self.id_of(link.target)
        if other and self._is_copy and link.end in ("inputs", "inputToProcesses"):
            process, dataset = (owner, other) if link.end == "inputs" else (other, owner)
            return process.detail != CONSUMERS and process.folded.parent == dataset.folded
        return target == self._targets.get(owner.folded)

    def edge(self, saved: SavedEdge) -> Edge:
        return Edge(self.name_of(saved.source), self.name_of(saved.sink), saved.source_column, saved.sink_column)

    def id_of(self, reference: Reference) -> AssetId | None:
        """In the catalog's own spelling, if it has the asset."""
        if not (isinstance(reference, str) and (saved_id := id_of(reference))):
            return None
        asset_id = self._relocate(saved_id)
        entity = self._destination.entities.get(asset_id.folded)
        return entity.id if entity else asset_id

    def name_of(self, reference: Reference) -> str:
        if asset_id := self.id_of(reference):
            return asset_id.qualified(self._destination.prefix)
        return reference if isinstance(reference, str) else reference.name

    def describe(self, link: SavedLink) -> str:
        return f"link ({link.end}): {self.name_of(link.target)}"

    def leave_out(self, owner: AssetId, what: str, reason: str) -> None:
        message = f"Left out, because {reason}: {what}"
        self.warnings.append(SyncWarning(self._code, owner.qualified(self._destination.prefix), message))


def describe_saved(saved: SavedMarks) -> list[str]:
    """One line for each mark, such as `label: gold`."""
    lines = [describe(mark, value) for mark, value in _plain_marks(saved)]
    lines += (f"term: {assignment.term}" for assignment in saved.terms)
    lines += (f"link ({link.end}): {_as_saved(link.target)}" for link in saved.links)
    return lines + list(map(describe_edge, saved.edges))


def describe_edge(edge: SavedEdge) -> str:
    return f"edge: {_as_saved(edge.source)}#{edge.source_column} to {_as_saved(edge.sink)}#{edge.sink_column}"


def _as_saved(reference: Reference) -> str:
    return reference if isinstance(reference, str) else reference.name


def _plain_marks(saved: SavedMarks) -> Iterator[tuple[Mark, MarkValue]]:
    """Those that point at no other entity."""
    for kind, values in (
        (MarkKind.FIELD, saved.fields),
        (MarkKind.ATTRIBUTE, saved.managed_attributes),
        (MarkKind.CUSTOM, saved.custom_attributes),
    ):
        yield from ((Mark(kind, name), value) for name, value in values.items() if value is not None)
    for label in saved.labels:
        yield Mark(MarkKind.LABEL, fold(label)), label
    for classification in saved.classifications:
        yield Mark(MarkKind.CLASSIFICATION, classification.name), _classification(classification)
    for contact in saved.contacts:
        yield Mark(MarkKind.CONTACT, f"{contact.role}:{fold(contact.id)}"), Contact(contact.id, contact.info)


def _classification(saved: SavedClassification) -> Classification:
    """Atlas propagates a classification unless it is told not to."""
    optional = {"attributes": saved.attributes, "validityPeriods": list(saved.validity_periods)}
    settings = {"propagate": saved.propagates} | {key: value for key, value in optional.items() if value}
    return Classification(saved.name, settings)
