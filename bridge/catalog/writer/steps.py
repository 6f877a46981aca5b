"""Writes the steps that an upsert cannot carry, by calls of their own."""

from collections.abc import Iterable, Sequence
from itertools import count

from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError
from bridge.catalog.writer import calls
from bridge.catalog.writer.optional_parts import OptionalParts, Part
from bridge.catalog.writer.payload import classifications_json, managed_attributes_json
from bridge.model.curation import MarkKind, Relation
from bridge.planning.marks import Step

_ALREADY_LINKED = "409-00-004"


def group_steps(steps: Iterable[Step]) -> list[list[Step]]:
    """One group for each call. Removals go first, to make room."""
    groups: dict[tuple[bool, MarkKind, int], list[Step]] = {}
    numbers = count(1)
    for step in steps:
        kind, is_addition = step.mark.kind, step.after is not None
        can_share = kind in (MarkKind.LABEL, MarkKind.ATTRIBUTE) or (kind is MarkKind.CLASSIFICATION and is_addition)
        # A steward's mark goes alone, so that a refusal costs no other.
        number = 0 if can_share and not step.for_stewards else next(numbers)
        groups.setdefault((is_addition, kind, number), []).append(step)
    return [groups[key] for key in sorted(groups)]


class StepWriter:
    def __init__(self, entities: Entities, parts: OptionalParts | None = None) -> None:
        self._parts = parts or OptionalParts()
        self._entities = entities
        self._write = entities.http.write
        self._drawing: dict[tuple[str, str, str], object] = {}

    def write(self, guid: str, group: Sequence[Step]) -> None:
        step = group[0]
        if isinstance(step.after, Relation):
            self._link(guid, step.after)
        elif isinstance(step.before, Relation):
            self.unlink(guid, step.before)
        elif step.mark.kind is MarkKind.LABEL:
            call = calls.remove_labels if step.after is None else calls.add_labels
            self._write(call(guid, [label.after or label.before for label in group]))
        elif step.mark.kind is MarkKind.ATTRIBUTE:
            attribute_call = calls.remove_managed_attributes if step.after is None else calls.set_managed_attributes
            self._write(attribute_call(guid, managed_attributes_json(group)))
        elif step.after is None:
            self._write(calls.remove_classification(guid, step.mark.key))
        else:
            self._classify(guid, group)

    def _classify(self, guid: str, steps: Sequence[Step]) -> None:
        used, omitted = {Part.PROPAGATE}, self._parts.refused
        try:
            self._write(calls.add_classifications(guid, classifications_json(steps, omitted)))
        except CatalogError as error:
            if not (fewer := next(self._parts.to_omit_after(error.http_status, used, omitted), None)):
                raise
            self._write(calls.add_classifications(guid, classifications_json(steps, omitted := fewer)))
        self._parts.note_success(used, omitted)

    def _link(self, guid: str, relation: Relation) -> None:
        if not isinstance(relation.target, str):
            return  # Its target is yet to be created. The writer comes back to it.
        definition = self._entities.relationship_type(relation.type_name)
        is_first = definition.ends[0] == relation.end
        link = (relation.type_name, guid, relation.target) if is_first else (relation.type_name, relation.target, guid)
        # The entities at both ends may ask for the same link, in two threads at once.
        if self._drawing.setdefault(link, relation) is not relation:
            return
        first, second = (
            {"guid": end, "typeName": self._entities.type_names.get(end, end_type)}
            for end, end_type in zip(link[1:], definition.end_types, strict=True)
        )
        try:
            self._write(calls.add_link(relation.type_name, first, second, dict(relation.attributes)))
        except CatalogError as error:
            if _ALREADY_LINKED not in error.cause:
                del self._drawing[link]
                raise

    def unlink(self, guid: str, relation: Relation) -> None:
        relations = [relation]
        if relation.guid is None:
            # Purview may show a process's ends without their relationships' guids. The other end has them.
            others = self._entities.current([str(relation.target)]).values()
            back = (link for other in others for link in other.relations)
            relations = [link for link in back if (link.type_name, link.target) == (relation.type_name, guid)]
        try:
            for link in relations:
                self._write(calls.remove_link(link.guid or ""))
        except CatalogError as error:
            if error.http_status != 404:  # It is gone already.
                raise
