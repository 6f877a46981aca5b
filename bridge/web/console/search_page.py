"""The page that finds assets."""

from collections.abc import Mapping
from typing import NamedTuple

from flask import Blueprint, render_template, request

from bridge.analysis.search import SEARCHED
from bridge.model.search import CONTACTS, TAGS, Entry, Match, SearchQuery, matches
from bridge.operations.service import Service
from bridge.state.search import MAX_HITS, SearchFile
from bridge.web.console.formats import with_names
from bridge.web.console.paging import page_of
from metamodel import Kind

_MAX_CHARACTERS = 1000
_MAX_MATCHES = 4


class Hit(NamedTuple):
    entry: Entry
    noun: str
    matches: list[Match]
    tags: list[str]
    description: str


def add_search_page(console: Blueprint, service: Service, people: Mapping[str, str]) -> None:
    search_file = SearchFile(service.settings.state_dir, service.settings.prefix)

    @console.get("/search")
    def search() -> str:
        texts = (request.args.get(name, "").strip()[:_MAX_CHARACTERS] for name in ("q", "kind", "database", "tag"))
        text, kind, database, tag = texts
        query = SearchQuery(text, kind, database, tag, only_obsolete="obsolete" in request.args)
        found = search_file.find(query, people)
        page = page_of(found.ids)
        return render_template(
            "search.html",
            query=query,
            page=page,
            total=found.total,
            max_hits=MAX_HITS,
            hits=[_hit(entry, query, people) for entry in search_file.entries(page.items)],
            nouns=sorted({kind.noun for kind in SEARCHED}),
            databases=service.history.databases(),
            is_filled=search_file.exists,
        )


def _hit(entry: Entry, query: SearchQuery, people: Mapping[str, str]) -> Hit:
    named = [(label, with_names(people, text) if label in CONTACTS else text) for label, text in entry.fields]
    found = list(matches([("name", entry.name), *named], query.terms))
    if len(query.terms) > 1:
        view = entry.view if entry.view != entry.name else ""
        found += matches([("database", entry.database), ("view", view)], query.terms)
    # An owner who has a name can still be found by the id.
    found = found or list(matches(entry.fields, query.terms))
    descriptions = (text for label, text in reversed(entry.fields) if label.endswith("description"))
    tags = [text for label, text in entry.fields if label in TAGS]
    return Hit(entry, Kind(entry.kind).noun, found[:_MAX_MATCHES], tags, next(descriptions, ""))
