"""Encoding an audio track into a container, at the time that it had in the input."""

import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.stream import Stream

from ssmlib._types import Array
from ssmlib.media import sndfile, speakers
from ssmlib.media.encoding import Encoding
from ssmlib.media.errors import AudioError
from ssmlib.media.files import demuxer, muxer, scratch
from ssmlib.media.formats import MATROSKA_FAMILY, MP4_FAMILY
from ssmlib.media.samples import to_frame
from ssmlib.media.source import Source

_HIDE_PRIMING = {*MP4_FAMILY, *MATROSKA_FAMILY, "mp3", "ogg"}
"""Containers that can tell a decoder to drop the samples by which the encoder is late."""

_SAMPLE_FORMATS = {"8": "u8", "16": "s16", "float": "flt", "double": "dbl"}


def add_encoder(container: OutputContainer, encoding: Encoding, layout: str) -> av.AudioStream:
    stream = container.add_stream(encoding.encoder, encoding.rate, layout=layout)
    assert isinstance(stream, av.AudioStream)
    codec = stream.codec_context
    wanted, formats = _SAMPLE_FORMATS.get(encoding.depth, "s32"), codec.codec.audio_formats or []
    codec.format = next((one for one in formats if one.packed.name == wanted), formats[0])
    codec.time_base = stream.time_base = Fraction(1, encoding.rate)
    if encoding.depth == "24":
        codec.bits_per_raw_sample = 24
    if encoding.bit_rate:
        codec.bit_rate = encoding.bit_rate
    if encoding.codec == "mp3" and not encoding.is_constant:
        codec.options = {"abr": "1"}
    if encoding.codec == "opus":
        unnamed = codec.channels > 2 and not speakers.names(layout)
        codec.options = {"vbr": "constrained", "mapping_family": "255" if unnamed else "-1"}
    return stream


def _trial(encoding: Encoding, layout: str) -> tuple[list[str], list[int]] | None:
    """The speakers that a file with this layout is read back with, and which channel comes out of each.

    Encoders and containers rename and reorder channels without a word, so each is given a low tone to trace.
    """
    with tempfile.TemporaryDirectory() as folder, suppress(av.FFmpegError, ValueError):
        with muxer(trial := Path(folder, "trial"), encoding.muxer) as container:
            stream = add_encoder(container, encoding, layout)
            cycles = 20 + 4 * np.arange(stream.codec_context.channels)
            tones = 0.2 * np.sin(2 * np.pi * np.outer(np.linspace(0, 1, encoding.rate // 2), cycles))
            container.mux(list(_encoded(stream, encoding, layout, [tones], 0)))
        with Source(trial) as written:
            spectra = np.fft.rfft(next(written.pieces(encoding.rate)), written.samplerate // 2, axis=0)
        channels = np.abs(spectra[cycles]).argmax(axis=0).tolist()
        if sorted(channels) == list(range(len(cycles))):
            return speakers.names(written.layout), channels
    return None


def _cannot_hold(path: Path, source: Source, encoding: Encoding) -> AudioError:
    return AudioError(
        path, f"{encoding.codec} in this format cannot hold the channels ({source.layout}): use .wav or .mov"
    )


def _arrangement(path: Path, source: Source, encoding: Encoding) -> tuple[str, list[int]]:
    """The layout to give the encoder, and the order to give it the channels in, so that none moves."""
    own, unmoved = speakers.names(source.layout), list(range(source.channels))
    if source.channels <= 2 and (not own or source.layout in ("mono", "stereo")):
        return ("mono", "stereo")[source.channels - 1], unmoved
    for layout in speakers.layouts_to_try(source.layout, source.channels, bool(encoding.bit_rate)):
        if not (trial := _trial(encoding, layout)):
            continue
        found, channels = trial
        if found and not speakers.names(layout) and source.channels > 2:
            continue  # the encoder chose speakers of its own
        wanted = speakers.order(own, found) if own and found and source.channels > 2 else unmoved
        if wanted:
            return layout, [wanted[place] for place in np.argsort(channels)]
    raise _cannot_hold(path, source, encoding)


def _trimmed(packet: av.Packet, first: int, last: int) -> av.Packet:
    """Marked so that a decoder drops this many samples at either end."""
    counts = PacketSideData(packet_sidedata_type_from_literal("skip_samples"), 10)  # type: ignore[call-arg]
    counts.update(struct.pack("<II2x", first, last))
    packet.set_sidedata(counts)
    return packet


def _encoded(
    stream: av.AudioStream, encoding: Encoding, layout: str, blocks: Iterable[Array], start: int
) -> Iterator[av.Packet]:
    codec = stream.codec_context
    codec.open(strict=False)
    priming, time = codec.initial_padding, start
    # Elsewhere the only way to be on time is to give up the first samples, which in such a file are priming.
    skip = 0 if encoding.muxer in _HIDE_PRIMING else priming

    def encode(block: Array) -> Iterator[av.Packet]:
        frame = to_frame(block, encoding.depth, layout, encoding.rate)
        frame.pts, frame.time_base = time, Fraction(1, encoding.rate)
        for packet in stream.encode(frame):
            if encoding.muxer == "mp3" and packet.pts == start - priming:
                _trimmed(packet, priming, 0)  # the muxer counts no more than this packet states
            yield packet

    for block in blocks:
        dropped = min(skip, len(block))
        skip, time = skip - dropped, time + dropped
        if len(block) > dropped:
            yield from encode(block[dropped:])
            time += len(block) - dropped
    if encoding.codec not in ("mp2", "mp3"):
        yield from stream.encode(None)
        return
    # Silence pushes the last samples out. Flushing drops MP2's, and overruns LAME's buffer at high bit rates.
    end, size = time, codec.frame_size
    while True:
        for packet in encode(np.zeros((size, codec.channels))):
            if (surplus := (packet.pts or 0) + (packet.duration or 0) - end) >= 0:
                yield _trimmed(packet, 0, surplus)
                return
            yield packet
        time += size


def copied(packets: Iterable[av.Packet], streams: dict[int, Stream], shift: float) -> Iterator[av.Packet]:
    """Packets as they are, `shift` seconds later, for the new streams that stand for their own."""
    for packet in packets:
        if packet.size:
            ticks = round(shift / float(packet.time_base))
            packet.pts, packet.dts = (
                None if time is None else time + ticks for time in (packet.pts, packet.dts)
            )
            packet.stream = streams[packet.stream_index]
            yield packet


def _ending_at(packets: Iterable[av.Packet], end: int) -> Iterator[av.Packet]:
    """Ogg takes a stream's length from its packets', and the last of these is padded."""
    for packet in packets:
        if packet.pts is not None and packet.duration:
            packet.duration = max(min(packet.duration, end - packet.pts), 1)
        yield packet


def add_track(
    container: OutputContainer,
    path: Path,
    partial: Path,
    source: Source,
    encoding: Encoding,
    blocks: Iterable[Array],
    start: float,
    stack: ExitStack,
) -> tuple[Stream, Iterator[av.Packet]]:
    """A new stream and its packets, for `partial`, which the user knows as `path`."""
    if encoding.codec != "vorbis" and (encoding.codec, encoding.depth) != ("flac", "8"):
        layout, order = _arrangement(path, source, encoding)
        stream = add_encoder(container, encoding, layout)
        ordered = (block[:, order] for block in blocks)
        return stream, _encoded(stream, encoding, layout, ordered, round(start * encoding.rate))
    kind, channels = "OGG" if encoding.codec == "vorbis" else "FLAC", source.channels
    found = speakers.for_vorbis(source.layout, channels) if kind == "OGG" else list(range(channels))
    if found is None:
        raise _cannot_hold(path, source, encoding)
    bare, ordered = stack.enter_context(scratch(partial)), (block[:, found] for block in blocks)
    length = sndfile.write(
        bare, path, kind, ordered, (encoding.rate, channels), encoding.depth, encoding.bit_rate
    )
    staged = stack.enter_context(demuxer(bare))
    copy = container.add_stream_from_template(staged.streams[0], True)
    copy.metadata.clear()
    return copy, copied(_ending_at(staged.demux(), length), {0: copy}, start)
