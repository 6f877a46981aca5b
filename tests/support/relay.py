"""Something that stands between the bridge and a server, under a made-up host name that leads to loopback."""

import contextlib
import selectors
import socket
import socketserver
import ssl
import threading
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "denodo.test"
_SSL_REQUEST = (8).to_bytes(4) + (80877103).to_bytes(4)
_RESOLVER = f"""
import socket
_real = socket.getaddrinfo
socket.getaddrinfo = lambda host, *more, **named: _real("127.0.0.1" if host == "{HOST}" else host, *more, **named)
"""


def self_signed(file, host):
    """Writes the certificate to `file`, and returns a server's context for it."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={file.stem}")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    file.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    file.with_suffix(".key").write_bytes(key.private_bytes(*form))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, file.with_suffix(".key"))
    return context


def resolving(folder):
    """Environment variables under which Python and Java find HOST without asking DNS. libpq takes `hostaddr`."""
    (folder / "resolver").mkdir(exist_ok=True)
    (folder / "resolver/sitecustomize.py").write_text(_RESOLVER)
    (folder / "resolver/hosts").write_text(f"127.0.0.1 {HOST} localhost\n")
    return {
        "PYTHONPATH": str(folder / "resolver"),
        "DENODO_JVM_OPTIONS": f"-Djdk.net.hosts.file={folder}/resolver/hosts",
    }


class Relay(socketserver.ThreadingTCPServer):
    """Passes PostgreSQL's protocol on, and keeps all that clients send. With `tls`, it ends TLS itself."""

    daemon_threads = True

    def __init__(self, target_port, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.heard, self.heard_in_plain_text = self.server_address[1], bytearray(), bytearray()
        self._target_port, self._tls = target_port, tls
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _address):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._target_port)) as server:
            if self._tls and client.recv(8, socket.MSG_PEEK | socket.MSG_WAITALL) == _SSL_REQUEST:
                client.recv(8)
                client.sendall(b"S")
                client = self._tls.wrap_socket(client, server_side=True)
            with client, selectors.DefaultSelector() as selector:
                selector.register(client, selectors.EVENT_READ, server)
                selector.register(server, selectors.EVENT_READ, client)
                while all(self._pass_on(key.fileobj, key.data, client) for key, _ in selector.select()):
                    pass

    def _pass_on(self, source, target, client):
        data = source.recv(2**16)
        if source is client:
            self.heard += data
            self.heard_in_plain_text += b"" if isinstance(client, ssl.SSLSocket) else data
        target.sendall(data)
        return data
