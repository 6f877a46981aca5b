"""Reads and writes ENC(...) values the way Jasypt's StandardPBEStringEncryptor does."""

import base64
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives.ciphers import BlockCipherAlgorithm, Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

KEY_NAME = "DENODO_EXPORT_ENCRYPTION_PASSWORD"
ITERATIONS = 1000
ENCRYPTED = re.compile(r"ENC\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class _Aes:
    digest: str
    key_bytes: int

    def cipher(self, key: bytes, salt: bytes, iterations: int) -> BlockCipherAlgorithm:
        return algorithms.AES(hashlib.pbkdf2_hmac(self.digest, key, salt, iterations, self.key_bytes))

    def attempts(self, data: bytes, key: bytes, iterations: int) -> Iterator[str | None]:
        yield _try_decrypt(self.cipher(key, data[:16], iterations), data[16:32], data[32:])


@dataclass(frozen=True)
class _Des:
    triple: bool

    def attempts(self, data: bytes, key: bytes, iterations: int) -> Iterator[str | None]:
        salt = data[:8]
        if self.triple:
            first, second = salt[:4], salt[4:]
            halves = (first[::-1] if first == second else first, second)
            derived = b"".join(_md5_chain(half, key, key, iterations) for half in halves)
            secret, iv = derived[:24], derived[24:]
        else:
            derived = _md5_chain(key, salt, b"", iterations)
            secret, iv = derived[:8] * 3, derived[8:]
        # With RandomIvGenerator, Jasypt stores an IV after the salt that these ciphers never use.
        for start in (8, 16):
            yield _try_decrypt(TripleDES(secret), iv, data[start:])


Algorithm = Literal[
    "PBEWITHHMACSHA512ANDAES_256",
    "PBEWITHHMACSHA256ANDAES_256",
    "PBEWITHHMACSHA256ANDAES_128",
    "PBEWITHMD5ANDDES",
    "PBEWITHMD5ANDTRIPLEDES",
]
_AES_256 = _Aes("sha512", 32)
ALGORITHMS: dict[Algorithm, _Aes | _Des] = {
    "PBEWITHHMACSHA512ANDAES_256": _AES_256,
    "PBEWITHHMACSHA256ANDAES_256": _Aes("sha256", 32),
    "PBEWITHHMACSHA256ANDAES_128": _Aes("sha256", 16),
    "PBEWITHMD5ANDDES": _Des(triple=False),
    "PBEWITHMD5ANDTRIPLEDES": _Des(triple=True),
}


def encrypt(plain: str, key: str, iterations: int = ITERATIONS) -> str:
    salt, iv = os.urandom(16), os.urandom(16)
    padder = PKCS7(128).padder()
    encryptor = Cipher(_AES_256.cipher(_key_bytes(key), salt, iterations), modes.CBC(iv)).encryptor()
    body = encryptor.update(padder.update(plain.encode()) + padder.finalize()) + encryptor.finalize()
    return f"ENC({base64.b64encode(salt + iv + body).decode()})"


def decrypt(encoded: str, key: str, algorithm: Algorithm | None = None, iterations: int = ITERATIONS) -> str:
    """Decrypts the text between ENC's brackets. A value does not name its algorithm, so each one is tried."""
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        data = b""
    if len(data) < 16 or len(data) % 8:
        raise ValueError("is not a whole Jasypt value. Copy it again, or make a new one with `encrypt`")
    for name in [algorithm] if algorithm else ALGORITHMS:
        for plain in ALGORITHMS[name].attempts(data, _key_bytes(key), iterations):
            if plain is not None:
                return plain
    raise ValueError(
        f"cannot be decrypted. {KEY_NAME} is not the key it was made with, "
        "or the jasypt.encryptor.* settings do not match it"
    )


def key_in_java_options(environ: Mapping[str, str]) -> dict[str, str]:
    """The manual also takes the key as a Java property, which a start script finds in these variables."""
    options = " ".join(environ.get(name, "") for name in ("JAVA_TOOL_OPTIONS", "JAVA_OPTS"))
    option = f"-D{KEY_NAME}="
    # Quotes may stand around the whole option, or around its value.
    pattern = rf"""(["']){option}(?P<whole>.*?)\1|{option}(?:(["'])(?P<quoted>.*?)\3|(?P<plain>\S+))"""
    keys = (match["whole"] or match["quoted"] or match["plain"] for match in re.finditer(pattern, options))
    return next(({KEY_NAME: key} for key in reversed(list(keys)) if key), {})


def _key_bytes(key: str) -> bytes:
    return unicodedata.normalize("NFC", key).encode(errors="replace")


def _md5_chain(start: bytes, first_suffix: bytes, later_suffix: bytes, iterations: int) -> bytes:
    digest = hashlib.md5(start + first_suffix, usedforsecurity=False).digest()
    for _ in range(iterations - 1):
        digest = hashlib.md5(digest + later_suffix, usedforsecurity=False).digest()
    return digest


def _try_decrypt(cipher: BlockCipherAlgorithm, iv: bytes, body: bytes) -> str | None:
    """Returns None for a wrong key. Jasypt has no checksum, so only bad padding or control characters reveal one."""
    try:
        decryptor = Cipher(cipher, modes.CBC(iv)).decryptor()
        unpadder = PKCS7(cipher.block_size).unpadder()
        padded = decryptor.update(body) + decryptor.finalize()
        plain = (unpadder.update(padded) + unpadder.finalize()).decode()
    except ValueError:
        return None
    is_noise = any(unicodedata.category(char) == "Cc" and char not in "\t\r\n" for char in plain)
    return None if is_noise else plain
