"""Assets that the probe may change and delete. Their prefix is new, so no sync or steward has touched them."""

import itertools
import secrets
from collections.abc import Iterable, Sequence

from bridge.catalog.entities import NAME_OVERHEAD, Detail, Entities, url_sized
from bridge.catalog.http import Http, Json
from bridge.catalog.probe.lookups import live_entities, read_by_name
from bridge.catalog.writer.scratch import delete_scratch, upsert_scratch
from bridge.model.names import AssetId
from metamodel import Kind, Metamodel

_CHILDREN_FIRST = tuple(reversed(Kind))


def reference_to(entity: Json) -> Json:
    return {"guid": entity["guid"], "typeName": entity["typeName"]}


class Scratch:
    """Code outside this package needs only `prefix`, `check_write_access`, `note` and `remove_all`."""

    def __init__(self, http: Http, metamodel: Metamodel, collection: str | None) -> None:
        self.http = http
        self.prefix = f"denodo-probe://{secrets.token_hex(6)}"
        self._metamodel = metamodel
        self._collection = collection
        self._placeholders = itertools.count(1)
        self._names: dict[Kind, set[str]] = {kind: set() for kind in _CHILDREN_FIRST}

    def check_write_access(self) -> None:
        """Writes one asset and deletes it, and raises the error if either fails."""
        self.send([body := self.body("first")])
        self.delete([entity["guid"] for entity in self.read(body)])

    def note(self, asset_ids: Iterable[AssetId]) -> None:
        """For the assets that are about to be written under the prefix by other means."""
        for asset_id in asset_ids:
            self._names[asset_id.kind].add(asset_id.qualified(self.prefix))

    def remove_all(self, http: Http) -> int:
        """Returns how many assets are left. It takes a new `Http`, because the first may have been told to stop."""
        self.http = http
        for kind in _CHILDREN_FIRST:
            self.delete(self._guids(kind))
        return sum(len(self._guids(kind)) for kind in _CHILDREN_FIRST)

    def body(self, name: str, kind: Kind = Kind.VIEW, detail: str = "", **attributes: object) -> Json:
        """Builds an entity to upsert. Its name is noted now, because the reply to the upsert can be lost."""
        qualified_name = AssetId(kind, "probe", name, detail).qualified(self.prefix)
        self._names[kind].add(qualified_name)
        return {
            "typeName": self._metamodel.type_name(kind),
            "guid": f"-{next(self._placeholders)}",
            "attributes": {"qualifiedName": qualified_name, "name": f"probe {detail or name}", **attributes},
        }

    def write(self, body: Json) -> Json:
        """Upserts the entity, and returns it as the catalog then has it. Raises LookupError if it is not there."""
        self.send([body])
        return self.read(body)[0]

    def write_view_and_column(self, name: str) -> tuple[Json, Json]:
        view = self.write(self.body(name))
        parent = {"relationshipAttributes": {"view": reference_to(view)}}
        return view, self.write(self.body(name, Kind.COLUMN, "c") | parent)

    def send(self, bodies: Sequence[Json]) -> None:
        upsert_scratch(self.http, bodies, self._collection)

    def read(self, body: Json) -> list[Json]:
        """Returns the entity, if it exists, followed by the entities that the catalog sends with it."""
        reply = read_by_name(self.http, body["typeName"], [body["attributes"]["qualifiedName"]], with_links=True)
        return live_entities(reply, with_referred=True)

    def delete(self, guids: Sequence[str]) -> None:
        delete_scratch(self.http, guids)

    def _guids(self, kind: Kind) -> list[str]:
        """The scratch assets of this kind that exist. Each name is checked, so that no other asset is deleted."""
        entities = Entities(self.http, self._metamodel, self.prefix)
        guids = {
            entity.guid
            for names in url_sized(sorted(self._names[kind]), NAME_OVERHEAD)
            for entity in entities.named(self._metamodel.type_name(kind), names, Detail.BARE)
            if entity.qualified_name in self._names[kind]
        }
        return sorted(guids)
