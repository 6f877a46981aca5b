"""Reads terms and their glossaries, and compares them with a snapshot's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from bridge.catalog.definitions import attribute_names, has_type
from bridge.catalog.entities import Detail, Entities
from bridge.catalog.outside import find_outside
from bridge.mapping.linking import Candidate, ExternalLookup
from bridge.model.curation import GLOSSARY_TYPE, TERM_TYPE, Relation, describe
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.snapshot import SavedGlossary, SavedTerm

HIERARCHY = "AtlasGlossaryTermHierarchyLink"
_SAVED_ENDS = ("anchor", "parentTerm", "childrenTerms", "assignedEntities")


class Terms(NamedTuple):
    names: dict[str, Candidate]
    """By guid."""
    records: list[SavedGlossary | SavedTerm]
    warnings: list[SyncWarning]


def read_terms(entities: Entities, guids: Iterable[str]) -> Terms:
    """Also reads the terms above these."""
    terms: dict[str, Entity] = {}
    asked, waiting = set[str](), set(guids)
    while waiting:
        asked |= waiting
        terms |= entities.readable(waiting)
        waiting = {parent for term in terms.values() if (parent := _linked(term, "parentTerm"))} - asked
    anchors = sorted({_linked(term, "anchor") for term in terms.values()} - {""})
    glossaries = {entity.guid: entity for entity in entities.by_guid(anchors, Detail.BARE, forbidden=set())}

    def record_of(term: Entity) -> SavedTerm:
        glossary, parent = glossaries.get(_linked(term, "anchor")), terms.get(_linked(term, "parentTerm"))
        return SavedTerm(
            record="term",
            name=term.qualified_name,
            glossary=glossary.qualified_name if glossary else term.qualified_name.rpartition("@")[2],
            parent=parent.qualified_name if parent else None,
            fields=_fields(term),
        )

    records: list[SavedGlossary | SavedTerm] = [
        *(
            SavedGlossary(record="glossary", name=each.qualified_name, fields=_fields(each))
            for each in glossaries.values()
        ),
        *map(record_of, terms.values()),
    ]
    return Terms(
        {guid: Candidate(TERM_TYPE, term.qualified_name) for guid, term in terms.items()},
        sorted(records, key=lambda record: (record.record, record.name)),
        [warning for term in terms.values() for warning in _unsaved(term)],
    )


def find_terms(entities: Entities, names: Iterable[str], saved: Mapping[str, SavedTerm]) -> dict[str, str]:
    """The guids of those that the catalog has. It may have named a term that it made after its name and glossary."""

    def lookup(name: str) -> ExternalLookup:
        term = saved.get(name)
        made_as = [f"{term.fields.get('name')}@{term.glossary}"] if term else []
        return ExternalLookup(tuple(Candidate(TERM_TYPE, each) for each in dict.fromkeys((name, *made_as))))

    return _find(entities, {name: lookup(name) for name in sorted(names)})


def find_glossaries(entities: Entities, names: Iterable[str]) -> dict[str, str]:
    return _find(entities, {name: ExternalLookup((Candidate(GLOSSARY_TYPE, name),)) for name in sorted(names)})


def missing_terms(
    entities: Entities, glossaries: Mapping[str, SavedGlossary], terms: Mapping[str, SavedTerm]
) -> tuple[list[SavedGlossary | SavedTerm], list[SyncWarning]]:
    """Those to make, parents first, each without what the catalog cannot hold. The warnings list that."""
    found = find_terms(entities, terms, terms)
    waiting = {name: term for name, term in terms.items() if name not in found}
    homes = {term.glossary for term in waiting.values()}
    missing: list[SavedGlossary | SavedTerm] = [
        glossaries.get(name) or SavedGlossary(record="glossary", name=name)
        for name in sorted(homes - find_glossaries(entities, homes).keys())
    ]
    while waiting:
        ready = [name for name, term in waiting.items() if term.parent not in waiting]
        missing += [waiting.pop(name) for name in ready or list(waiting)]
    stored = {term.guid: term for term in entities.by_guid(sorted(found.values()), Detail.BARE, forbidden=set())}
    warnings = [
        SyncWarning("curation_conflict", name, f'The term exists, so it is not given the {field} "{value}".')
        for name, guid in found.items()
        for field, value in (terms[name].fields.items() if guid in stored else ())
        if stored[guid].attributes.get(field) != value
    ]
    return [_without_unknown_fields(entities, record, warnings) for record in missing], warnings


def _without_unknown_fields(
    entities: Entities, record: SavedGlossary | SavedTerm, warnings: list[SyncWarning]
) -> SavedGlossary | SavedTerm:
    known = attribute_names(entities.http, [TERM_TYPE if isinstance(record, SavedTerm) else GLOSSARY_TYPE])
    # A term's `attributes` fill a template, which a snapshot does not hold.
    lost = {name: value for name, value in record.fields.items() if name not in known - {"attributes"}}
    update: dict[str, Any] = {"fields": {name: value for name, value in record.fields.items() if name not in lost}}
    if isinstance(record, SavedTerm) and record.parent and not has_type(entities.http, HIERARCHY):
        lost["parent"], update["parent"] = record.parent, None
    for name, value in lost.items():
        message = f"Left out, because a {record.record} has no such field in this catalog: {name}: {value}"
        warnings.append(SyncWarning("not_loaded", record.name, message))
    return record.model_copy(update=update)


def _find(entities: Entities, lookups: Mapping[str, ExternalLookup]) -> dict[str, str]:
    outside = find_outside(entities, lookups.values(), {})
    return {name: guid for name, lookup in lookups.items() if (guid := outside.first_of(lookup.candidates))}


def _linked(term: Entity, end: str) -> str:
    return next((str(link.target) for link in term.relations if link.end == end), "")


def _fields(entity: Entity) -> dict[str, Any]:
    return {name: value for name, value in sorted(entity.attributes.items()) if name != "qualifiedName" and value}


def _unsaved(term: Entity) -> Iterator[SyncWarning]:
    for mark, value in term.marks.items():
        if not (isinstance(value, Relation) and value.end in _SAVED_ENDS):
            message = f"A snapshot holds a term's fields and its parent, but not this: {describe(mark, value)}"
            yield SyncWarning("not_saved", term.qualified_name, message)
