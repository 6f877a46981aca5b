"""Installs the types that the catalog lacks."""

import logging

from bridge.catalog.http import CatalogError, Http
from bridge.catalog.types import TypePlan, plan_types
from bridge.catalog.writer import calls
from bridge.model.errors import BridgeError
from metamodel import Metamodel

log = logging.getLogger(__name__)


def install_types(http: Http, metamodel: Metamodel, plan: TypePlan, attempts: int = 8) -> None:
    try:
        _install(http, metamodel, plan)
    except CatalogError as error:
        if error.http_status == 403:
            advice = f"Run `denodo-purview-bridge types` once, signed in with {http.adapter.advice.types_forbidden}"
            message = f"The app may not write the types {', '.join(plan.names)}. {advice}."
            raise BridgeError("types_forbidden", message) from None
        if error.http_status not in (409, 412) or attempts == 1:
            raise
        # Another sync got there first, or our own first attempt did and its reply was lost.
        install_types(http, metamodel, plan_types(http, metamodel, plan.rules, plan.openings), attempts - 1)


def _install(http: Http, metamodel: Metamodel, plan: TypePlan) -> None:
    if plan.names:
        http.known_types.clear()
    if plan.missing:
        log.info("Creating the types %s", ", ".join(plan.missing))
        # Entity types go first, in a call of their own. Only that order is known to work on Purview.
        for group, definitions in metamodel.definitions(plan.lacking).items():
            if new := [definition for definition in definitions if definition["name"] in plan.missing]:
                http.write(calls.write_types(group, new, are_new=True))
    for group, definition, is_new in plan.needs:
        log.info("%s the type %s", "Creating" if is_new else "Extending", definition["name"])
        http.write(calls.write_types(group, [definition], are_new=is_new))
