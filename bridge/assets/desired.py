"""Maps each Denodo element to its asset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bridge.assets.asset import MAX_VALUE_BYTES, Asset, Link, Value
from bridge.assets.flows import Flow, find_flows, view_inputs
from bridge.assets.linking import Linking
from bridge.assets.names import SERVER, AssetId, encode
from bridge.errors import SyncWarning
from bridge.estate import UNKNOWN, Database, Estate, Unknown, View
from bridge.redaction import redact_uris
from metamodel import FORMAT_VERSION, Kind

_Draft = tuple[AssetId, Mapping[str, Value | Unknown], Mapping[str, Link]]


@dataclass(frozen=True)
class Desired:
    prefix: str
    estate: Estate
    assets: tuple[Asset, ...]
    """All but the processes, which the plan makes from the flows."""
    flows: tuple[Flow, ...]
    warnings: tuple[SyncWarning, ...]

    def mentioned(self) -> set[AssetId]:
        """The assets, all that they link to, and the processes that they may have."""
        targets = (one for asset in self.assets for link in asset.links.values() for one in link.targets)
        processes = (flow.id._replace(kind=Kind.PROCESS) for flow in self.flows if flow.inputs.targets)
        return {*(asset.id for asset in self.assets), *(one for one in targets if isinstance(one, AssetId)), *processes}


def desired_assets(estate: Estate, prefix: str, catalog_url: str | None, linking: Linking) -> Desired:
    warnings = [
        SyncWarning(
            gap.code,
            AssetId(Kind.DATABASE, gap.database).qualified(prefix) if gap.database else None,
            gap.message,
        )
        for gap in estate.gaps
    ]
    assets: dict[AssetId, Asset] = {}
    for asset_id, attributes, links in _drafts(estate, prefix, catalog_url):
        # The key folds only ASCII, as a catalog that ignores case would: other letters are percent-encoded.
        key = AssetId(asset_id.kind, *(encode(part).lower() for part in asset_id[1:]))
        if key in assets:
            message = "Its name differs from another's only in case, and Purview may merge them. It is left out."
            warnings.append(SyncWarning("name_collision", asset_id.qualified(prefix), message))
            continue
        known = {name: value for name, value in attributes.items() if value is not UNKNOWN}
        for name in ("description", "expression", "address"):
            if isinstance(text := known.get(name), str):
                known[name], cut = fit(redact_uris(text))
                if redact_uris(text) != text:
                    message = f"A URI in the {name} holds a credential, which is hidden. Remove it in Denodo too."
                    warnings.append(SyncWarning("credential_hidden", asset_id.qualified(prefix), message))
                if cut:
                    message = f"The {name} is longer than Purview allows, so its end is left out."
                    warnings.append(SyncWarning("text_shortened", asset_id.qualified(prefix), message))
        assets[key] = Asset(asset_id, known, links)
    flows, unlinkable = find_flows(estate, prefix, linking)
    views = {asset.id for asset in assets.values() if asset.id.kind is Kind.VIEW}
    kept = tuple(flow for flow in flows if flow.id in views)
    return Desired(prefix, estate, tuple(assets.values()), kept, (*warnings, *unlinkable))


def fit(text: str) -> tuple[str, bool]:
    """The text within Purview's limit, and whether it had to be cut."""
    data = text.encode(errors="replace")
    if len(data) <= MAX_VALUE_BYTES:
        return data.decode(), False
    return data[: MAX_VALUE_BYTES - 3].decode(errors="ignore") + "…", True


def _drafts(estate: Estate, prefix: str, catalog_url: str | None) -> Iterator[_Draft]:
    address = {f"{estate.address.route}Address": str(estate.address)}
    yield (
        SERVER,
        {"name": prefix.partition("://")[2] or prefix, "formatVersion": FORMAT_VERSION, **address},
        {},
    )
    for database in estate.databases:
        name = database.name
        yield (
            AssetId(Kind.DATABASE, name),
            {"name": name, "vdbname": name, "description": database.description},
            {},
        )
        for source in database.datasources:
            attributes = {
                "name": source.name,
                "vdbName": name,
                "datasourceType": source.kind,
                "folder": source.folder,
                "description": source.description,
            }
            if source.endpoint is not UNKNOWN:
                location = source.endpoint.location
                attributes |= {"adapter": source.endpoint.adapter, "address": str(location) if location else None}
            yield AssetId(Kind.DATASOURCE, name, source.name, source.kind), attributes, {}
        for view in database.views:
            yield from _view_drafts(database, view, catalog_url)


def _view_drafts(database: Database, view: View, catalog_url: str | None) -> Iterator[_Draft]:
    view_id = AssetId(Kind.VIEW, database.name, view.name)
    source = view.datasource
    datasource = Link(() if source is UNKNOWN or source is None else (AssetId.of(source),), source is not UNKNOWN)
    attributes: dict[str, Value | Unknown] = {
        "name": view.name,
        "vdbName": database.name,
        "viewType": view.kind,
        "folder": view.folder,
        "catalogURL": catalog_url and f"{catalog_url}/#/view/{encode(database.name)}/{encode(view.name)}",
        "description": view.description,
    }
    yield view_id, attributes, {"datasource": datasource, "dependencies": view_inputs(view)}

    for column in view.columns:
        attributes = {
            "name": column.name,
            "vdbName": database.name,
            "viewName": view.name,
            "data_type": column.type,
            "position": column.position,
            "nullable": column.nullable,
            "description": column.description,
            "expression": column.expression,
        }
        yield view_id._replace(kind=Kind.COLUMN, detail=column.name), attributes, {}
