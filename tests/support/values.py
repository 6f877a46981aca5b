"""Builders of small estates, entities and plans, for the tests that need no server.

A test names an asset by its qualified name without the prefix, such as `sales/views/orders#id`. That name is also the
entity's guid, unless the test gives another. So a link's target is a text if the entity exists, and an
`asset_id(...)` if the plan has yet to create it.
"""

import json
from dataclasses import replace
from datetime import UTC, datetime

from bridge.catalog.adapters import atlas, purview
from bridge.mapping.desired import desired_assets
from bridge.mapping.linking import Linking
from bridge.mapping.rules.filters import Filters
from bridge.mapping.rules.match import Match, compile_pattern
from bridge.mapping.rules.rules import Rules
from bridge.model.adoption import OLD_TYPES, OldAsset
from bridge.model.capabilities import EXPORT_SOURCE
from bridge.model.curation import TERM_END, TERM_RELATIONSHIP, Mark, MarkKind, Relation
from bridge.model.entity import Entity
from bridge.model.estate import (
    Address,
    Association,
    AssociationEnd,
    Column,
    ColumnRef,
    Database,
    Estate,
    Rights,
    View,
    ViewRef,
)
from bridge.model.names import SERVER, ForeignId, parse
from bridge.model.policy import DeletionPolicy
from bridge.model.request import SyncRequest
from bridge.planning.claims import claim_for, write_claims
from bridge.planning.column_mapping import read_mapping
from bridge.planning.existing import Existing, Outside, Vocabulary
from bridge.planning.ownership import link_claim, synced_fields
from bridge.planning.sync import plan_sync
from metamodel import FORMAT_VERSION, LINEAGE_ENDS, PROCESS_ENDS, Kind, Metamodel

PREFIX = "denodo://prod"
NOW = datetime(2026, 1, 14, 2, tzinfo=UTC)
METAMODEL = Metamodel()
PURVIEW, ATLAS = purview.PURVIEW.capabilities, atlas.ATLAS.capabilities

SALES = "sales"
ORDERS, ORDERS_ID = "sales/views/orders", "sales/views/orders#id"
REPORT, REPORT_ID = "sales/views/report", "sales/views/report#id"
LINEAGE, COLUMN_LINEAGE = "sales/views/report/lineage", "sales/views/report#id/lineage"


# Names


def asset_id(name):
    if name == "server":
        return SERVER
    return next(parsed for kind in Kind if (parsed := parse("", kind, f"/{name}")))


def short_name(asset):
    """The reverse of `asset_id`."""
    return asset.qualified("").removeprefix("/") or "server"


def qualified(name):
    return PREFIX if name == "server" else f"{PREFIX}/{name}"


def names(entities):
    return [short_name(entity.id) for entity in entities]


def mark(text):
    """For example `label gold` or `attribute Denodo.Stage`."""
    kind, _, key = text.partition(" ")
    return Mark(MarkKind(kind), key)


def marks(values):
    return {mark(text): value for text, value in values.items()}


def listed(values):
    """The reverse of `marks`."""
    return {f"{key.kind} {key.key}": value for key, value in values.items()}


# Denodo


def column(name="id", **changes):
    return Column(name, "int", 1, False, None, (), None, None, False)._replace(**changes)


def view(name, **changes):
    """A base view with the column `id`, of which everything could be read."""
    return replace(View(name, "base", None, None, (column(),), True, (), True, None, None, (), True), **changes)


def derived(name, source, **changes):
    """A view that selects `id` from another view in `sales`."""
    source_ref = ViewRef(SALES, source)
    columns = (column(origins=(ColumnRef(source_ref, "id"),)),)
    return replace(view(name, kind="derived", inputs=(source_ref,), columns=columns), **changes)


def association(name, left, right):
    ends = (AssociationEnd(ViewRef(SALES, end), None, None) for end in (left, right))
    return Association(name, None, *ends, None, False, None)


def database(*views, name=SALES, **changes):
    return replace(Database(name, None, (), views, complete=True, associations_complete=True), **changes)


def estate(*databases, **changes):
    """What a server administrator reads over JDBC."""
    visible = tuple(database.name for database in databases)
    return replace(Estate(Address("jdbc", "denodo", 9999), Rights(server_admin=True), visible, databases), **changes)


def export(*databases, **changes):
    return estate(*databases, address=Address("file", "", 0, path="/sales.vql"), source=EXPORT_SOURCE, **changes)


def excluding(**patterns):
    """Filters with one `exclude`, as in `excluding(view="tmp_*")`."""
    compiled = {field: (compile_pattern(text, folder=field == "folder"),) for field, text in patterns.items()}
    return Filters(exclude=(Match(frozenset({"view"}), compiled),))


def desire(given, filters=None):
    filters = filters or Filters()
    filtered = replace(given, databases=tuple(map(filters.applied_to, given.databases)))
    return desired_assets(filtered, PREFIX, None, Linking(), Rules(filters=filters, has_file=True))


ORDERS_VIEW, REPORT_VIEW = view("orders"), derived("report", "orders")
DENODO = estate(database(ORDERS_VIEW, REPORT_VIEW))


# The catalog


def term(guid):
    return Relation(TERM_RELATIONSHIP, TERM_END, guid)


def claims(*guids):
    """The value of `linkedInputs` or `linkedOutputs`."""
    return " ".join(guid[-12:] for guid in guids)


def mapping(source, sink, source_column="id", sink_column="id"):
    """A `columnMapping` with one edge."""
    datasets = {"Source": qualified(source), "Sink": qualified(sink)}
    part = {"DatasetMapping": datasets, "ColumnMapping": [{"Source": source_column, "Sink": sink_column}]}
    return json.dumps([part], separators=(",", ":"))


def stored(name, *, guid=None, links=None, marked=None, relations=(), collection="main", edited=(), **attributes):
    """One of the bridge's entities, linked to its parent. It has the attributes that a sync of `view(...)` writes.

    The bridge claims its fields, links and edges, apart from a `userDescription` that differs from the description.
    `edited` names more fields, link targets and edges' sources as a steward's. `writtenValues=None` gives format 1.
    """
    asset = asset_id(name)
    links = {end: tuple(guids) for end, guids in (links or {}).items()}
    if asset.kind.parent_link:
        links.setdefault(asset.kind.parent_link.end, (short_name(asset.parent),))
    own_relations = [_relation(asset.kind, end, target) for end, targets in links.items() for target in targets]
    attributes = {"qualifiedName": qualified(name), **_synced_attributes(asset), **attributes}
    attributes.setdefault("writtenValues", _written_values(asset, attributes, links, set(edited)))
    attributes.setdefault("writtenName", attributes["writtenValues"] and qualified(name))
    return Entity(
        id=asset,
        guid=guid or name,
        type_name=f"denodo_{asset.kind}",
        version="7",
        collection=collection,
        attributes={key: value for key, value in attributes.items() if value is not None},
        links=links,
        marks=marks(marked or {}) | {relation.mark: relation for relation in (*own_relations, *relations)},
    )


def _written_values(asset, attributes, links, edited):
    if attributes.get("userDescription") != attributes.get("description"):
        edited.add("userDescription")
    fields = (field for field in synced_fields(asset.kind) if attributes.get(field) is not None)
    edges = sorted(read_mapping(attributes.get("columnMapping")))
    targets = ((link.end, target) for link in asset.kind.declared.links for target in links.get(link.end, ()))
    return write_claims(
        [
            *(claim_for(field, attributes[field]) for field in fields if field not in edited),
            *(claim_for(*edge) for edge in edges if edge.source.removeprefix(f"{PREFIX}/") not in edited),
            *(link_claim(end, asset_id(target)) for end, target in targets if target not in edited and "/" in target),
        ]
    )


def process(name, inputs, outputs, *, drawn=(), **details):
    """A process whose ends the bridge linked, apart from the inputs in `drawn`, which are a steward's."""
    links = {"inputs": (*inputs, *drawn), "outputs": outputs}
    details["edited"] = (*drawn, *details.get("edited", ()))
    return stored(name, links=links, linkedInputs=claims(*inputs) or None, linkedOutputs=claims(*outputs), **details)


def _synced_attributes(asset):
    in_view = {"vdbName": asset.database, "viewName": asset.name}
    match asset.kind:
        case Kind.SERVER:
            return {"name": "prod", "formatVersion": FORMAT_VERSION, "jdbcAddress": "denodo:9999"}
        case Kind.DATABASE:
            return {"name": asset.database, "vdbname": asset.database}
        case Kind.VIEW:
            return {"name": asset.name, "vdbName": asset.database, "viewType": "base"}
        case Kind.COLUMN:
            details = {"data_type": "int", "position": 1, "nullable": False, "isPrimaryKey": False}
            return {"name": asset.detail, **in_view, **details}
        case Kind.PROCESS:
            return {"name": asset.name + asset.detail.replace("#", "."), **in_view}
    return {"name": asset.name, "vdbName": asset.database}


def _relation(kind, end, target):
    if end in kind.ends:
        return Relation(f"denodo_{kind.ends[end].relationship.name}", end, target, is_declared=True)
    return Relation(PROCESS_ENDS[LINEAGE_ENDS.get(end, end)], end, target, is_declared=end in LINEAGE_ENDS)


def foreign(name, type_name="azure_sql_table", /, *, marked=None, relations=(), **attributes):
    """An entity that is not one of the bridge's assets. Its guid is its qualified name."""
    return Entity(
        id=ForeignId.named(OLD_TYPES.get(type_name, Kind.VIEW), type_name, name),
        guid=name,
        type_name=type_name,
        version="7",
        collection="main",
        attributes={"qualifiedName": name, **attributes},
        links={},
        marks=marks(marked or {}) | {relation.mark: relation for relation in relations},
    )


def old_asset(name, element, type_name=None, **details):
    """An asset of Denodo's own bridge, which stands for the element that has this short name."""
    element_id = asset_id(element)
    return OldAsset(element_id, name, foreign(name, type_name or f"Denodo_{element_id.kind}", **details))


CATALOG = (
    stored("server"),
    stored(SALES),
    stored(ORDERS),
    stored(ORDERS_ID),
    stored(REPORT, viewType="derived", links={"dependencies": [ORDERS]}),
    stored(REPORT_ID),
    process(LINEAGE, [ORDERS], [REPORT], columnMapping=mapping(ORDERS, REPORT)),
)
"""What a sync of DENODO leaves in Purview."""


def catalog(*entities):
    """CATALOG with these entities added, or in place of those with their guids."""
    return tuple({entity.guid: entity for entity in (*CATALOG, *entities)}.values())


# Plans


def request(**body):
    return SyncRequest.model_validate({"databases": ["*"], **body})


def existing(entities, capabilities=PURVIEW, *, collection=None, other_servers=None):
    outside = Outside({}, {}, frozenset())
    return Existing(tuple(entities), (), outside, Vocabulary(capabilities), other_servers or {}, collection)


def sync_plan(given, entities, *, capabilities=PURVIEW, filters=None, settings=None, now=NOW, **body):
    """`body` has the request's keys."""
    asked = request(**body)
    held = existing(entities, capabilities, collection=asked.collection_id)
    return plan_sync(desire(given, filters), held, asked, asked.policy(settings or DeletionPolicy()), now)


_CLAIMS = ("writtenName", "writtenValues", "formerNames")


def written(change):
    """What a change writes, less its claims: attributes by name, links by end, and marks as `listed` spells them."""
    links = {end: list(targets) for end, targets in change.links.items()}
    attributes = {name: value for name, value in change.attributes.items() if name not in _CLAIMS}
    return {**attributes, **links, **listed({step.mark: step.after for step in change.steps})}


def creations(plan):
    return {short_name(change.asset.id): written(change) for change in plan.changes if change.entity is None}


def updates(plan):
    """By guid, which a rename does not change."""
    return {change.entity.guid: written(change) for change in plan.changes if change.entity}
