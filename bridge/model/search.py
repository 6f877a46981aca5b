"""What the console's search knows of an asset, how it cuts text into words, and why an asset matched."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

MAX_TERMS = 10

# These are labels in `Entry.fields`.
TAGS = ("tag", "classification", "term")
CONTACTS = ("owner", "expert")
SOURCE = "table or file"

Phrase = list[str]
"""Words that must follow one another. The last may be only the start of a word."""

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff"
"""Chinese and Japanese have no spaces, so each of their letters counts as a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WRITTEN_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+")
_WITH_STROKE = str.maketrans("øłđħı", "oldhi")
"""Unicode does not treat these as a letter with an accent, but people do."""
_CONTEXT = 70


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    asset: str
    kind: str
    database: str
    view: str
    """The name of the view or table, for that asset and for its columns."""
    name: str
    detail: str
    """A column's data type, or a view's kind."""
    is_obsolete: bool
    fields: tuple[tuple[str, str], ...]
    """Each is a label and a text, such as `tag` and `pii`."""


class ViewNote(msgspec.Struct, frozen=True, array_like=True):
    """What the last sync knew of a view's lineage, and the catalog does not hold."""

    sources: tuple[str, ...] | None = None
    """A base view's tables, or its file. None if they could not be read."""
    unlinked: Mapping[str, str] = {}
    """The reason for each column that lacks lineage. An empty name stands for the whole view."""


class SearchQuery(NamedTuple):
    text: str = ""
    kind: str = ""
    database: str = ""
    tag: str = ""
    only_obsolete: bool = False

    @property
    def terms(self) -> list[list[Phrase]]:
        """A hit has one phrase of each term. `sales.orderId` has two terms, and the second is also `order id`."""
        parts = [part for part in re.split(r"[\s.]+", self.text) if words_of(part)][:MAX_TERMS]
        return [[words_of(spelling) for spelling in dict.fromkeys((part, _HUMP.sub(" ", part)))] for part in parts]


class Match(NamedTuple):
    label: str
    pieces: list[tuple[str, bool]]
    """An excerpt, with whether each piece of it matched."""


@lru_cache(maxsize=2**14)
def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_WITH_STROKE)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def words_of(text: str) -> list[str]:
    """Without case and accents."""
    return _WORD.findall(text.lower() if text.isascii() else _plain(text))


def searchable_words(text: str) -> list[str]:
    """`CustomerId` is found as one word, and by each of its two."""
    parted = _HUMP.sub(" ", text)
    return words_of(text) if parted == text else words_of(text) + words_of(parted)


def matches(fields: Sequence[tuple[str, str]], terms: Sequence[Sequence[Phrase]]) -> Iterator[Match]:
    """Yields each field that has one of the terms."""
    for label, text in fields:
        words = searchable_words(text)
        found = (phrase for term in terms for phrase in term if has_phrase(words, phrase))
        if wanted := tuple(word for phrase in found for word in phrase):
            yield Match(label, _excerpt(text, wanted))


def has_phrase(words: Sequence[str], phrase: Phrase) -> bool:
    return f" {' '.join(phrase)}" in f" {' '.join(words)}"


def _excerpt(text: str, wanted: tuple[str, ...]) -> list[tuple[str, bool]]:
    written = _WRITTEN_WORD.finditer(text)
    spans = [found.span() for found in written if any(word.startswith(wanted) for word in searchable_words(found[0]))]
    first, last = spans[0] if spans else (0, 0)
    position, end = max(first - _CONTEXT, 0), last + 2 * _CONTEXT
    pieces = [("…", False)] if position else []
    for start, stop in (span for span in spans if span[1] <= end):
        pieces += [(text[position:start], False), (text[start:stop], True)]
        position = stop
    return [*pieces, (text[position:end] + "…" * (end < len(text)), False)]
