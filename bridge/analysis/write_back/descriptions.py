"""Turns stewards' descriptions into Denodo's, and puts Denodo's own back when a steward withdraws one."""

import hashlib
import re
from collections.abc import Sequence
from html.parser import HTMLParser

from bridge.analysis.inventory import Inventory
from bridge.analysis.write_back.elements import Element
from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, Mark, MarkKind
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, or_none
from bridge.model.names import AssetId
from bridge.model.redaction import HIDDEN, holds_credential, redact_uris
from bridge.model.write_back import Addition, DescriptionChange, Proposal
from bridge.planning.ownership import curation_of
from metamodel import Kind

MAX_LENGTH = 4000
"""Denodo refuses a longer description."""
_DESCRIBABLE = ("base", "derived", "interface", "summary")
_RICH_TEXT = Mark(MarkKind.CUSTOM, "microsoft_isDescriptionRichText")
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""These could make the file look to its reviewer like something that it is not."""


class DescriptionProposer:
    def __init__(self, inventory: Inventory, proposal: Proposal) -> None:
        self._inventory, self._proposal = inventory, proposal
        self._inheriting: list[tuple[Element, str]] = []
        """The columns that show the steward's text only because the column below them does."""

    def consider(self, element: Element, journal: Sequence[Addition]) -> None:
        """`journal` has the entries for the descriptions that were proposed for the element."""
        wanted, shown = stewards_text(element.entity), (element.column or element.view).description
        if not (wanted or journal):
            return
        if shown is UNKNOWN:
            self._skip(element, "Denodo's could not be read")
            return
        shown = shown and redact_uris(shown)
        own = None if self._is_inherited(element) else shown
        written = next((entry for entry in journal if shown and entry.value == _digest(shown)), None)
        if written:
            self._proposal.additions.add(written._replace(has_arrived=True))
        if wanted is None:
            is_only_inherited = "description" in _inferred(element)
            if written is None or written.replaced == shown or is_only_inherited:
                self._proposal.forgotten.update(entry for entry in journal if entry.has_arrived and entry != written)
            else:
                self._change(element, written.replaced, shown)
        elif redact_uris(wanted) != shown:
            self._propose(element, wanted, written.replaced if written else own, shown)
        elif own is None:
            self._inheriting.append((element, wanted))

    def finish(self) -> None:
        changed = [self._inventory.name(change.element) for change in self._proposal.descriptions]
        if changed and self._inheriting:
            above = self._inventory.lineage.graph.downstream(changed)
            for element, text in self._inheriting:
                if self._inventory.name(element.id) in above:
                    self._propose(element, text, None, None)

    def _propose(self, element: Element, text: str, original: str | None, shown: str | None) -> None:
        if element.view.kind not in _DESCRIBABLE:
            self._skip(element, f"Denodo documents no way to describe a {element.view.kind} view")
        elif not element.has_writable_name:
            self._skip(element, "its name has a line break")
        elif holds_credential(text):
            self._skip(element, "a link in it holds a credential")
        elif len(text.encode("utf-16-le")) > 2 * MAX_LENGTH:  # Denodo counts characters as Java does.
            self._skip(element, f"it has over {MAX_LENGTH:,} characters")
        elif original and HIDDEN in original and ":" in original:
            self._skip(element, "the bridge hides a part of Denodo's own, and so could not put that back")
        else:
            self._change(element, text, shown)
            digest = _digest(redact_uris(text))  # Denodo's texts are read with their links redacted.
            self._proposal.additions.add(Addition(element.entity.guid, "description", digest, "", original))

    def _change(self, element: Element, text: str | None, shown: str | None) -> None:
        self._proposal.descriptions.append(DescriptionChange(element.id, element.view.kind, text, shown))

    def _skip(self, element: Element, cause: str) -> None:
        name = self._inventory.name(element.id)
        self._proposal.skipped.append((name, f"Its description is not written back, because {cause}."))

    def _is_inherited(self, element: Element) -> bool:
        """A server does not say so. A text that equals that of the column's one origin is taken to be inherited."""
        column = element.column
        if column is None or self._inventory.estate.source.infers_values:
            return "description" in _inferred(element)
        if column.origins is UNKNOWN or len(column.origins) != 1:
            return False
        origin = AssetId(Kind.COLUMN, *column.origins[0].view, column.origins[0].name)
        below = self._inventory.lineage.columns.get(self._inventory.name(origin))
        return below is not None and or_none(below.column.description) == column.description


def _inferred(element: Element) -> frozenset[str]:
    return element.column.inferred if element.column else frozenset()


def stewards_text(entity: Entity) -> str | None:
    """The description that a steward gave the entity, as plain text."""
    if not (entity.value_of(DESCRIPTION) or entity.value_of(PLAIN_DESCRIPTION)):
        return None
    curation = curation_of(entity)
    text = str(curation.get(DESCRIPTION) or curation.get(PLAIN_DESCRIPTION) or "")
    if str(entity.marks.get(_RICH_TEXT)).lower() == "true":
        text = _PlainText.of(text)
    return _UNWRITABLE.sub("", re.sub(r"\r\n?", "\n", text)).strip() or None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


class _PlainText(HTMLParser):
    _BLOCKS = ("p", "div", "br", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6")

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        parser.feed(html)
        parser.close()
        return re.sub(r"\n{2,}", "\n", "".join(parser._parts))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._BLOCKS:
            self._parts.append("\n")

    def handle_data(self, data: str) -> None:
        self._parts.append(data)
