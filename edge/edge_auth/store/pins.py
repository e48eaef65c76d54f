"""PIN verifiers. They are salted and not keyed, so that they can follow a person to another door."""

import hashlib
import hmac
import os

SCHEME = "scrypt1"


def make_verifier(pin: str, salt: bytes | None = None) -> str:
    salt = salt or os.urandom(16)
    digest = hashlib.scrypt(pin.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32)
    return f"{SCHEME}${salt.hex()}${digest.hex()}"


def matches(verifier: str, pin: str) -> bool:
    salt = bytes.fromhex(verifier.split("$")[1])
    return hmac.compare_digest(make_verifier(pin, salt), verifier)
