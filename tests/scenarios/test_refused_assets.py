"""What the catalog refuses is reported, and costs only its own database."""

from bridge.catalog.entities import Detail
from bridge.model.asset import Asset
from bridge.model.curation import Classification, Mark, MarkKind
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.operations.run import RunControl
from bridge.operations.workspace import open_workspace
from bridge.planning.plan import Plan
from metamodel import Kind


def test_a_mark_that_is_refused_in_an_opening_change_is_reported(synced):
    settings, orders = synced.settings(), AssetId(Kind.VIEW, "sales", "orders")
    mark = Mark(MarkKind.CLASSIFICATION, "NO.SUCH.CLASSIFICATION")
    asset = Asset(orders, {}, curator=lambda _: {mark: Classification(mark.key, {})})
    with open_workspace(settings.catalog, settings.prefix, settings.state_dir, RunControl()) as workspace:
        (entity,) = workspace.entities.by_name([orders], Detail.FULL)
        plan = Plan(differ=workspace.differ, opening=(workspace.differ.change(asset, entity),))
        outcome = workspace.apply(plan, Outcome())
    assert [warning.code for warning in outcome.warnings] == ["curation_refused"]
    assert (list(outcome.refused[orders]), outcome.total) == ([mark], 0)
