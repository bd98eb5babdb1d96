"""Putting new audio tracks in a container, beside everything else that the input had."""

import heapq
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream

from ssmlib._types import Array
from ssmlib.media import streams, tags, verbatim
from ssmlib.media.encoding import Encoding
from ssmlib.media.errors import AudioError, blaming
from ssmlib.media.files import muxer
from ssmlib.media.formats import FORMATS, MP4_FAMILY, Format
from ssmlib.media.source import Source
from ssmlib.media.tracks import add_encoder, add_track, copied

_VERBATIM = {
    "mp3": verbatim.into_mp3,
    "flac": verbatim.into_flac,
    "aiff": verbatim.into_aiff,
} | dict.fromkeys(MP4_FAMILY, verbatim.into_mp4)


class Track(NamedTuple):
    source: Source
    encoding: Encoding
    blocks: Iterable[Array]
    start: float


def _add_copy(container: OutputContainer, stream: Stream, same_format: bool) -> Stream:
    copy = container.add_stream_from_template(stream, True)
    copy.disposition = stream.disposition
    if isinstance(stream, av.VideoStream) and isinstance(copy, av.VideoStream) and stream.sample_aspect_ratio:
        # The shape of an anamorphic picture may be stated by the container alone.
        copy.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio
    if (
        same_format
        and stream.codec_context
        and copy.codec_context
        and stream.codec_context.codec_tag.isalnum()
    ):
        copy.codec_context.codec_tag = stream.codec_context.codec_tag  # Apple plays hvc1, but not hev1
    return copy


def _takes(format: Format, audio: Encoding, stream: Stream, same_format: bool) -> bool:
    """Whether a trial file accepts a copy of this stream."""
    with tempfile.TemporaryDirectory() as folder, suppress(av.FFmpegError, ValueError):
        with muxer(Path(folder, "trial"), format.muxer, **_options(format, audio)) as container:
            if streams.is_cover(stream):
                add_encoder(container, audio, "mono")
            _add_copy(container, stream, same_format)
            container.start_encoding()
            with suppress(av.FFmpegError):  # some formats object to having no packets
                container.close()
        return True
    return False


def _options(format: Format, audio: Encoding) -> dict[str, str]:
    if format.muxer in MP4_FAMILY:
        # Edits are exact to the sample. FFmpeg's own choice can be so fine that a long chapter overflows.
        return {"movie_timescale": str(audio.rate)} | ({} if format.video else {"brand": "M4A "})
    return {"write_id3v2": "1"} if format.muxer in ("aiff", "adts") else {}


def _is_remade(stream: Stream, source: Source) -> bool:
    """The muxer writes timecode and chapter tracks afresh."""
    timecode = "timecode" in stream.metadata and source.has_picture
    chapters = stream.name == "bin_data" and bool(source.container.chapters())
    return stream.type == "data" and (timecode or chapters)


def _time(packet: av.Packet) -> float:
    time = packet.pts if packet.dts is None else packet.dts
    return -1.0 if time is None else time * float(packet.time_base)


def _from_input(packets: Iterator[av.Packet], path: Path) -> Iterator[av.Packet]:
    with blaming(path):
        yield from packets


def _add_covers(
    container: OutputContainer, format: Format, track: Track, stack: ExitStack
) -> list[av.Packet]:
    if not any(map(streams.is_cover, track.source.container.streams)):
        return []
    covers, packets = tags.covers(stack.enter_context(track.source.reopen())), []
    for number, cover in enumerate(covers):
        if format.muxer == "matroska":
            name = cover.stream.metadata.get("filename", f"cover{number or ''}.{cover.mime[6:]}")
            container.add_attachment(name, cover.mime, bytes(cover.packet))
        elif format.muxer == "ogg":
            container.metadata.update(tags.cover_comment(covers[0]))
        elif format.muxer in ("mp3", "flac", "aiff", "mp4") and _takes(
            format, track.encoding, cover.stream, False
        ):
            cover.packet.stream = _add_copy(container, cover.stream, False)
            cover.packet.pts = cover.packet.dts = 0
            packets.append(cover.packet)
    return packets


def _add_tags(container: OutputContainer, format: Format, track: Track, stack: ExitStack) -> list[av.Packet]:
    """Returns the packets of the cover art."""
    container.metadata.update(tags.of_source(track.source, track.encoding.rate))
    if format.video and (timecode := tags.timecode(track.source)):
        container.metadata["timecode"] = timecode  # some cameras have it only in a stream of their own
    if format.muxer in ("ogg", "flac"):
        container.metadata.update(tags.chapter_comments(tags.chapters(track.source)))
    else:
        container.set_chapters(tags.chapters(track.source))
    return _add_covers(container, format, track, stack)


def _others(
    path: Path, format: Format, tracks: Sequence[Track], same_format: bool
) -> tuple[set[int], list[str]]:
    """The input's streams to copy, by index, and those that the output has no place for."""
    source, copies, left_out = tracks[0].source, set(), []
    new = {track.source.stream.index for track in tracks}
    for stream in source.container.streams if format.video else ():
        if stream.index in new or streams.is_cover(stream) or _is_remade(stream, source):
            continue
        if (stream.name or stream.type == "attachment") and _takes(
            format, tracks[0].encoding, stream, same_format
        ):
            copies.add(stream.index)
        elif stream.type == "video" or (stream.type == "audio" and stream.codec_context):
            raise AudioError(path, f"this format cannot hold {streams.describe(stream)}: use .mkv or .mov")
        else:
            left_out.append(streams.describe(stream))
    return copies, left_out


def write(path: Path, partial: Path, format: Format, tracks: Sequence[Track]) -> list[str]:
    """Fill `partial`, which the user knows as `path`. Returns the streams that it has no place for."""
    source, new = tracks[0].source, {track.source.stream.index: track for track in tracks}
    same_format = format.muxer in source.format.split(",")
    if format.muxer in MP4_FAMILY:  # they share a demuxer, but not their tags
        same_format &= FORMATS.get(source.path.suffix.lower(), format).muxer == format.muxer
    to_copy, left_out = _others(path, format, tracks, same_format)
    room = verbatim.room(format.muxer, source.path) if same_format else 0
    options = {"metadata_header_padding": str(room + 1024)} if room else _options(format, tracks[0].encoding)
    with ExitStack() as stack:
        container = stack.enter_context(muxer(partial, format.muxer, **options))
        original = stack.enter_context(source.reopen()) if to_copy else source.container  # an index is large
        feeds: list[Iterator[av.Packet]] = []
        copies: dict[int, Stream] = {}
        for stream in original.streams:
            if stream.index in new:
                added, packets = add_track(container, path, partial, *new[stream.index], stack)
                feeds.append(packets)
            elif stream.index in to_copy:
                added = copies[stream.index] = _add_copy(container, stream, same_format)
            else:
                continue
            added.metadata.clear()
            if source.format != "ogg" and (format.video or format.muxer in MP4_FAMILY):
                added.metadata.update(tags.current(stream.metadata))
                added.disposition = Disposition(stream.disposition)
        if copies:
            packets = original.demux(*(original.streams[index] for index in copies))
            feeds.append(_from_input(copied(packets, copies, -source.origin), source.path))
        only_verbatim = room or (same_format and format.muxer == "aiff")
        covers = [] if only_verbatim else _add_tags(container, format, tracks[0], stack)
        container.start_encoding()
        for packet in itertools.chain(covers, heapq.merge(*feeds, key=_time)):
            container.mux(packet)
    if same_format and format.muxer in _VERBATIM:
        _VERBATIM[format.muxer](source.path, partial)
    return left_out
