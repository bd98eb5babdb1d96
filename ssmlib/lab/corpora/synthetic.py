"""Synthetic noises, for where no recording may be shipped or tuned on.

Each takes a number of samples, a rate and a random generator. Their level is arbitrary.
"""

from collections.abc import Sequence

import numpy as np

from ssmlib._types import Array


def white(samples: int, rate: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal(samples)


def _shaped(
    samples: int, rate: int, rng: np.random.Generator, hz: Sequence[float], db: Sequence[float]
) -> Array:
    """Unit-variance Gaussian noise whose spectrum is straight between these points on log axes."""
    frequencies = np.fft.rfftfreq(samples, 1 / rate)
    gain = 10 ** (np.interp(np.log(frequencies + 1e-3), np.log(hz), db) / 20)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * gain, samples)
    return noise / noise.std()


def _drift(samples: int, rate: int, rng: np.random.Generator, hz: float) -> Array:
    """A slow wander of about unit size."""
    knots = rng.standard_normal(int(samples / rate * hz) + 2)
    return np.interp(np.arange(samples) / rate * hz, np.arange(len(knots)), knots)


def _harmonics(samples: int, rate: int, rng: np.random.Generator, hz: float, count: int) -> Array:
    """The tones of a machine whose speed wanders by about 1%."""
    phase = 2 * np.pi * np.cumsum(hz * (1 + 0.01 * _drift(samples, rate, rng, 0.5))) / rate
    tones = np.zeros(samples)
    for k in range(1, count + 1):
        tones += rng.uniform(0.3, 1) / k * np.sin(k * phase + rng.uniform(0, 2 * np.pi))
    return tones / tones.std()


def car(samples: int, rate: int, rng: np.random.Generator) -> Array:
    """A steady rumble with little above 200 Hz, as inside a car."""
    rumble = _shaped(samples, rate, rng, (5, 25, 80, 250, 1000, 8000), (-25, 0, -4, -24, -42, -60))
    rumble *= np.exp(0.08 * _drift(samples, rate, rng, 1))
    return rumble + 0.15 * _harmonics(samples, rate, rng, 55, 4)


def engine(samples: int, rate: int, rng: np.random.Generator) -> Array:
    """Engine harmonics over a throbbing roar, as in a tracked vehicle."""
    roar = _shaped(samples, rate, rng, (10, 60, 300, 700, 2000, 8000), (-25, 0, -3, -14, -26, -42))
    throb = 1 + 0.2 * _harmonics(samples, rate, rng, 11, 2)
    return roar * throb + 0.8 * _harmonics(samples, rate, rng, 68, 24)


def factory(samples: int, rate: int, rng: np.random.Generator) -> Array:
    """A hall's hum and a whine, with about two ringing impacts a second."""
    hall = _shaped(samples, rate, rng, (10, 70, 300, 1200, 4000, 8000), (-20, 0, -5, -17, -27, -36))
    noise = hall * np.exp(0.15 * _drift(samples, rate, rng, 2))
    noise += 0.25 * _harmonics(samples, rate, rng, 100, 6) + 0.05 * _harmonics(samples, rate, rng, 1150, 3)
    time = np.arange(rate // 3) / rate
    for start in rng.integers(samples, size=2 * samples // rate):
        ring = np.sin(2 * np.pi * np.outer(time, rng.uniform(400, 3800, 6))).mean(axis=1)
        impact = (ring + 0.2 * rng.standard_normal(len(time))) * np.exp(-time / rng.uniform(0.015, 0.06))
        noise[start : start + len(time)] += rng.uniform(1, 5) * impact[: samples - start]
    return noise


def babble(voices: Sequence[Array], samples: int, rng: np.random.Generator) -> Array:
    """Several talkers at once, equally loud, each from a random point of their speech."""
    return np.sum([np.resize(np.roll(v, -rng.integers(len(v))), samples) / v.std() for v in voices], axis=0)
