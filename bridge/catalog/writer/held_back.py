"""Decides what a refused asset holds back: the later steps in its own database, and nothing else."""

from bridge.model.errors import BridgeError
from bridge.model.estate import fold
from bridge.model.names import AssetId, parse_any
from bridge.model.outcome import Outcome
from bridge.model.text import counted, some_of
from bridge.planning.plan import Plan

ASSETS_REJECTED = "assets_rejected"
_NO_DATABASE = ""
"""The server's asset and other tools' assets have none. They are treated as part of every database."""


class HeldBack:
    """The databases in which the catalog has refused an asset so far."""

    def __init__(self, plan: Plan, outcome: Outcome) -> None:
        names = (_database_of(name, plan.differ.prefix) for name in outcome.failed)
        self._databases = {fold(name): name for name in names}
        tied = (pair for pair in plan.tied_databases if not self._databases.keys().isdisjoint(pair))
        self._databases = {name: name for pair in tied for name in pair} | self._databases
        self._plan = plan
        self._outcome = outcome

    def __contains__(self, asset_id: AssetId) -> bool:
        if _NO_DATABASE in self._databases or asset_id.database == _NO_DATABASE:
            return bool(self._databases)
        return fold(asset_id.database) in self._databases

    def add(self, refused: AssetId) -> None:
        self._databases[fold(refused.database)] = refused.database

    def raise_if_any(self) -> None:
        if not self._databases:
            return
        message = f"{counted(len(self._outcome.failed), 'asset')} could not be written"
        if any(entity.id in self for entity in (*self._plan.deletions, *(entity for entity, _ in self._plan.moved))):
            message += ", so nothing more was moved or deleted"
            if _NO_DATABASE not in self._databases:
                message += " in " + some_of([f'"{name}"' for name in sorted(self._databases.values())])
        first = next(warning for warning in self._outcome.warnings if warning.code == "asset_rejected")
        raise BridgeError(ASSETS_REJECTED, f"{message}. The first was {first.asset}: {first.message}")


def _database_of(qualified_name: str, prefix: str) -> str:
    asset_id = parse_any(prefix, qualified_name)
    return asset_id.database if asset_id else _NO_DATABASE
