"""How the bridge signs in to Azure, for Purview or for Key Vault."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class AzureSignIn:
    method: str
    tenant_id: str | None
    client_id: str | None
    client_secret: str | None = field(repr=False)
    certificate: Path | None
    certificate_password: str | None = field(repr=False)
    federated_token_file: Path | None
    authority: str | None
    instance_discovery: bool
    scope: str
    proxy: str | None = field(repr=False)

    @property
    def secrets(self) -> list[str | None]:
        return [self.client_secret, self.certificate_password, password_in(self.proxy)]


def password_in(url: str | None) -> str:
    return unquote(urlsplit(url or "").password or "")
