"""Reads the service's certificate and key from PEM or PKCS#12 files."""

from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12

from bridge.config.declarations import ServerKeys
from bridge.config.values import Values

_JAVA_STORES = (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce")


class KeyPair(NamedTuple):
    """Both parts are PEM. The service's own certificate comes first in the chain."""

    chain: bytes
    key: bytes

    @classmethod
    def of(cls, chain: list[x509.Certificate], key: PrivateKeyTypes) -> "KeyPair":
        own = [certificate for certificate in chain if certificate.public_key() == key.public_key()]
        if not own:
            raise ValueError("has no certificate that belongs to the private key")
        ordered = own + [certificate for certificate in chain if certificate not in own]
        return cls(
            b"".join(certificate.public_bytes(Encoding.PEM) for certificate in ordered),
            key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        )


def read_key_pair(values: Values) -> KeyPair | None:
    keys = values.section(ServerKeys)
    if values.is_set("server.ssl.certificate"):
        store_key, store = "server.ssl.certificate", keys.certificate
    else:
        store_key, store = "server.ssl.key-store", keys.key_store
    key_file, store_password, key_password = keys.private_key, keys.key_store_password, keys.key_password
    if store is None:
        if key_file:
            values.problem("server.ssl.certificate", "is not set, though its private key is")
        return None
    try:
        # The content shows the format, so Spring's server.ssl.key-store-type is not needed.
        data = store.read_bytes()
        if b"-----BEGIN" in data:
            return read_pem(store, key_file or store, key_password or store_password)
        return _read_pkcs12(data, store_password or key_password, keys.key_alias)
    except ValueError as error:
        values.problem(store_key, f"names {store}, which {error}")
        return None


def read_pem(certificate_file: Path, key_file: Path, password: str | None = None) -> KeyPair:
    try:
        chain = x509.load_pem_x509_certificates(certificate_file.read_bytes())
    except ValueError:
        raise ValueError("holds no PEM certificate") from None
    data = key_file.read_bytes()
    try:
        secret = password.encode() if password and b"ENCRYPTED" in data else None
        key = serialization.load_pem_private_key(data, secret)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        advice = "Check server.ssl.certificate-private-key and server.ssl.key-password"
        raise ValueError(f"comes with no private key that can be opened. {advice}") from None
    return KeyPair.of(chain, key)


def _read_pkcs12(data: bytes, password: str | None, alias: str | None) -> KeyPair:
    convert = "keytool -importkeystore -srckeystore OLD -destkeystore NEW.p12 -deststoretype PKCS12"
    if data.startswith(_JAVA_STORES):
        raise ValueError(f"is a Java key store (JKS). Convert it: {convert}")
    try:
        store = pkcs12.load_pkcs12(data, password.encode() if password else None)
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("is not PKCS#12, or does not open with server.ssl.key-store-password") from None
    if store.key is None or store.cert is None:
        raise ValueError("holds no private key with its certificate")
    name = (store.cert.friendly_name or b"").decode(errors="replace")
    if alias and name and name.lower() != alias.lower():
        raise ValueError(
            f'starts with the key "{name}", not server.ssl.key-alias. '
            f"Only the first is read, so copy yours out: {convert} -srcalias {alias}"
        )
    return KeyPair.of([entry.certificate for entry in (store.cert, *store.additional_certs)], store.key)
