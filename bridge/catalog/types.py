"""Compares the catalog's types with the metamodel, and plans what to install."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import cast
from urllib.parse import quote

from bridge.catalog.http import CatalogError, Http, Json
from bridge.catalog.rule_types import Need, Openings, opening_needs, rule_types
from bridge.mapping.rules.rules import Rules
from bridge.model.curation import Mark, MarkKind
from bridge.model.errors import Halted
from bridge.runtime.parallel import in_parallel
from metamodel import DENODO_KINDS, OPTIONAL_SUPERTYPES, USER_DESCRIPTION, Metamodel

_CATEGORIES = {"entityDefs": "ENTITY", "relationshipDefs": "RELATIONSHIP"}


@dataclass(frozen=True)
class TypePlan:
    rules: Rules
    openings: Openings
    missing: tuple[str, ...]
    """The metamodel's types that the catalog lacks."""
    lacking: tuple[str, ...]
    """The optional supertypes, and the attribute of `Asset`, that the catalog lacks."""
    needs: tuple[Need, ...]
    """The rules' definitions, and stored ones with what they lack added. Whatever else those hold is kept."""
    lengths: Mapping[str, int]

    @property
    def names(self) -> list[str]:
        return [*self.missing, *(need.definition["name"] for need in self.needs)]


def plan_types(
    http: Http,
    metamodel: Metamodel,
    rules: Rules,
    openings: Openings = (),
    *,
    is_in_use: Callable[[], bool] = bool,
    needs_rare_kinds: bool = True,
) -> TypePlan:
    """Only reads. Raises Halted when a stored type cannot serve.

    `is_in_use` says whether a sync has written assets of these types before.
    """
    missing, extended, clashes = [], [], []
    for group, wanted, stored in _stored_types(http, metamodel, is_in_use, needs_rare_kinds):
        if stored is None:
            missing.append(wanted["name"])
        elif found := [*_clashes(_CATEGORIES[group], wanted, stored), *_link_clashes(stored, metamodel)]:
            clashes += [f"{wanted['name']} {clash}" for clash in found]
        elif (completed := _completed(wanted, stored)) is not None:
            extended.append(Need(group, completed, new=False))
    if clashes:
        raise Halted(
            "type_clash",
            f"The catalog holds someone else's types under the bridge's names: {'; '.join(clashes)}. "
            f"Set {http.capabilities.key}.type-prefix to an unused name, and the bridge makes its own types. "
            "If these are from Denodo's own bridge, then run `denodo-purview-bridge adopt` to keep their curation.",
        )
    needs, lengths = rule_types(partial(stored_definition, http), metamodel, rules)
    opened = opening_needs(partial(stored_definition, http), metamodel, openings)
    lacking = tuple(_lacking(http)) if missing else ()
    return TypePlan(rules, openings, tuple(missing), lacking, (*extended, *needs, *opened), lengths)


def _lacking(http: Http) -> Iterator[str]:
    yield from (name for name in OPTIONAL_SUPERTYPES if stored_definition(http, f"typedef/name/{name}") is None)
    asset = stored_definition(http, "typedef/name/Asset") or {}
    if USER_DESCRIPTION not in (attribute["name"] for attribute in asset.get("attributeDefs") or ()):
        yield USER_DESCRIPTION


def _stored_types(
    http: Http, metamodel: Metamodel, is_in_use: Callable[[], bool], needs_rare_kinds: bool
) -> Iterator[tuple[str, Json, Json | None]]:
    """Each type that needs checking: its group, its definition, and what the catalog has under its name."""

    def read(wanted: Json) -> Json | None:
        return stored_definition(http, f"typedef/name/{wanted['name']}")

    groups = metamodel.definitions()
    rare = {metamodel.type_name(kind): kind for kind in DENODO_KINDS if kind.declared.is_rare and not needs_rare_kinds}
    first, *others = (wanted for wanted in groups["entityDefs"] if wanted["name"] not in rare)
    # The first call goes alone, so that a sign-in that fails is tried once.
    entity_types = [(first, read(first)), *zip(others, in_parallel(read, others, http.concurrency), strict=True)]
    yield from (("entityDefs", wanted, stored) for wanted, stored in entity_types)

    # An earlier sync has checked the relationships, and a catalog lets nobody change their ends or their category.
    # So those that the entity types list need no call of their own.
    checked = set()
    if all(stored and _completed(wanted, stored) is None for wanted, stored in entity_types) and is_in_use():
        ends = (end for _, stored in entity_types if stored for end in stored.get("relationshipAttributeDefs") or ())
        checked = {end.get("relationshipTypeName") for end in ends}
    # A type whose relationships exist is installed, which is all that a sync without such assets must know.
    unsure = {
        name for name, kind in rare.items() if set(map(metamodel.relationship_name, kind.relationships)) - checked
    }
    unchecked = {
        "entityDefs": [wanted for wanted in groups["entityDefs"] if wanted["name"] in unsure],
        "relationshipDefs": [wanted for wanted in groups["relationshipDefs"] if wanted["name"] not in checked],
    }
    for group, definitions in unchecked.items():
        for wanted, stored in zip(definitions, in_parallel(read, definitions, http.concurrency), strict=True):
            yield group, wanted, stored


def undefined_marks(http: Http, marks: Iterable[Mark]) -> set[Mark]:
    """The classifications and managed attributes that the catalog has no definition for."""

    @cache
    def attributes_of(group: str) -> set[str]:
        definition = stored_definition(http, f"businessmetadatadef/name/{quote(group)}") or {}
        return {attribute["name"] for attribute in definition.get("attributeDefs") or ()}

    def is_undefined(mark: Mark) -> bool:
        if mark.kind is MarkKind.ATTRIBUTE:
            group, _, name = mark.key.partition(".")
            return name not in attributes_of(group)
        return mark.kind is MarkKind.CLASSIFICATION and not stored_definition(http, f"typedef/name/{quote(mark.key)}")

    return set(filter(is_undefined, marks))


def stored_definition(http: Http, path: str) -> Json | None:
    """Each is read once for a connection, and again after that has tried to write a type."""
    if path not in http.known_types:
        try:
            definition = http.get_as(cast(type[Json | None], Json | None), f"/atlas/v2/types/{path}")
        except CatalogError as error:
            if error.http_status != 404:
                raise
            definition = None
        else:
            # Purview answers null for a group of managed attributes, which has a path of its own.
            if definition is None and path.startswith("typedef/"):
                definition = stored_definition(http, path.replace("typedef/", "businessmetadatadef/", 1))
        http.known_types[path] = definition
    return http.known_types[path]


def _clashes(category: str, wanted: Json, stored: Json) -> Iterator[str]:
    def differ(what: str, found: object, needed: object) -> Iterator[str]:
        if found != needed:
            yield f"has {what} {found}, not {needed}"

    yield from differ("the name", stored.get("name"), wanted["name"])
    yield from differ("the service type", stored.get("serviceType") or wanted["serviceType"], wanted["serviceType"])
    if stored.get("category") != category:
        yield from differ("the category", stored.get("category"), category)
    elif category == "RELATIONSHIP":
        yield from differ("the category", stored.get("relationshipCategory"), wanted["relationshipCategory"])
        for number in "12":
            end = f"endDef{number}"
            yield from differ(f"as end {number}", _end(stored.get(end) or {}), _end(wanted[end]))
    else:
        supertypes = stored.get("superTypes") or []
        if not supertypes or _essential(supertypes) != _essential(wanted["superTypes"]):
            yield from differ("the supertypes", ", ".join(supertypes) or "none", ", ".join(wanted["superTypes"]))
        for option, value in wanted.get("options", {}).items():
            found = (stored.get("options") or {}).get(option, value)
            yield from differ(f"the option {option}", "".join(found.split()), value)
    ours = {attribute["name"].lower(): attribute for attribute in wanted.get("attributeDefs", ())}
    for attribute in stored.get("attributeDefs") or ():
        name = attribute["name"]
        if twin := ours.get(name.lower()):
            yield from differ(
                "the attribute", f"{name} ({attribute['typeName']})", f"{twin['name']} ({twin['typeName']})"
            )
        if not attribute.get("isOptional"):
            yield f"has the mandatory attribute {name}"


def _link_clashes(stored: Json, metamodel: Metamodel) -> Iterator[str]:
    """Relationships under other names can still stand in the way of the bridge's."""
    kind = metamodel.kind_of(stored.get("name", ""))
    for link in stored.get("relationshipAttributeDefs") or ():
        name, relationship = link["name"], link.get("relationshipTypeName") or ""
        end = kind.ends.get(name) if kind else None
        wanted = end and metamodel.relationship_name(end.relationship)
        # A link that is inherited, or that a steward has defined, leads to some other type.
        is_among_ours = metamodel.kind_of(link.get("typeName", "").removeprefix("array<").removesuffix(">"))
        if end and wanted != relationship and is_among_ours:
            yield f"has its {name} from {relationship}, not {wanted}"
        elif not end and is_among_ours and link.get("isOptional") is False:
            yield f"must have a {name}, by {relationship}"


def _essential(supertypes: list[str]) -> set[str]:
    """A type made before the catalog had an optional supertype still serves."""
    return set(supertypes) - {"Asset", *OPTIONAL_SUPERTYPES}


def _end(end: Json) -> str:
    container = ", container" if end.get("isContainer") else ""
    return f"{end.get('type')}.{end.get('name')} ({end.get('cardinality')}{container})"


def _completed(wanted: Json, stored: Json) -> Json | None:
    attributes, options = stored.get("attributeDefs") or [], stored.get("options") or {}
    present = {attribute["name"] for attribute in attributes}
    new = [attribute for attribute in wanted.get("attributeDefs", ()) if attribute["name"] not in present]
    if not new and wanted.get("options", {}).keys() <= options.keys():
        return None
    derived = ("subTypes", "relationshipAttributeDefs", "businessAttributeDefs")
    kept = {key: value for key, value in stored.items() if key not in derived}
    return kept | {"attributeDefs": attributes + new, "options": wanted.get("options", {}) | options}
