"""Makes the definitions, glossaries and terms that stewards' marks need. One that is refused costs only itself."""

import logging
from collections.abc import Sequence

from bridge.catalog.definitions import need_for
from bridge.catalog.entities import Entities
from bridge.catalog.glossary import find_glossaries, find_terms
from bridge.catalog.http import CatalogError
from bridge.catalog.writer import calls
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.outcome import Outcome
from bridge.model.snapshot import SavedDefinition, SavedGlossary, SavedTerm

log = logging.getLogger(__name__)

_REFUSALS = (400, 403, 404, 405, 409, 412)
"""A glossary that has become read-only may answer with any of these."""


def make_additions(
    entities: Entities, additions: Sequence[SavedDefinition | SavedGlossary | SavedTerm], outcome: Outcome
) -> None:
    terms = {each.name: each for each in additions if isinstance(each, SavedTerm)}
    guids = find_glossaries(entities, {term.glossary for term in terms.values()})
    guids |= find_terms(entities, {term.parent for term in terms.values() if term.parent}, terms)
    for addition in additions:
        log.info("Creating the %s %s", addition.record, addition.name)
        try:
            if isinstance(addition, SavedDefinition):
                _define(entities, addition)
            else:
                guids[addition.name] = _add_to_glossary(entities, addition, guids)
            outcome.added.append(addition.name)
        except CatalogError as error:
            if error.http_status not in _REFUSALS:
                raise
            message = f"The catalog refused this {addition.record}: {error.cause.removesuffix('.')}."
            outcome.warnings.append(SyncWarning("definition_refused", addition.name, message))


def _define(entities: Entities, definition: SavedDefinition, attempts: int = 3) -> None:
    http = entities.http
    if not (need := need_for(http, entities.metamodel, definition)):
        return
    http.known_types.clear()
    try:
        http.write(calls.write_types(need.group, [need.definition], are_new=need.new))
    except CatalogError as error:
        if error.http_status == 403:
            advice = f"Run this again, signed in with {http.adapter.advice.types_forbidden}"
            raise BridgeError("types_forbidden", f"The app may not define {definition.name}. {advice}.") from None
        if error.http_status not in (409, 412) or attempts == 1:
            raise
        # Someone else got there first, or our own first attempt did and its reply was lost.
        _define(entities, definition, attempts - 1)


def _add_to_glossary(entities: Entities, record: SavedGlossary | SavedTerm, guids: dict[str, str]) -> str:
    body = {"name": record.name, **record.fields, "qualifiedName": record.name}
    if isinstance(record, SavedTerm):
        call = calls.add_term(body, guids.get(record.glossary), guids.get(record.parent or ""))
    else:
        call = calls.add_glossary(body)
    try:
        return str(entities.http.write(call).get("guid"))
    except CatalogError as error:
        if error.http_status != 409:
            raise
        # An attempt whose reply was lost may have made it.
        is_term = isinstance(record, SavedTerm)
        found = find_terms(entities, [record.name], {}) if is_term else find_glossaries(entities, [record.name])
        if not found:
            raise
        return found[record.name]
