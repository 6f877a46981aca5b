"""Calls a running service, for the sync script and the demo."""

import ssl
from pathlib import Path

import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from bridge.config.server import ServerSettings
from bridge.model.errors import BridgeError
from bridge.model.redaction import quote_cause, redact_uris
from bridge.web.certificate import own_certificate_file
from bridge.web.token import own_token_file, read_own_token


class Client:
    def __init__(self, url: str, token: str | None, pool: urllib3.PoolManager) -> None:
        self.url = url.rstrip("/").removesuffix("/api/sync")
        self.token = token
        self._pool = pool

    @classmethod
    def local(cls, server: ServerSettings, state_dir: Path, client_cert: Path | None = None) -> "Client":
        """Pins the certificate that the settings give the service, so the host names in it do not matter."""
        token = _own_token(state_dir) if server.needs_own_token else server.api_token
        if not server.tls:
            return cls(server.url, token, urllib3.PoolManager())
        own_file = own_certificate_file(state_dir)
        try:
            chain = server.key_pair.chain if server.key_pair else own_file.read_bytes()
            certificate = x509.load_pem_x509_certificate(chain)
        except (OSError, ValueError):
            message = f"Cannot read the service's certificate, {own_file}. Start the service first. Nothing was sent."
            raise BridgeError("service_unreachable", message) from None
        fingerprint = certificate.fingerprint(hashes.SHA256()).hex()
        return cls(
            server.url,
            token,
            urllib3.PoolManager(cert_reqs=ssl.CERT_NONE, assert_fingerprint=fingerprint, cert_file=client_cert),
        )

    @classmethod
    def remote(cls, url: str, token: str | None, ca_file: Path | None, client_cert: Path | None) -> "Client":
        return cls(url, token, urllib3.PoolManager(ca_certs=str(ca_file) if ca_file else None, cert_file=client_cert))

    def sync(self, body: bytes) -> urllib3.BaseHTTPResponse:
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        # There is no read timeout, because a first sync can take hours.
        return self._send("POST", "/api/sync", body, headers, None)

    def health(self) -> urllib3.BaseHTTPResponse:
        return self._send("GET", "/health", None, {}, 10)

    def _send(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], read_timeout: float | None
    ) -> urllib3.BaseHTTPResponse:
        timeout = urllib3.Timeout(connect=10, read=read_timeout)
        try:
            return self._pool.request(
                method,
                self.url + path,
                body=body,
                headers=headers,
                timeout=timeout,
                retries=False,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            if "ALERT" in str(error):
                problem = "wants a client certificate that it trusts. Name it in BRIDGE_CLIENT_CERT. Nothing was sent"
            elif isinstance(error, urllib3.exceptions.SSLError):
                problem = f"has an untrusted certificate ({quote_cause(error, [self.token])}). Nothing was sent"
            elif isinstance(error, urllib3.exceptions.ProtocolError):
                problem = "broke the connection. The sync may have run in part, so run it again"
            else:
                problem = "cannot be reached. Check the address, and that it is running. Nothing was sent"
            raise BridgeError("service_unreachable", f"The service at {redact_uris(self.url)} {problem}.") from None


def _own_token(state_dir: Path) -> str:
    try:
        if token := read_own_token(state_dir):
            return token
        advice = "Start the service first"
    except OSError:
        advice = "Run this as the service's user, or set SERVER_API_TOKEN to that token"
    message = f"Cannot read the service's token, {own_token_file(state_dir)}. {advice}. Nothing was sent."
    raise BridgeError("service_unreachable", message)
