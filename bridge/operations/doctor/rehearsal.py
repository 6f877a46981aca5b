"""Syncs a made-up database under the probe's prefix, with a sync's own reader, planner and writer."""

from dataclasses import replace
from datetime import UTC, datetime

from bridge.catalog.existing import read_catalog, survey_catalog
from bridge.catalog.probe.scratch import Scratch
from bridge.mapping.desired import desired_assets
from bridge.mapping.linking import Linking
from bridge.mapping.rules.filters import Filters
from bridge.mapping.rules.rules import Rules
from bridge.model.capabilities import SERVER_SOURCE
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.estate import (
    Address,
    Association,
    AssociationEnd,
    Column,
    ColumnRef,
    Database,
    DataSource,
    DataSourceRef,
    Estate,
    Rights,
    View,
    ViewRef,
)
from bridge.model.outcome import Outcome
from bridge.model.policy import DeletionPolicy
from bridge.model.request import parse_request
from bridge.operations.workspace import Workspace
from bridge.planning.sync import SyncPlan, plan_sync

_DATABASE = "rehearsal"
_TAGS_TO_TRY = 10


def rehearse(workspace: Workspace, scratch: Scratch, rules: Rules, collection: str | None) -> list[SyncWarning]:
    """Creates, changes and deletes assets of every kind. Returns the writer's warnings, or raises as a sync would."""
    rules = replace(rules, filters=Filters())
    request = parse_request({"databases": [_DATABASE], "forceDeletion": True, "collectionId": collection})
    entities, warnings = workspace.entities, list[SyncWarning]()

    def plan(estate: Estate) -> SyncPlan:
        desired = desired_assets(estate, scratch.prefix, None, Linking(), rules)
        existing = read_catalog(
            entities, survey_catalog(entities, request, rules), desired, request, (), follows_marks=False
        )
        return plan_sync(desired, existing, request, DeletionPolicy(), datetime.now(UTC))

    tags = ("probe", *sorted(rules.tags)[:_TAGS_TO_TRY])
    for estate in (_estate(tags, is_changed=False), _estate(tags, is_changed=True)):
        outcome, changes = Outcome(), plan(estate)
        scratch.note(change.asset.id for change in changes.changes)
        try:
            workspace.apply(changes, outcome)
        except BridgeError as error:
            # The error only counts the rejected assets. Their warnings have the catalog's reasons.
            reasons = (warning.message for warning in outcome.warnings if warning.code == "asset_rejected")
            raise BridgeError(error.code, next(reasons, error.message)) from None
        warnings += outcome.warnings
        again = plan(estate)
        if again.deletions or any(change.needs_upsert for change in again.changes):
            message = "The catalog does not keep what a sync writes, so every sync would write it again."
            raise BridgeError("catalog_failed", f"{message} Report this, with the file that `doctor --report` writes.")
    return warnings


def _estate(tags: tuple[str, ...], *, is_changed: bool) -> Estate:
    """The change clears the descriptions, moves the tags to another column, and drops a column."""
    text = None if is_changed else "Made by doctor --probe, which deletes it again."
    names = ("id", "name") if is_changed else ("id", "name", "dropped")

    def view(name: str, kind: str, inputs: tuple[ViewRef, ...], datasource: DataSourceRef | None) -> View:
        columns = tuple(
            Column(
                name=column,
                type="text",
                position=position,
                nullable=True,
                description=text,
                origins=tuple(ColumnRef(input_view, column) for input_view in inputs),
                tags=tags if column == ("name" if is_changed else "id") else (),
            )
            for position, column in enumerate(names, start=1)
        )
        return View(name, kind, "/", text, columns, True, inputs, True, datasource, source=None, tags_complete=True)

    base, derived = ViewRef(_DATABASE, "base"), ViewRef(_DATABASE, "derived")
    views = (
        view(base.name, "base", (), DataSourceRef(_DATABASE, "jdbc", "source")),
        view(derived.name, "derived", (base,), None),
    )
    ends = (AssociationEnd(ref, ref.name, "1") for ref in (base, derived))
    association = Association("link", text, next(ends), next(ends), "id=id", foreign_key=False, principal=None)
    datasource = DataSource("source", "jdbc", "/", text)
    database = Database(_DATABASE, text, (datasource,), views, True, (association,), associations_complete=True)
    # The scratch prefix must not be taken for the prefix of any server.
    source = replace(SERVER_SOURCE, identifies_server=False)
    return Estate(Address("", "", 0), Rights(server_admin=True), (_DATABASE,), (database,), source=source)
