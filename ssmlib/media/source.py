"""Reading one audio track of anything that a player plays."""

import io
import itertools
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard

from ssmlib._types import Array
from ssmlib.media import damage, sndfile, speakers, streams
from ssmlib.media.errors import AudioError, blaming
from ssmlib.media.files import PIPE, demuxer
from ssmlib.media.samples import depth_of, from_frame, resampled
from ssmlib.media.timeline import placed
from ssmlib.media.wave_reader import WaveReader, is_wave

_UNREADABLE = "not an audio file, or its header is damaged"
_NO_INDEX = "the MP4 index is missing or damaged, as when a recording or a copy is not finished"
_SLACK = 0.2  # seconds by which a whole lossy stream may miss its stated length
# In these a shortfall is no sign of damage: every byte is accounted for, or the header is only a guess.
_MAY_END_EARLY = {"asf", "avi", "mp3", "mpeg", "mpegts", "ogg", *damage.PLAIN_SAMPLES}


class Source:
    """An audio track of a file, or `PIPE`, open for reading once from start to end.

    Attributes
    ----------
    track : which of the file's `tracks`, from 0. By default, the one that a player starts with.
    length : the samples in each channel by the header, or 0. A lossy codec can miss it by a few frames.
    start : the seconds from the start of the file to the first sample, which a video can delay.
    notes : what the user should know about this file, complete once it has been read.
    """

    def __init__(self, path: Path, track: int | None = None) -> None:
        self.path = path
        self.notes: list[str] = []
        self.wave: WaveReader | None = None
        self._header = b""  # of a WAV file, to stand in for one whose samples FFmpeg does not read
        with blaming(path), ExitStack() as stack:
            self._open(stack)
            self._choose(track)
            self._frames = self._decoded()
            self._describe(next(self._frames, None))
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open(self, stack: ExitStack) -> None:
        file = sys.stdin.buffer if self.path == PIPE else stack.enter_context(self.path.open("rb"))
        if not (start := file.read(12)):
            raise AudioError(self.path, "the file is empty")
        self._unreadable = _NO_INDEX if start[4:8] == b"ftyp" else _UNREADABLE
        wave = WaveReader(self.path, file) if is_wave(start) else None
        if wave and wave.is_plain:
            self.wave, self._header = wave, wave.header()
        elif self.path == PIPE or not self.path.is_file():
            raise AudioError(self.path, "not an uncompressed WAV stream, which is all that a pipe can carry")
        elif (wave and not wave.is_mpeg) or start.startswith(b"RIFX"):
            self._header = sndfile.header(self.path)  # FFmpeg takes some of these for other encodings
        elif start.startswith((b"FORM", b"dns.", b"fLaC", b"NIST")) and not self._opens():
            self._header = sndfile.header(self.path)
        self.container = stack.enter_context(self.reopen())
        self.format = self.container.format.name

    def _opens(self) -> bool:
        with suppress(av.FFmpegError), demuxer(self.path):
            return True
        return False

    def reopen(self) -> InputContainer:
        """The file from its start, for a reader of its other streams."""
        try:
            return av.open(io.BytesIO(self._header), "r", "wav") if self._header else demuxer(self.path)
        except av.FFmpegError as error:
            raise AudioError(self.path, self._unreadable) from error

    def _choose(self, track: int | None) -> None:
        self.tracks = len(self.container.streams.audio)
        self.track = streams.main_track(self.container) if track is None else track
        if self.track >= self.tracks:
            beyond = f"there is no audio track {self.track + 1}: the last is {self.tracks}"
            raise AudioError(
                self.path, beyond if self.tracks else "not an audio file, and has no audio track"
            )
        self.stream = self.container.streams.audio[self.track]
        if self.stream.codec_context is None:
            raise AudioError(self.path, "the audio is encrypted, or in an unknown codec")
        self.codec = self.stream.codec_context
        if self.codec.codec.lossless:  # their checksums are ignored otherwise
            self.codec.options = {"err_detect": "crccheck+explode"}
        self.has_picture = any(map(streams.is_picture, self.container.streams))
        for other in self.container.streams:
            if other.index != self.stream.index:
                other.discard = Discard.all

    def _describe(self, first: av.AudioFrame | None) -> None:
        """The first frame knows the rate and the channels better than the header."""
        known = first or self.codec
        self._rate = known.sample_rate
        self.layout, self.channels = known.layout.name, known.layout.nb_channels
        if not self._rate or not self.channels:
            raise AudioError(self.path, _UNREADABLE)
        self.samplerate, self.depth = self._rate, depth_of(self.codec)
        if self.codec.codec.canonical_name == "opus":  # always decoded at 48 kHz, whatever went in
            original = int.from_bytes((self.codec.extradata or b"")[12:16], "little")
            self.samplerate = original if original in (8000, 12_000, 16_000, 24_000) else self._rate
        self._stated = streams.stated_seconds(self.container, self.stream)
        self.length = round(self._stated * self.samplerate)
        if self.wave:
            self._stated, self.length = 0, (self.wave.size or 0) // self.wave.frame_size
        self._first_time = (first and first.time) or 0.0
        timed = [one for one in self.container.streams if one.type != "data" and not streams.is_cover(one)]
        self.origin = max(self.container.start_time or 0, 0) / 1e6 if len(timed) > 1 else 0.0
        """The file's start on its own clock."""
        self.start = self._first_time - self.origin if len(timed) > 1 else 0.0
        if len(timed) == 1 and self.format in ("asf", "matroska,webm") and self._first_time > _SLACK:
            self.notes.append(f"the audio starts at {self._first_time:.2f} s on the file's clock, not at 0")
        self._frames = itertools.chain([first] if first else [], self._frames)

    def _decoded(self) -> Iterator[av.AudioFrame]:
        if self.wave:
            return (frame for packet in self.wave.packets() for frame in self.codec.decode(packet))
        if self._header:
            return iter(())  # libsndfile reads the samples
        return damage.checked_frames(self.container, self.stream, self.path, self.notes)

    def _timed(self) -> Iterator[tuple[float | None, Array]]:
        count = 0
        for frame in self._frames:
            if (frame.sample_rate, frame.layout.nb_channels) != (self._rate, self.channels):
                raise AudioError(
                    self.path,
                    f"the sample rate or the channels change at {count / self._rate:.1f} s: split it",
                )
            count += frame.samples
            yield None if frame.time is None else frame.time - self._first_time, from_frame(frame)

    def _blocks(self) -> Iterator[Array]:
        parts = damage.count_ogg_streams(self.path, self.notes) if self.format == "ogg" else 0
        if parts == 1 and self.codec.name == "vorbis":  # FFmpeg gets the length of a short one wrong
            order = np.argsort(speakers.for_vorbis(self.layout, self.channels) or range(self.channels))
            return (block[:, order] for block in sndfile.blocks(self.path))
        if self._header and not self.wave:
            return sndfile.blocks(self.path)
        # These formats cannot skip time, and FFmpeg's guesses at their frames' times can be far out.
        gapless = self.format in {"wav", "ogg", *damage.BARE_FRAMES} and self.codec.name != "opus"
        if gapless and not self.has_picture:
            return (block for _, block in self._timed())
        return placed(self._timed(), self._rate, self.has_picture, self.path, self.notes)

    def _whole(self) -> Iterator[Array]:
        count = 0
        for block in self._blocks():
            count += len(block)
            yield block
        self._check_length(count)

    def _check_length(self, count: int) -> None:
        found = count / self._rate
        if self.wave and self.wave.size is not None and self.wave.size < self.wave.stated < 0x7FFF0000:
            self.notes.append(f"the file ends at {found:.2f} s, sooner than its header states")
        elif found + 1e-6 + _SLACK * (self.format != "flac") < self._stated:
            shortfall = f"at {found:.2f} s, but its header states {self._stated:.2f} s"
            if self.format not in _MAY_END_EARLY and not streams.is_all_there(self.container, self.stream):
                raise damage.damaged(self.path, f"or cut short: its audio ends {shortfall}")
            self.notes.append(f"the file ends {shortfall}")

    def pieces(self, size: int = 1 << 16) -> Iterator[Array]:
        """float64 blocks of shape (`size`, channels), the last one shorter, with full scale at 1."""
        held: list[Array] = []
        count = 0
        with blaming(self.path):
            for block in resampled(self._whole(), self.channels, self._rate, self.samplerate):
                held.append(block)
                if (count := count + len(block)) >= size:
                    joined, count = np.concatenate(held), count % size
                    yield from np.split(joined[: len(joined) - count], len(joined) // size)
                    held = [joined[len(joined) - count :]]
        if count:
            yield np.concatenate(held)

    def bit_rate(self) -> int:
        """In bits a second: as stated, or else as measured."""
        if self.codec.bit_rate and self.codec.bit_rate > 0 and self.format != "aac":
            return self.codec.bit_rate
        size = ticks = 0
        with self.reopen() as container, suppress(av.FFmpegError):
            for packet in container.demux(audio=self.track):
                size, ticks = size + packet.size, ticks + (packet.duration or 0)
        return round(8 * size / (ticks * self.stream.time_base)) if ticks else 0


def read(path: str | Path) -> tuple[Array, int]:
    """A whole file as float64, shape (samples,) or (samples, channels), and its rate in Hz."""
    with Source(Path(path)) as source:
        samples = np.concatenate([np.zeros((0, source.channels)), *source.pieces()])
        return samples[:, 0] if source.channels == 1 else samples, source.samplerate
