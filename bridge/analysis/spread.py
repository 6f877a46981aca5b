"""Finds the columns that a tag or a classification reaches, whether or not the rules propagate it."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.analysis.inventory import Inventory
from bridge.analysis.report import Gap, TagQuery
from bridge.mapping.flows import Flow
from bridge.mapping.rules.match import compile_typed_pattern
from bridge.mapping.rules.propagation import Trait
from bridge.model.column_graph import paths
from bridge.model.estate import UNKNOWN, View, ViewRef, fold
from bridge.model.names import AssetId
from bridge.model.text import counted, some_of, suggestion
from bridge.planning.propagation.origins import Marker, Start, find_starts, origins_of, stored_traits, traits_for
from metamodel import Kind


class Reached(NamedTuple):
    trait: str
    path: list[str]
    """The columns from the origin to this one."""
    marked_by: Marker | None


class Spread:
    """How far the data of one tag, or of the classifications that match a pattern, has spread."""

    def __init__(self, inventory: Inventory, query: TagQuery) -> None:
        self._inventory, self._lineage = inventory, inventory.lineage
        self._word = query.tag or query.classification or ""
        self._traits = traits_for(self._lineage, *filter(None, [query.tag]))
        self._all_starts = find_starts(self._lineage, self._traits, lambda _: True)
        marked_views = {flow.id: self._traits_of_view(flow) for flow in inventory.desired.flows}
        self._known = {*self._all_starts, *(trait for traits in marked_views.values() for trait in traits)}
        self.traits = self._choose(query)
        self.views = {
            view: {self._traits.spelled(trait): traits[trait] for trait in self.traits if trait in traits}
            for view, traits in marked_views.items()
            if not traits.keys().isdisjoint(self.traits)
        }
        """The views that are marked as a whole, each with who marked it."""
        self.columns: dict[str, list[Reached]] = {}
        for trait in self.traits:
            self._follow(trait)

    def _choose(self, query: TagQuery) -> list[Trait]:
        """A word that names no tag is tried as a classification."""
        if query.tag and (tag := Trait("tag", fold(query.tag))) in self._known:
            return [tag]
        pattern = compile_typed_pattern(self._word)
        return sorted(trait for trait in self._known if trait.kind != "tag" and pattern.fullmatch(trait.name))

    def _traits_of_view(self, flow: Flow) -> dict[Trait, Marker]:
        entity = self._inventory.entity(flow.id)
        stored = stored_traits("", entity, self._traits) if entity and entity.marks else ()
        found: dict[Trait, Marker] = {trait: "steward" for trait, start in stored if start.marked_by == "steward"}
        return found | {trait: "denodo" for tag in flow.view.tags for trait in self._traits.of_tag(tag)}

    def _follow(self, trait: Trait) -> None:
        starts = {name: start for name, start in self._all_starts.get(trait, {}).items() if not self._is_gone(name)}
        origins = origins_of(starts)
        for name, path in paths(origins, self._lineage.graph.arrivals(origins)).items():
            reached = Reached(self._traits.spelled(trait), path, self._marker(name, trait, starts.get(name)))
            self.columns.setdefault(name, []).append(reached)

    def _is_gone(self, name: str) -> bool:
        entity = self._lineage.unread_columns.get(name)
        return entity is not None and self._inventory.absence.is_proven(entity.id)

    def _marker(self, name: str, trait: Trait, start: Start | None) -> Marker | None:
        if start:
            return start.marked_by
        column = self._lineage.columns.get(name)
        stored = stored_traits(name, column.entity, self._traits) if column and column.entity else ()
        return "propagation" if any(found == trait and by.marked_by == "propagation" for found, by in stored) else None

    def notes(self) -> Iterator[str]:
        if not self.traits:
            known = map(self._traits.spelled, self._known)
            yield f'No view or column is marked "{self._word}".{suggestion(self._word, known)}'
        stopped: dict[str, set[str]] = {}
        for source in self.columns if self._inventory.rules.propagation.stops else ():
            for sink in self._lineage.graph.sinks_of(source):
                if sink not in self.columns and (stop := self._lineage.stop_between(source, sink)):
                    stopped.setdefault(stop.title, set()).add(sink)
        for title, sinks in sorted(stopped.items()):
            yield f"The {title} keeps it from {counted(len(sinks), 'column')}: {some_of(sorted(sinks))}."

    def gaps(self) -> Iterator[Gap]:
        """Yields each place where the data may start or go on unseen."""
        inventory, columns = self._inventory, self._lineage.columns
        reached_views = {ViewRef(*columns[name].flow.id[1:3]).folded for name in self.columns if name in columns}
        yield from inventory.unseen_views()
        for database in inventory.estate.databases:
            name = inventory.name(AssetId(Kind.DATABASE, database.name))
            if untagged := sum(not view.tags_complete for view in database.views):
                yield Gap(name, "tags_unread", f"The tags of {counted(untagged, 'view')} could not be read.")
            for view, _ in database.excluded.values():
                if self._has_tag(view) or any(ref.folded in reached_views for ref in view.inputs):
                    excluded = inventory.name(AssetId(Kind.VIEW, database.name, view.name))
                    yield Gap(excluded, "excluded", "It holds the data, but a filter leaves it out of the lineage.")
        for flow in inventory.desired.flows:
            yield from self._gaps_of(flow, reached_views)
        if unread := sorted(set(self._lineage.unread_sources) - self.columns.keys()):
            message = f"The marks on the sources of {counted(len(unread), 'column')} could not be read"
            yield Gap(None, "source_unread", f"{message}: {some_of(unread)}.")
        outside = inventory.existing.outside
        sources = ([outside.first_of(lookup.candidates) for lookup in flow.sources] for flow in inventory.desired.flows)
        if (unlinked := sum(None in guids for guids in sources)) and all(trait.kind != "tag" for trait in self.traits):
            message = f"The catalog lacks the source of {counted(unlinked, 'base view')}, so no scan has classified it"
            yield Gap(None, "source_unlinked", f"{message}. See `report sources`.")

    def _has_tag(self, view: View) -> bool:
        return any(trait in self.traits for tag in view.all_tags for trait in self._traits.of_tag(tag))

    def _gaps_of(self, flow: Flow, reached_views: set[ViewRef]) -> Iterator[Gap]:
        view, name = flow.view, self._inventory.name(flow.id)
        holds_it = ViewRef(*flow.id[1:3]).folded in reached_views
        if flow.id in self.views and not holds_it:
            yield Gap(name, "whole_view", "It is marked as a whole. Mark its columns, so that they can be followed.")
        if holds_it and (processes := self._inventory.other_processes(flow)):
            yield Gap(name, "other_lineage", f"Other tools' lineage leads on from it: {some_of(processes)}.")
        if view.kind != "base" and not view.inputs_complete:
            yield Gap(name, "inputs_unknown", "It is not known which views it reads.")
        elif any(ref.folded in reached_views for ref in view.inputs):
            names = self._lineage.columns_of(name)
            untraced = [
                column.name
                for column in view.columns
                if (column.origins is UNKNOWN or column.is_unmentioned) and names[column.name] not in self.columns
            ]
            if untraced or not view.columns_complete:
                which = some_of([f'"{column}"' for column in untraced]) if untraced else "its unread columns"
                message = f"It reads a view that holds the data, and the lineage of {which} is not known."
                yield Gap(name, "lineage_unknown", message)
