"""Single relationships, made and removed one call at a time."""

from functools import cache
from urllib.parse import quote

from bridge.catalog.curation import Relation, relations
from bridge.catalog.http import CatalogError, Http, Json


class Relationships:
    def __init__(self, http: Http) -> None:
        self._http = http
        self.definition = cache(self._read_definition)

    def _read_definition(self, type_name: str) -> Json:
        return self._http.call("GET", f"/atlas/v2/types/typedef/name/{quote(type_name, safe='')}")

    def _is_first(self, link: Relation) -> bool:
        return bool(self.definition(link.type_name)["endDef1"]["name"] == link.attribute)

    def ends(self, guid: str, link: Relation, target: str) -> tuple[str, str, str]:
        """The same from either end."""
        return (link.type_name, guid, target) if self._is_first(link) else (link.type_name, target, guid)

    def other_end(self, link: Relation) -> str:
        """The attribute under which the other entity shows it."""
        return str(self.definition(link.type_name)["endDef2" if self._is_first(link) else "endDef1"]["name"])

    def containment(self, link: Relation, *, held: bool = False) -> str | None:
        """Its category, if the entity that shows the link contains the other. With `held`, if the other contains it."""
        definition = self.definition(link.type_name)
        end = definition["endDef1" if self._is_first(link) != held else "endDef2"]
        return str(definition["relationshipCategory"]) if end.get("isContainer") else None

    def make(self, guid: str, link: Relation, target: str) -> None:
        _, first, second = self.ends(guid, link, target)
        body = {"typeName": link.type_name, "end1": {"guid": first}, "end2": {"guid": second}}
        try:
            self._http.call("POST", "/atlas/v2/relationship", body=body | {"attributes": link.attributes})
        except CatalogError as error:
            if "409-00-004" not in error.cause:  # It is there already.
                raise

    def remove(self, guid: str, link: Relation) -> None:
        """Purview may show a process's ends without their relationships' guids. The other end has them."""
        references = [link.reference]
        if "relationshipGuid" not in link.reference:
            other = self._http.call("GET", f"/atlas/v2/entity/guid/{link.reference['guid']}")["entity"]
            found = (one for one in relations(other) if one.type_name == link.type_name)
            references = [one.reference for one in found if one.reference["guid"] == guid]
        try:
            for reference in references:
                self._http.call("DELETE", f"/atlas/v2/relationship/guid/{reference['relationshipGuid']}")
        except CatalogError as error:
            if error.http_status != 404:  # It is gone already.
                raise
