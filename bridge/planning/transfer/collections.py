"""Decides which collection each loaded asset goes to. A new asset must not be more visible than it was.

| In the snapshot, the asset is in | It goes to                                                                  |
|----------------------------------|-----------------------------------------------------------------------------|
| a collection that the user maps  | that collection                                                             |
| its parent's collection          | the collection that its parent has now                                      |
| the root, or no collection       | the user's default collection, or else the root                             |
| another collection               | the one with its friendly name or id. Or else the user's default, or a halt |
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.model.entity import Collection, Entity
from bridge.model.errors import Halted
from bridge.model.names import SERVER, AssetId
from bridge.model.snapshot import SavedCollection
from bridge.model.text import some_of
from bridge.planning.transfer.outline import Outline


@dataclass(frozen=True)
class CollectionChoice:
    """What the user has asked for, with the ids that the catalog has."""

    mapped: Mapping[str, str]
    """By the snapshot's id of a collection."""
    default: str | None


def place_assets(
    outline: Outline, entities: Mapping[AssetId, Entity], listed: list[Collection] | None, choice: CollectionChoice
) -> dict[AssetId, str | None]:
    """Gives the collection of each asset that is not in `entities`. `listed` is None if the app may not list them."""
    placed: dict[AssetId, str | None] = {}
    missing: dict[str, None] = {}

    def counterpart(saved_id: str | None) -> str | None:
        saved = outline.collections.get(saved_id or "")
        if saved_id is None or (saved and saved.is_root):
            return choice.default
        if listed is None:
            return saved_id
        found = _listed_as(saved or SavedCollection(record="collection", id=saved_id), listed) or choice.default
        if found is None:
            missing[(saved and saved.friendly_name) or saved_id] = None
        return found

    for asset_id in sorted(outline.assets, key=lambda asset_id: asset_id.kind.rank):
        saved_id, parent = outline.assets[asset_id], asset_id.parent
        if asset_id.folded in entities:
            continue
        if saved_id in choice.mapped:
            placed[asset_id] = choice.mapped[saved_id or ""]
        elif parent and parent != SERVER and outline.assets.get(parent, "") == saved_id:
            placed[asset_id] = placed[parent] if parent in placed else entities[parent.folded].collection
        else:
            placed[asset_id] = counterpart(saved_id)
    if missing:
        names = some_of([f'"{name}"' for name in missing])
        advice = f'Create it, or say where its assets go, as in --collection "{next(iter(missing))}=OTHER"'
        raise Halted("collection_missing", f"The catalog has no collection that matches {names}. {advice}.")
    return placed


def _listed_as(saved: SavedCollection, listed: list[Collection]) -> str | None:
    """The id decides among collections with one friendly name, and finds a collection that has been renamed."""
    named = [each.id for each in listed if each.friendly_name == saved.friendly_name]
    if len(named) == 1:
        return named[0]
    return saved.id if saved.id in (named or [each.id for each in listed]) else None
