"""The connections to the catalog and to its sign-in, in the form that azure-core takes."""

from azure.core.pipeline.transport import RequestsTransport

from bridge.config.catalog import CatalogSettings
from bridge.config.transport import is_plain_loopback
from bridge.runtime.network import open_session, time_outs


def make_transport(
    settings: CatalogSettings, url: str, proxy: str | None, *, is_direct: bool = False
) -> RequestsTransport:
    """The transport keeps a connection open for each request in flight."""
    session = open_session(
        url,
        ca_file=settings.ca_file,
        verifies_tls=settings.verifies_tls,
        proxy=proxy,
        is_direct=is_direct or is_plain_loopback(url),
        connections=settings.concurrency,
    )
    connecting, reading = time_outs(settings.timeout)
    return RequestsTransport(
        session=session,
        connection_verify=session.verify,
        connection_timeout=connecting,
        read_timeout=reading,
        connection_data_block_size=2**18,
    )
