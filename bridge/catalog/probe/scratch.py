"""Assets that a probe may spoil. Their prefix is new, so no sync and no steward has met them."""

import itertools
import secrets
from collections.abc import Sequence

from bridge.catalog.entities import BULK, Entities, url_sized
from bridge.catalog.http import Http, Json
from bridge.model.names import AssetId
from metamodel import Kind, Metamodel


class Scratch:
    def __init__(self, http: Http, metamodel: Metamodel, collection: str | None) -> None:
        self.entities = Entities(http, metamodel, f"denodo-probe://{secrets.token_hex(6)}")
        self._collection = collection
        self._numbers = itertools.count(1)
        self._named: set[AssetId] = set()

    def body(self, name: str, kind: Kind = Kind.VIEW, detail: str = "", **attributes: object) -> Json:
        """Its name is noted before it is sent, because a reply can be lost."""
        asset_id = AssetId(kind, "probe", name, detail)
        self._named.add(asset_id)
        names = {"qualifiedName": asset_id.qualified(self.entities.prefix), "name": f"probe {detail or name}"}
        type_name = self.entities.metamodel.type_name(kind)
        return {"typeName": type_name, "guid": f"-{next(self._numbers)}", "attributes": names | attributes}

    def write(self, *bodies: Json) -> list[Json]:
        """The entities as they are afterwards."""
        self.send(bodies)
        return [found for body in bodies for found in self.read(body)[:1]]

    def send(self, bodies: Sequence[Json]) -> None:
        self.entities.upsert(bodies, self._collection)

    def read(self, body: Json) -> list[Json]:
        """The entity, if it is there, and those that come with it."""
        return self.entities.named(body["typeName"], [body["attributes"]["qualifiedName"]], links=True)

    def with_column(self, name: str) -> tuple[Json, Json]:
        (view,) = self.write(self.body(name))
        parent = {"relationshipAttributes": {"view": {"guid": view["guid"]}}}
        return view, self.write(self.body(name, Kind.COLUMN, "c") | parent)[0]

    def delete(self, guids: Sequence[str]) -> None:
        for group in url_sized(guids):
            self.entities.http.call("DELETE", BULK, [("guid", guid) for guid in group])

    def remove(self, http: Http) -> int:
        """Over a connection that was not told to stop. Gives the number that are left."""
        entities = self.entities = Entities(http, self.entities.metamodel, self.entities.prefix)
        for kind in reversed(Kind):
            found = entities.ours(entities.by_name((one for one in self._named if one.kind is kind), links=False))
            self.delete(list({entity.guid for entity in found}))
        return len(list(entities.by_name(self._named, links=False)))
