"""Reads the columns that scans found in other tools' tables and files."""

from collections.abc import Collection, Iterator, Set
from dataclasses import replace

from bridge.catalog.entities import Detail, Entities
from bridge.model.curation import Mark, MarkKind
from bridge.model.entity import Entity
from bridge.planning.existing import Outside, Schema
from metamodel import Kind

_COLUMN_ENDS = ("columns", "table_columns", "view_columns")


def with_schemas(entities: Entities, outside: Outside, datasets: Set[str], *, with_marks: bool) -> Outside:
    """Adds the columns of these tables and files. `with_marks` also reads the columns' labels and classifications."""
    marks: dict[str, tuple[Mark, ...]] = {}

    def read(guids: Set[str]) -> Iterator[tuple[str, Entity]]:
        detail = Detail.FULL_WITH_COLUMNS if with_marks else Detail.FULL
        for entity in entities.by_guid(sorted(guids), detail, forbidden=set()):
            marks[entity.guid] = _marks_of(entity)
            if entity.guid in guids:
                yield entity.guid, entity

    tables = dict(read(datasets))
    # A file's columns belong to an entity of their own.
    links = ((guid, link) for guid, entity in tables.items() for link in entity.relations)
    holder_guids = {guid: str(link.target) for guid, link in links if link.end == "tabular_schema"}
    holders = dict(read(set(holder_guids.values())))
    columns_by_dataset, unread = {}, set()
    for guid in datasets:
        owner = holders.get(holder_guids[guid]) if guid in holder_guids else tables.get(guid)
        relations = owner.relations if owner else ()
        columns = {link.target_name: str(link.target) for link in relations if link.end in _COLUMN_ENDS}
        if owner is None or not all(columns):
            unread.add(guid)
        elif columns:
            columns_by_dataset[guid] = columns
    if with_marks:
        not_brought = {guid for columns in columns_by_dataset.values() for guid in columns.values()} - marks.keys()
        for column in entities.by_guid(sorted(not_brought), Detail.BARE, forbidden=set()):
            marks[column.guid] = _marks_of(column)

    def schema(columns: dict[str, str]) -> Schema:
        if not all(guid in marks for guid in columns.values()):
            return Schema(columns)
        return Schema(columns, {name: marks[guid] for name, guid in columns.items() if marks[guid]})

    schemas = {guid: schema(columns) for guid, columns in columns_by_dataset.items()}
    jobs = {guid: linked_jobs(entities, table) for guid, table in tables.items()}
    return replace(outside, schemas=schemas, unread_schemas=frozenset(unread), jobs=jobs)


def linked_jobs(entities: Entities, dataset: Entity) -> Collection[str]:
    job_type = entities.metamodel.type_name(Kind.JOB)
    return tuple(str(link.target) for link in dataset.relations if link.target_type == job_type)


def _marks_of(entity: Entity) -> tuple[Mark, ...]:
    return tuple(mark for mark in entity.marks if mark.kind in (MarkKind.LABEL, MarkKind.CLASSIFICATION))
