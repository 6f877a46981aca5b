"""The self-signed certificate that the service makes when it is given none."""

import contextlib
import ipaddress
import logging
import os
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from bridge.config.key_store import KeyPair, read_pem

log = logging.getLogger(__name__)

_LIFETIME = timedelta(days=825)
"""The longest lifetime that macOS accepts."""
_RENEWAL = timedelta(days=30)


def own_certificate_file(state_dir: Path) -> Path:
    return state_dir / "tls" / "certificate.pem"


def own_key_pair(state_dir: Path, address: str) -> KeyPair:
    """Reuses the stored certificate until it is about to expire, so that clients can keep trusting it."""
    certificate_file = own_certificate_file(state_dir)
    key_file = certificate_file.with_name("key.pem")
    with contextlib.suppress(FileNotFoundError, ValueError):
        pair = read_pem(certificate_file, key_file)
        certificate, now = x509.load_pem_x509_certificate(pair.chain), datetime.now(UTC)
        # A certificate that is not valid yet was made while the clock was ahead, and is replaced too.
        if certificate.not_valid_before_utc < now < certificate.not_valid_after_utc - _RENEWAL:
            return pair
    pair = _self_signed(address)
    certificate_file.parent.mkdir(parents=True, exist_ok=True)
    key_file.unlink(missing_ok=True)
    with open(key_file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.write(pair.key)
    certificate_file.write_bytes(pair.chain)
    log.info("Made a self-signed certificate. Clients can trust %s", certificate_file)
    return pair


def _self_signed(address: str) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "denodo-purview-bridge")])
    hosts = dict.fromkeys(("localhost", "127.0.0.1", "::1", socket.gethostname(), address))
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now - timedelta(days=1) + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(_name(host) for host in hosts if host.isascii()), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return KeyPair.of([certificate], key)


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
