"""Damage that FFmpeg passes over in silence, leaving a shorter recording."""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from ssmlib.media import framing
from ssmlib.media.chunks import PADDING, TAG, ends_samples
from ssmlib.media.errors import AudioError

BARE_FRAMES = {"mp3", "aac", "ac3", "eac3", "flac"}
"""Formats that are one frame after another: a lost frame moves all that follows."""

PLAIN_SAMPLES = {"aiff", "au", "caf", "nistsphere", "w64", "wav"}
"""Formats that are a header and then the samples."""

_LONG_HEADER = 8192  # bytes. A file with more, and no samples, has lost them
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_OGG_PAGE = struct.Struct("<4sxB8xIIIB")


def damaged(path: Path, where: str) -> AudioError:
    return AudioError(path, f"the file is damaged {where}")


def _bytes_at(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(PADDING)


def _ogg_checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with the bits of everything mirrored, and no inversions (RFC 3533, section 6)."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")


def count_ogg_streams(path: Path, notes: list[str]) -> int:
    """It refuses a lost or altered page, which a decoder would drop, giving the next one its time."""
    count = 0
    following: dict[int, int] = {}  # the next page number of each stream that has begun its audio
    with path.open("rb") as file:
        ended = True
        while len(head := file.read(_OGG_PAGE.size)) == _OGG_PAGE.size:
            where = f"near byte {file.tell()}"
            magic, flags, stream, number, checksum, segments = _OGG_PAGE.unpack(head)
            if magic != b"OggS":
                if ended:
                    break  # a tag or padding after the last page
                raise damaged(path, where)
            sizes = file.read(segments)
            body = file.read(sum(sizes))
            if len(sizes) + len(body) < segments + sum(sizes) and b"OggS" not in body:
                notes.append("the file ends in the middle of a page, as if cut short")
                break
            if _ogg_checksum(head[:22] + bytes(4) + head[26:] + sizes + body) != checksum:
                raise damaged(path, where)
            if not any(head[6:14]):  # headers, after which a saved broadcast starts at any page
                following.pop(stream, None)
            elif following.get(stream, number) != number:
                raise damaged(path, where)
            elif head[6:14] != b"\xff" * 8 or stream in following:
                following[stream] = number + 1
            count, ended = count + bool(flags & 2), bool(flags & 4)
    return count


def _bare_frames(packets: Iterable[av.Packet], format: str, path: Path) -> Iterator[av.Packet]:
    """Marked as corrupt where bytes are missing or in excess, and without the tags among them.

    Tags stand between joined files and at the end, and a picture in one can pass for frames.
    """
    tag_end, expected = 0, None
    for packet in packets:
        data, start = bytes(packet), packet.pos
        if start is None:
            yield packet
        elif TAG.match(data) and format != "flac":
            expected = None
            if id3 := re.search(rb"ID3[\2-\4]\0.([\0-\x7f]{4})", data, re.S):
                tag_end = start + id3.end() + id3_size(id3[1])
            elif ape := re.search(rb"APETAGEX.{4}(.{4}).{7}[\xa0\xe0]", data, re.S):
                tag_end = start + ape.start() + 32 + int.from_bytes(ape[1], "little")
        elif start >= tag_end:
            # These demuxers drop what lies between frames.
            if expected is not None and format in ("aac", "flac"):
                packet.is_corrupt |= start != expected and not TAG.match(_bytes_at(path, expected))
            elif expected is not None:
                packet.is_corrupt |= data.startswith(b"\0")  # the decoder skips zeros
            expected = start + len(data)
            yield packet


def id3_size(field: bytes) -> int:
    """ID3 puts 7 bits in a byte."""
    return sum(byte << 7 * place for place, byte in enumerate(reversed(field)))


def check_nothing_follows(path: Path, end: int) -> None:
    """Refuse plain samples that go on beyond byte `end`, where the header says that they stop."""
    rest = _bytes_at(path, end)
    guid = b"\xc0\x4f\x8e\xdb\x8a" in rest[:24]  # the end of a name in Wave64
    if len(rest) >= 512 and not (guid or ends_samples(rest, 8, ("big", "little"))):
        raise AudioError(
            path, "the header states less audio than the file holds, as after a recorder's crash"
        )


def checked_frames(
    container: InputContainer, stream: av.AudioStream, path: Path, notes: list[str]
) -> Iterator[av.AudioFrame]:
    """A recording may start or stop within a frame. A bad frame anywhere else is damage."""
    codec, format, packets = stream.codec_context, container.format.name, container.demux(stream)
    seconds, bad, end = 0.0, 0, 0
    try:
        for packet in _bare_frames(packets, format, path) if format in BARE_FRAMES else packets:
            frames = None
            with suppress(av.FFmpegError):
                frames = None if packet.is_corrupt and format in BARE_FRAMES else codec.decode(packet)
            if frames and bad > (0 if seconds else 2):
                raise damaged(path, f"at {seconds:.1f} s")
            bad += frames is None or (format == "flac" and packet.size > 0 and not frames)
            for frame in frames or ():
                seconds, bad = seconds + frame.samples / frame.sample_rate, 0
                yield frame
            end = end if packet.pos is None else packet.pos + packet.size
    # TS says "try again" when it loses its place, and AVI "no memory" when it reads garbage as a length.
    except (av.InvalidDataError, BlockingIOError, av.error.MemoryError) as error:
        raise damaged(path, f"at {seconds:.1f} s") from error
    if bad > (2 if seconds else 0):
        raise damaged(path, f"from {seconds:.1f} s on")
    rest = _bytes_at(path, end) if end and format in BARE_FRAMES else b""
    flaw = framing.first_flaw(path, format)
    if flaw is not None and format == "avi" and flaw < end:  # it has no times: all that follows is early
        raise damaged(path, f"near byte {flaw}")
    if flaw is not None:
        notes.append("the file is damaged or cut short, and some of it may be missing")
    elif bad or (len(rest) > 256 and not TAG.match(rest)):
        notes.append(f"the file ends at {seconds:.2f} s, in bytes that cannot be decoded")
    if format in PLAIN_SAMPLES and end and codec.name.startswith("pcm_"):
        check_nothing_follows(path, end)
    elif format in PLAIN_SAMPLES and not seconds and path.stat().st_size > _LONG_HEADER:
        raise AudioError(path, "the header states no audio, as after a recorder's crash")
