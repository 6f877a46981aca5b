"""Mocks of Entra's published keys and of Key Vault, on loopback. They follow the fact sheet."""

import json
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from bridge.sandbox.purview.tls import server_context

TENANT, CLIENT = str(uuid.uuid4()), str(uuid.uuid4())


class Entra:
    """One tenant, with one vault that one application may read."""

    def __init__(self, ca_file):
        self.ca_file, self.url, self.is_down, self.paths = ca_file, None, False, []
        self.secrets, self.forbidden, self.app_secret = {}, set(), "canary-of-the-vault-app"
        self.rotate_key()

    def rotate_key(self):
        self.key, self.key_id = rsa.generate_private_key(65537, 2048), uuid.uuid4().hex

    def token(self, *, key=None, algorithm="RS256", **claims):
        """A person's version 2.0 access token. A claim that is None is left out."""
        usual = {"ver": "2.0", "iss": f"{self.url}/{TENANT}/v2.0", "aud": CLIENT, "tid": TENANT, "oid": "ana"}
        usual |= {"exp": time.time() + 3600, "scp": "use", "preferred_username": "ana@example.com"}
        given = {name: value for name, value in (usual | {"roles": ["Bridge.Delete"]} | claims).items() if value}
        return jwt.encode(given, None if algorithm == "none" else key or self.key, algorithm, {"kid": self.key_id})

    def sso_settings(self):
        return {
            "server.public-url": "https://bridge.example.com",
            "sso.issuer": f"{self.url}/{TENANT}/v2.0",
            "sso.client.id": CLIENT,
            "sso.client.secret": "unused",
            "sso.ca-file": str(self.ca_file),
            "sso.role.delete": "Bridge.Delete",
            "sso.role.read": "Bridge.Read, group:a-group, a-listed-app",
        }

    def vault_settings(self):
        return {
            "vault.url": self.url,
            "vault.sign-in": "client-secret",
            "vault.tenant.id": TENANT,
            "vault.client.id": CLIENT,
            "vault.client.secret": self.app_secret,
            "vault.authority": self.url,
            "vault.instance-discovery": "false",
            "vault.ca-file": str(self.ca_file),
        }

    def answer(self, path, authorization, form):
        self.paths.append(path)
        base = f"{self.url}/{TENANT}"
        if self.is_down:
            return 503, {}, {}
        if path.endswith("/.well-known/openid-configuration"):
            issuer = f"{base}/v2.0" if "/v2.0/" in path else f"https://sts.windows.net/{TENANT}/"
            endpoints = {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/oauth2/v2.0/token"}
            return 200, {"issuer": issuer, "jwks_uri": f"{base}/keys", **endpoints}, {}
        if path.endswith("/keys"):
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            return 200, {"keys": [key | {"kid": self.key_id, "use": "sig"}]}, {}
        if path.endswith("/token"):
            if (form.get("client_secret"), form.get("scope")) != (self.app_secret, "https://vault.azure.net/.default"):
                return 401, {"error": "invalid_client", "error_description": "AADSTS7000215: wrong secret"}, {}
            return 200, {"token_type": "Bearer", "expires_in": 3600, "access_token": "canary-of-the-token"}, {}
        if authorization != "Bearer canary-of-the-token":
            return 401, {}, {"WWW-Authenticate": f'Bearer authorization="{base}", resource="https://vault.azure.net"'}
        name = path.split("/")[2]
        if name in self.forbidden or name not in self.secrets:
            return 403 if name in self.forbidden else 404, {"error": {"code": "Refused", "message": "No"}}, {}
        return 200, {"id": f"{self.url}/secrets/{name}/1", "value": self.secrets[name], "attributes": {}}, {}


@contextmanager
def running_entra(folder):
    entra = Entra(folder / "entra-ca.pem")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
            status, body, headers = entra.answer(urlsplit(self.path).path, self.headers["Authorization"], form)
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = server_context(entra.ca_file).wrap_socket(server.socket, server_side=True)
        entra.url = f"https://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield entra
        finally:
            server.shutdown()
