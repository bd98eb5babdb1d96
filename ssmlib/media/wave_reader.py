"""Finding the samples in a WAV file or pipe, whatever length its header states."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import av

from ssmlib.media.chunks import PADDING, Chunk, ends_samples, is_chunk, read_chunks
from ssmlib.media.errors import AudioError

UNKNOWN_SIZE = 2**32 - 1
EXTENSIBLE = 0xFFFE
CODES = {"float": 3, "double": 3, "alaw": 6, "mulaw": 7}
"""Of the sample formats in a header. Integers are 1."""

_LAST_CHUNKS = re.compile(rb"LIST|iXML|bext|cue |id3 |ID3 |_PMX")


def is_wave(start: bytes) -> bool:
    return start[:4] in (b"RIFF", b"RF64", b"BW64") and start[8:12] == b"WAVE"


class WaveReader:
    """Takes over `file` after its first 12 bytes.

    A recorder that loses power, or a program that writes to a pipe, leaves a wrong length in the header.
    So the samples end at that length only if no more follow.
    """

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self.before: list[Chunk] = []
        self.after: list[Chunk] = []
        stated = None
        for chunk, size in read_chunks(file):
            if chunk.name == b"data":
                stated = size
                break
            self.before.append(chunk)
        bodies = dict(self.before)
        self.fmt = bodies.get(b"fmt ", b"")
        if stated is None or len(self.fmt) < 14:
            raise AudioError(path, "the WAV header is damaged or cut short")
        if stated == UNKNOWN_SIZE:
            stated = int.from_bytes(bodies.get(b"ds64", b"")[8:16], "little") or 2**63
        self.stated = stated
        self.size = self._measure() if file.seekable() else None
        """The bytes of samples, which in a pipe are not known."""
        code, channels, bits = struct.unpack("<HH10xH", self.fmt[:16].ljust(16, b"\0"))
        code = int.from_bytes(self.fmt[24:26], "little") if code == EXTENSIBLE else code
        self.frame_size = channels * -(-bits // 8)
        align = int.from_bytes(self.fmt[12:14], "little")
        if bits == 24 and align == 4 * channels:  # as ALSA pads them
            self.frame_size = align
        self.is_plain = code in (1, *CODES.values()) and self.frame_size > 0
        """Whether each sample stands alone."""
        self.is_mpeg = code in (0x50, 0x55)

    def _measure(self) -> int:
        file, start = self._file, self._file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start + min(self.stated, size))
        if self.stated <= size and ends_samples(file.read(PADDING)):
            size = self.stated
        else:
            size -= self._trailer(min(size, 1 << 20))
        file.seek(start + size)
        for chunk, _ in read_chunks(file):
            self._require_last(chunk.name)
            self.after += [chunk] * is_chunk(chunk.packed()[:8])
        file.seek(start)
        return size

    def _trailer(self, most: int) -> int:
        """The bytes of chunks that end the file, when the header does not say where they start."""
        self._file.seek(-most, os.SEEK_END)
        tail = self._file.read()
        for match in _LAST_CHUNKS.finditer(tail):
            at = match.start()
            while is_chunk(tail[at : at + 8]):
                size = int.from_bytes(tail[at + 4 : at + 8], "little")
                at += 8 + size + size % 2
            if at in (most, most + 1):
                return most - match.start()
        return 0

    def _require_last(self, following: bytes) -> None:
        if following.lstrip(b"\0").startswith((b"RIFF", b"data")):
            raise AudioError(self._path, "several WAV files are joined here, headers and all: split them")

    def header(self) -> bytes:
        """A WAV file with every chunk and no samples, from which FFmpeg learns the codec and the tags."""
        others = [chunk for chunk in (*self.before, *self.after) if chunk.name not in (b"fmt ", b"ds64")]
        body = b"".join(chunk.packed() for chunk in (Chunk(b"fmt ", self.fmt), *others, Chunk(b"data", b"")))
        return struct.pack("<4sI4s", b"RIFF", len(body) + 4, b"WAVE") + body

    def packets(self) -> Iterator[av.Packet]:
        """The samples. From a pipe, whose other end may be a microphone, they come a few at a time."""
        unit, count = self.frame_size, 1024 if self.size is None else 1 << 14
        left, held = self.stated if self.size is None else self.size, b""
        while True:
            data = self._file.read(min(left, unit * count))
            left -= len(data)
            if not data and not left and self.size is None:
                data, left = self._file.read(PADDING), 2**63
                if ends_samples(data):
                    self._require_last(data)
                    while self._file.read(1 << 16):  # or the writer's pipe breaks
                        pass
                    return
            if not data:
                return
            held += data
            if whole := len(held) - len(held) % unit:
                packet: av.Packet = av.Packet(whole)
                packet.update(held[:whole])
                yield packet
                held = held[whole:]
