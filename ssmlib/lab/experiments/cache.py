"""Results on disk, one file each, so that concurrent and interrupted runs can share them."""

import gzip
import pickle
import uuid
from pathlib import Path
from typing import Any

from ssmlib._sources import cache_folder


def _file(key: str) -> Path:
    return cache_folder() / "results" / key[:2] / key


def load(key: str) -> Any:
    """The stored result, or None if there is none that can be read."""
    try:
        return pickle.loads(gzip.decompress(_file(key).read_bytes()))
    except Exception:  # damaged, or written with another version of a package
        return None


def store(key: str, result: Any) -> None:
    write_at_once(_file(key), gzip.compress(pickle.dumps(result), 0))  # gzip is there for its checksum


def write_at_once(file: Path, content: bytes) -> None:
    """No other process sees a part of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_bytes(content)
    partial.replace(file)
