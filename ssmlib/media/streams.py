"""Telling a container's streams apart."""

from contextlib import suppress

from av.container import InputContainer
from av.stream import Disposition, Stream


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def is_picture(stream: Stream) -> bool:
    """Moving, that is."""
    return stream.type == "video" and not is_cover(stream)


def main_track(container: InputContainer) -> int:
    """The audio track that a player starts with, from 0."""
    marked = [bool(stream.disposition & Disposition.default) for stream in container.streams.audio]
    return marked.index(True) if any(marked) else 0


def stated_seconds(container: InputContainer, stream: Stream) -> float:
    """How long the header says that a stream is, or 0."""
    if container.duration_estimation_method == "bitrate":
        return 0
    if stream.duration:
        return float(stream.duration * stream.time_base)
    end = (container.duration or 0) / 1e6 * (len(container.streams) == 1)
    if "DURATION" in stream.metadata and container.format.name.startswith("matroska") and not end:
        with suppress(ValueError):
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            end = min(3600 * hours + 60 * minutes + seconds, (container.duration or 0) / 1e6)
    return max(end - float((stream.start_time or 0) * stream.time_base), 0) if end else 0


def is_all_there(container: InputContainer, stream: Stream) -> bool:
    """Whether an MP4 file holds every packet in its index. Its last may just be stated to last long."""
    index = stream.index_entries
    if "mp4" not in container.format.name or not len(index):
        return False
    return index[len(index) - 1].pos + index[len(index) - 1].size <= (container.size or 0)


def describe(stream: Stream) -> str:
    return f"{stream.type} stream {stream.index}" + f" ({stream.name})" * bool(stream.name)
