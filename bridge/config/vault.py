"""Reads secrets from Azure Key Vault, with Microsoft's client. It is imported only if a setting says VAULT(...)."""

import re
from urllib.parse import urlsplit

from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.keyvault.secrets import SecretClient

from bridge.config.azure import AzureSignIn
from bridge.config.declarations import VaultKeys
from bridge.config.fields import is_loopback
from bridge.model.errors import BridgeError
from bridge.model.redaction import quote_cause
from bridge.runtime.azure_credentials import make_credential
from bridge.runtime.azure_transport import Network, make_transport

_REFERENCE = re.compile(r"([A-Za-z0-9-]{1,127})(?:/([A-Za-z0-9]{1,64}))?")
_TIMEOUT_SECONDS = 15
_REFUSALS = {
    401: "Check vault.tenant.id",
    403: "Give the bridge the role Key Vault Secrets User, and check that the secret is enabled and the firewall open",
    404: "Check the secret's name",
}


class Vault:
    """Each failure is a ValueError, whose text continues a sentence that starts with the setting's name."""

    def __init__(self, keys: VaultKeys) -> None:
        self._keys = keys
        self._secrets: dict[str, str] = {}
        self._client: SecretClient | None = None
        self.outage: str | None = None
        """Once the vault cannot be reached, the other settings do not wait for it too."""

    def read(self, reference: str) -> str:
        if not (match := _REFERENCE.fullmatch(reference)):
            raise ValueError("must name a secret, as in VAULT(denodo-password) or VAULT(denodo-password/VERSION)")
        if reference not in self._secrets:
            self._secrets[reference] = self._fetch(match[1], match[2])
        return self._secrets[reference]

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _fetch(self, name: str, version: str | None) -> str:
        start, secrets = f'refers to the secret "{name}" in Key Vault, but', [self._keys.client_secret]
        if self.outage is None:
            try:
                self._client = self._client or self._connect()
                if value := self._client.get_secret(name, version).value:
                    return value
                raise ValueError(f"{start} that is empty")
            except HttpResponseError as error:
                if isinstance(error, ClientAuthenticationError) and error.status_code != 401:
                    self.outage = f"the sign-in failed ({quote_cause(error, secrets)}). Check the vault.* settings"
                elif advice := _REFUSALS.get(error.status_code or 0):
                    raise ValueError(f"{start} the vault answered {error.status_code}. {advice}") from None
                else:
                    self.outage = f"the vault answered {error.status_code}. Check vault.url, or try again later"
            except (AzureError, BridgeError, OSError) as error:
                self.outage = f"the vault cannot be reached ({quote_cause(error, secrets)}). Check vault.url"
        raise ValueError(f"{start} {self.outage}")

    def _connect(self) -> SecretClient:
        keys = self._keys
        if not (keys.url and keys.sign_in):
            raise ValueError("refers to Key Vault, which needs vault.url and vault.sign-in. Set both")
        sign_in = AzureSignIn(
            method=keys.sign_in,
            tenant_id=keys.tenant_id,
            client_id=keys.client_id,
            client_secret=keys.client_secret,
            certificate=keys.certificate,
            certificate_password=keys.certificate_password,
            federated_token_file=keys.federated_token_file,
            authority=keys.authority,
            instance_discovery=keys.instance_discovery,
            scope="",  # The vault names it.
            proxy=None,
        )
        network = Network(keys.ca_file, True, keys.proxy, _TIMEOUT_SECONDS)
        try:
            credential = make_credential(sign_in, network)
        except (ValueError, TypeError, OSError):
            advice = "Check vault.tenant.id, vault.client.id, and the secret, certificate or token file"
            raise ValueError(
                f"refers to Key Vault, but the settings for {keys.sign_in} are incomplete. {advice}"
            ) from None
        return SecretClient(
            keys.url,
            credential,
            transport=make_transport(network, keys.url),
            retry_total=2,
            retry_backoff_max=2,
            # The client checks that the token's scope is the vault's own domain, which one on loopback does not have.
            verify_challenge_resource=not is_loopback(urlsplit(keys.url).hostname or ""),
        )
