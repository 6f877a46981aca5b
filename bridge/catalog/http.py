"""Calls to the catalog. Each is signed in, paced and retried, and fails with a message that is safe to show."""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode

from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.core.pipeline import Pipeline, policies
from azure.core.rest import HttpRequest

from bridge.catalog.adapters import adapter_for
from bridge.catalog.network import network_of
from bridge.catalog.pace import Pace
from bridge.catalog.response import BadReply, Response
from bridge.catalog.writer.calls import WriteCall
from bridge.config.catalog import CatalogSettings
from bridge.config.transport import is_plain_loopback
from bridge.model.errors import BridgeError, Stopped
from bridge.model.redaction import quote_cause
from bridge.runtime.azure_transport import make_transport
from bridge.runtime.calls import Call, CallLog
from bridge.runtime.retry import Transient, is_transient, with_retries

log = logging.getLogger(__name__)

T = TypeVar("T")
Json = dict[str, Any]
Query = Sequence[tuple[str, str]]

API_VERSION = ("api-version", "")
"""Stands in a query for the adapter's API version. It is left out for a catalog that has none."""

TOO_SLOW = (408, 504)
UNTRUSTED = "CERTIFICATE_VERIFY_FAILED"


class CatalogError(BridgeError):
    """The catalog gave an error or an unusable reply. If it did not answer at all, `http_status` is None."""

    def __init__(self, settings: CatalogSettings, call: str, http_status: int | None, cause: str) -> None:
        adapter = adapter_for(settings.kind)
        code, advice = "catalog_failed", ""
        if http_status in (401, 403):
            code = "catalog_forbidden"
            remedy = (
                adapter.advice.unauthorized
                if http_status == 401
                else adapter.advice.forbidden(settings.endpoint, cause)
            )
            advice = f" {remedy}."
        elif is_transient(http_status) or http_status in range(300, 400):
            advice = f" Check {settings.endpoint_key} and the network, then run the sync again."
        answered = f"answered {http_status} to" if http_status else "did not answer"
        super().__init__(code, f"{adapter.capabilities.name} {answered} {call}: {cause}.{advice}")
        self.http_status = http_status
        self.cause = cause


@dataclass
class _Call:
    """One call, over all its attempts."""

    method: str
    path: str
    query: Query = ()
    body: object = None
    base: str = ""
    is_write: bool = False
    operations: int = 1
    """How much of the catalog's quota it uses."""
    can_split: bool = False
    """Whether the caller would rather ask for less than have a slow call repeated."""
    renewals: int = 0
    """How many times it has signed in afresh."""
    in_doubt: bool = False

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def may_retry(self, status: int | None) -> bool:
        if self.can_split and status in TOO_SLOW:
            return False
        # A deletion or a move depends on no version, so for these a conflict only means that the entity is busy.
        ignores_versions = self.method == "DELETE" or self.path.endswith("/moveTo")
        return is_transient(status) or (ignores_versions and status in (409, 412))


class _FailedAttempt(Transient):
    def __init__(self, call: _Call, response: Response) -> None:
        super().__init__(response.cause, response.retry_after)
        self.call = call
        self.response = response


class Http:
    """Any number of threads may share one. `Pace` decides how many of their requests are in flight."""

    def __init__(self, settings: CatalogSettings, stop: threading.Event, call_log: CallLog | None = None) -> None:
        self.adapter = adapter_for(settings.kind)
        self.capabilities = self.adapter.capabilities
        self.concurrency, self.endpoint, self.kafka = settings.concurrency, settings.endpoint, settings.kafka
        self.in_doubt = False
        """Whether a write failed after an attempt that got no clear answer, and so may have been applied."""
        self.types_written = False
        self.requests = self.throttled = 0
        self.known_types: dict[str, Json | None] = {}
        """The type definitions that have been read, by their path. None stands for a missing type."""
        self.collection_names: dict[str, str] = {}
        """The friendly names of the collections that have been listed, by id."""
        self._settings = settings
        self.stop = stop
        self._call_log = call_log
        self._abandoned: BridgeError | None = None
        self._transport = make_transport(
            network_of(settings), settings.endpoint, is_direct=is_plain_loopback(settings.endpoint)
        )
        self._connections = ExitStack()
        self._connections.callback(self._transport.close)
        self._pipeline: Pipeline[Any, Any] | None = None
        self._pace = Pace(settings.concurrency, settings.max_rate)
        self._turns = threading.Condition()
        self._waiting_since: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connections.close()

    def get(self, path: str, query: Query = (), *, base: str = "") -> Json:
        """`base` replaces the adapter's base path."""
        return self._run(_Call("GET", path, query, base=base), Json)

    def get_as(self, reply_type: type[T], path: str, query: Query = (), *, can_split: bool = False) -> T:
        """Decodes the reply straight into a type that msgspec knows. A reply of another shape is a CatalogError."""
        return self._run(_Call("GET", path, query, can_split=can_split), reply_type)

    def search(self, path: str, body: object) -> Json:
        """A search is a POST, but it writes nothing."""
        return self._run(_Call("POST", path, [API_VERSION], body), Json)

    def write(self, call: WriteCall) -> Json:
        """All of the bridge's writes are safe to repeat, so they are retried like reads."""
        query = [API_VERSION, *call.query] if call.is_versioned else call.query
        return self._run(
            _Call(call.method, call.path, query, call.body, is_write=True, operations=call.operations), Json
        )

    def silence(self) -> float:
        """For how many seconds calls have been waiting, retries included, without any of them ending."""
        since = self._waiting_since
        return time.monotonic() - since if since else 0.0

    def abandon(self, cause: BaseException) -> None:
        """Makes the other threads' calls fail with the same message, once their current requests have ended."""
        if isinstance(cause, CatalogError):
            cause = BridgeError(cause.code, cause.message)  # A caller might try to recover from a CatalogError.
        self._abandoned = self._abandoned or (cause if isinstance(cause, BridgeError) else Stopped())

    def or_abandon(
        self, work: Callable[[T], None], *, unless: type[BridgeError] | tuple[()] = ()
    ) -> Callable[[T], None]:
        """Wraps work that runs in parallel, so that the other threads stop retrying when it fails."""

        def guarded(item: T) -> None:
            try:
                work(item)
            except BridgeError as error:
                if not isinstance(error, unless):
                    self.abandon(error)
                raise

        return guarded

    def _run(self, call: _Call, reply_type: type[T]) -> T:
        self._waiting_since = self._waiting_since or time.monotonic()
        try:
            return with_retries(
                partial(self._attempt, call, reply_type),
                max_attempts=self._settings.max_attempts,
                sleep=self._sleep,
                before_sleep=self._before_retry,
            )
        except _FailedAttempt as failure:
            raise self._give_up(call, failure.response) from None
        except Transient as failure:
            raise self._sign_in_failure(failure) from None
        finally:
            self._waiting_since = None
            if call.in_doubt:
                self.in_doubt = True

    def _attempt(self, call: _Call, reply_type: type[T]) -> T:
        response = self._send_in_turn(call)
        while response.status == 401 and call.renewals < self.adapter.sign_in.renewals:
            call.renewals += 1
            self._pipeline = None  # A new credential has no cached token.
            response = self._send_in_turn(call)
        if response.is_success:
            try:
                reply = response.decode(reply_type)
            except BadReply as error:
                response = response._replace(cause=self._quote(error))
            else:
                call.in_doubt = False
                if call.is_write and "/types/" in call.path:
                    self.types_written = True
                return reply
        # Only a 429 says that the catalog did nothing.
        if call.is_write and is_transient(response.status) and response.status != 429:
            call.in_doubt = True
        if response.correlation_id:
            response = response._replace(cause=f"{response.cause} (correlation id {response.correlation_id})")
        raise _FailedAttempt(call, response) if call.may_retry(response.status) else self._give_up(call, response)

    def _before_retry(self, failure: Transient, seconds: float) -> None:
        if not isinstance(failure, _FailedAttempt):
            log.warning("The sign-in failed: %s. Trying again in %.1f s", self._quote(failure), seconds)
            return
        response = failure.response
        if response.status == 429:
            with self._turns:
                self._pace.pause(time.monotonic() + seconds)
        outcome = f"gave {response.status or response.cause}. Trying again in {seconds:.1f} s"
        self._log(logging.WARNING, failure.call, response, outcome)

    def _give_up(self, call: _Call, response: Response) -> CatalogError:
        if response.status != 404:
            self._log(logging.INFO, call, response, f"failed: {response.cause}")
        return CatalogError(self._settings, str(call), response.status, response.cause)

    def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        with self._turns:
            self._wait_for(lambda now: now >= end or None)

    def _wait_for(self, ready: Callable[[float], T | None]) -> T:
        """Asks `ready`, with the time, until it gives a value or the run ends. The caller must hold `_turns`."""
        while not (self.stop.is_set() or self._abandoned):
            if (value := ready(time.monotonic())) is not None:
                return value
            self._turns.wait(0.02)
        raise self._abandoned or Stopped

    def _send_in_turn(self, call: _Call) -> Response:
        request = HttpRequest(call.method, self._url(call), json=call.body)
        with self._turns:
            turn = self._wait_for(partial(self._pace.start, call.operations, call.is_write))
        status, started = None, time.monotonic()
        try:
            response = self._send(request)
            status = response.status
        finally:
            with self._turns:
                self._pace.end(turn, status, time.monotonic())
                self.requests += 1
                self.throttled += status == 429
                self._turns.notify_all()
        if self._call_log:
            name, outcome = f"{call.method} {_without_names(call.path)}", str(status or "no answer")
            self._call_log.calls.append(Call(self.capabilities.name, name, outcome, time.monotonic() - started))
        self._log(logging.DEBUG, call, response, f"gave {status}")
        return response

    def _url(self, call: _Call) -> str:
        url = self._settings.endpoint + (call.base or self.adapter.base_path) + call.path
        query = [pair for pair in call.query if pair != API_VERSION]
        if API_VERSION in call.query and self.adapter.api_version:
            query.insert(0, ("api-version", self.adapter.api_version))
        return f"{url}?{urlencode(query, quote_via=quote, safe=':')}" if query else url

    def _send(self, request: HttpRequest) -> Response:
        try:
            received = self._signed_in().run(request).http_response
        except ClientAuthenticationError as error:
            raise self._sign_in_failure(error) from None
        except (AzureError, OSError) as error:
            cause = self._quote(error)
            if UNTRUSTED in cause:
                message = f"{self.capabilities.name} is not trusted: {cause}. {self.adapter.advice.untrusted}."
                raise BridgeError("catalog_failed", message) from None
            return Response(None, cause=cause)
        response = Response(
            received.status_code,
            received.content,
            retry_after=received.headers.get("Retry-After"),
            correlation_id=self._quote(received.headers.get("x-ms-correlation-request-id", "")) or None,
        )
        if response.is_success:
            return response
        token = request.headers.get("Authorization", "").partition(" ")[2]
        return response._replace(cause=self._quote(response.error_text(), token))

    def _signed_in(self) -> Pipeline[Any, Any]:
        with self._turns:
            if pipeline := self._pipeline:
                return pipeline
            try:
                signing = self.adapter.sign_in.policy(self._settings)
            except (ValueError, TypeError, OSError) as error:
                raise self._sign_in_failure(error) from None
            # A sign-in that is renewed stays open until the end, because another thread may still be using it.
            if close := getattr(signing, "close", None):
                self._connections.callback(close)
            # There is no redirect policy, so the token goes to the endpoint and nowhere else.
            steps: list[Any] = [policies.UserAgentPolicy("denodo-purview-bridge"), signing]
            pipeline = self._pipeline = Pipeline(self._transport, steps)
            return pipeline

    def _sign_in_failure(self, error: Exception) -> BridgeError:
        cause, sign_in, advice = self._quote(error), self.adapter.sign_in, self.adapter.advice
        message = f"Could not sign in to {sign_in.authority} {sign_in.describe(self._settings)}: {cause}."
        remedy = advice.untrusted if UNTRUSTED in cause else advice.sign_in_failed
        return BridgeError("sign_in_failed", f"{message} {remedy}.")

    def _quote(self, cause: object, token: str | None = None) -> str:
        return quote_cause(cause, [*self._settings.secrets, token])

    def _log(self, level: int, call: _Call, response: Response, outcome: str) -> None:
        extra = {"correlation_id": response.correlation_id}
        log.log(level, "%s: %s %s", self.capabilities.name, str(call), outcome, extra=extra)


def _without_names(path: str) -> str:
    return re.sub(r"/(name|guid|type|classification|lineage)/[^/]+", r"/\1/*", path)
