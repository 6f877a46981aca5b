"""Plans the assets that stand in for jobs' datasets, until a scan fills them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from bridge.mapping.jobs import short_name
from bridge.mapping.linking import Candidate
from bridge.model.asset import Asset
from bridge.model.curation import Edits, Mark, MarkKind
from bridge.model.entity import Entity
from bridge.model.jobs import Dataset
from bridge.model.names import AssetId, ForeignId, Target, parse
from bridge.planning.change import Differ
from bridge.planning.plan import Plan, plan_changes
from metamodel import Kind


def containers_of(prefix: str, names: Iterable[Candidate]) -> list[AssetId]:
    """A table of the bridge's own scan cannot exist without its schema and its source."""
    tables = filter(None, (parse(prefix, Kind.TABLE, each.qualified_name) for each in names))
    pairs = ((AssetId.scanned(table.source), AssetId.scanned(table.source, table.schema)) for table in tables)
    return sorted({container for pair in pairs for container in pair})


def plan_placeholders(
    differ: Differ, wanted: Mapping[Candidate, Dataset], containers: Iterable[Entity], collection: str | None
) -> Plan:
    """`containers` are those that the catalog has. A table joins the collection of its own."""
    stored = {entity.id: entity for entity in containers}
    fields = {id_: _fields_of(id_) for id_ in containers_of(differ.prefix, wanted) if id_ not in stored}
    for candidate, dataset in sorted(wanted.items()):
        if table := parse(differ.prefix, Kind.TABLE, candidate.qualified_name):
            fields[table] = _fields_of(table)
        else:
            name = short_name(dataset) if "/" in dataset.name else dataset.name.rpartition(".")[2]
            fields[ForeignId.named(Kind.VIEW, *candidate)] = {"name": name}
    targets: dict[AssetId, Target] = {id_: id_ for id_ in fields} | {id_: each.guid for id_, each in stored.items()}
    placements = {id_.folded: collection for id_ in fields if id_.parent is None}
    placements |= {id_.folded: each.collection for id_, each in stored.items()}
    assets = (Asset(id_, {}, curator=partial(_only_if_new, own)) for id_, own in fields.items())
    return plan_changes(replace(differ, targets=targets, placements=placements), ((each, None) for each in assets))


def _fields_of(asset_id: AssetId) -> dict[str, str]:
    if asset_id.kind is Kind.INSTANCE:
        return {"name": asset_id.source, "rdbms_type": "unknown"}
    return {"name": asset_id.name or asset_id.schema}


def _only_if_new(fields: Mapping[str, str], entity: Entity | None) -> Edits:
    """If a scan has made the asset meanwhile, the writer asks again, and then has nothing to write."""
    return {} if entity else {Mark(MarkKind.FIELD, name): value for name, value in fields.items()}
