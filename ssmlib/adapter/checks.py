"""Turning what a caller passes into float samples, or into a message that says what is wrong."""

import numpy as np
from numpy.typing import ArrayLike

from ssmlib._types import Array
from ssmlib.enhancers.base import require

MIN_RATE, MAX_RATE = 4000, 384_000
_MANY_CHANNELS = 32


def checked_rate(rate: float) -> int:
    """A sample rate in Hz, as an int."""
    require(
        isinstance(rate, int | float | np.number) and MIN_RATE <= rate <= MAX_RATE and rate == int(rate),
        f"the sample rate must be a whole number of Hz from {MIN_RATE} to {MAX_RATE}, not {rate!r:.40}",
    )
    return int(rate)


def require_upright(shape: tuple[int, ...]) -> None:
    """Refuse `(channels, samples)`."""
    require(
        len(shape) == 1 or shape[1] <= max(shape[0], _MANY_CHANNELS),
        f"audio must be (samples, channels), not {shape}: transpose it",
    )


def checked_audio(audio: ArrayLike, start: int = 0) -> Array:
    """Finite real samples, shape (samples,) or (samples, channels), not copied.

    `start` is the index of the first sample in the whole signal.
    """
    samples = np.asarray(audio)
    if samples.dtype.kind not in "iuf":
        raise ValueError(f"audio must be an array of real numbers, not of {samples.dtype.name}")
    if samples.ndim not in (1, 2) or 0 in samples.shape[1:]:
        raise ValueError(f"audio must be (samples,) or (samples, channels), not {samples.shape}")
    require_finite(samples, start, "audio must be finite, but")
    return samples


def require_finite(samples: Array, start: int, subject: str) -> None:
    """Refuse NaN and infinity, and say where the first one is. `samples[0]` has index `start`."""
    if not (finite := np.isfinite(samples)).all():
        index = np.unravel_index(np.argmin(finite), samples.shape)
        channel = f", channel {index[1]}" if samples.ndim == 2 else ""
        raise ValueError(f"{subject} is {samples[index]} at index {start + index[0]}{channel}")


def lacks_full_scale(samples: Array) -> bool:
    """Whether these are int64, as a list of integers becomes: they may be PCM of any width."""
    return samples.dtype.kind != "f" and samples.itemsize > 4


def as_float(samples: Array) -> Array:
    """float64. Integers of up to 32 bits are PCM, and their full scale becomes 1."""
    if lacks_full_scale(samples):
        require(
            not samples.any(),
            "a list of integers or an int64 array has no full scale: "
            "pass np.array(audio, 'int16') for 16-bit samples, 'int32' for 32-bit ones, or floats",
        )
    elif samples.dtype.kind != "f":
        return samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    return samples.astype(float)
