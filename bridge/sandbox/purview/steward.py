"""A steward who edits the very entities that a client is about to write."""

import re
from urllib.parse import quote

from .calls import Call, Json
from .drafts import is_placeholder
from .simulator import PurviewSimulator

_UPSERT = re.compile(r"(/atlas/v2|/collections/[^/]+)/entity(/bulk)?")
_ENTITIES = "/atlas/v2/entity"


def upserted(call: Call) -> list[Json]:
    """The entities that a call sends, if it is an upsert. A malformed body is left for the simulator to refuse."""
    if call.method != "POST" or not _UPSERT.fullmatch(call.path) or not isinstance(call.body, dict):
        return []
    many, referred = call.body.get("entities"), call.body.get("referredEntities")
    sent = [
        call.body.get("entity"),
        *(many if isinstance(many, list) else ()),
        *(referred.values() if isinstance(referred, dict) else ()),
    ]
    return [entity for entity in sent if isinstance(entity, dict)]


def describe(simulator: PurviewSimulator, sent: Json) -> tuple[str, str] | None:
    """Sets the stored entity's userDescription, and gives its guid and the text. None if there is no such entity."""
    status, reply = simulator.call("GET", _header_path(sent))
    if status != 200:
        return None
    guid = reply["guid"]
    # No entity has the same revision twice, so the text is unique whoever wrote the earlier ones.
    text = f"A steward's note on revision {reply['lastModifiedTS']} of {guid}"
    status, _ = simulator.call("PUT", f"{_ENTITIES}/guid/{guid}?name=userDescription", text)
    return (guid, text) if status == 200 else None


def _header_path(sent: Json) -> str:
    guid = str(sent.get("guid") or "")
    if guid and not is_placeholder(guid):
        return f"{_ENTITIES}/guid/{_quoted(guid)}/header"
    attributes = sent.get("attributes")
    name = attributes.get("qualifiedName", "") if isinstance(attributes, dict) else ""
    return f"{_ENTITIES}/uniqueAttribute/type/{_quoted(sent.get('typeName'))}/header?attr:qualifiedName={_quoted(name)}"


def _quoted(value: object) -> str:
    return quote(str(value), safe="", errors="replace")
