"""Lists an asset's descriptions, tags and other marks, each with where it came from."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.planning.column_mapping import MAPPING_MARK
from bridge.planning.ownership import curation_of, propagated_marks, read_record, setting_behind
from metamodel import LINEAGE_ENDS, PROCESS_ENDS

Origin = Literal["source", "tag", "rules", "environment", "lineage", "steward"]
"""`source` is Denodo, or the scanned database. `tag` is a tag in Denodo."""

_BY_SETTING: dict[str, Origin] = {"": "tag", "environment": "environment"}
_PORTALS_FLAG = Mark(MarkKind.CUSTOM, "microsoft_isDescriptionRichText")


class Fact(NamedTuple):
    mark: Mark
    value: MarkValue
    origin: Origin
    upstream: str | None = None
    """If it came down the lineage: the qualified name of the column from which it comes."""

    @property
    def label(self) -> str:
        if self.mark.kind is MarkKind.CONTACT:
            return self.mark.role.lower()
        if self.mark.kind in (MarkKind.ATTRIBUTE, MarkKind.CUSTOM):
            return self.mark.key
        return "tag" if self.origin == "tag" else self.mark.noun


def facts_of(entity: Entity) -> Iterator[Fact]:
    """The descriptions come first. Lineage is left out, and so are the fields that the bridge alone has written."""
    curation, record, propagated = curation_of(entity), read_record(entity), propagated_marks(entity)
    if DESCRIPTION in curation:
        yield Fact(DESCRIPTION, curation[DESCRIPTION], "steward")
    if text := entity.value_of(PLAIN_DESCRIPTION):
        yield Fact(PLAIN_DESCRIPTION, text, "steward" if PLAIN_DESCRIPTION in curation else "source")
    for mark, value in sorted({**entity.marks, **curation}.items(), key=lambda item: _place(item[0])):
        is_lineage = isinstance(value, Relation) and (value.end in LINEAGE_ENDS or value.end in PROCESS_ENDS)
        if is_lineage or mark in (DESCRIPTION, PLAIN_DESCRIPTION, MAPPING_MARK, _PORTALS_FLAG):
            continue
        if mark in curation:
            yield Fact(mark, value, "steward")
        elif mark in propagated:
            yield Fact(mark, value, "lineage", propagated[mark])
        elif mark in record:
            yield Fact(mark, value, _BY_SETTING.get(setting_behind(mark, record), "rules"))


def _place(mark: Mark) -> tuple[int, str]:
    return list(MarkKind).index(mark.kind), mark.key
