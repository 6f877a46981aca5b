"""A view's columns and keys."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from datahub.emitter.mce_builder import make_data_platform_urn, make_schema_field_urn
from datahub.metadata import schema_classes as aspects

from bridge.model.estate import Association, Column, View, ViewRef, fold, or_none
from bridge.outputs.datahub.annotations import NO_TIME, Annotations
from bridge.outputs.datahub.urns import PLATFORM, Urns

_TYPES: dict[str, Any] = {
    "text varchar char nvarchar xml": aspects.StringTypeClass,
    "int integer long bigint smallint float real double decimal numeric": aspects.NumberTypeClass,
    "boolean bit": aspects.BooleanTypeClass,
    "localdate": aspects.DateTypeClass,
    "date time timestamp timestamptz": aspects.TimeTypeClass,  # Denodo's `date` has a time of day.
    "blob": aspects.BytesTypeClass,
}
_TYPE_CLASSES = {name: type_class for names, type_class in _TYPES.items() for name in names.split()}


class Field(NamedTuple):
    column: Column
    description: str | None
    """Denodo's, with its secrets hidden."""
    annotations: Annotations


def schema_aspects(
    name: str, fields: Sequence[Field], foreign_keys: list[aspects.ForeignKeyConstraintClass]
) -> Iterator[Any]:
    """DataHub keeps what people edit in an aspect of its own, which no source's run overwrites."""
    yield aspects.SchemaMetadataClass(
        schemaName=name,
        platform=make_data_platform_urn(PLATFORM),
        version=0,
        hash="",
        platformSchema=aspects.OtherSchemaClass(""),
        fields=list(map(_schema_field, fields)),
        primaryKeys=[field.column.name for field in fields if field.column.primary_key is True] or None,
        foreignKeys=foreign_keys or None,
    )
    edited = [
        aspects.EditableSchemaFieldInfoClass(field.column.name, field.annotations.description)
        for field in fields
        if field.annotations.description
    ]
    if edited:
        yield aspects.EditableSchemaMetadataClass(edited, NO_TIME, NO_TIME)


def _schema_field(field: Field) -> aspects.SchemaFieldClass:
    column, description, annotations = field
    native_type = or_none(column.type) or ""
    # A field has no owners and no custom properties, so this is the nearest place for them.
    properties = {f"{role} {id_}": "" for role, id_ in annotations.owners} | annotations.properties
    return aspects.SchemaFieldClass(
        fieldPath=column.name,
        type=aspects.SchemaFieldDataTypeClass(
            _TYPE_CLASSES.get(fold(native_type).partition("(")[0], aspects.NullTypeClass)()
        ),
        nativeDataType=native_type,
        nullable=column.nullable is not False,
        description=description,
        isPartOfKey=column.primary_key is True,
        globalTags=annotations.tags_aspect(),
        glossaryTerms=annotations.terms_aspect(),
        jsonProps=json.dumps(properties, ensure_ascii=False, sort_keys=True) if properties else None,
    )


def foreign_key(
    association: Association, views: Mapping[ViewRef, View], urns: Urns
) -> tuple[ViewRef, aspects.ForeignKeyConstraintClass] | None:
    """Returns it with the view that holds it. None if its columns or its direction are not known."""
    left, right = association.left.view, association.right.view
    if not (isinstance(association.mappings, str) and association.principal in (left, right)):
        return None
    pairs = [re.split(r"\s*=\s*", pair.strip()) for pair in association.mappings.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        return None
    ends = [
        (ref, [_column_named(pair[side], views.get(ref.folded)) for pair in pairs])
        for side, ref in enumerate((left, right))
    ]
    if not all(all(names) for _, names in ends):
        return None
    (holder, own), (principal, referenced) = ends if association.principal == right else ends[::-1]
    return holder, aspects.ForeignKeyConstraintClass(
        name=association.name,
        foreignFields=[make_schema_field_urn(urns.view(principal), str(name)) for name in referenced],
        sourceFields=[make_schema_field_urn(urns.view(holder), str(name)) for name in own],
        foreignDataset=urns.view(principal),
    )


def _column_named(text: str, view: View | None) -> str | None:
    """A pair may hold an expression, and then names no column."""
    names = [column.name for column in view.columns] if view else []
    name = text.strip('"')
    return name if name in names else next((each for each in names if fold(each) == fold(name)), None)
