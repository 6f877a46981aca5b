"""A simulated Apache Atlas. It reuses the Purview simulator's store, with Atlas's address, sign-in and search."""

import base64
import secrets
from dataclasses import replace
from pathlib import Path

from . import render
from .calls import Call, Json, Refusal, Reply, an_object, atlas_error
from .quirks import Quirks
from .routes import Route
from .server import Request
from .simulator import PurviewSimulator
from .store import EntityStore

_BASE = "/api"
_QUIRKS = Quirks(is_atlas=True, soft_delete=True, has_purview_table=False, has_azure_resource=False)
_HTML = {"Content-Type": "text/html"}
_NOT_FOUND = b"<html>Not found</html>"


class AtlasSimulator(PurviewSimulator):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, quirks=_QUIRKS)
        self.username, self.password, self.token = "bridge", secrets.token_hex(16), secrets.token_hex(16)

    def _respond(self, request: Request) -> Reply:
        if request.target.startswith(f"{_BASE}/atlas/"):
            return self._respond_as_api(request, _BASE)
        return super()._respond(request) if request.target.startswith("/sandbox/") else Reply(404, _NOT_FOUND, _HTML)

    def _turned_away(self, request: Request) -> Reply | None:
        basic = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        if request.headers.get("Authorization") not in (f"Basic {basic}", f"Bearer {self.token}"):
            return Reply(401, b"<html>Error 401</html>", _HTML)
        return None

    def _route(self, call: Call, base: str) -> tuple[Route, list[str | None]]:
        if not call.path.startswith("/atlas/"):
            raise Refusal(404, _NOT_FOUND)
        if (call.method, call.path) == ("POST", "/atlas/v2/search/basic"):
            return Route("POST", "", _search), []
        if (call.method, call.path) == ("GET", "/atlas/admin/version"):
            return Route("GET", "", lambda store, call: {"Name": "apache-atlas", "Version": "simulated"}), []
        route, parts = super()._route(call, base)
        return replace(route, version=None), parts


def _search(store: EntityStore, call: Call) -> Json:
    body = an_object(call.body, "the body")
    if not (type_name := body.get("typeName")):
        raise atlas_error("400-047", "the search has no criterion")
    if type_name not in store.schema.entity_types:
        raise atlas_error("400-00A", f"{type_name} is an unknown type")
    matches = [
        entity
        for entity in store.entities.values()
        if store.schema.is_a(entity.type_name, type_name)
        and (entity.is_active or not body.get("excludeDeletedEntities"))
    ]
    start, limit = max(body.get("offset") or 0, 0), body.get("limit") or 0
    page = matches[start : start + (limit if 1 <= limit <= 10_000 else 100)]
    return {"queryType": "BASIC"} | ({"entities": [render.header(store, hit) for hit in page]} if page else {})
