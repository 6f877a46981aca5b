"""How connections to the catalog are made: timeouts, TLS and proxies."""

from typing import Any

from azure.core.pipeline.transport import RequestsTransport
from requests import Session
from requests.adapters import HTTPAdapter

from bridge.config.catalog import CatalogSettings
from bridge.config.transport import is_plain_loopback


def network_options(settings: CatalogSettings) -> dict[str, Any]:
    """The settings as azure-core's keyword arguments."""
    options: dict[str, Any] = {
        "connection_timeout": min(30, settings.timeout),
        "read_timeout": settings.timeout,
    }
    if settings.ca_file or not settings.verifies_tls:
        options["connection_verify"] = str(settings.ca_file) if settings.ca_file else False
    if settings.proxy:
        options["proxies"] = {"https": settings.proxy, "http": settings.proxy}
    return options


def make_transport(settings: CatalogSettings) -> RequestsTransport:
    """The transport keeps a connection open for each request in flight."""
    session, options = Session(), network_options(settings)
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=settings.concurrency))
    # The environment is read once. Reading it for each request is slow, and lets a .netrc file replace the sign-in.
    proxies, verify = options.pop("proxies", {}), options.pop("connection_verify", True)
    merged = session.merge_environment_settings(settings.endpoint, dict(proxies), None, verify, None)
    session.proxies = proxies if is_plain_loopback(settings.endpoint) else dict(merged["proxies"])
    session.trust_env = False
    return RequestsTransport(
        session=session, connection_verify=merged["verify"], connection_data_block_size=2**18, **options
    )
