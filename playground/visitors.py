"""Who a visitor is: a random key that their browser keeps."""

import hashlib
import json
from base64 import b64decode
from contextlib import suppress

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


def folder_name(key: str) -> str:
    """A hash, so that no key can name a place outside the folder of labels."""
    with suppress(ValueError, IndexError):
        key = _unwrapped(key)
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _unwrapped(stored: str) -> str:
    """Under release 0.2.0, Gradio stored the key as OpenSSL's salted AES, with a passphrase that was no secret."""
    _, encoded = stored.split(":")
    data, passphrase = b64decode(encoded), hashlib.sha256(b"hf-sedd").hexdigest().encode()
    salt, derived = data[8:16], b""
    while len(derived) < 48:
        derived += hashlib.md5(derived[-16:] + passphrase + salt, usedforsecurity=False).digest()
    padded = Cipher(algorithms.AES(derived[:32]), modes.CBC(derived[32:])).decryptor().update(data[16:])
    return str(json.loads(padded[: -padded[-1]]))
