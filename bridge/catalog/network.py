"""How the catalog and its sign-in are reached."""

from bridge.config.catalog import CatalogSettings
from bridge.runtime.azure_transport import Network


def network_of(settings: CatalogSettings) -> Network:
    return Network(settings.ca_file, settings.verifies_tls, settings.proxy, settings.timeout, settings.concurrency)
