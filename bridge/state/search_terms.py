"""Puts entries and queries into the terms of SQLite's full-text search.

`place` has the names of an asset's database and view. `facets` has a word for each value that a filter can ask for.
"""

from collections.abc import Iterator, Mapping
from itertools import islice

from bridge.model.search import CONTACTS, TAGS, Entry, Phrase, SearchQuery, has_phrase, searchable_words, words_of
from metamodel import Kind

_MAX_PEOPLE = 100


def row_of(entry: Entry) -> Iterator[str]:
    """Yields the entry's name, marks, text, place and facets, each as words with spaces between them."""
    marks = (text for label, text in entry.fields if label in TAGS or label in CONTACTS)
    texts = (text for label, text in entry.fields if label not in TAGS and label not in CONTACTS)
    for text in (entry.name, " ".join(marks), " ".join(texts), f"{entry.database} {entry.view}"):
        yield " ".join(searchable_words(text)) if text else ""
    facets = [("kind", Kind(entry.kind).noun), ("database", entry.database), ("name", entry.name)]
    facets += [("tag", text) for label, text in entry.fields if label in TAGS]
    facets += [("state", "any"), ("state", "obsolete")] if entry.is_obsolete else [("state", "any")]
    yield " ".join(_facet_word(*facet) for facet in facets)


def _facet_word(name: str, value: str) -> str:
    """The tag `pii` gives `0t706969`. Hex makes any value one word, and the 0 keeps it from what people search for."""
    return f"0{name[0]}{value.casefold().encode(errors='replace').hex()}"


def facet(name: str, value: str) -> str:
    return f"facets : {_facet_word(name, value)}"


def tiers_of(query: SearchQuery, people: Mapping[str, str]) -> Iterator[str]:
    """Yields FTS5 expressions, from the best match to the last, which covers all the others.

    A word has only letters and digits, so nothing that a user types is read as syntax.
    """
    wanted = {"kind": query.kind, "database": query.database, "tag": query.tag}
    wanted["state"] = "obsolete" if query.only_obsolete else "any"
    filters = " AND ".join(facet(name, value) for name, value in wanted.items() if value)
    text = query.text.strip()
    if not query.terms:
        yield f"{filters} AND {facet('name', text)}" if text else filters
        return
    terms = [_term(phrases, people) for phrases in query.terms]
    every, some = " AND ".join(terms), " OR ".join(terms)
    exact = " OR ".join(facet("name", name) for name in (text, text.rpartition(".")[2]))
    yield f"{filters} AND ({exact}) AND {{name place}} : ({every})"
    for own in ("name", "name marks", "name marks text"):
        # Some term must match outside `place`. Otherwise a view's name would also find each of its columns.
        in_place = f" AND {{{own} place}} : ({every})" if len(terms) > 1 else ""
        yield f"{filters} AND {{{own}}} : ({some}){in_place}"


def _term(phrases: list[Phrase], people: Mapping[str, str]) -> str:
    """A contact is stored as an id, so a term also stands for the ids of the people whose names have it."""
    ids = islice((id_ for id_, name in people.items() if has_phrase(words_of(name), phrases[0])), _MAX_PEOPLE)
    alternatives = [f'"{" ".join(phrase)}" *' for phrase in phrases] + [f'"{" ".join(words_of(id_))}"' for id_ in ids]
    return f"({' OR '.join(alternatives)})"
