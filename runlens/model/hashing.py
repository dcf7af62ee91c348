"""64-bit hashes that are the same in every process."""

from __future__ import annotations

# This is `hashlib.blake2b`. That module also loads OpenSSL, which would slow an idle sync by 3%.
from _blake2 import blake2b

__all__ = ["blake2b", "fingerprint", "hash_bytes"]


def fingerprint(text: str) -> int:
    return hash_bytes(text.encode("utf-8", "backslashreplace"))


def hash_bytes(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
