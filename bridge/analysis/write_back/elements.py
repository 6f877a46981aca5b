"""The views and columns that write-back can change."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import ReportQuery
from bridge.model.entity import Entity
from bridge.model.estate import Column, View
from bridge.model.names import AssetId
from metamodel import Kind


class Element(NamedTuple):
    id: AssetId
    entity: Entity
    view: View
    column: Column | None

    @property
    def has_writable_name(self) -> bool:
        """VQL has no way to write a line break in a name."""
        return "\n" not in (name := "".join(self.id[1:])) and "\r" not in name


def elements(inventory: Inventory, scope: ReportQuery) -> Iterator[Element]:
    for flow in (flow for flow in inventory.desired.flows if scope.shows(flow.id.database)):
        for column in (None, *flow.view.columns):
            asset_id = AssetId(Kind.COLUMN, flow.id.database, flow.id.name, column.name) if column else flow.id
            if entity := inventory.entity(asset_id):
                yield Element(asset_id, entity, flow.view, column)
