"""Copying a file's own tag blocks into a new file of the same format.

FFmpeg passes on only what it understands, which leaves out ratings, lyrics, markers and custom fields.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ssmlib.media.chunks import read_chunks
from ssmlib.media.damage import id3_size

_FLAC_START = 42  # bytes up to the end of the first block, which describes the samples
_ABOUT_SAMPLES = (b"COMM", b"SSND", b"FVER", b"CHAN", b"PEAK", b"wave", b"hash")


def _without_padding_counts(block: bytes) -> bytes:
    """iTunes keeps the old encoder's delay in a tag, which under another name misleads no player."""
    return block.replace(b"iTunSMPB", b"old_SMPB")


def _id3(path: Path) -> bytes:
    """The ID3v2 tag that starts a file, without its footer, which would allow no padding."""
    with path.open("rb") as file:
        head = file.read(10)
        if not head.startswith(b"ID3"):
            return b""
        return _without_padding_counts(
            head[:5] + bytes([head[5] & ~0x10]) + head[6:] + file.read(id3_size(head[6:]))
        )


def _flac_blocks(path: Path) -> bytes:
    """The tags, pictures, cue sheet and applications' blocks, if one block of padding has room for them."""
    blocks = []
    with path.open("rb") as file:
        more = file.read(4) == b"fLaC"
        while more and len(head := file.read(4)) == 4:
            more, kind, body = head[0] < 128, head[0] % 128, file.read(int.from_bytes(head[1:], "big"))
            blocks += [bytes([kind]) + head[1:] + body] * (kind in (2, 4, 5, 6))
    return b"".join(blocks) if sum(map(len, blocks)) < 2**24 - 2**16 else b""


def room(muxer: str, source: Path) -> int:
    """The bytes of padding that the new file must start with, to take the old one's tags."""
    return len({"mp3": _id3, "flac": _flac_blocks}[muxer](source)) if muxer in ("mp3", "flac") else 0


def into_flac(source: Path, target: Path) -> None:
    if blocks := _flac_blocks(source):
        with target.open("r+b") as file:
            file.seek(_FLAC_START)
            while (head := file.read(4))[0] < 128:
                file.seek(int.from_bytes(head[1:], "big"), os.SEEK_CUR)
            padding = file.tell() + int.from_bytes(head[1:], "big") - _FLAC_START - len(blocks) - 4
            file.seek(_FLAC_START)
            file.write(blocks + b"\x81" + padding.to_bytes(3, "big") + bytes(padding))


def into_mp3(source: Path, target: Path) -> None:
    with source.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 160, 0))
        last = file.read()
        count = 128 * (last[-128:-125] == b"TAG")
        footer = last[: len(last) - count][-32:]
        if footer.startswith(b"APETAGEX") and len(footer) == 32:
            count += int.from_bytes(footer[12:16], "little") + 32 * (footer[23] >> 7)
        file.seek(size - (count if count < size else 0))
        trailer = file.read()
    with target.open("r+b") as file:
        if tag := _id3(source):
            space = file.read(10)[6:]
            file.seek(0)
            file.write(tag[:6] + space + tag[10:].ljust(id3_size(space), b"\0"))
        file.seek(0, os.SEEK_END)
        file.write(trailer)


def into_aiff(source: Path, target: Path) -> None:
    with source.open("rb") as old, target.open("r+b") as new:
        old.seek(12)
        new.seek(0, os.SEEK_END)
        for chunk, size in read_chunks(old, "big"):
            if chunk.name == b"SSND":
                old.seek(size, os.SEEK_CUR)
            elif chunk.name not in _ABOUT_SAMPLES:
                new.write(chunk.packed("big"))
        size = new.tell() - 8
        new.seek(4)
        new.write(size.to_bytes(4, "big"))


def _boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and end of each MP4 box."""
    while start + 8 <= end:
        file.seek(start)
        size, name = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8), "big") if size == 1 else size or end - start
        if size < 8 or start + size > end:
            return
        yield name, start, start + size
        start += size


def _movie(file: BinaryIO) -> tuple[int, list[tuple[bytes, bytes]]]:
    """Where the `moov` box starts, and the boxes in it."""
    inside = []
    for name, start, end in _boxes(file, 0, file.seek(0, os.SEEK_END)):
        if name == b"moov":
            for child, first, last in _boxes(file, start + 8, end):
                file.seek(first)
                inside.append((child, file.read(last - first)))
            return start, inside
    return 0, inside


def into_mp4(source: Path, target: Path) -> None:
    """`target` ends with its `moov` box, so no sample moves."""
    with source.open("rb") as old, target.open("r+b") as new:
        tags = {name: box for name, box in _movie(old)[1] if name in (b"udta", b"meta")}
        start, own = _movie(new)
        if tags and own:
            body = b"".join(box for name, box in own if name not in tags)
            body += _without_padding_counts(b"".join(tags.values()))
            new.seek(start)
            new.write(struct.pack(">I4s", len(body) + 8, b"moov") + body)
            new.truncate()
