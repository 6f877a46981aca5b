"""The identity provider's published addresses and keys. They are kept while the provider is down."""

import json
import logging
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import jwt
import requests

from bridge.config.sso import SsoSettings, is_safe_address
from bridge.config.transport import is_plain_loopback
from bridge.model.errors import BridgeError
from bridge.runtime.network import open_session

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
_REFRESH_SECONDS = 24 * 3600
_PAUSE_SECONDS = 30
"""The least time between two reads, so that tokens with unknown keys cannot make the bridge flood the provider."""


class ProviderDown(BridgeError):
    def __init__(self, cause: str) -> None:
        advice = "Try again later, or use one of the service's tokens. If this lasts, check sso.issuer"
        super().__init__("sso_unavailable", f"The identity provider cannot be used: {cause}. {advice}.")


class ProviderMetadata(NamedTuple):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    keys: Mapping[str | None, jwt.PyJWK]


def provider_session(settings: SsoSettings, url: str) -> requests.Session:
    return open_session(
        url, ca_file=settings.ca_file, verifies_tls=True, proxy=settings.proxy, is_direct=is_plain_loopback(url)
    )


class Provider:
    def __init__(self, settings: SsoSettings, address: str) -> None:
        self._settings, self._address = settings, address
        self.known: ProviderMetadata | None = None
        self._read_at = self._tried_at = -float(_REFRESH_SECONDS)
        self._failure = ""
        self._reading = threading.Lock()

    def published(self, key_id: str | None = None) -> ProviderMetadata:
        """Reads it again daily, and for a key that is not known, because keys rotate."""
        known = self.known
        is_enough = known is not None and (key_id is None or key_id in known.keys)
        if known and is_enough and time.monotonic() - self._read_at < _REFRESH_SECONDS:
            return known
        # A caller whose key is known does not wait for another's read.
        if self._reading.acquire(blocking=not is_enough):
            try:
                if time.monotonic() - self._tried_at >= _PAUSE_SECONDS:
                    self._refresh()
            finally:
                self._reading.release()
        if self.known is None:
            raise ProviderDown(self._failure)
        return self.known

    def _refresh(self) -> None:
        try:
            self.known, self._read_at = self._read(), time.monotonic()
        except requests.RequestException as error:
            status = error.response.status_code if error.response is not None else None
            self._fail(f"it answered {status}" if status else f"the call failed with {type(error).__name__}")
        except (ValueError, LookupError, TypeError, AttributeError, jwt.PyJWTError):
            self._fail("its answer is no OpenID configuration with https:// addresses and keys")
        self._tried_at = time.monotonic()

    def _fail(self, cause: str) -> None:
        self._failure = cause
        log.warning("The keys of %s could not be read: %s", self._address, cause)

    def _read(self) -> ProviderMetadata:
        document = self._get(f"{self._address}/.well-known/openid-configuration")
        addresses = [document[name] for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")]
        if not all(map(is_safe_address, addresses)):
            raise ValueError
        keys = {key.key_id: key for key in jwt.PyJWKSet.from_dict(self._get(addresses[2])).keys}
        return ProviderMetadata(document["issuer"], addresses[0], addresses[1], keys)

    def _get(self, url: str) -> Any:
        with provider_session(self._settings, url) as session:
            response = session.get(url, timeout=TIMEOUT_SECONDS, allow_redirects=False)
        response.raise_for_status()
        return json.loads(response.content)
