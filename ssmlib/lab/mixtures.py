"""Noisy speech whose clean part is known, and the edits that make it."""

import functools
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ssmlib._types import Array

SPEECH_RMS = 0.05
ACTIVITY = 0.6


@dataclass(frozen=True, eq=False)
class Mixture:
    """Clean speech and the noise added to it. `tags` become columns of the grid's results."""

    clean: Array = field(repr=False)
    noise: Array = field(repr=False)
    rate: int
    label: str = ""
    tags: dict[str, object] = field(default_factory=dict)

    @property
    def noisy(self) -> Array:
        return self.clean + self.noise

    @property
    def seconds(self) -> float:
        return len(self.clean) / self.rate

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the audio, which is all that a result depends on."""
        digest = hashlib.sha256(repr((self.rate, self.clean.shape)).encode())
        for part in (self.clean, self.noise):
            digest.update(np.ascontiguousarray(part, dtype=np.float64).data)
        return digest.hexdigest()[:24]


def mix(clean: Array, noise: Array, /, rate: int, snr: float, label: str = "", **tags: object) -> Mixture:
    """Scale the noise so that the SNR over the whole clip, pauses included, is `snr` dB."""
    if not (clean.any() and noise.any()):
        raise ValueError(f"cannot set an SNR for {label or 'a mixture'}: its speech or its noise is silent")
    gain = np.sqrt(np.mean(clean**2) / np.mean(noise**2)) * 10 ** (-snr / 20)
    return Mixture(clean, gain * noise, rate, label, {"input_snr": snr, **tags})


def read(file: Path, rate: int) -> Array:
    """A file's first channel, at `rate`."""
    try:
        audio, own_rate = soundfile.read(file, always_2d=True)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{file}: {error.error_string}") from error
    if not np.isfinite(audio).all():
        raise ValueError(f"{file} holds NaN or infinity")
    return audio[:, 0] if own_rate == rate else soxr.resample(audio[:, 0], own_rate, rate)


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
