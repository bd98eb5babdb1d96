"""Writing WAV to a file or a pipe, with the chunks that recorders and editors put in it."""

import io
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av

from ssmlib._types import Array
from ssmlib.media import speakers, tags
from ssmlib.media.chunks import Chunk, read_chunks
from ssmlib.media.encoding import Encoding
from ssmlib.media.errors import AudioError
from ssmlib.media.samples import BITS, to_frame
from ssmlib.media.source import Source
from ssmlib.media.wave_reader import CODES, EXTENSIBLE, UNKNOWN_SIZE

LARGEST = 2**32 - 2
"""The bytes that a plain WAV file can count."""

_GUID = bytes.fromhex("000000001000800000aa00389b71")
# The structure, padding, and the peaks, overviews and checksums of the old samples.
_NOT_CARRIED = b"fmt |fact|ds64|JUNK|junk|PAD |FLLR|PEAK|levl|ovwf|DGDA|MD5 ".split(b"|")
_IN_BEXT = {"comment": "description", "encoded_by": "originator", "date": "origination_date"}
_IN_INFO = {"artist", "album", "comment", "copyright", "date", "encoded_by", "genre", "title", "track"}


def _fmt(source: Source, encoding: Encoding, mask: int) -> Chunk:
    code, bits, guid = CODES.get(encoding.depth, 1), BITS[encoding.depth], _GUID
    frame = source.channels * bits // 8
    body = struct.pack("<HIIHH", source.channels, encoding.rate, encoding.rate * frame, frame, bits)
    own = source.wave.fmt if source.wave else b""
    if len(own) >= 40 and int.from_bytes(own[:2], "little") == EXTENSIBLE:
        mask, guid = int.from_bytes(own[20:24], "little"), own[26:40]  # the GUID can mean ambisonics
    elif not mask or source.layout in ("mono", "stereo"):
        return Chunk(b"fmt ", struct.pack("<H", code) + body + bytes(2 * (code != 1)))
    return Chunk(b"fmt ", struct.pack("<H14sHHIH", EXTENSIBLE, body, 22, bits, mask, code) + guid)


def _empty_file(muxer: str, metadata: dict[str, str], covers: list[tags.Cover], **options: str) -> bytes:
    """FFmpeg's rendering of tags, in a file with no samples."""
    file = io.BytesIO()
    with av.open(file, "w", muxer, container_options=options | {"fflags": "bitexact"}) as container:
        container.metadata.update(metadata)
        container.add_stream("pcm_s16le" if muxer == "wav" else "libmp3lame", 48_000)
        copies = [container.add_stream_from_template(cover.stream, True) for cover in covers]
        container.start_encoding()
        for cover, copy in zip(covers, copies, strict=True):
            cover.packet.stream = copy
            container.mux(cover.packet)
    return file.getvalue()


def _markers(source: Source, rate: int) -> list[Chunk]:
    points, labels = b"", b""
    for number, chapter in enumerate(marks := tags.chapters(source), 1):
        at = min(round(chapter["start"] * float(chapter["time_base"]) * rate), UNKNOWN_SIZE)
        points += struct.pack("<II4s8xI", number, at, b"data", at)
        text = tags.title(chapter).encode(errors="replace")
        labels += Chunk(b"labl", struct.pack("<I", number) + text + b"\0").packed()
    chunks = [Chunk(b"cue ", struct.pack("<I", len(marks)) + points), Chunk(b"LIST", b"adtl" + labels)]
    return chunks if marks else []


def _translated(source: Source, rate: int) -> list[Chunk]:
    """Another format's timecode, tags, chapters and cover art, as chunks."""
    metadata = tags.of_source(source, rate)
    plain = {key.lower(): text for key, text in metadata.items()}
    if (seconds := tags.timecode_seconds(source)) is not None:
        plain["time_reference"] = str(round(seconds * rate))
    broadcast = {_IN_BEXT[key]: text for key, text in plain.items() if key in _IN_BEXT}
    if len(plain.get("creation_time", "")) == len("00:00:00"):
        broadcast["origination_time"] = plain["creation_time"]
    wav = _empty_file("wav", plain | broadcast, [], write_bext=str(int("time_reference" in plain)))
    chunks = [chunk for chunk, _ in read_chunks(io.BytesIO(wav[12:])) if chunk.name in (b"bext", b"LIST")]
    with source.reopen() as container, suppress(av.FFmpegError):  # a broken picture is reported later
        covers = tags.covers(container)
        # INFO has few fields, and no agreed character set.
        if covers or any(key not in _IN_INFO or not text.isascii() for key, text in plain.items()):
            chunks.append(Chunk(b"id3 ", _empty_file("mp3", metadata, covers, write_xing="0")))
    return chunks + _markers(source, rate)


def _packed(chunks: Iterable[Chunk]) -> bytes:
    return b"".join(chunk.packed() for chunk in chunks if chunk.name not in _NOT_CARRIED)


def write(
    file: BinaryIO, path: Path, source: Source, encoding: Encoding, blocks: Iterable[Array], piped: bool
) -> None:
    """A file becomes RF64 when it outgrows WAV. A pipe's header comes first, so it may state no length."""
    mask, order = speakers.for_wav(source.layout, source.channels)
    frame = source.channels * BITS[encoding.depth] // 8
    wave = source.wave
    before, after = map(
        _packed, (wave.before, wave.after) if wave else (_translated(source, encoding.rate), [])
    )
    if piped:
        before, after = before + after, b""
    before = _fmt(source, encoding, mask).packed() + before
    expected = source.length * frame * (bool(wave) or source.format == "flac")
    always_rf64 = path.suffix.lower() == ".rf64"
    has_room = not piped and (always_rf64 or not 0 < expected < LARGEST // 2)

    def header(size: int | None) -> bytes:
        whole = 12 + 36 * has_room + len(before) + (size or 0) + (size or 0) % 2 + len(after)
        magic, room = b"RIFF", Chunk(b"JUNK", bytes(28))
        if size is not None and has_room and (always_rf64 or whole > LARGEST):
            magic, room = b"RF64", Chunk(b"ds64", struct.pack("<QQQI", whole, size, size // frame, 0))
        if size is None or whole > LARGEST or magic == b"RF64":
            whole = size = UNKNOWN_SIZE
        start = struct.pack("<4sI4s", magic, whole, b"WAVE") + room.packed() * has_room
        return start + before + struct.pack("<4sI", b"data", size)

    file.write(header(expected or None))
    encoder = av.AudioCodecContext.create(encoding.encoder, "w")
    assert isinstance(encoder, av.AudioCodecContext) and encoder.codec.audio_formats
    encoder.sample_rate, encoder.layout = encoding.rate, "mono"
    encoder.format = encoder.codec.audio_formats[0]
    size = 0
    for block in blocks:
        for packet in encoder.encode(to_frame(block[:, order], encoding.depth, "mono", encoding.rate)):
            size += file.write(packet)
        file.flush()
    if piped and expected and size != expected:
        raise AudioError(source.path, "the header states a wrong length, which a pipe cannot correct")
    if expected or not piped:
        file.write(bytes(size % 2) + after)
    if not piped:
        file.seek(0)
        file.write(header(size))
    file.flush()
