"""Posts JSON to a receiver. Only a clear answer from the receiver itself counts as delivery."""

import re
import threading
from collections.abc import Mapping
from typing import Self

import requests
from urllib3.exceptions import HTTPError

from bridge.config.transport import Receiver, is_plain_loopback
from bridge.model.errors import Stopped
from bridge.runtime.retry import Transient, is_transient, with_retries

_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


class NotDelivered(Exception):
    """The text continues a sentence such as "The webhook …". It never holds the address, which may be a secret."""


class Poster:
    def __init__(self, receiver: Receiver, *, retries: int, timeout: int, stop: threading.Event | None = None) -> None:
        self._receiver = receiver
        self._max_attempts = retries + 1
        self._timeout = timeout
        self._stop = stop or threading.Event()
        self._session = requests.Session()
        self._session.trust_env = not is_plain_loopback(receiver.url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def post(self, body: str, headers: Mapping[str, str] = {}) -> None:
        try:
            with_retries(lambda: self._attempt(body, headers), max_attempts=self._max_attempts, sleep=self._sleep)
        except Transient as failure:
            raise NotDelivered(failure.cause) from None

    def _attempt(self, body: str, headers: Mapping[str, str]) -> None:
        receiver = self._receiver
        try:
            response = self._session.post(
                receiver.url,
                data=body.encode(),
                headers={"Content-Type": "application/json", **headers},
                timeout=self._timeout,
                verify=str(receiver.ca_file) if receiver.ca_file else receiver.verifies_tls,
                # A redirect usually leads to a login page, which answers 200 to anything.
                allow_redirects=False,
            )
        except (requests.ConnectionError, requests.Timeout) as error:
            raise Transient(f"failed with {type(error).__name__}") from None
        except (requests.RequestException, HTTPError, OSError, ValueError) as error:
            raise NotDelivered(f"failed with {type(error).__name__}") from None
        status = response.status_code
        if status >= 400:
            # Retry-After is ignored, so that a receiver cannot hold up the end of a run for minutes.
            raise (Transient if is_transient(status) else NotDelivered)(f"answered {status}")
        if status >= 300:
            raise NotDelivered(f"answered {status}, a redirect, which is not followed")
        if _WEB_PAGE.match(response.content):
            raise NotDelivered("answered with a web page, such as a login page")

    def _sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Stopped
