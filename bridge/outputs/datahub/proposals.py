"""Turns the desired assets, and any curation, into change proposals: a container for each database, and its views."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from datahub.emitter.mce_builder import make_data_platform_urn, make_dataplatform_instance_urn
from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal
from datahub.metadata import schema_classes as aspects

from bridge.mapping.desired import Desired
from bridge.mapping.marks import label_of
from bridge.model.asset import Asset
from bridge.model.errors import SyncWarning
from bridge.model.estate import View, ViewRef, fold
from bridge.model.names import CONSUMERS, AssetId
from bridge.model.request import SyncRequest
from bridge.model.snapshot import Record, SavedAsset, SavedDefinition, SavedGlossary, SavedMarks, SavedTerm
from bridge.outputs.datahub.annotations import NO_TIME, Annotations, annotations_of
from bridge.outputs.datahub.lineage import Upstreams
from bridge.outputs.datahub.schema import Field, foreign_key, schema_aspects
from bridge.outputs.datahub.urns import PLATFORM, Urns, named_urn
from bridge.planning.transfer.marks import describe_saved
from metamodel import Kind


class Proposals:
    def __init__(self, desired: Desired, records: Iterable[Record], urns: Urns, request: SyncRequest) -> None:
        self._desired, self._urns, self._request = desired, urns, request
        self.saved_databases: set[str] = set()
        """The names of those that the records have."""
        self._assets = {asset.id: asset for asset in desired.assets}
        self._views = {ViewRef(flow.id.database, flow.id.name): flow.view for flow in desired.flows}
        self._refs = {ref.folded: ref for ref in self._views}
        self._tag_names = {fold(label_of(tag)): tag for view in self._views.values() for tag in sorted(view.all_tags)}
        self._saved: dict[AssetId, SavedAsset] = {}
        """By folded id, the records whose marks are not in a proposal yet."""
        self._processes: dict[AssetId, list[AssetId]] = defaultdict(list)
        self._context: dict[tuple[str, str], SavedDefinition | SavedGlossary | SavedTerm] = {}
        self._used = Annotations()
        self.warnings: list[SyncWarning] = []
        for record in records:
            if isinstance(record, SavedAsset) and record.kind is Kind.DATABASE:
                self.saved_databases.add(record.id.database)
            if isinstance(record, SavedDefinition | SavedGlossary | SavedTerm):
                self._context[record.record, record.name] = record
            elif isinstance(record, SavedAsset) and (record.is_curated or record.synced.origins):
                self._saved[asset_id := record.id.folded] = record
                if record.kind is Kind.PROCESS and asset_id.detail != CONSUMERS:
                    self._processes[asset_id._replace(kind=Kind.VIEW, detail="")].append(asset_id)

    def __iter__(self) -> Iterator[Proposal]:
        """`warnings` is complete after the last one."""
        platform = aspects.DataPlatformInfoClass(PLATFORM, aspects.PlatformTypeClass.QUERY_ENGINE, ".", "Denodo")
        yield Proposal(entityUrn=make_data_platform_urn(PLATFORM), aspect=platform)
        foreign_keys = self._foreign_keys()
        for asset in self._desired.assets:
            if asset.id.kind is Kind.DATABASE:
                yield from Proposal.construct_many(self._urns.database(asset.id.database), list(self._database(asset)))
            elif asset.id.kind is Kind.VIEW:
                ref = ViewRef(asset.id.database, asset.id.name)
                view_aspects = self._view(asset, ref, self._views[ref], foreign_keys[ref.folded])
                yield from Proposal.construct_many(self._urns.view(ref), list(view_aspects))
        yield from self._tags()
        yield from self._terms()
        for asset_id, record in self._saved.items():
            if self._request.asks_for(asset_id.database):
                self._leave_out(record.id, record.curation)

    def _common(self, sub_type: str) -> Iterator[Any]:
        instance = self._urns.instance and make_dataplatform_instance_urn(PLATFORM, self._urns.instance)
        yield aspects.DataPlatformInstanceClass(make_data_platform_urn(PLATFORM), instance)
        yield aspects.SubTypesClass([sub_type])
        yield aspects.StatusClass(removed=False)

    def _database(self, asset: Asset) -> Iterator[Any]:
        annotations = self._annotations(asset)
        yield aspects.ContainerPropertiesClass(
            asset.id.database, annotations.properties, description=_text(asset, "description"), env=self._urns.env
        )
        if annotations.description:
            yield aspects.EditableContainerPropertiesClass(annotations.description)
        yield from (*self._common("Database"), *annotations.aspects())

    def _view(self, asset: Asset, ref: ViewRef, view: View, foreign_keys: list[Any]) -> Iterator[Any]:
        upstreams = Upstreams(ref, view, self._urns)
        for owner in (asset.id.folded, *self._processes[asset.id.folded]):
            if record := self._saved.get(owner):
                self._saved[owner] = record.model_copy(
                    update={"curation": upstreams.add_drawn(record.curation, self._refs)}
                )
        annotations = self._annotations(asset)
        own = {name: text for name in ("viewType", "folder") if (text := _text(asset, name))}
        yield aspects.DatasetPropertiesClass(
            customProperties=own | annotations.properties,
            externalUrl=_text(asset, "catalogURL"),
            name=view.name,
            qualifiedName=".".join(ref),
            description=_text(asset, "description"),
        )
        if annotations.description:
            yield aspects.EditableDatasetPropertiesClass(NO_TIME, NO_TIME, description=annotations.description)
        yield aspects.ContainerClass(self._urns.database(ref.database))
        yield from (*self._common("View"), *annotations.aspects())

        columns = [
            (column, self._assets[asset.id._replace(kind=Kind.COLUMN, detail=column.name)]) for column in view.columns
        ]
        if columns:
            fields = [Field(column, _text(each, "description"), self._annotations(each)) for column, each in columns]
            yield from schema_aspects(".".join(ref), fields, foreign_keys)
        if upstreams.problem:
            self._warn("source_not_named", asset.id, f"Its table or file is not linked, because {upstreams.problem}.")
        # The aspect replaces the one in DataHub, so a list that may be incomplete is not sent.
        if not view.inputs_complete:
            self._warn("lineage_unread", asset.id, "Its inputs could not all be read, so its lineage is left out.")
        elif lineage := upstreams.aspect({column.name: each.attributes.get("expression") for column, each in columns}):
            yield lineage

    def _annotations(self, asset: Asset) -> Annotations:
        record = self._saved.pop(asset.id.folded, None)
        if record:
            self._leave_out(asset.id, SavedMarks(links=record.curation.links, edges=record.curation.edges))
        annotations = annotations_of(asset, record, self._tag_names)
        self._used.tags |= annotations.tags
        self._used.terms |= annotations.terms
        return annotations

    def _foreign_keys(self) -> dict[ViewRef, list[Any]]:
        keys, views = defaultdict(list), {ref.folded: view for ref, view in self._views.items()}
        for database in self._desired.estate.databases:
            for association in (each for each in database.associations if each.foreign_key is True):
                if found := foreign_key(association, views, self._urns):
                    keys[found[0].folded].append(found[1])
                else:
                    asset_id = AssetId(Kind.ASSOCIATION, database.name, association.name)
                    self._warn(
                        "not_exported", asset_id, "It is left out, because its two lists of columns are not known."
                    )
        return keys

    def _tags(self) -> Iterator[Proposal]:
        for name in sorted(self._used.tags):
            definition = self._context.get(("definition", name))
            description = definition.description if isinstance(definition, SavedDefinition) else None
            yield Proposal(entityUrn=named_urn("tag", name), aspect=aspects.TagPropertiesClass(name, description))

    def _terms(self) -> Iterator[Proposal]:
        """A term that only the rules name has no record, so all that is known of it is in its name."""
        glossaries: dict[str, None] = {}
        for name in sorted(self._used.terms):
            short_name, _, glossary = name.rpartition("@")
            term = self._context.get(("term", name))
            if not isinstance(term, SavedTerm):
                term = SavedTerm(record="term", name=name, glossary=glossary, fields={"name": short_name})
            glossaries[term.glossary] = None
            title, definition, properties = _glossary_texts(term)
            properties |= {"parent": term.parent} if term.parent else {}
            info = aspects.GlossaryTermInfoClass(
                definition, "INTERNAL", properties, name=title, parentNode=named_urn("glossaryNode", term.glossary)
            )
            yield Proposal(entityUrn=named_urn("glossaryTerm", name), aspect=info)
        for name in sorted(glossaries):
            record = self._context.get(("glossary", name))
            title, definition, properties = (
                _glossary_texts(record) if isinstance(record, SavedGlossary) else (name, "", {})
            )
            node = aspects.GlossaryNodeInfoClass(definition, properties, name=title)
            yield Proposal(entityUrn=named_urn("glossaryNode", name), aspect=node)

    def _leave_out(self, asset_id: AssetId, curation: SavedMarks) -> None:
        if lines := describe_saved(curation):
            self._warn("not_exported", asset_id, f"This curation has no place in the file: {'; '.join(lines)}")

    def _warn(self, code: str, asset_id: AssetId, message: str) -> None:
        self.warnings.append(SyncWarning(code, asset_id.qualified(self._desired.prefix), message))


def _text(asset: Asset, attribute: str) -> str | None:
    value = asset.attributes.get(attribute)
    return None if value is None else str(value)


def _glossary_texts(record: SavedGlossary | SavedTerm) -> tuple[str, str, dict[str, str]]:
    """Its name, its definition, and its other fields."""
    fields = {name: str(value) for name, value in record.fields.items()}
    definition = fields.pop("longDescription", None) or fields.pop("shortDescription", "")
    return fields.pop("name", None) or record.name, definition, fields
