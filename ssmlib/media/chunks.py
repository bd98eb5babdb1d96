"""The named chunks that WAV and AIFF files are made of."""

import re
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

ByteOrder = Literal["little", "big"]

PADDING = 4096
"""Bytes of zeros that may fill the last sector."""

TAG = re.compile(rb"\0*(?=TAG|ID3|APETAGEX|LYRICSBEGIN)")

_LARGEST = 1 << 26  # of a chunk that is not the samples


class Chunk(NamedTuple):
    name: bytes
    body: bytes

    def packed(self, order: ByteOrder = "little") -> bytes:
        return self.name + len(self.body).to_bytes(4, order) + self.body + bytes(len(self.body) % 2)


def is_chunk(head: bytes, order: ByteOrder = "little") -> bool:
    """Whether these 8 bytes are a name and a likely size. Samples almost never are."""
    return bool(re.match(rb"[A-Za-z_(][\w() ]{3}.{4}", head, re.S)) and (
        int.from_bytes(head[4:8], order) < _LARGEST or head.startswith((b"RIFF", b"data", b"SSND"))
    )


def ends_samples(after: bytes, alignment: int = 2, orders: tuple[ByteOrder, ...] = ("little",)) -> bool:
    """Whether the `PADDING` bytes after a stated length are something other than more samples."""
    if len(after) < 8 or (len(after) < PADDING and not any(after)) or TAG.match(after):
        return True
    return any(is_chunk(after[pad : pad + 8], order) for pad in range(alignment) for order in orders)


def read_chunks(file: BinaryIO, order: ByteOrder = "little") -> Iterator[tuple[Chunk, int]]:
    """Chunks from here on, each with its stated size. The samples are left for the caller to pass."""
    size = 0
    while head := file.read(8):
        if head[0] == 0 or (size % 2 and not is_chunk(head, order)):  # padding, which some writers leave out
            head = head[1:] + file.read(1)
        name, size = head[:4], int.from_bytes(head[4:], order)
        if len(head) < 8 or not any(name):
            return
        if name in (b"data", b"SSND", b"RIFF"):
            yield Chunk(name, b""), size
        elif size < _LARGEST and len(body := file.read(size)) == size:
            yield Chunk(name, body), size
        else:
            return
