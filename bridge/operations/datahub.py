"""Writes Denodo's views, with their curation, as DataHub's change proposals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bridge.config.denodo import DenodoSettings
from bridge.mapping.desired import desired_assets
from bridge.mapping.linking import Linking
from bridge.mapping.rules.rules import Rules
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.names import AssetId
from bridge.model.request import SyncRequest
from bridge.model.snapshot import Record
from bridge.operations.run import RunControl
from bridge.planning.absence import Absence
from bridge.planning.unread import unread_databases
from bridge.sources.reading import read_estate, require_named_databases
from metamodel import Kind


@dataclass(kw_only=True)
class DataHubRun(RunControl):
    denodo: DenodoSettings
    rules: Rules
    prefix: str
    catalog_url: str | None
    request: SyncRequest
    env: str
    instances: Mapping[str, str]


class Exported(NamedTuple):
    views: int
    proposals: int
    unread_databases: list[str]
    warnings: list[SyncWarning]


def require_datahub() -> None:
    if find_spec("datahub") is None:
        raise Rejected(
            "extra_missing", "This needs DataHub's library. In the bridge's clone, run: pip install '.[datahub]'"
        )


def export_to_datahub(run: DataHubRun, records: Iterable[Record], file: Path) -> Exported:
    """`records` has the curation, and may be empty."""
    from bridge.outputs.datahub.file import write_proposals
    from bridge.outputs.datahub.proposals import Proposals
    from bridge.outputs.datahub.urns import Urns

    urns = Urns(run.env, run.instances)
    estate = read_estate(run.denodo, run.request, run.rules.filters, run.stop)
    require_named_databases(estate, run.request)
    urns.check_instances(source.name for database in estate.databases for source in database.datasources)
    desired = desired_assets(estate, run.prefix, run.catalog_url, Linking(), run.rules)
    proposals = Proposals(desired, records, urns, run.request)
    count = write_proposals(file, proposals)
    # That warning is about the names of Purview's scans.
    warnings = [warning for warning in desired.warnings if warning.code != "source_format_unknown"]
    absence = Absence(estate, run.request, run.rules.filters)
    saved = (AssetId(Kind.DATABASE, name) for name in proposals.saved_databases if run.request.asks_for(name))
    hidden = {
        each.database
        for each in saved
        if absence.lists_databases and absence.is_unlisted(each) and absence.may_hide(each)
    }
    return Exported(
        views=sum(asset.id.kind is Kind.VIEW for asset in desired.assets),
        proposals=count,
        unread_databases=sorted(hidden.union(unread_databases(estate, run.request, (), absence))),
        warnings=warnings + proposals.warnings,
    )
