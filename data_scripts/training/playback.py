"""Playing a clip into a scene: at another speed and rate, through another microphone and room."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from ssmlib._types import Array
from training.noises import random_response
from training.pools import RATE, Clip, Signal

_COPIED_HZ = (4400, 7400)  # of a 16 kHz clip, repeated upwards to fill the band that it lacks


class Colour(NamedTuple):
    """All that makes one talker, or one noise, sound the same from one excerpt to the next."""

    speed: float
    ripple_db: float
    tilt_db: float
    bass_corner_hz: float
    top_step_db: float  # where the copied band starts
    top_slope_db: float  # for each kHz above that
    room: Clip | None
    seed: int


def excerpt(clip: Clip, start: int, n: int) -> Signal:
    """`n` samples from `start` on. The clip repeats if need be."""
    head = clip.samples[start % len(clip.samples) :][:n]
    return np.concatenate([head, np.resize(clip.samples[:n], n - len(head))], dtype=np.float32)


def _filled(spectrum: Array, bins: int, own_step_hz: float, step_hz: float, colour: Colour) -> Array:
    """A shift in frequency keeps the envelope in time, so the copies come and go with the original."""
    low, high = (int(hertz / own_step_hz) for hertz in _COPIED_HZ)
    kilohertz = np.arange(bins - high, dtype=np.float32) * np.float32(step_hz / 1000)
    gain = np.exp(np.float32(0.115) * (colour.top_step_db - colour.top_slope_db * kilohertz))
    return np.concatenate([spectrum[:high], np.resize(spectrum[low:high], bins - high) * gain])


def played(source: Signal, own_rate: int, rate: int, colour: Colour, tail_s: float = 0) -> Signal:
    """`source` at `rate`, and about `tail_s` more for the room to ring in. Without that it wraps around."""
    own_length = fft.next_fast_len(len(source) + int(tail_s * own_rate * colour.speed), True)
    length = fft.next_fast_len(int(own_length * rate / own_rate / colour.speed), True)
    spectrum, bins, step_hz = fft.rfft(source, own_length), length // 2 + 1, rate / length
    if own_rate == RATE and bins > 0.97 * len(spectrum):
        spectrum = _filled(spectrum, bins, own_rate / own_length, step_hz, colour)
    spectrum = np.pad(spectrum[:bins], (0, max(0, bins - len(spectrum))))
    rng = np.random.default_rng(colour.seed)
    spectrum *= random_response(rng, bins, colour.ripple_db, colour.tilt_db, rate)
    corner = int(colour.bass_corner_hz / step_hz)
    spectrum[:corner] *= np.linspace(0, 1, corner, dtype=np.float32) ** 2
    if colour.room:
        response = fft.rfft(colour.room.samples.astype(np.float32), fft.next_fast_len(length * RATE // rate))
        spectrum *= np.resize(response[: int(0.95 * len(response))], bins) / np.float32(32768)
    return fft.irfft(spectrum, length)
