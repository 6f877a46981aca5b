"""Turns a scan into the assets that the catalog should hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.mapping.case_twins import number_twins
from bridge.mapping.desired import clean_and_shorten
from bridge.mapping.elements import Draft
from bridge.mapping.engines import engine_of
from bridge.mapping.marks import Marker
from bridge.mapping.rules.match import Subject
from bridge.mapping.rules.rules import Rules
from bridge.model.asset import Asset, Link, Value
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import UNKNOWN, Unknown
from bridge.model.names import AssetId
from bridge.model.redaction import hide_literals
from bridge.model.scan import Keys, Scan, ScannedTable
from metamodel import Kind

ADDRESS = "jdbcAddress"


class ScannedAssets(NamedTuple):
    assets: list[Asset]
    excluded: set[AssetId]
    """The folded ids of the schemas and tables that the database has, but that get no asset."""
    tables: dict[AssetId, ScannedTable]
    """By folded id."""
    complete_schemas: set[AssetId]
    warnings: list[SyncWarning]


def address_of(scan: Scan) -> str:
    """What the instance's asset records, so that no other database takes its place."""
    location = scan.location
    return str(location if location.port else replace(location, port=engine_of(location.scheme).port or None))


def scanned_assets(
    scan: Scan, prefix: str, rules: Rules, entities: Collection[Entity] = (), *, show_literals: bool = False
) -> ScannedAssets:
    """`entities` are the source's in the catalog. Names that differ only in case keep the numbers that they have."""
    names, marker = _Names(scan, entities), Marker(rules)
    excluded = {names.schema(name).folded for name in scan.excluded}
    excluded |= {names.table(schema.name, name).folded for schema in scan.schemas for name in schema.excluded}
    warnings = [
        SyncWarning(code, names.schema(name).qualified(prefix) if name else None, text)
        for name, code, text, _ in scan.gaps
    ]
    assets = []
    for draft in _drafts(scan, names, show_literals):
        attributes: dict[str, Value] = {name: value for name, value in draft.attributes.items() if value is not UNKNOWN}
        warnings += clean_and_shorten(draft, attributes, prefix)
        assets.append(Asset(draft.id, attributes, draft.links, marker.marks(draft.subject)))
    return ScannedAssets(
        assets,
        excluded,
        {names.table(schema.name, table.name).folded: table for schema in scan.schemas for table in schema.tables},
        {names.schema(schema.name).folded for schema in scan.schemas if schema.is_complete},
        warnings + [SyncWarning(code, None, message) for code, message in marker.problems],
    )


class _Names:
    """Gives each element its id, with a number if a sibling's name differs from its own only in case."""

    def __init__(self, scan: Scan, entities: Iterable[Entity]) -> None:
        self._source = scan.source
        self._stored: dict[tuple[AssetId | None, Kind], list[str]] = defaultdict(list)
        for asset_id in (entity.id for entity in entities):
            self._stored[asset_id.folded.parent, asset_id.kind].append(
                asset_id.detail or asset_id.name or asset_id.schema
            )
        self._spellings: dict[tuple[AssetId, Kind], Mapping[str, str]] = {}
        self._add(AssetId.scanned(scan.source), Kind.SCHEMA, [*scan.excluded, *(each.name for each in scan.schemas)])
        for unread in map(self.schema, scan.excluded):  # A foreign key may lead there.
            self._add(unread, Kind.TABLE, list(map(str, self._stored.get((unread.folded, Kind.TABLE), ()))))
        for schema in scan.schemas:
            self._add(self.schema(schema.name), Kind.TABLE, [*schema.excluded, *(each.name for each in schema.tables)])
            for table in schema.tables:
                table_id, keys = self.table(schema.name, table.name), table.keys or Keys()
                self._add(table_id, Kind.TABLE_COLUMN, [column.name for column in table.columns])
                self._add(table_id, Kind.INDEX, [index.name for index in keys.indexes])
                self._add(table_id, Kind.FOREIGN_KEY, [key.name for key in keys.foreign])

    def _add(self, parent: AssetId, kind: Kind, names: Sequence[str]) -> None:
        spellings = number_twins(names, self._stored.get((parent.folded, kind), ()))
        if numbered := {name: spelling for name, spelling in spellings.items() if type(spelling) is not str}:
            self._spellings[parent, kind] = numbered

    def _spelled(self, parent: AssetId, kind: Kind, name: str) -> str:
        return self._spellings.get((parent, kind), {}).get(name, name)

    def schema(self, name: str) -> AssetId:
        return AssetId.scanned(self._source, self._spelled(AssetId.scanned(self._source), Kind.SCHEMA, name))

    def table(self, schema: str, name: str) -> AssetId:
        parent = self.schema(schema)
        return AssetId(Kind.TABLE, parent.database, self._spelled(parent, Kind.TABLE, name))

    def part(self, table: AssetId, kind: Kind, name: str) -> AssetId:
        return table._replace(kind=kind, detail=self._spelled(table, kind, name))


def _drafts(scan: Scan, names: _Names, show_literals: bool) -> Iterator[Draft]:
    location = scan.location
    attributes: dict[str, Value] = {
        "name": scan.source,
        "rdbms_type": scan.product,
        "hostname": location.host,
        "port": location.port or engine_of(location.scheme).port,
        ADDRESS: address_of(scan),
    }
    yield Draft(AssetId.scanned(scan.source), Subject(("source",), scan.source, scan.source), attributes)
    for schema in scan.schemas:
        subject = Subject(("schema",), f"{scan.source}.{schema.name}", schema.name)
        yield Draft(names.schema(schema.name), subject, {"name": schema.name})
        for table in schema.tables:
            table_id = names.table(schema.name, table.name)
            table_subject = subject._replace(kinds=("table",), name=table.name, view=table.name)
            yield from _table_and_columns(table_id, table_subject, table, names, show_literals)
            yield from _keys(table_id, table_subject, table, names)


def _table_and_columns(
    table_id: AssetId, subject: Subject, table: ScannedTable, names: _Names, show_literals: bool
) -> Iterator[Draft]:
    own = {"name": table.name, "name_path": f"{table_id.schema}.{table.name}", "type": table.type}
    yield Draft(table_id, subject, {**own, "description": table.comment, "comment": table.comment})
    for column in table.columns:
        attributes: dict[str, Value | Unknown] = {
            "name": column.name,
            "description": column.comment,
            "comment": column.comment,
            "data_type": column.type,
            "length": column.length,
            # A default can be a password or a salt.
            "default_value": column.default and hide_literals(column.default, show_harmless=show_literals),
            "isNullable": column.is_nullable,
            "isPrimaryKey": column.name in table.keys.primary if table.keys else UNKNOWN,
        }
        column_subject = subject._replace(kinds=("tablecolumn",), name=column.name)
        yield Draft(names.part(table_id, Kind.TABLE_COLUMN, column.name), column_subject, attributes)


def _keys(table_id: AssetId, subject: Subject, table: ScannedTable, names: _Names) -> Iterator[Draft]:
    """Links have no order, so each description lists the columns in theirs."""

    def columns(of_table: AssetId, column_names: Iterable[str]) -> Link:
        return Link(tuple(names.part(of_table, Kind.TABLE_COLUMN, name) for name in column_names), complete=True)

    keys, known = table.keys or Keys(), {column.name for column in table.columns}
    for index in keys.indexes:
        # An expression can hold a secret.
        listed = ", ".join(name if name in known else "an expression" for name in index.columns)
        yield Draft(
            names.part(table_id, Kind.INDEX, index.name),
            subject._replace(kinds=("index",), name=index.name),
            {"name": index.name, "isUnique": index.is_unique, "description": f"On ({listed})"},
            {"columns": columns(table_id, filter(known.__contains__, index.columns))},
        )
    for key in keys.foreign:
        (own, referenced), other = zip(*key.columns, strict=True), names.table(key.schema, key.table)
        description = f"({', '.join(own)}) references {key.schema}.{key.table} ({', '.join(referenced)})"
        yield Draft(
            names.part(table_id, Kind.FOREIGN_KEY, key.name),
            subject._replace(kinds=("foreignkey",), name=key.name),
            {"name": key.name, "description": description},
            {
                "key_columns": columns(table_id, own),
                "references_table": Link((other,), complete=True),
                "references_columns": columns(other, referenced),
            },
        )
