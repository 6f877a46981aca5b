"""The security policies that may restrict each column, for the reports."""

from collections.abc import Iterator

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import Gap
from bridge.mapping.policies import policies_by_column
from bridge.model.estate import Policy, View
from bridge.model.names import AssetId
from metamodel import Kind


class Policies:
    def __init__(self, inventory: Inventory) -> None:
        self._estate = inventory.estate
        views = [(flow.id.database, flow.view) for flow in inventory.desired.flows]

        def name_of(database: str, view: View, column: str) -> str:
            return inventory.name(AssetId(Kind.COLUMN, database, view.name, column))

        self._by_column = policies_by_column(inventory.estate.policies, views, name_of, inventory.lineage.graph)

    def on(self, column: str) -> list[Policy]:
        return self._by_column.get(column, [])

    def gaps(self) -> Iterator[Gap]:
        if not self._estate.policies_complete:
            advice = "An administrator's account shows them, and so does an export of the whole server"
            yield Gap(None, "policies_unread", f"There may be security policies that were not read. {advice}.")
