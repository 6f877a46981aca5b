"""The simulator's interface for tests, and the code that takes a request from the socket to its handler."""

import json
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs

from . import render
from .account import Collections
from .builtin_types import builtin_types
from .calls import Call, Json, Refusal, Reply, gateway_error, invalid
from .definitions import read_definitions
from .quirks import Quirks
from .routes import ACCOUNT, CURRENT_BASE, OLD_BASE, Route, find_route
from .schema import Schema
from .server import HOST, HttpsServer, Request
from .signin import Tenant
from .store import EntityStore
from .strictness import check_write
from .tls import server_context

Hook = Callable[[Call], Reply | None]

_USUAL = Quirks()
_MAX_URL_LENGTH = 5 * 1024


class PurviewSimulator:
    """One account, in memory. It keeps its data and its port across `stop` and `start`.

    `before_call` and `after_call` see every API call that arrives over HTTP, also one that is refused. They
    run outside the store's lock, so they may use `call`. A hook that returns a `Reply` has that sent instead,
    and one that raises `DropConnection` has the socket closed.
    """

    def __init__(self, directory: Path, *, quirks: Quirks = _USUAL, types: Json | None = None) -> None:
        """`types` is a real account's listing of its types, to use in place of the built-in ones."""
        directory.mkdir(parents=True, exist_ok=True)
        self.ca_file = directory / "purview-ca.pem"
        self._server = HttpsServer(server_context(self.ca_file), self._respond)
        self.endpoint = f"https://{HOST}:{self._server.port}"

        self._tenant = Tenant()
        self.tenant_id = self._tenant.id
        self.client_id = self._tenant.client_id
        self.client_secret = self._tenant.client_secret

        self._lock = threading.Lock()
        self.root_collection = "sandbox-purview"
        collections = Collections(self.root_collection, self.endpoint)
        self._store = EntityStore(Schema(_by_name(types or builtin_types(quirks))), collections, quirks)
        self.add_collection("Finance")
        self.collection_id = self.add_collection("Denodo")

        self.record = False
        self.calls: list[Call] = []
        self.before_call: Hook | None = None
        self.after_call: Hook | None = None
        self._counts = {"requests": 0, "writes": 0}
        self._counts_lock = threading.Lock()

    def start(self) -> Self:
        self._server.start()
        return self

    def stop(self) -> None:
        self._server.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def quirks(self) -> Quirks:
        return self._store.quirks

    @quirks.setter
    def quirks(self, quirks: Quirks) -> None:
        with self._lock:
            store = self._store
            if builtin_types(quirks) != builtin_types(store.quirks):
                old, new = _by_name(builtin_types(store.quirks)), _by_name(builtin_types(quirks))
                custom = {name: definition for name, definition in store.schema.definitions.items() if name not in old}
                if used := (old.keys() - new.keys()) & store.types_in_use():
                    raise ValueError(f"{min(used)} cannot be taken away: it has instances")
                try:
                    store.schema = Schema(new | custom)
                except Refusal as refusal:
                    raise ValueError(refusal.reply.body["errorMessage"]) from None
            store.quirks = quirks

    def add_collection(self, friendly_name: str) -> str:
        with self._lock:
            return self._store.collections.add(friendly_name)

    def remove_collection(self, name: str) -> None:
        """As in Purview, only an empty collection can be removed."""
        if any(entity.get("collectionId") == name for entity in self.entities()):
            raise ValueError(f"The collection {name} is not empty")
        with self._lock:
            self._store.collections.remove(name)

    def copy_from(self, source: "PurviewSimulator") -> None:
        """Replace the types and the entities with another simulator's, which must be in its root collection."""
        with self._lock, source._lock:
            self._store.copy_from(source._store)

    def trust_certificate(self, pem: bytes) -> None:
        """Let the application sign in with assertions signed by this certificate's key."""
        self._tenant.trust_certificate(pem)

    def trust_federated_token(self, text: str) -> None:
        """Let the application sign in by presenting this token from another identity provider."""
        self._tenant.trust_federated_token(text)

    def expire_tokens(self) -> None:
        """Refuse every access token issued so far."""
        self._tenant.expire_tokens()

    def entities(self) -> list[Json]:
        """Every live entity, oldest first, as the API returns one."""
        return list(_detached(self._live_entities()))

    def stats(self) -> dict[str, int]:
        with self._counts_lock:
            return dict(self._counts)

    def call(self, method: str, path_with_query: str, body: Any = None) -> tuple[int, Any]:
        """Make an API call as someone else, who holds every role: no HTTP, token, hooks or counting."""
        path, _, query = path_with_query.partition("?")
        call = Call(method.upper(), path, parse_qs(query, keep_blank_values=True), _detached(body))
        try:
            reply = self._apply(call, *self._route(call, CURRENT_BASE))
        except Refusal as refusal:
            reply = refusal.reply
        return reply.status, None if isinstance(reply.body, bytes) else _detached(reply.body)

    def _live_entities(self) -> list[Json]:
        with self._lock:
            entities = sorted(self._store.entities.values(), key=lambda entity: entity.serial)
            return [render.full_entity(self._store, entity) for entity in entities if entity.is_active]

    def _respond(self, request: Request) -> Reply:
        path = request.target.partition("?")[0]
        if path.startswith(ACCOUNT):
            return self._respond_as_api(request, "")
        for base in (CURRENT_BASE, OLD_BASE):
            if path.startswith(f"{base}/") and not path.startswith(base + ACCOUNT):
                return self._respond_as_api(request, base)
        if (request.method, path) == ("GET", "/sandbox/entities"):
            return Reply(200, self._live_entities())
        if (request.method, path) == ("GET", "/sandbox/stats"):
            return Reply(200, self.stats())
        # A client that came by the name localhost must be sent on under that name.
        origin = f"https://{request.headers['Host']}" if "Host" in request.headers else self.endpoint
        unknown = gateway_error(404, "NotFound", f"There is nothing at {path}")
        return self._tenant.respond(request, origin) or unknown.reply

    def _respond_as_api(self, request: Request, base: str) -> Reply:
        path, _, query = request.target.removeprefix(base).partition("?")
        try:
            body, is_json = json.loads(request.content or "null"), True
        except ValueError:
            body, is_json = None, False
        call = Call(request.method, path, parse_qs(query, keep_blank_values=True), body)
        with self._counts_lock:
            self._counts["requests"] += 1
            self._counts["writes"] += call.is_write
            if self.record:
                self.calls.append(call)

        if (hook := self.before_call) and (substitute := hook(call)):
            return substitute
        try:
            reply = self._turned_away(request) or self._admit(call, base, is_json)
        except Refusal as refusal:
            reply = refusal.reply
        return (hook(call) if (hook := self.after_call) else None) or reply

    def _turned_away(self, request: Request) -> Reply | None:
        if len(self.endpoint) + len(request.target) > _MAX_URL_LENGTH:
            return Reply(414, b"<html><body>The URL is too long.</body></html>", {"Content-Type": "text/html"})
        if not self._tenant.accepts(request.headers.get("Authorization", "")):
            refusal = gateway_error(401, "Unauthenticated", "The access token is missing, wrong or expired")
            return replace(refusal.reply, headers={"WWW-Authenticate": 'Bearer error="invalid_token"'})
        if request.content and request.headers.get_content_type() != "application/json":
            return gateway_error(415, "UnsupportedMediaType", "The body must be application/json").reply
        return None

    def _route(self, call: Call, base: str) -> tuple[Route, list[str | None]]:
        return find_route(call, on_old_base=base == OLD_BASE)

    def _admit(self, call: Call, base: str, is_json: bool) -> Reply:
        route, parts = self._route(call, base)
        if route.version and base != OLD_BASE and call.parameter("api-version") != route.version:
            raise gateway_error(400, "InvalidApiVersion", f"This call needs api-version={route.version}")
        quirks = self.quirks
        writes_types = call.is_write and call.path.startswith("/atlas/v2/types/")
        if (quirks.types_forbidden and writes_types) or (quirks.collections_forbidden and not base):
            raise gateway_error(403, "Unauthorized", "The application lacks the role for this call")
        if quirks.private_endpoint_only:
            raise gateway_error(403, "AccountProtectedByPrivateEndpoint", "Not authorized to access account")
        if not is_json:
            raise invalid("the body is not JSON")
        check_write(self._store, call)
        return self._apply(call, route, parts)

    def _apply(self, call: Call, route: Route, parts: list[str | None]) -> Reply:
        with self._lock, self._store.transaction():
            body = route.handler(self._store, call, *parts)
        return Reply(204 if body is None else 200, body)


def _by_name(types: Json) -> dict[str, Json]:
    return {definition["name"]: definition for definition in read_definitions(types, are_built_in=True)}


def _detached(value: Any) -> Any:
    """What the value would be after a trip over the wire, sharing nothing with the store."""
    return json.loads(json.dumps(value))
