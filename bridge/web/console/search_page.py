"""The page that finds assets."""

from collections.abc import Mapping
from typing import NamedTuple

from flask import Blueprint, render_template, request

from bridge.analysis.search import SEARCHED
from bridge.model.names import parse_any
from bridge.model.search import CONTACTS, TAGS, Entry, Match, SearchQuery, matches
from bridge.operations.service import Service
from bridge.state.search import MAX_HITS, SearchFile
from bridge.web.console.formats import page_for, with_names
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
    prefix = service.settings.prefix
    search_file = SearchFile(service.settings.state_dir, prefix)

    @console.get("/search")
    def search() -> str:
        texts = (request.args.get(name, "").strip()[:_MAX_CHARACTERS] for name in ("q", "kind", "database", "tag"))
        text, kind, database, tag = texts
        databases = service.history.databases()
        query = SearchQuery(_as_words(text, prefix), kind, database, tag, only_obsolete="obsolete" in request.args)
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
            databases=databases,
            missing=[state.name for state in databases if state.last_success and search_file.lacks(state.name)],
            is_filled=search_file.exists,
        )


def _as_words(text: str, prefix: str) -> str:
    """People paste qualified names from replies and logs, with or without the prefix."""
    asset_id = parse_any(prefix, text) or (parse_any(prefix, f"{prefix}/{text}") if "/" in text else None)
    if asset_id is None:
        return text
    owner, column = page_for(asset_id)
    return ".".join(filter(None, (owner.database, owner.name, column))) or text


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
