"""Following a container's framing, since its demuxer skips to the next good part without a word."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_TS_TAIL = 1 << 23  # bytes: over a second at a camera's bit rate. Earlier damage shows as a gap


def _matroska(head: bytes) -> tuple[int, int]:
    """An element has a name and a size, each as long as its leading zeros say (RFC 8794, section 4)."""
    name = 9 - head[0].bit_length()
    if name > 4 or not any(head[name : name + 1]):
        return 0, 0
    width = 9 - head[name].bit_length()
    whole = name + width + int.from_bytes(head[name : name + width], "big") % 128**width
    return name + width if head.startswith((_SEGMENT, _CLUSTER)) else whole, whole * head.startswith(_SEGMENT)


def _avi(head: bytes) -> tuple[int, int]:
    if not re.match(rb"[\w ]{4}", head):
        return 0, 0
    whole = 8 + int.from_bytes(head[4:8], "little")
    return 12 if head.startswith((b"RIFF", b"LIST")) else whole + whole % 2, whole * head.startswith(b"RIFF")


def _flv(head: bytes) -> tuple[int, int]:
    if head.startswith(b"FLV"):
        return int.from_bytes(head[5:9], "big") + 4, 0
    return (15 + int.from_bytes(head[1:4], "big")) * (head[0] in (8, 9, 18)), 0  # sound, picture or data


def _walk(file: BinaryIO, size: int, step: Callable[[bytes], tuple[int, int]]) -> int | None:
    """`step` gives the bytes to the next header, or 0; and the recording's, if this header states them."""
    at = end = 0
    while at < size:
        file.seek(at)
        length, stated = step(file.read(12))
        if at == end > 0 and not stated:
            break  # padding or a tag follows the recording
        if not length:
            return at
        at, end = at + length, at + stated if stated else end
    return size if at > size else None


def first_flaw(path: Path, format: str) -> int | None:
    """A byte from which a file that FFmpeg reads as `format` is broken or missing."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if step := {"matroska,webm": _matroska, "avi": _avi, "flv": _flv}.get(format):
            return _walk(file, size, step)
        if format != "mpegts":
            return None
        start = file.seek(max(size - _TS_TAIL, 0))
        tail = file.read()
    # Each packet starts with "G". Cameras put 4 bytes before it, and receivers 16 after it.
    marks = (tail[-back::-length] for back, length in ((188, 188), (188, 192), (204, 204)))
    return start if all(one.strip(b"G") for one in marks) else None
