"""Finds the policies that may restrict a column: its own, and those of the columns that it is made from."""

from collections.abc import Iterator

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import Gap
from bridge.mapping.policies import restricted_columns
from bridge.model.estate import Policy


class Policies:
    def __init__(self, inventory: Inventory) -> None:
        self._estate = inventory.estate
        self._by_column: dict[str, list[Policy]] = {}
        for policy in (policy for policy in inventory.estate.policies if policy.is_enabled):
            lineage = inventory.lineage
            own = (
                lineage.columns_of(inventory.name(flow.id))[column]
                for flow in inventory.desired.flows
                for column in restricted_columns(policy, flow.id.database, flow.view)
            )
            for name in lineage.graph.downstream(own):
                self._by_column.setdefault(name, []).append(policy)

    def on(self, column: str) -> list[Policy]:
        return self._by_column.get(column, [])

    def gaps(self) -> Iterator[Gap]:
        if not self._estate.policies_complete:
            advice = "An administrator's account shows them, and so does an export of the whole server"
            yield Gap(None, "policies_unread", f"There may be security policies that were not read. {advice}.")
