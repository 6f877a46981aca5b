"""Puts items on one of the bridge's assets, or takes them off."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from urllib.parse import quote

from bridge.catalog.curation import relations
from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError, Json
from bridge.catalog.relationships import Relationships
from bridge.catalog.revival import amend
from bridge.operations.adoption.items import Items, has_one_value, items_of, link_key, link_of
from bridge.planning.existing import Entity

_ROUNDS = 6
_REFUSALS = (400, 403, 404, 409, 412)

Wanted = Callable[[Json, Entity], Items]
"""Given the asset as it is now, the items that it should have. None takes one off."""


def differing(wanted: Items, raw: Json) -> Items:
    """Only where there is one value, such as a description, does another value count."""
    held = items_of(raw) | {f"field {name}": value for name, value in raw["attributes"].items() if value}
    return {
        key: value
        for key, value in wanted.items()
        if (held.get(key) != value if has_one_value(key) else (key in held) == (value is None))
    }


class Editor:
    def __init__(self, entities: Entities, relationships: Relationships) -> None:
        self._entities = entities
        self._relationships = relationships

    def edit(self, raw: Json, entity: Entity, wanted: Wanted) -> dict[str, str]:
        """Writes, reads again and checks. Returns the items that it could not change, with the catalog's reasons."""
        reasons: dict[str, str] = {}
        left = differing(wanted(raw, entity), raw)
        for attempt in range(_ROUNDS):
            if not left:
                break
            refused: dict[str, int | None] = {}
            # Whether null clears a value is unverified.
            for keys, write in self._writes(raw, entity, left, blank="" if attempt else None):
                try:
                    write()
                except CatalogError as error:
                    if error.http_status not in _REFUSALS:
                        raise
                    reasons |= dict.fromkeys(keys, error.cause)
                    refused |= dict.fromkeys(keys, error.http_status)
            found = next((one for one in self._entities.by_guid([entity.guid]) if one["guid"] == entity.guid), None)
            if found is None:
                return dict.fromkeys(left, "its twin has been deleted")
            raw, entity = found, self._entities.as_entity(found, entity.id)
            before, left = left, differing(wanted(raw, entity), raw)
            if attempt and left == before and not {409, 412} & set(refused.values()):
                break
        return {key: reasons.get(key, "the catalog did not keep it") for key in left}

    def _writes(
        self, raw: Json, entity: Entity, items: Items, blank: str | None
    ) -> Iterator[tuple[list[str], Callable[[], object]]]:
        """The upsert goes first, as the others move the entity's version."""
        call, path = self._entities.http.call, f"/atlas/v2/entity/guid/{entity.guid}"
        if keys := [key for key in items if key.startswith(("field", "custom", "contact"))]:
            fields = {name: blank if value is None else value for name, value in _of("field", items).items()}
            yield keys, partial(amend, self._entities, entity, fields, _whole_parts(raw, items))
        for method, is_removal in (("DELETE", True), ("PUT", False)):
            labels = {name: one for name, one in _of("label", items).items() if (one is None) == is_removal}
            if labels:
                body = [one or items_of(raw)[f"label {name}"] for name, one in labels.items()]
                yield [f"label {name}" for name in labels], partial(call, method, f"{path}/labels", body=body)
        for name, value in _of("classification", items).items():
            removal = partial(call, "DELETE", f"{path}/classification/{quote(name, safe='')}")
            yield (
                [f"classification {name}"],
                partial(call, "POST", f"{path}/classifications", body=[value]) if value else removal,
            )
        for name, value in _of("attribute", items).items():
            group, _, own = name.partition(".")
            method, values = ("DELETE", {own: ""}) if value is None else ("POST", {own: value})
            yield [f"attribute {name}"], partial(call, method, f"{path}/businessmetadata", body={group: values})
        drawn = {link_key(link, link.reference["guid"]): link for link in relations(raw)}
        for key in (key for key in items if key.startswith("link")):
            if items[key] is None:
                yield [key], partial(self._relationships.remove, entity.guid, drawn[key])
            else:
                link = link_of(key, items[key])
                yield [key], partial(self._relationships.make, entity.guid, link, link.reference["guid"])


def _of(kind: str, items: Items) -> Items:
    return {key.partition(" ")[2]: value for key, value in items.items() if key.startswith(f"{kind} ")}


def _whole_parts(raw: Json, items: Items) -> Json:
    """Custom attributes and contacts are replaced as a whole."""
    parts: Json = {}
    if custom := _of("custom", items):
        parts["customAttributes"] = _without_none((raw.get("customAttributes") or {}) | custom)
    if changed := _of("contact", items):
        parts["contacts"] = {role: [] for role in raw.get("contacts") or ()}
        for key, person in _without_none(_of("contact", items_of(raw)) | changed).items():
            parts["contacts"].setdefault(key.partition(":")[0], []).append(person)
    return parts


def _without_none(values: Mapping[str, object]) -> Json:
    return {key: value for key, value in values.items() if value is not None}
