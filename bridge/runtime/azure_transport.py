"""Connections in the form that azure-core takes."""

from pathlib import Path
from typing import NamedTuple

from azure.core.pipeline.transport import RequestsTransport

from bridge.runtime.network import open_session, time_outs


class Network(NamedTuple):
    ca_file: Path | None
    verifies_tls: bool
    proxy: str | None
    timeout: int
    connections: int = 1
    """One for each request in flight."""


def make_transport(network: Network, url: str, *, is_direct: bool = False) -> RequestsTransport:
    session = open_session(
        url,
        ca_file=network.ca_file,
        verifies_tls=network.verifies_tls,
        proxy=network.proxy,
        is_direct=is_direct,
        connections=network.connections,
    )
    connecting, reading = time_outs(network.timeout)
    return RequestsTransport(
        session=session,
        connection_verify=session.verify,
        connection_timeout=connecting,
        read_timeout=reading,
        connection_data_block_size=2**18,
    )
