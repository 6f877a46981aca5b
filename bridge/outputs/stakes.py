"""What would be lost or broken if a plan's obsolete assets were deleted."""

from collections import Counter

from bridge.model.curation import Mark, MarkKind
from bridge.model.json_model import JsonModel
from bridge.model.outcome import Outcome, OutsideAsset
from bridge.model.text import counted
from bridge.planning.sync import SyncPlan

MAX_LISTED = 200


class CuratedAsset(JsonModel):
    asset: str
    curation: list[str]
    """The kinds of curation that it has, such as `term`."""


class Stakes(JsonModel):
    """Each list has at most 200 items. The counts cover all."""

    obsolete: dict[str, int]
    """The number of obsolete assets of each kind."""
    curated: int
    curation: dict[str, int]
    """How many assets have each kind of curation."""
    curated_assets: list[CuratedAsset]
    """Those with the most kinds of curation come first."""
    downstream: int
    truncated: bool
    """Whether more may lie downstream."""
    downstream_assets: list[str]
    """The bridge's own."""
    outside_assets: list[OutsideAsset]
    """Other tools' assets that lie downstream."""

    @property
    def obsolete_in_words(self) -> str:
        return ", ".join(counted(number, noun) for noun, number in self.obsolete.items())

    @property
    def curation_in_words(self) -> str:
        return ", ".join(
            f"{number:,} with {'an' if kind[0] in 'aeiou' else 'a'} {kind}" for kind, number in self.curation.items()
        )


def find_stakes(plan: SyncPlan, outcome: Outcome) -> Stakes | None:
    if not plan.obsolete:
        return None
    obsolete = sorted(plan.obsolete, key=lambda entity: (entity.id.kind.rank, entity.qualified_name))
    curated = [
        CuratedAsset(asset=entity.qualified_name, curation=sorted(set(map(_kind_of, curation))))
        for entity in obsolete
        if (curation := plan.curation_at_risk(entity))
    ]
    downstream = {name for impact in outcome.impact for name in impact.downstream}
    outside_names = {outside.asset for outside in outcome.outside_assets}
    own = (name for name in downstream if outside_names.isdisjoint((name, name.rpartition("#")[0])))
    return Stakes(
        obsolete=Counter(entity.id.kind.noun for entity in obsolete),
        curated=len(curated),
        curation=dict(Counter(kind for asset in curated for kind in asset.curation).most_common()),
        curated_assets=sorted(curated, key=lambda asset: -len(asset.curation))[:MAX_LISTED],
        downstream=len(downstream),
        truncated=any(impact.truncated for impact in outcome.impact),
        downstream_assets=sorted(own)[:MAX_LISTED],
        outside_assets=sorted(outcome.outside_assets, key=lambda outside: (outside.name, outside.asset))[:MAX_LISTED],
    )


def _kind_of(mark: Mark) -> str:
    return mark.role.lower() if mark.kind is MarkKind.CONTACT else mark.noun
