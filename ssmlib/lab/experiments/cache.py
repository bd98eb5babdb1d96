"""Results on disk, one file each, so that concurrent and interrupted runs can share them."""

import hashlib
import os
import pickle
import uuid
from pathlib import Path
from typing import Any

from ssmlib._sources import cache_folder

_CHECKSUM_BYTES = 32


def _file(key: str) -> Path:
    return cache_folder() / "results" / key[:2] / key


def load(key: str) -> Any:
    """The stored result, or None if there is none or it is damaged."""
    try:
        stored = _file(key).read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    try:
        return pickle.loads(payload)
    except (AttributeError, ImportError, TypeError):  # written with another version of a package
        return None


def store(key: str, result: Any) -> None:
    payload = pickle.dumps(result)
    file = _file(key)
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{uuid.uuid4().hex}.partial")
    partial.write_bytes(hashlib.sha256(payload).digest() + payload)
    os.replace(partial, file)
