"""Posts JSON to a receiver, and counts only its own clear answer as delivery."""

import re
from collections.abc import Mapping
from typing import Self

import requests
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import HTTPError

from bridge.config.transport import Receiver, is_plain_loopback

_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


class NotDelivered(Exception):
    """Its text continues a sentence about the receiver, and never holds the address, which may be a secret."""


class Poster:
    def __init__(self, receiver: Receiver, *, retries: int, timeout: int) -> None:
        self._receiver = receiver
        self._timeout = timeout
        retry = Retry(
            retries,
            backoff_factor=0.5,
            allowed_methods=None,
            status_forcelist=(429, 500, 502, 503, 504),
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.trust_env = not is_plain_loopback(receiver.url)
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def post(self, body: str, headers: Mapping[str, str] = {}) -> None:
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
        except (requests.RequestException, HTTPError, OSError, ValueError) as error:
            raise NotDelivered(f"failed with {type(error).__name__}") from None
        if response.status_code >= 300:
            redirect = ", a redirect, which is not followed" if response.status_code < 400 else ""
            raise NotDelivered(f"answered {response.status_code}{redirect}")
        if _WEB_PAGE.match(response.content):
            raise NotDelivered("answered with a web page, such as a login page")
