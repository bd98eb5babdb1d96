"""Where libsndfile does better than PyAV's FFmpeg: Vorbis, 8-bit FLAC, SPHERE, Wave64 and rarer WAV files."""

import io
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import soundfile

from ssmlib._types import Array
from ssmlib.media.damage import check_nothing_follows
from ssmlib.media.errors import AudioError
from ssmlib.media.files import require_room
from ssmlib.media.samples import quantised

_SUBTYPES = {"8": "PCM_S8", "float": "FLOAT", "double": "DOUBLE", "mulaw": "ULAW", "alaw": "ALAW"}


class _Reader(soundfile.SoundFile):
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.descriptor = os.dup(file.fileno())  # libsndfile closes it
        super().__init__(self.descriptor)

    def seekable(self) -> bool:
        return False  # or soundfile trusts the stated length, and seeks after every read


def header(path: Path) -> bytes:
    """An empty WAV file of the same rate, channels and depth, or nothing if libsndfile cannot read this."""
    wav = io.BytesIO()
    with suppress(soundfile.LibsndfileError), _Reader(path) as file:
        subtype = file.subtype.replace("S8", "U8")
        subtype = subtype if subtype.startswith("PCM") or subtype in _SUBTYPES.values() else "PCM_16"
        soundfile.SoundFile(wav, "w", file.samplerate, file.channels, subtype, format="WAV").close()
    return wav.getvalue()


def blocks(path: Path) -> Iterator[Array]:
    try:
        with _Reader(path) as file:
            while len(block := file.read(1 << 14, always_2d=True)):
                yield block
            if file.format in ("WAV", "WAVEX", "AIFF"):
                check_nothing_follows(path, os.lseek(file.descriptor, 0, os.SEEK_CUR))
    except soundfile.LibsndfileError as error:
        raise AudioError(path, f"the file is damaged ({error.error_string.rstrip('.')})") from error


def vorbis_bit_rate(quality: float, rate: int, channels: int) -> int:
    """The nominal bit rate at a quality from 0 to 1, as the encoder's first header states it."""
    file = io.BytesIO()
    with soundfile.SoundFile(
        file, "w", rate, channels, format="OGG", compression_level=1 - quality
    ) as vorbis:
        vorbis.write([[0.0] * channels])
    nominal = int.from_bytes(file.getvalue().partition(b"\1vorbis")[2][13:17], "little", signed=True)
    return nominal if nominal > 0 else round(channels * (40_000 + 200_000 * quality))  # none above 50 kHz


def _vorbis_quality(bit_rate: int, rate: int, channels: int) -> float:
    step = bisect_left(range(1000), bit_rate, key=lambda step: vorbis_bit_rate(step / 1000, rate, channels))
    return step / 1000


def write(
    partial: Path,
    name: Path,
    kind: str,
    blocks: Iterable[Array],
    shape: tuple[int, int],
    depth: str,
    bit_rate: int,
) -> int:
    """Fill `partial`, which the user knows as `name`, and count the samples. `shape` is (rate, channels)."""
    count = 0
    subtype = "PCM_U8" if (kind, depth) == ("W64", "8") else _SUBTYPES.get(depth, f"PCM_{depth}")
    options = (
        {"compression_level": 1 - _vorbis_quality(bit_rate, *shape)} if bit_rate else {"subtype": subtype}
    )
    try:
        with (
            partial.open("wb") as raw,
            soundfile.SoundFile(os.dup(raw.fileno()), "w", *shape, format=kind, **options) as file,
        ):
            for block in blocks:
                file.write(quantised(block, depth))
                count += len(block)
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts a whole write
        require_room(partial)
        raise AudioError(name, error) from error
    require_room(partial)
    return count
