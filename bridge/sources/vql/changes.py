"""What differs between two exports."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from bridge.model.estate import UNKNOWN, Association, BaseViewSource, Column, DataSource, View, ViewRef, fold
from bridge.model.redaction import clean_attribute
from bridge.sources.vql.export import Export

Facts = Mapping[str, object]
QUERY = "query"
"""A field whose values are not shown, as a query's conditions may hold anything."""


class Element(NamedTuple):
    kind: Literal["database", "data source", "view", "column", "association"]
    path: tuple[str, ...]


class Change(NamedTuple):
    action: Literal["added", "removed", "changed"]
    element: Element
    fields: Mapping[str, tuple[object, object]] = {}


def find_changes(old: Export, new: Export) -> list[Change]:
    """The columns of a view that is added or removed are not listed. Nor is what one side could not show."""
    before, after = ({_key(element): (element, facts) for element, facts in _elements(one)} for one in (old, new))
    changes, old_is_alike, new_is_alike = [], _hides_no_more(old, new), _hides_no_more(new, old)
    for key in sorted(before.keys() | after.keys()):
        if key in before and key in after:
            (_, was), (element, now) = before[key], after[key]
            fields = {name: (was[name], now[name]) for name in now if UNKNOWN not in (was[name], now[name])}
            if fields := {name: _shown(name, *pair) for name, pair in fields.items() if pair[0] != pair[1]}:
                changes.append(Change("changed", element, fields))
        elif key in after and _surely_lacks(old, after[key][0], old_is_alike):
            changes.append(Change("added", after[key][0]))
        elif key in before and _surely_lacks(new, before[key][0], new_is_alike):
            changes.append(Change("removed", before[key][0]))
    return changes


def _shown(field: str, before: object, after: object) -> tuple[object, object]:
    """Values are compared whole, and shown as the catalog would hold them."""
    if field == QUERY:
        return None, None
    attribute = "columnPairs" if field == "columns" else field
    return clean_attribute(attribute, before), clean_attribute(attribute, after)


def _key(element: Element) -> tuple[object, ...]:
    rank = {"database": 0, "data source": 1, "association": 3}.get(element.kind, 2)
    return fold(element.path[0]), rank, tuple(map(fold, element.path[1:]))


def _hides_no_more(export: Export, other: Export) -> bool:
    """A statement that is unread in both hides nothing that either shows, as long as its end is known."""
    return None not in export.doubted and not export.has_problems_beyond(other)


def _surely_lacks(export: Export, element: Element, hides_no_more: bool) -> bool:
    if element.kind != "column":
        return hides_no_more or export.understood(element.path[0])
    detail = export.details.get(ViewRef(*element.path[:2]).folded)
    return detail is not None and detail[1].all_shown


def _elements(export: Export) -> Iterator[tuple[Element, Facts]]:
    for database in export.databases:
        name = database.name
        yield Element("database", (name,)), {"name": name, "description": database.description}
        for source in database.datasources:
            yield Element("data source", (name, source.name, source.kind)), _datasource(source)
        for view in database.views:
            digest = export.details[ViewRef(name, view.name).folded][0].digest
            yield Element("view", (name, view.name)), {**_view(view), QUERY: digest or UNKNOWN}
            yield from ((Element("column", (name, view.name, one.name)), _column(one)) for one in view.columns)
        yield from ((Element("association", (name, one.name)), _association(one)) for one in database.associations)


def _datasource(source: DataSource) -> Facts:
    endpoint = source.endpoint
    return {
        "name": source.name,
        "folder": source.folder,
        "description": source.description,
        "adapter": UNKNOWN if endpoint is UNKNOWN else endpoint.adapter,
        "address": UNKNOWN if endpoint is UNKNOWN else endpoint.location and str(endpoint.location),
    }


def _view(view: View) -> Facts:
    source, datasource = view.source, view.datasource
    tables: object = source
    if isinstance(source, BaseViewSource):
        read = [source[1:4]] if source.queried is None else source.queried
        tables = UNKNOWN if read is UNKNOWN else [".".join(filter(None, one[:3])) for one in read if one[2]] or None
    return {
        "name": view.name,
        "kind": view.kind,
        "folder": view.folder,
        "description": view.description,
        "tags": list(view.tags),
        "inputs": [".".join(one) for one in view.inputs] if view.inputs_complete else UNKNOWN,
        "data source": f"{datasource.database}.{datasource.name}" if isinstance(datasource, tuple) else datasource,
        "tables": tables,
    }


def _column(column: Column) -> Facts:
    origins = column.origins
    return {
        "name": column.name,
        "type": column.type,
        # What a column only inherits is shown where it is stated.
        "nullable": UNKNOWN if "nullable" in column.inferred else column.nullable,
        "primary key": column.primary_key,
        "description": None if "description" in column.inferred else column.description,
        "tags": list(column.tags),
        "expression": column.expression,
        "origins": UNKNOWN if origins is UNKNOWN else [".".join((*one.view, one.name)) for one in origins],
        "source column": column.source_column,
    }


def _association(association: Association) -> Facts:
    ends = (association.left, association.right)
    return {
        "name": association.name,
        "description": association.description,
        "ends": [f"{end.role}: {'.'.join(end.view)} ({end.multiplicity})" for end in ends],
        "columns": association.mappings,
        "foreign key": association.foreign_key,
    }
