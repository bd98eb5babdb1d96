"""From recordings to test material: reading, looping, trimming and spacing."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soxr

from ssmlib import media
from ssmlib._types import Array

SPEECH_RMS = 0.05
ACTIVITY = 0.6


def read(file: Path, rate: int) -> Array:
    """A file's first channel, at `rate`."""
    samples, own_rate = media.read(file)
    if not np.isfinite(samples).all():
        raise media.AudioError(file, "holds NaN or infinity")
    first = np.ascontiguousarray(np.atleast_2d(samples.T)[0])
    return first if own_rate == rate else soxr.resample(first, own_rate, rate)


def loop(noise: Array, samples: int, rate: int) -> Array:
    """The first `samples` of a noise, which repeats with an equal-power cross-fade if it is too short."""
    if len(noise) >= samples:
        return noise[:samples]
    overlap = min(rate // 4, len(noise) // 2)
    angle = np.linspace(0, np.pi / 2, overlap)
    head, body, tail = np.split(noise, [overlap, len(noise) - overlap])
    period = np.concatenate([body, tail * np.cos(angle) + head * np.sin(angle)])
    return np.concatenate([head, np.resize(period, samples - overlap)])


def faded(speech: Array, rate: int) -> Array:
    """With 5 ms ramps at both ends, so that a cut does not click."""
    from_edge = np.minimum(np.arange(len(speech)), np.arange(len(speech))[::-1])
    return speech * np.minimum(1, (from_edge + 1) / (0.005 * rate))


def trimmed(speech: Array, rate: int) -> Array:
    """From the first to the last 10 ms within 35 dB of the loudest, at the standard level."""
    step = rate // 100
    energy = np.add.reduceat(speech**2, np.arange(0, len(speech), step))
    active = np.flatnonzero(energy > energy.max() * 10**-3.5)
    speech = speech[active[0] * step : (active[-1] + 1) * step]
    return speech * SPEECH_RMS / speech.std()


def passage(sentences: Iterable[Array], seconds: float, rate: int) -> Array:
    """Sentences back to back, with equal silences that leave 60% of the time active (thesis §2.2)."""
    samples = round(seconds * rate)
    parts, room = [], round(ACTIVITY * samples)
    for sentence in sentences:
        parts.append(faded(sentence[:room], rate))
        room -= len(parts[-1])
        if room < 0.02 * samples:
            break
    gap = (samples - sum(map(len, parts))) // len(parts)
    spaced = np.concatenate([np.pad(part, (gap // 2, gap - gap // 2)) for part in parts])
    return np.pad(spaced, (0, samples - len(spaced)))


def take_turns(snrs: Sequence[float], count: int, alongside: int) -> list[float]:
    """SNRs in rotation, skipping ahead so that each meets every one of `alongside` rotating noises."""
    return [snrs[(i + i // math.lcm(alongside, len(snrs))) % len(snrs)] for i in range(count)]
