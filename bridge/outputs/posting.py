"""Posts JSON to a receiver. Only a clear answer from the receiver itself counts as delivery."""

import re
import threading
from collections.abc import Mapping
from functools import partial
from typing import Self

import requests
from urllib3.exceptions import HTTPError

from bridge.config.transport import Receiver, is_plain_loopback
from bridge.model.errors import BridgeError, Stopped
from bridge.runtime.network import open_session, time_outs
from bridge.runtime.retry import Transient, is_transient, with_retries

_MAX_WAIT = 30
"""The most seconds to wait over all posts, so that a receiver cannot hold up the end of a run."""
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


class NotDelivered(Exception):
    """The text continues a sentence such as "The webhook …". It never holds the address, which may be a secret."""


class Poster:
    def __init__(self, receiver: Receiver, *, retries: int, timeout: int, stop: threading.Event | None = None) -> None:
        self._receiver = receiver
        self._max_attempts = retries + 1
        self._timeout = timeout
        self._wait_left: float = _MAX_WAIT
        self._stop = stop or threading.Event()
        try:
            self._session = open_session(
                receiver.url,
                ca_file=receiver.ca_file,
                verifies_tls=receiver.verifies_tls,
                proxy=None,
                is_direct=is_plain_loopback(receiver.url),
            )
        except BridgeError as error:
            raise NotDelivered(f"could not be called: {error.message.removesuffix('.')}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def post(self, body: str, headers: Mapping[str, str] = {}) -> None:
        try:
            attempt = partial(self._attempt, body, headers)
            with_retries(attempt, max_attempts=self._max_attempts, sleep=self._sleep, max_wait=self._wait_left)
        except Transient as failure:
            raise NotDelivered(failure.cause) from None

    def _attempt(self, body: str, headers: Mapping[str, str]) -> None:
        receiver = self._receiver
        try:
            response = self._session.post(
                receiver.url,
                data=body.encode(),
                headers={"Content-Type": "application/json", **headers},
                timeout=time_outs(self._timeout),
                # A redirect usually leads to a login page, which answers 200 to anything.
                allow_redirects=False,
            )
        except (requests.ConnectionError, requests.Timeout) as error:
            raise Transient(f"failed with {type(error).__name__}") from None
        except (requests.RequestException, HTTPError, OSError, ValueError) as error:
            raise NotDelivered(f"failed with {type(error).__name__}") from None
        status = response.status_code
        if status >= 400:
            if is_transient(status):
                raise Transient(f"answered {status}", response.headers.get("Retry-After"))
            raise NotDelivered(f"answered {status}")
        if status >= 300:
            raise NotDelivered(f"answered {status}, a redirect, which is not followed")
        if _WEB_PAGE.match(response.content):
            raise NotDelivered("answered with a web page, such as a login page")

    def _sleep(self, seconds: float) -> None:
        self._wait_left -= seconds
        if self._stop.wait(seconds):
            raise Stopped
