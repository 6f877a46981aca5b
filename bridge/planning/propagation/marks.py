"""Gives each column the marks that reach it down the lineage."""

from collections import defaultdict

from bridge.mapping.desired import shorten
from bridge.mapping.marks import marks_of_tag
from bridge.mapping.rules.propagation import Trait
from bridge.model.asset import PROPAGATED_FROM, Asset, Given, Marks
from bridge.model.curation import Mark, MarkKind
from bridge.model.entity import Entity
from bridge.planning.pairing import Pairs
from bridge.planning.propagation.lineage import ColumnLineage
from bridge.planning.propagation.origins import Traits, find_starts, origins_of, traits_for
from metamodel import Kind

_MAX_ORIGIN_BYTES = 1000
"""All of a column's origins must fit in one attribute."""


def with_propagated_marks(pairs: Pairs, lineage: ColumnLineage, prefix: str) -> Pairs:
    propagated, in_doubt = _propagated(lineage), lineage.in_doubt()

    def marked(asset: Asset, entity: Entity | None) -> Asset:
        if asset.id.kind is not Kind.COLUMN or not asset.marks:
            return asset
        name = asset.id.qualified(prefix)
        keeps = name in in_doubt and entity is not None and PROPAGATED_FROM in entity.attributes
        if not (keeps or name in propagated):
            return asset
        # A mark that the column's own tag gives is not a propagated one.
        given = {**propagated.get(name, {}), **asset.marks.given}
        return asset._replace(marks=Marks(given, asset.marks.undecided, asset.marks.unset, keeps))

    return [(marked(asset, entity), entity) for asset, entity in pairs]


def _propagated(lineage: ColumnLineage) -> dict[str, dict[Mark, Given]]:
    traits = traits_for(lineage)
    given: dict[str, dict[Mark, Given]] = defaultdict(dict)
    for trait, starts in sorted(find_starts(lineage, traits, lineage.rules.propagation.covers).items()):
        values = _marks_of(trait, traits, lineage)
        for name, arrival in lineage.graph.arrivals(origins_of(starts)).items():
            # A mark that the column has from its own Denodo tag must not be recorded as propagated.
            if name not in starts or starts[name].marked_by != "denodo":
                origin = shorten(arrival.origin, _MAX_ORIGIN_BYTES)
                for mark, value in values.items():
                    given[name].setdefault(mark, Given(value, f"propagated from {origin}", "rules", origin))
    return given


def _marks_of(trait: Trait, traits: Traits, lineage: ColumnLineage) -> dict[Mark, str]:
    if trait.kind == "classification":
        return {Mark(MarkKind.CLASSIFICATION, trait.name): trait.name}
    return {mark: given.value for mark, given in marks_of_tag(traits.spelled(trait), lineage.rules)}
