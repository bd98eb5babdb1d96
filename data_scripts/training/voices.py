"""Voices that read speech lacks, made from it with the WORLD vocoder (Morise, Yokomori and Ozawa, 2016)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyworld
import soxr
from numpy.random import Generator
from scipy import ndimage

from ssmlib._types import Array
from training.noises import log_uniform, wander
from training.pools import RATE, Clip, Pool

_FRAME_MS = 10
_FRAME_RATE = 1000 // _FRAME_MS


class Voice(NamedTuple):
    """For each frame: the pitch in Hz (0 if unvoiced), the envelope, and each bin's share of noise."""

    pitch: Array
    envelope: Array
    breath: Array

    def at(self, frames: Array) -> "Voice":
        """Retimed: `frames` are positions in this voice."""
        index, share = np.minimum(frames.astype(int), len(self.pitch) - 2), frames[:, None] % 1
        envelope = self.envelope[index] ** (1 - share) * self.envelope[index + 1] ** share
        return Voice(self.pitch[index], envelope, self.breath[index])

    def smaller(self, factor: float) -> "Voice":
        """With every resonance higher by `factor`, as from a shorter throat."""
        bins = (np.arange(self.envelope.shape[1]) / factor).astype(int)
        return Voice(self.pitch, self.envelope[:, bins], self.breath[:, bins])

    @property
    def loudness(self) -> Array:
        level = np.sqrt(self.envelope[:, 10:200].sum(axis=1)) * (self.pitch > 0)
        return level / (level.max() + 1e-12)


def high(rng: Generator, voice: Voice) -> Voice:
    """A small child, a cry or a shout."""
    usual = np.median(voice.pitch[voice.pitch > 0])
    pitch = log_uniform(rng, 260, 650) * (voice.pitch / usual) ** rng.uniform(0.7, 1.4)
    return voice._replace(pitch=np.minimum(pitch, 1100)).smaller(rng.uniform(1, 1.35))


def sung(rng: Generator, voice: Voice) -> Voice:
    """Vowels drawn out on the notes of a tune, with glides and vibrato."""
    dwell = 1 + log_uniform(rng, 2, 12) * ndimage.gaussian_filter1d(voice.loudness, 2)
    voice = voice.at(np.interp(np.arange(dwell.sum())[:1000], np.cumsum(dwell), np.arange(len(dwell))))
    n = len(voice.pitch)
    note = np.cumsum(rng.random(n) < 1 / rng.uniform(25, 120))
    tune = np.cumsum(rng.integers(-4, 5, note[-1] + 1)).clip(-8, 8)[note].astype(float)
    vibrato = rng.uniform(0, 0.8) * np.sin(2 * np.pi * rng.uniform(4.5, 7) * np.arange(n) / _FRAME_RATE)
    drift = 0.12 * wander(rng, n, 6, _FRAME_RATE)
    semitones = ndimage.gaussian_filter1d(tune, rng.uniform(1.5, 5)) + vibrato + drift
    pitch = log_uniform(rng, 130, 650) * 2 ** (semitones / 12) * (voice.pitch > 0)
    return Voice(pitch, voice.envelope, voice.breath ** rng.uniform(1, 2)).smaller(rng.uniform(1, 1.12))


def whispered(rng: Generator, voice: Voice) -> Voice:
    hertz = np.linspace(1, RATE / 2, voice.envelope.shape[1])
    thin = 1 / (1 + (rng.uniform(400, 1100) / hertz) ** 4)
    envelope = voice.envelope * thin * np.where(voice.pitch > 0, rng.uniform(0.1, 0.6), 1)[:, None]
    return Voice(0 * voice.pitch, envelope, np.ones_like(envelope)).smaller(rng.uniform(1, 1.1))


def laughed(rng: Generator, voice: Voice) -> Voice:
    """Bouts of one breathy vowel, about five a second, falling in pitch and level."""
    bouts = []
    for _ in range(4):
        n, vowel = int(rng.integers(70, 200)), rng.choice(np.flatnonzero(voice.loudness > 0.5))
        bout, progress = voice.at(np.clip(vowel + wander(rng, n, 5, _FRAME_RATE), 0, None)), np.arange(n) / n
        cycle = np.cumsum(rng.uniform(4, 6.5) * (1 - 0.25 * progress)) / _FRAME_RATE % 1
        pulse = np.sin(np.pi * np.minimum(cycle / rng.uniform(0.35, 0.65), 1))
        pitch = log_uniform(rng, 180, 600) * (1 - 0.3 * progress) * (0.8 + 0.25 * pulse) * (pulse > 0.2)
        power = (pulse**2 + log_uniform(rng, 0.003, 0.08)) * (1 - progress) ** 1.5 + 1e-7
        bouts.append(Voice(pitch, bout.envelope * power[:, None], bout.breath ** rng.uniform(0.2, 0.8)))
    return Voice(*map(np.concatenate, zip(*bouts, strict=True)))


STYLES: list[Callable[[Generator, Voice], Voice]] = [high, sung, whispered, laughed]


def restyled(rng: Generator, speech: Pool, count: int) -> Iterator[Clip]:
    """`count` excerpts of speech, each in every style."""
    for _ in range(count):
        clip = speech.draw(rng)
        x = soxr.resample(clip.samples[: 4 * clip.rate] / 32768, clip.rate, RATE)
        voice = Voice(*pyworld.wav2world(x, RATE, frame_period=_FRAME_MS))
        for style in STYLES if (voice.pitch > 0).sum() > 20 else ():
            parts = map(np.ascontiguousarray, style(rng, voice))
            yield Clip.of(pyworld.synthesize(*parts, RATE, _FRAME_MS))
