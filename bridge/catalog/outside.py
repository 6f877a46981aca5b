"""Looks up other tools' assets by name. The bridge reads them, and never writes them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from bridge.catalog.entities import NAME_OVERHEAD, Detail, Entities, fits_in_url, url_sized
from bridge.catalog.http import CatalogError
from bridge.mapping.linking import Candidate, ExactCandidate, ExternalLookup
from bridge.model.entity import Entity
from bridge.planning.existing import Outside
from bridge.runtime.parallel import in_parallel


def find_outside(entities: Entities, lookups: Iterable[ExternalLookup], linked: Mapping[str, Candidate]) -> Outside:
    """`linked` holds the assets that the bridge's assets already link to, by guid. They need no lookup."""
    lookups = list(lookups)
    guids = {candidate: guid for guid, candidate in linked.items()}
    guids |= _in_any_case(lookups, linked)
    names = {guid: candidate.qualified_name for guid, candidate in linked.items()}
    names_by_type: dict[str, dict[str, None]] = defaultdict(dict)
    too_long: set[Candidate] = set()
    for lookup in lookups:
        for candidate in lookup.candidates:
            if candidate in guids:
                break  # The best candidates come first, so no later one could change the link.
            if fits_in_url(candidate.qualified_name):
                names_by_type[candidate.type_name][candidate.qualified_name] = None
            else:
                too_long.add(candidate)

    unchecked = set(too_long)
    must_match = {
        each.qualified_name for lookup in lookups for each in lookup.candidates if isinstance(each, ExactCandidate)
    }
    unknown_types: set[str] = set()

    def look_up(type_name: str, group: list[str]) -> list[Entity]:
        try:
            return [] if type_name in unknown_types else entities.named(type_name, group, Detail.BARE)
        except CatalogError as error:
            if error.http_status in (400, 404):
                unknown_types.add(type_name)
                return []
            if error.http_status != 403:
                raise
        # The catalog refuses a whole group if one name is forbidden, so halving the group finds that name.
        if len(group) == 1:
            unchecked.add(Candidate(type_name, group[0]))
            return []
        return look_up(type_name, group[: len(group) // 2]) + look_up(type_name, group[len(group) // 2 :])

    calls = [
        (name, group) for name, wanted in names_by_type.items() for group in url_sized(wanted, overhead=NAME_OVERHEAD)
    ]
    replies = in_parallel(lambda call: look_up(*call), calls, entities.http.concurrency)
    for (type_name, group), matches in zip(calls, replies, strict=True):
        exact = {entity.qualified_name: entity.guid for entity in matches}
        names |= {guid: name for name, guid in exact.items()}
        # A catalog that ignores case answers with its own spelling.
        by_name = {name.lower(): guid for name, guid in exact.items()}
        for name in group:
            if guid := exact.get(name) or (name not in must_match and by_name.get(name.lower())):
                guids[Candidate(type_name, name)] = guid
    missed = [lookup for lookup in lookups if lookup.search_word and guids.keys().isdisjoint(lookup.candidates)]
    hits = _search(entities, missed, unknown_types)
    found = _in_any_case(missed, hits)
    names |= {guid: hits[guid].qualified_name for guid in found.values()}
    return Outside(guids | found, names, frozenset(unchecked), too_long=frozenset(too_long))


def _in_any_case(lookups: Iterable[ExternalLookup], assets: Mapping[str, Candidate]) -> dict[Candidate, str]:
    """Matches the names that people typed with the assets' names. If several assets match a name, none is taken."""
    by_folded_name = defaultdict(list)
    for guid, (type_name, name) in assets.items():
        by_folded_name[type_name, name.lower()].append(guid)
    typed = (candidate for lookup in lookups if lookup.search_word for candidate in lookup.candidates)
    matches = {candidate: by_folded_name[candidate.type_name, candidate.qualified_name.lower()] for candidate in typed}
    return {candidate: guids[0] for candidate, guids in matches.items() if len(guids) == 1}


def _search(entities: Entities, lookups: Iterable[ExternalLookup], unknown_types: Set[str]) -> dict[str, Candidate]:
    """Returns the assets that search finds under the lookups' words, by guid. Search lags, so each hit is read."""
    http, wanted = entities.http, defaultdict[str, set[Candidate]](set)
    for lookup in lookups:
        wanted[str(lookup.search_word).lower()].update(lookup.candidates)

    def search(word: str) -> list[str]:
        type_names = sorted({candidate.type_name for candidate in wanted[word]} - unknown_types)
        try:
            hits = http.adapter.search_word(http, word, type_names) if type_names else {}
        except CatalogError as error:
            if error.http_status not in (400, 403, 404):
                raise
            return []
        names = {candidate.qualified_name.lower() for candidate in wanted[word]}
        return [guid for guid, name in hits.items() if name.lower() in names]

    guids = {guid for hits in in_parallel(search, wanted, http.concurrency) for guid in hits}
    found = entities.by_guid(sorted(guids), Detail.BARE, forbidden=set())
    return {entity.guid: Candidate(entity.type_name, entity.qualified_name) for entity in found}
