"""An asset's curation as separate items, each of which can be put on another asset and taken off again."""

import html
import re
from collections.abc import Callable, Iterable
from typing import Any

from bridge.catalog.curation import PROCESS_ENDS, Relation, relations
from bridge.catalog.http import Json
from bridge.catalog.other_bridge import OLD_TYPES
from bridge.catalog.revival import classifications_of
from bridge.catalog.writer.marks import read_marks
from bridge.model.asset import Mark, MarkKind
from bridge.model.estate import fold
from bridge.model.redaction import redact_uris
from bridge.planning.change import CLAIMS, claim
from bridge.planning.existing import Entity
from bridge.planning.marks import stewards_marks
from metamodel import Metamodel

Items = dict[str, Any]
"""Values by a key such as `label gold` or `link TYPE ATTRIBUTE GUID`. The journal stores these keys."""

DESCRIPTION = "field userDescription"
_FIELDS = ("userDescription", "owner", "displayName")
_NOUNS = {"custom": "custom attribute", "attribute": "managed attribute"}


def items_of(raw: Json, link_target: Callable[[Relation], str | None] = lambda link: link.reference["guid"]) -> Items:
    """`link_target` gives the guid that a link should count as having, or None to leave it out."""
    items: Items = {f"field {name}": value for name in _FIELDS if (value := raw["attributes"].get(name))}
    items |= {f"custom {key}": value for key, value in (raw.get("customAttributes") or {}).items()}
    items |= {f"label {fold(label)}": label for label in raw.get("labels") or ()}
    items |= {f"classification {one['typeName']}": one for one in classifications_of(raw, read_marks(raw))}
    for role, people in (raw.get("contacts") or {}).items():
        items |= {f"contact {role}:{fold(person['id'])}": person for person in people or ()}
    for group, values in (raw.get("businessAttributes") or {}).items():
        items |= {f"attribute {group}.{name}": value for name, value in values.items() if value not in (None, "")}
    for link in relations(raw):
        if target := link_target(link):
            items[link_key(link, target)] = link.attributes
    return items


def has_one_value(key: str) -> bool:
    """As a description has. Of a label or a link, only whether it is there counts."""
    return key.startswith(("field", "custom", "attribute"))


def is_among(key: str, value: object, items: Iterable[tuple[str, object]]) -> bool:
    return any(key == other and (value == its or not has_one_value(key)) for other, its in items)


def link_key(link: Relation, target: str) -> str:
    return f"link {link.type_name} {link.attribute} {target}"


def link_of(key: str, attributes: Json) -> Relation:
    type_name, attribute, guid = key.removeprefix("link ").rsplit(" ", 2)
    return Relation(attribute, type_name, {"guid": guid, "relationshipAttributes": {"attributes": attributes}})


def mark_of(key: str) -> Mark | None:
    kind, _, name = key.partition(" ")
    if kind == "link":
        link = link_of(key, {})
        return Mark(MarkKind.TERM, link.reference["guid"]) if link.attribute == "meanings" else None
    return Mark(MarkKind(kind), name) if kind in tuple(MarkKind) else None


def noun_of(key: str) -> str:
    kind, _, name = key.partition(" ")
    if kind == "field":
        return "description" if key == DESCRIPTION else name
    return mark.kind.value if kind == "link" and (mark := mark_of(key)) else _NOUNS.get(kind, kind)


def stewards_items(raw: Json, entity: Entity, metamodel: Metamodel) -> Items:
    """Of one of the bridge's assets: what a sync did not put there."""

    def drawn_by_hand(link: Relation) -> str | None:
        guid = str(link.reference["guid"])
        if link.attribute in PROCESS_ENDS:
            return None if claim(guid) in entity.attributes.get(CLAIMS[link.attribute], "") else guid
        other = link.reference.get("typeName", "")
        if not metamodel.kind_of(other):
            return None if other in OLD_TYPES else guid  # An adoption draws those, until the other has a twin.
        return (
            None if link.type_name in PROCESS_ENDS.values() or metamodel.end(entity.id.kind, link.attribute) else guid
        )

    bridges = entity.marks.keys() - stewards_marks(entity).keys()
    items = {key: value for key, value in items_of(raw, drawn_by_hand).items() if mark_of(key) not in bridges}
    if items.get(DESCRIPTION) == entity.attributes.get("description"):
        items.pop(DESCRIPTION, None)
    return items


def stewards_text(raw: Json, denodos_text: str | None) -> str | None:
    """What an old asset's two descriptions say beyond Denodo's. A sync will overwrite `description`."""
    texts: dict[str, str] = {}
    for name in ("userDescription", "description"):
        text = raw["attributes"].get(name) or ""
        texts.setdefault(_plain(text), text)
    own = (text for plain, text in texts.items() if plain and plain != _plain(denodos_text or ""))
    return "\n\n".join(own) or None


def _plain(text: str) -> str:
    """The portal's editor wraps even an unchanged text in markup."""
    return " ".join(redact_uris(html.unescape(re.sub(r"</?(?:div|p|br|span)\b[^<>]*>", " ", text))).split())
