"""Tags, chapters and cover art, in the form that each container takes them."""

import base64
import re
import struct
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.stream import Stream

from ssmlib.media.source import Source
from ssmlib.media.streams import is_cover

# They describe the old encoding, and would be false of the new one.
_STALE = re.compile(
    r"encoder|software|major_brand|minor_version|compatible_brands|vendor_id|itunsmpb|encoding params"
    r"|duration|bps(-.*)?|number_of_.*|_statistics_.*|waveformatextensible_channel_mask",
    re.I,
)


class Cover(NamedTuple):
    stream: Stream
    packet: av.Packet

    @property
    def mime(self) -> str:
        return f"image/{self.stream.name}".replace("mjpeg", "jpeg")


def current(tags: dict[str, str]) -> dict[str, str]:
    return {key: text for key, text in tags.items() if not _STALE.fullmatch(key)}


def of_source(source: Source, rate: int) -> dict[str, str]:
    """The tags for an output at this rate. A broadcast WAV's timecode counts samples."""
    own = source.container.streams.audio[0].metadata if source.format == "ogg" else {}  # Ogg has no others
    tags = current(source.container.metadata | own)
    for key, text in tags.items():
        if key.lower() == "time_reference" and text.isdecimal():
            tags[key] = str(int(text) * rate // source.samplerate)
    return tags


def timecode(source: Source) -> str:
    """The time of day at which a video starts, or ""."""
    streams = source.container.streams
    places = [*(one.metadata for one in (*streams.video, *streams.data)), source.container.metadata]
    return next((text for one in places for key, text in one.items() if key.lower() == "timecode"), "")


def timecode_seconds(source: Source) -> Fraction | None:
    match = re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", timecode(source))
    rate = next((video.guessed_rate for video in source.container.streams.video), None)
    if not (match and rate):
        return None
    speed, minutes = Fraction(rate.numerator, rate.denominator), 60 * int(match[1]) + int(match[2])
    frames = (60 * minutes + int(match[3])) * round(speed) + int(match[5])
    if match[4] != ":":  # drop-frame skips two numbers in thirty, in nine minutes out of ten
        frames -= round(speed) // 15 * (minutes - minutes // 10)
    return frames / speed


def chapters(source: Source) -> list[Any]:
    """PyAV's chapters, from the start of the file. A marker is a chapter with no length."""
    found = source.container.chapters()
    for chapter in found:
        origin = round(source.origin / float(chapter["time_base"]))
        chapter["start"] = max(chapter["start"] - origin, 0)
        chapter["end"] = max(chapter["end"] - origin, chapter["start"])
    return found


def title(chapter: Any) -> str:
    return next((text for key, text in chapter["metadata"].items() if key.lower() == "title"), "")


def covers(container: InputContainer) -> list[Cover]:
    """From a container that nothing has been read from."""
    wanted = [stream for stream in container.streams if is_cover(stream)]
    packets = zip(wanted, container.demux(tuple(wanted)), strict=False)
    return [Cover(packet.stream, packet) for _, packet in packets if packet.size and packet.stream]


def chapter_comments(marks: list[Any]) -> dict[str, str]:
    """Chapters as Ogg and FLAC hold them."""
    tags = {}
    for number, chapter in enumerate(marks):
        minutes, milliseconds = divmod(round(1000 * chapter["start"] * float(chapter["time_base"])), 60_000)
        tags[f"CHAPTER{number:03}"] = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
        tags[f"CHAPTER{number:03}NAME"] = title(chapter)
    return tags


def cover_comment(cover: Cover) -> dict[str, str]:
    """A front cover as Ogg holds it: FLAC's picture block (RFC 9639, section 8.8), in Base64."""
    mime, data = cover.mime.encode(), bytes(cover.packet)
    block = struct.pack(f">II{len(mime)}s20xI", 3, len(mime), mime, len(data)) + data
    return {"METADATA_BLOCK_PICTURE": base64.b64encode(block).decode()}


def missing(source: Source, tags: dict[str, str], written: InputContainer) -> list[str]:
    """What of the source's a finished file does not have. Containers rename tags, so texts are compared."""
    texts = "\n".join(
        [*written.metadata.values(), *(t for one in written.streams for t in one.metadata.values())]
    )
    lost = [key for key, text in tags.items() if text.strip() not in texts and key != "creation_time"]
    had, has = (sum(map(is_cover, one.streams)) for one in (source.container, written))
    return [
        *[f"the tag{'s' * (len(lost) > 1)} {', '.join(lost)}"] * bool(lost),
        *["the chapters or markers"] * (len(written.chapters()) < len(source.container.chapters())),
        *["cover art"] * (has < had),
    ]
