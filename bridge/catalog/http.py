"""Calls to the catalog: signed in, retried within bounds, and failing with a message that is safe to show."""

import itertools
import json
import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote, urlencode

from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.core.pipeline import Pipeline, policies
from azure.core.pipeline.transport import RequestsTransport
from azure.core.rest import HttpRequest
from requests import RequestException, Session
from requests.adapters import HTTPAdapter

from bridge.catalog.adapters import ATLAS, PURVIEW, adapter_for
from bridge.catalog.pace import Pace
from bridge.catalog.sign_in import network_options, signing_policy
from bridge.config.catalog import AzureSignIn, CatalogSettings
from bridge.config.transport import is_plain_loopback, tls_advice
from bridge.model.errors import BridgeError, Stopped
from bridge.model.redaction import quote_cause
from bridge.runtime import retry

log = logging.getLogger(__name__)

T = TypeVar("T")
Json = dict[str, Any]
Query = Sequence[tuple[str, str]]
API_VERSION = ("api-version", "2023-09-01")

UNTRUSTED = "CERTIFICATE_VERIFY_FAILED"
_ADVICE = {
    (PURVIEW, 401): "Check purview.scope, and that the app belongs to the account's tenant",
    (PURVIEW, 403): "Give the app the Data Curator role on the collection",
    (ATLAS, 401): "Check atlas.username and atlas.password, or atlas.token",
    (ATLAS, 403): "Let the user read, create, update and delete the bridge's types and entities",
}


class CatalogError(BridgeError):
    """The catalog gave an error, or no answer at all (`http_status` None)."""

    def __init__(self, settings: CatalogSettings, call: str, http_status: int | None, cause: str) -> None:
        advice = _ADVICE.get((adapter_for(settings.kind).capabilities, http_status or 0))
        code = "catalog_forbidden" if advice else "catalog_failed"
        if retry.is_passing(http_status) or 300 <= (http_status or 0) < 400:
            advice = f"Check {settings.endpoint_key} and the network, then run the sync again"
        answer = f"answered {http_status} to" if http_status else "did not answer"
        super().__init__(
            code,
            f"{adapter_for(settings.kind).capabilities.name} {answer} {call}: {cause}."
            + (f" {advice}." if advice else ""),
        )
        self.http_status = http_status
        self.cause = cause


class _Answer(NamedTuple):
    status: int | None
    body: Json | None
    cause: str
    retry_after: str | None = None
    correlation_id: str | None = None


class Http:
    """Any number of threads may call it. `Pace` says how many requests are in flight."""

    def __init__(self, settings: CatalogSettings, stop: threading.Event) -> None:
        self._settings = settings
        self.capabilities = adapter_for(settings.kind).capabilities
        self.concurrency = settings.concurrency
        self._stop = stop
        self._abandoned: BridgeError | None = None
        self._transport = _transport(settings)
        self._pipeline: Pipeline[Any, Any] | None = None
        self._pace = Pace(settings.concurrency, settings.max_rate)
        self._turns = threading.Condition()
        self.in_doubt = False
        """A write failed, but one of its attempts got no clear answer and may have been applied."""
        self.types_written = False
        self.requests = self.throttled = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def abandon(self, cause: BaseException) -> None:
        """Ends the calls of other threads after the requests in hand, with the same message."""
        if isinstance(cause, CatalogError):
            cause = BridgeError(cause.code, cause.message)  # Not one that a caller would try to recover from.
        self._abandoned = self._abandoned or (cause if isinstance(cause, BridgeError) else Stopped())

    def or_abandon(self, work: Callable[[T], None]) -> Callable[[T], None]:
        """For work that runs beside other work, which should not go on retrying after this has failed."""

        def guarded(item: T) -> None:
            try:
                work(item)
            except BridgeError as error:
                self.abandon(error)
                raise

        return guarded

    def call(
        self, method: str, path: str, query: Query = (), body: object = None, *, base: str = "", operations: int = 1
    ) -> Json:
        """Every write of the bridge is safe to repeat, so any method is retried."""
        is_purview = self.capabilities is PURVIEW
        url = self._settings.endpoint + (base or ("/datamap/api" if is_purview else "/api")) + path
        if query := [pair for pair in query if is_purview or pair != API_VERSION]:
            url += "?" + urlencode(query, quote_via=quote, safe=":")
        writing, unclear = method != "GET" and "/search/" not in path, False
        # A deletion or a move depends on no version, so a conflict only means "not now".
        contended = (409, 412) if method == "DELETE" or path.endswith("/moveTo") else ()
        # Trying a wrong password again could lock the user out.
        waited, renewals, not_before = 0.0, 3 if is_purview else 0, 0.0
        try:
            for attempt in itertools.count(1):
                answer = self._send_in_turn(HttpRequest(method, url, json=body), operations, writing, not_before)
                logged = logging.LoggerAdapter(log, {"correlation_id": answer.correlation_id})
                logged.debug("%s: %s %s gave %s", self.capabilities.name, method, path, answer.status)
                if writing and answer.status != 429 and retry.is_passing(answer.status):
                    unclear = answer.body is None
                    self.types_written = self.types_written or (not unclear and "/types/" in path)
                if answer.body is not None:
                    return answer.body
                if answer.status == 401 and renewals:
                    # The token may have been revoked early. A new credential has no cached one.
                    self._pipeline, renewals = None, renewals - 1
                    continue
                wait = retry.delay(attempt, answer.retry_after)
                waited, not_before = waited + wait, time.monotonic() + wait
                passing = answer.status in contended or retry.is_passing(answer.status)
                if not passing or attempt >= self._settings.max_attempts or waited > retry.MAX_WAIT:
                    break
                if answer.status == 429:
                    with self._turns:
                        self._pace.pause(not_before)
                outcome = answer.status or answer.cause
                logged.warning(
                    "%s: %s %s gave %s. Trying again in %.1f s", self.capabilities.name, method, path, outcome, wait
                )
            if answer.status != 404:
                logged.info("%s: %s %s failed: %s", self.capabilities.name, method, path, answer.cause)
            raise CatalogError(self._settings, f"{method} {path}", answer.status, answer.cause)
        finally:
            self.in_doubt = self.in_doubt or unclear

    def _send_in_turn(self, request: HttpRequest, operations: int, writing: bool, not_before: float) -> _Answer:
        with self._turns:
            while True:
                if self._stop.is_set() or self._abandoned:
                    raise self._abandoned or Stopped
                now = time.monotonic()
                if now >= not_before and (turn := self._pace.start(operations, writing, now)):
                    break
                self._turns.wait(0.02)
        status = None
        try:
            answer = self._send(request)
            status = answer.status
            return answer
        finally:
            with self._turns:
                self._pace.end(turn, status, time.monotonic())
                self.requests += 1
                self.throttled += status == 429
                self._turns.notify_all()

    def _send(self, request: HttpRequest) -> _Answer:
        try:
            response = self._signed_in().run(request).http_response
        except ClientAuthenticationError as error:
            raise self._sign_in_failure(error) from None
        except (AzureError, RequestException) as error:
            cause = self._quote(error)
            if UNTRUSTED in cause:
                message = f"{self.capabilities.name} is not trusted: {cause}. {self._trust_advice}."
                raise BridgeError("catalog_failed", message) from None
            return _Answer(None, None, cause)
        try:
            body = {} if response.status_code == 204 else json.loads(response.content)
        except (ValueError, RecursionError):
            body = None
        correlation = self._quote(response.headers.get("x-ms-correlation-request-id", "")) or None
        if not isinstance(body, dict):
            cause = "the sign-in was refused" if response.status_code == 401 else "the reply is not JSON"
        elif response.status_code < 300:
            return _Answer(response.status_code, body, "", None, correlation)
        else:
            cause = self._quote(_error_text(body), request.headers.get("Authorization", "").partition(" ")[2])
        if correlation:
            cause += f" (correlation id {correlation})"
        return _Answer(response.status_code, None, cause, response.headers.get("Retry-After"), correlation)

    def _signed_in(self) -> Pipeline[Any, Any]:
        with self._turns:
            if pipeline := self._pipeline:
                return pipeline
            try:
                signing = signing_policy(self._settings)
            except (ValueError, TypeError, OSError) as error:
                raise self._sign_in_failure(error) from None
            # No redirect policy: the token goes to the endpoint and nowhere else.
            steps: list[Any] = [
                policies.UserAgentPolicy("denodo-purview-bridge"),
                signing,
            ]
            pipeline = self._pipeline = Pipeline(self._transport, steps)
            return pipeline

    @property
    def _trust_advice(self) -> str:
        if self.capabilities is ATLAS:
            return tls_advice("atlas")
        return "Name the CA that issued its certificate in purview.ca-file"

    def _sign_in_failure(self, error: Exception) -> BridgeError:
        cause, sign_in = self._quote(error), self._settings.sign_in
        advice = "Check purview.tenant.id, the purview.client.* settings and the network"
        method = f" by {sign_in.method}" if isinstance(sign_in, AzureSignIn) else ""
        message = f"Could not sign in to Azure{method}: {cause}."
        return BridgeError("sign_in_failed", f"{message} {self._trust_advice if UNTRUSTED in cause else advice}.")

    def _quote(self, cause: object, token: str | None = None) -> str:
        return quote_cause(cause, [*self._settings.secrets, token])


def _transport(settings: CatalogSettings) -> RequestsTransport:
    """Keeps a connection open for each request in flight."""
    session, options = Session(), network_options(settings)
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=settings.concurrency))
    # The environment is read once: for each request it is slow, and a .netrc file would replace the sign-in.
    proxies, verify = options.pop("proxies", {}), options.pop("connection_verify", True)
    merged = session.merge_environment_settings(settings.endpoint, dict(proxies), None, verify, None)
    session.proxies = proxies if is_plain_loopback(settings.endpoint) else dict(merged["proxies"])
    session.trust_env = False
    return RequestsTransport(
        session=session, connection_verify=merged["verify"], connection_data_block_size=2**18, **options
    )


def _error_text(body: Json) -> str:
    nested = body["error"] if isinstance(body.get("error"), dict) else {}
    parts = (body.get("errorCode") or nested.get("code"), body.get("errorMessage") or nested.get("message"))
    return " ".join(str(part) for part in parts if part) or "no reason given"
