"""The one policy for HTTP connections to other systems: trusted CAs, proxies, time-outs and redirects."""

import os
from pathlib import Path

from requests import Session
from requests.adapters import HTTPAdapter

from bridge.model.errors import BridgeError

_CONNECT_SECONDS = 30


def open_session(
    url: str, *, ca_file: Path | None, verifies_tls: bool, proxy: str | None, is_direct: bool, connections: int = 1
) -> Session:
    """With `is_direct`, a proxy from the environment is not used. Callers must not follow redirects.

    The environment is read once. Reading it for each request is slow, and lets a .netrc file replace the sign-in.
    """
    session = Session()
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=connections))
    proxies = {"https": proxy, "http": proxy} if proxy else {}
    verify = str(ca_file) if ca_file else verifies_tls
    from_environment = session.merge_environment_settings(url, dict(proxies), None, verify, None)
    session.proxies = proxies if is_direct else dict(from_environment["proxies"])
    session.verify, session.trust_env = from_environment["verify"], False
    if url.lower().startswith("https:") and isinstance(session.verify, str) and not os.path.exists(session.verify):
        problem = f"REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE names {session.verify}, which does not exist"
        raise BridgeError("ca_bundle_missing", f"{problem}. Correct that variable, or unset it.")
    return session


def time_outs(seconds: float) -> tuple[float, float]:
    """The limits for connecting and for reading."""
    return min(_CONNECT_SECONDS, seconds), seconds
