"""The name under which a twin waits for its deletion, so that its heir can have its own. See late_renames.py."""

import re

from bridge.model.entity import Entity
from bridge.model.estate import number_of, numbered
from bridge.model.names import AssetId
from bridge.planning.claims import claim_for
from metamodel import Kind

REPLACED = "~replaced~"
_ASIDE = re.compile(REPLACED + "[0-9a-f]{8}$")


def aside_id(twin: Entity) -> AssetId:
    if is_aside(twin.id):
        return twin.id
    return _named(twin.id, f"{_own_name(twin.id)}{REPLACED}{claim_for(twin.guid)}")


def is_aside(asset_id: AssetId) -> bool:
    name = _own_name(asset_id)
    return "~" in name and bool(_ASIDE.search(name))


def without_aside(asset_id: AssetId) -> AssetId:
    return _named(asset_id, _ASIDE.sub("", _own_name(asset_id))) if is_aside(asset_id) else asset_id


def _own_name(asset_id: AssetId) -> str:
    return asset_id.database if asset_id.kind is Kind.DATABASE else asset_id.name


def _named(asset_id: AssetId, name: str) -> AssetId:
    if asset_id.kind is Kind.DATABASE:
        return asset_id._replace(database=name)
    return asset_id._replace(name=numbered(name, number_of(asset_id.name)))
