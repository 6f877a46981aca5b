"""Writes the steps that an upsert cannot carry, by calls of their own."""

from collections.abc import Iterable, Sequence
from itertools import count

from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError
from bridge.catalog.writer import calls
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
    def __init__(self, entities: Entities) -> None:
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
            self._write(calls.add_classifications(guid, classifications_json(group)))

    def _link(self, guid: str, relation: Relation) -> None:
        if not isinstance(relation.target, str):
            return  # Its target is yet to be created. The writer comes back to it.
        is_first = self._entities.relationship_type(relation.type_name).ends[0] == relation.end
        link = (relation.type_name, guid, relation.target) if is_first else (relation.type_name, relation.target, guid)
        # The entities at both ends may ask for the same link, in two threads at once.
        if self._drawing.setdefault(link, relation) is not relation:
            return
        try:
            self._write(calls.add_link(*link, dict(relation.attributes)))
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
