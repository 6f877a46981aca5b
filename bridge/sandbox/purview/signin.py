"""The part of Microsoft Entra ID that an application signs in with: the client-credentials grant."""

import re
import secrets
import time
import uuid
from urllib.parse import parse_qsl

import jwt
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from .calls import Reply
from .server import Request

# The second is the same resource by its application id, which is how pyapacheatlas asks for it.
_SCOPES = ("https://purview.azure.net/.default", "73c2949e-da2d-457a-9607-fcc665198967/.default")
_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_LIFETIME_SECONDS = 86_399
_PATH = re.compile(r"/([^/]+)/(v2\.0/\.well-known/openid-configuration|oauth2/v2\.0/token)")


class Tenant:
    """A directory with one registered application."""

    def __init__(self) -> None:
        self.id = str(uuid.uuid4())
        self.client_id = str(uuid.uuid4())
        self.client_secret = secrets.token_hex(20)
        self._keys: list[rsa.RSAPublicKey] = []
        self._federated_tokens: set[str] = set()
        self._expiries: dict[str, float] = {}

    def trust_certificate(self, pem: bytes) -> None:
        key = x509.load_pem_x509_certificate(pem).public_key()
        if not isinstance(key, rsa.RSAPublicKey):
            raise ValueError("Entra ID signs applications in with RSA certificates only")
        self._keys.append(key)

    def trust_federated_token(self, text: str) -> None:
        self._federated_tokens.add(text.strip())

    def expire_tokens(self) -> None:
        self._expiries.clear()

    def accepts(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and self._expiries.get(token, 0) > time.time()

    def respond(self, request: Request, origin: str) -> Reply | None:
        """Returns None if the request is not about signing in."""
        match = _PATH.fullmatch(request.target.partition("?")[0])
        if not match:
            return None
        if match[1] != self.id:
            return _error(400, "invalid_tenant", 90002, f"there is no tenant '{match[1]}'")
        token_endpoint = f"{origin}/{self.id}/oauth2/v2.0/token"
        if match[2].endswith("token"):
            return self._issue(dict(parse_qsl(request.content.decode(errors="replace"))), token_endpoint)
        configuration = {
            "issuer": f"{origin}/{self.id}/v2.0",
            "authorization_endpoint": f"{origin}/{self.id}/oauth2/v2.0/authorize",
            "token_endpoint": token_endpoint,
        }
        return Reply(200, configuration)

    def _issue(self, form: dict[str, str], token_endpoint: str) -> Reply:
        if form.get("grant_type") != "client_credentials":
            return _error(400, "unsupported_grant_type", 70003, "only client_credentials is supported")
        if form.get("client_id") != self.client_id:
            return _error(400, "unauthorized_client", 700016, "this tenant has no such application")
        if form.get("client_assertion_type") == _ASSERTION_TYPE:
            if not self._trusts(form.get("client_assertion", "").strip(), token_endpoint):
                return _error(401, "invalid_client", 700027, "the client assertion is not trusted")
        elif form.get("client_secret") != self.client_secret:
            return _error(401, "invalid_client", 7000215, "the client secret is wrong")
        if form.get("scope") not in _SCOPES:
            return _error(400, "invalid_scope", 70011, f"the scope must be {_SCOPES[0]}")
        token = secrets.token_urlsafe(32)
        self._expiries[token] = time.time() + _LIFETIME_SECONDS
        return Reply(200, {"token_type": "Bearer", "expires_in": _LIFETIME_SECONDS, "access_token": token})

    def _trusts(self, assertion: str, token_endpoint: str) -> bool:
        if assertion in self._federated_tokens:
            return True
        for key in self._keys:
            try:
                jwt.decode(
                    assertion,
                    key,
                    algorithms=["RS256", "PS256"],
                    audience=token_endpoint,
                    issuer=self.client_id,
                    subject=self.client_id,
                    leeway=300,
                    options={"require": ["exp", "sub"]},
                )
            except jwt.InvalidTokenError:
                continue
            return True
        return False


def _error(status: int, error: str, number: int, message: str) -> Reply:
    description = f"AADSTS{number}: {message}"
    return Reply(status, {"error": error, "error_description": description, "error_codes": [number]})
