"""Between FFmpeg's frames and float arrays of shape (samples, channels), with full scale at 1."""

import re
from collections.abc import Iterable, Iterator

import av
import numpy as np
import soxr

from ssmlib._types import Array

_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
BITS = {"8": 8, "16": 16, "24": 24, "32": 32, "float": 32, "double": 64, "mulaw": 8, "alaw": 8}
"""The sample formats, which are called depths here, and the room that each takes."""


def depth_of(codec: av.AudioCodecContext) -> str:
    """The depth that holds what a decoder gives. For a lossy one, 16 bits do."""
    if codec.name in ("pcm_mulaw", "pcm_alaw"):
        return codec.name.removeprefix("pcm_")
    if codec.codec.lossy and codec.name != "wavpack":
        return "16"
    kind = codec.format.packed.name if codec.format else "s16"
    if kind in ("flt", "dbl", "s64"):
        return "float" if kind == "flt" else "double"
    named = re.match(r"pcm_[su](\d+)", codec.name)
    bits = int(named[1]) if named else codec.bits_per_raw_sample or 8 * np.dtype(_DTYPES[kind]).itemsize
    return str(-(-bits // 8) * 8)


def from_frame(frame: av.AudioFrame) -> Array:
    dtype, channels = np.dtype(_DTYPES[frame.format.packed.name]), frame.layout.nb_channels
    if frame.format.is_planar:
        samples = np.stack(
            [np.frombuffer(memoryview(plane), dtype, frame.samples) for plane in frame.planes], axis=1
        )
    else:
        samples = np.frombuffer(memoryview(frame.planes[0]), dtype, frame.samples * channels).reshape(
            -1, channels
        )
    if dtype.kind == "f":
        return samples.astype(float)
    return samples / 2.0 ** (8 * dtype.itemsize - 1) - (dtype.kind == "u")


def quantised(block: Array, depth: str) -> np.ndarray:
    """Floats, or integers rounded to `depth` at the top of an int32: no library then rounds again."""
    if depth in ("float", "double"):
        return np.ascontiguousarray(block, np.float32 if depth == "float" else float)
    steps = 2.0 ** ((int(depth) if depth.isdigit() else 16) - 1)
    return np.ascontiguousarray(
        np.clip(np.rint(block * steps), -steps, steps - 1) * (2**31 / steps), np.int32
    )


def to_frame(block: Array, depth: str, layout: str, rate: int) -> av.AudioFrame:
    samples = quantised(block, depth).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(samples, {"float": "flt", "double": "dbl"}.get(depth, "s32"), layout)
    frame.sample_rate = rate
    return frame


def resampled(blocks: Iterable[Array], channels: int, old: int, new: int) -> Iterator[Array]:
    """At another rate, with no delay."""
    if old == new:
        yield from blocks
        return
    stream = soxr.ResampleStream(old, new, channels, dtype="float64")
    yield from (stream.resample_chunk(np.ascontiguousarray(block)) for block in blocks)
    yield stream.resample_chunk(np.zeros((0, channels)), last=True)


def silence(count: int, channels: int) -> Iterator[Array]:
    for start in range(0, count, 1 << 16):
        yield np.zeros((min(1 << 16, count - start), channels))
