"""What differs between two exports."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from bridge.model.access import Grant
from bridge.model.estate import (
    UNKNOWN,
    Association,
    BaseViewSource,
    Column,
    DataSource,
    Policy,
    TagTest,
    Unknown,
    View,
    ViewRef,
    WebService,
    fold,
)
from bridge.model.redaction import clean_attribute
from bridge.sources.vql.definitions import StatedColumn
from bridge.sources.vql.export import Export

Facts = Mapping[str, object]
HIDDEN_FIELDS = ("query", "conditions")
"""Their values are never shown, because conditions may hold secrets."""
_RANKS = {"database": 0, "folder": 1, "data source": 2, "association": 4, "web service": 5, "procedure": 6}
_ON_THE_SERVER = ("policy", "role", "user", "grant")


class Element(NamedTuple):
    kind: str
    path: tuple[str, ...]
    """It starts with the database, except for a policy, a role, a user and a grant."""


class ElementChange(NamedTuple):
    action: Literal["added", "removed", "changed"]
    element: Element
    fields: Mapping[str, tuple[object, object]] = {}
    tagged_columns: tuple[str, ...] = ()
    """For a policy, a role, a user or a grant: the columns concerned that hold tagged data."""
    environment: str | None = None
    """The environment whose properties show the change, if not all do."""


def find_changes(old: Export, new: Export) -> list[ElementChange]:
    """Lists the changes, except the columns of an added or removed view, and what one export could not show."""
    before = {_key(element): (element, facts) for element, facts in _elements(old)}
    after = {_key(element): (element, facts) for element, facts in _elements(new)}
    old_hides_no_more, new_hides_no_more = _hides_no_more(old, new), _hides_no_more(new, old)
    changes = []
    for key in sorted(before.keys() | after.keys()):
        if key in before and key in after:
            (_, old_facts), (element, new_facts) = before[key], after[key]
            if fields := _changed_fields(old_facts, new_facts):
                changes.append(ElementChange("changed", element, fields))
        elif key in after:
            element, _ = after[key]
            if _surely_lacks(old, element, old_hides_no_more):
                changes.append(ElementChange("added", element, _grant_fields(element, {}, after[key][1])))
        else:
            element, _ = before[key]
            if _surely_lacks(new, element, new_hides_no_more):
                changes.append(ElementChange("removed", element, _grant_fields(element, before[key][1], {})))
    return changes


def _changed_fields(old_facts: Facts, new_facts: Facts) -> dict[str, tuple[object, object]]:
    fields = {}
    for name, after in new_facts.items():
        before = old_facts[name]
        if UNKNOWN not in (before, after) and before != after:
            fields[name] = _shown(name, before, after)
    return fields


def _grant_fields(element: Element, old_facts: Facts, new_facts: Facts) -> dict[str, tuple[object, object]]:
    """A grant's name does not say what it allows, so even a new or removed one has its fields listed."""
    names = [name for name in (*old_facts, *new_facts) if name not in HIDDEN_FIELDS] if element.kind == "grant" else []
    return _changed_fields(*({name: facts.get(name) or [] for name in names} for facts in (old_facts, new_facts)))


def _shown(field: str, before: object, after: object) -> tuple[object, object]:
    """Redacts two values as the catalog would. They are compared before this, so a changed secret still counts."""
    if field in HIDDEN_FIELDS:
        return None, None
    attribute = "columnPairs" if field == "columns" else field
    return clean_attribute(attribute, before), clean_attribute(attribute, after)


def _key(element: Element) -> tuple[object, ...]:
    """Matches an element across exports, and sorts it: by database, and then by kind."""
    if element.kind in _ON_THE_SERVER:
        return 1, _ON_THE_SERVER.index(element.kind), tuple(map(fold, element.path))
    return 0, fold(element.path[0]), _RANKS.get(element.kind, 3), tuple(map(fold, element.path[1:]))


def _hides_no_more(export: Export, other: Export) -> bool:
    """Whether `export` has no unreadable statement beyond those of `other`.

    A statement that is unreadable in both exports hides nothing that either shows, provided that its end is known.
    """
    return None not in export.uncertain_databases and not export.has_problems_beyond(other)


def _surely_lacks(export: Export, element: Element, hides_no_more: bool) -> bool:
    if element.kind in _ON_THE_SERVER:
        return hides_no_more
    if element.kind != "column":
        return hides_no_more or export.understood(element.path[0])
    detail = export.details.get(ViewRef(*element.path[:2]).folded)
    return detail is not None and detail.columns.all_shown


def _elements(export: Export) -> Iterator[tuple[Element, Facts]]:
    for database in export.databases:
        name = database.name
        yield Element("database", (name,)), {"name": name, "description": database.description}
        yield from ((Element("folder", (name, folder)), {}) for folder in export.folders.get(fold(name), ()))
        for source in database.datasources:
            yield Element("data source", (name, source.name, source.kind)), _datasource_facts(source)
        for view in database.views:
            definition = export.details[ViewRef(name, view.name).folded].definition
            yield Element("view", (name, view.name)), {**_view_facts(view), "query": definition.digest or UNKNOWN}
            for column in view.columns:
                facts = _column_facts(column, definition.columns.get(column.name))
                yield Element("column", (name, view.name, column.name)), facts
        for association in database.associations:
            yield Element("association", (name, association.name)), _association_facts(association)
        for service in database.services:
            yield Element("web service", (name, service.name)), _service_facts(service)
        for procedure in database.procedures:
            facts = {"name": procedure.name, "folder": procedure.folder, "description": procedure.description}
            yield Element("procedure", (name, procedure.name)), {**facts, "parameters": procedure.parameters}
    yield from ((Element("policy", (policy.name,)), _policy_facts(policy)) for policy in export.policies)
    for holder, grants in export.access.grants.items():
        yield Element(holder.kind, (holder.name,)), {"roles": sorted(export.access.roles.get(holder, ()))}
        yield from ((Element("grant", (*holder, *scope)), _grant_facts(grant)) for scope, grant in grants.items())


def _policy_facts(policy: Policy) -> Facts:
    def described(test: TagTest | None) -> str | None:
        return test and f"tagged with {test.quantifier} of {', '.join(test.tags)}"

    return {
        "name": policy.name,
        "description": policy.description,
        "enabled": policy.is_enabled,
        "audience": policy.audience,
        "databases": list(policy.databases),
        "views": described(policy.view_test),
        "views with columns": described(policy.column_test),
        "restriction": policy.restriction,
        "restricted columns": described(policy.restricted_columns),
        "conditions": ("" if "roles:" in policy.audience else policy.audience_text, policy.restriction_text),
    }


def _grant_facts(grant: Grant) -> Facts:
    return {
        "privileges": sorted(grant.privileges),
        "only the columns": list(grant.columns or ()),
        "restrictions": sorted(restriction.text for restriction in grant.restrictions),
        "conditions": sorted(restriction.digest for restriction in grant.restrictions),
    }


def _datasource_facts(source: DataSource) -> Facts:
    endpoint = source.endpoint
    return {
        "name": source.name,
        "folder": source.folder,
        "description": source.description,
        "adapter": UNKNOWN if endpoint is UNKNOWN else endpoint.adapter,
        "address": UNKNOWN if endpoint is UNKNOWN else endpoint.location and str(endpoint.location),
    }


def _view_facts(view: View) -> Facts:
    datasource = view.datasource
    return {
        "name": view.name,
        "kind": view.kind,
        "folder": view.folder,
        "description": view.description,
        "tags": list(view.tags),
        "inputs": [".".join(ref) for ref in view.inputs] if view.inputs_complete else UNKNOWN,
        "data source": f"{datasource.database}.{datasource.name}" if isinstance(datasource, tuple) else datasource,
        "tables": _table_names(view.source),
    }


def _table_names(source: BaseViewSource | Unknown | None) -> list[str] | Unknown | None:
    if not isinstance(source, BaseViewSource):
        return source
    return source.table_names() or None


def _column_facts(column: Column, stated: StatedColumn | None) -> Facts:
    origins = column.origins
    return {
        "name": column.name,
        "type": column.type,
        "size": stated and stated.size,
        "decimals": stated and stated.decimals,
        # A change to an inherited value is reported only for the view that states the value.
        "nullable": UNKNOWN if "nullable" in column.inferred else column.nullable,
        "primary key": column.primary_key,
        "description": None if "description" in column.inferred else column.description,
        "tags": list(column.tags),
        "expression": column.expression,
        "origins": UNKNOWN if origins is UNKNOWN else [".".join((*origin.view, origin.name)) for origin in origins],
        "source column": column.source_column,
    }


def _association_facts(association: Association) -> Facts:
    ends = (association.left, association.right)
    return {
        "name": association.name,
        "description": association.description,
        "ends": [f"{end.role}: {'.'.join(end.view)} ({end.multiplicity})" for end in ends],
        "columns": association.mappings,
        "foreign key": association.foreign_key,
    }


def _service_facts(service: WebService) -> Facts:
    return {
        "name": service.name,
        "kind": service.kind,
        "folder": service.folder,
        "description": service.description,
        "authentication": service.authentication,
        "views": [".".join(view) for view, _ in service.published],
        "fields": [f"{view.name}.{column}" for view, columns in service.published for column in columns],
    }
