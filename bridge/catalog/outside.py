"""Looks up other tools' assets by name. The bridge reads them, and never writes them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bridge.catalog.entities import NAME_OVERHEAD, Detail, Entities, fits_in_url, url_sized
from bridge.catalog.http import CatalogError
from bridge.mapping.flows import ExternalLookup
from bridge.mapping.linking import Candidate
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.planning.existing import Outside
from bridge.runtime.parallel import in_parallel


def find_outside(entities: Entities, lookups: Iterable[ExternalLookup], linked: Mapping[str, Candidate]) -> Outside:
    """`linked` holds the assets that the bridge's assets already link to, by guid. They need no lookup."""
    guids = {candidate: guid for guid, candidate in linked.items()}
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
        by_name = {name.lower(): guid for name, guid in exact.items()} | exact
        for name in group:
            if guid := by_name.get(name) or by_name.get(name.lower()):
                guids[Candidate(type_name, name)] = guid
    return Outside(guids, names, frozenset(unchecked), too_long=frozenset(too_long))


def find_columns(entities: Entities, tables: Iterable[str]) -> dict[tuple[str, str], str]:
    """Returns the guids of the tables' columns, by the table's guid and the column's folded name."""
    return {
        (table.guid, fold(link.target_name)): str(link.target)
        for table in entities.readable(set(tables)).values()
        for link in table.relations
        if link.end == "columns"
    }
