"""A renamed view notes its old names, so that stewards' edges follow it when another database is synced.

The note lists encoded names with spaces between them: `VIEW` within the view's database, or `DATABASE/VIEW`.
"""

from collections.abc import Collection

from bridge.model.asset import FORMER_NAMES, MAX_VALUE_BYTES, Asset
from bridge.model.entity import Entity
from bridge.model.names import encode
from metamodel import Kind

_MAX_FORMER_NAMES = 5


def with_former_name(asset: Asset, entity: Entity | None) -> Asset:
    if entity is None or asset.id.kind is not Kind.VIEW or asset.id.folded == entity.id.folded:
        return asset
    names = [*entity.attributes.get(FORMER_NAMES, "").split(), encode(entity.id.name)]
    if asset.id.database != entity.id.database:
        names = ["/".join(_database_and_view(name, entity)) for name in names]
    text = " ".join(name for name in names[-_MAX_FORMER_NAMES:] if len(name) < MAX_VALUE_BYTES // _MAX_FORMER_NAMES)
    return asset._replace(attributes={**asset.attributes, FORMER_NAMES: text or None})


def renamed_earlier(entities: Collection[Entity], prefix: str) -> dict[str, str]:
    """The qualified name that a view has now, by each one that it had and that no other view has taken."""
    views = [entity for entity in entities if entity.id.kind is Kind.VIEW]
    former = {
        f"{prefix}/{'/views/'.join(_database_and_view(name, view))}": view.id.qualified(prefix)
        for view in views
        for name in view.attributes.get(FORMER_NAMES, "").split()
    }
    taken = {view.qualified_name for view in views} if former else ()
    return {old: new for old, new in former.items() if old not in taken}


def _database_and_view(former_name: str, view: Entity) -> tuple[str, str]:
    database, _, name = former_name.rpartition("/")
    return database or encode(view.id.database), name
