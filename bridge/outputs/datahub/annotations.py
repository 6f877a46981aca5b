"""Gathers what an asset has beside its structure: from Denodo's tags, from the rules and from stewards."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from datahub.metadata import schema_classes as aspects

from bridge.model.asset import Asset
from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, MarkKind
from bridge.model.estate import fold
from bridge.model.snapshot import SavedAsset, SavedMarks
from bridge.outputs.datahub.urns import named_urn
from bridge.planning.merging import join_texts

NO_TIME = aspects.AuditStampClass(time=0, actor="urn:li:corpuser:unknown")
"""Without a time, an unchanged estate gives the same file."""

_OWNERSHIP_TYPES = {
    "Owner": aspects.OwnershipTypeClass.BUSINESS_OWNER,
    "Expert": aspects.OwnershipTypeClass.DATA_STEWARD,
}


@dataclass
class Annotations:
    tags: set[str] = field(default_factory=set)
    """Labels and classifications are both tags in DataHub."""
    terms: set[str] = field(default_factory=set)
    owners: set[tuple[str, str]] = field(default_factory=set)
    """Each is a role and an id."""
    properties: dict[str, str] = field(default_factory=dict)
    description: str | None = None
    """A steward's."""

    def tags_aspect(self) -> aspects.GlobalTagsClass | None:
        tags = [aspects.TagAssociationClass(named_urn("tag", name)) for name in sorted(self.tags)]
        return aspects.GlobalTagsClass(tags) if tags else None

    def terms_aspect(self) -> aspects.GlossaryTermsClass | None:
        terms = [aspects.GlossaryTermAssociationClass(named_urn("glossaryTerm", name)) for name in sorted(self.terms)]
        return aspects.GlossaryTermsClass(terms, NO_TIME) if terms else None

    def aspects(self) -> Iterator[Any]:
        """For a dataset or a container. One that would be empty is left out, so that it wipes nothing in DataHub."""
        owners = [
            aspects.OwnerClass(named_urn("corpuser", id_), _OWNERSHIP_TYPES.get(role, aspects.OwnershipTypeClass.NONE))
            for role, id_ in sorted(self.owners)
        ]
        ownership = aspects.OwnershipClass(owners, lastModified=NO_TIME) if owners else None
        return filter(None, (self.tags_aspect(), self.terms_aspect(), ownership))


def annotations_of(asset: Asset, saved: SavedAsset | None, tag_names: Mapping[str, str]) -> Annotations:
    """`tag_names` has Denodo's name for each tag, by its folded label. DataHub can hold the name itself."""
    found = Annotations()
    for mark, given in asset.marks.given.items() if asset.marks else ():
        if mark.kind is MarkKind.CONTACT:
            found.owners.add((mark.role, given.value))
        elif mark.kind is MarkKind.ATTRIBUTE:
            found.properties[mark.key] = given.value
        elif mark.kind is MarkKind.TERM:
            found.terms.add(given.value)
        else:
            found.tags.add(tag_names.get(mark.key, given.value) if mark.kind is MarkKind.LABEL else given.value)
    if saved:
        # Only a sync propagates marks, so these are taken from the catalog too.
        for origin in saved.synced.origins:
            name = tag_names.get(origin.name, origin.name) if origin.kind is MarkKind.LABEL else origin.name
            (found.terms if origin.kind is MarkKind.TERM else found.tags).add(name)
        _add_curation(found, saved.curation, asset, tag_names)
    return found


def _add_curation(found: Annotations, curation: SavedMarks, asset: Asset, tag_names: Mapping[str, str]) -> None:
    found.tags |= {tag_names.get(fold(label), label) for label in curation.labels}
    found.tags |= {classification.name for classification in curation.classifications}
    found.terms |= {assignment.term for assignment in curation.terms}
    found.owners |= {(contact.role, contact.id) for contact in curation.contacts}
    fields = dict(curation.fields)
    for text in filter(None, (fields.pop(mark.key, None) for mark in (DESCRIPTION, PLAIN_DESCRIPTION))):
        if text != asset.attributes.get("description"):
            found.description = join_texts(found.description, str(text))
    if owner := fields.pop("owner", None):
        found.owners.add(("Owner", str(owner)))
    values = fields | curation.managed_attributes | curation.custom_attributes
    values |= {
        f"{each.name}.{key}": value for each in curation.classifications for key, value in each.attributes.items()
    }
    values |= {f"{contact.role} {contact.id}": contact.info for contact in curation.contacts if contact.info}
    for name, value in values.items():
        found.properties[name] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
