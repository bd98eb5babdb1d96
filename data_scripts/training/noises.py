"""Synthetic noises, which widen the few recorded ones. Every one is at 16 kHz."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

RATE = 16_000
Signal = NDArray[np.float32]


def unit(x: NDArray[np.floating]) -> Signal:
    return (x / (x.std() + 1e-12)).astype(np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_response(rng: Generator, bins: int, ripple_db: float, tilt_db: float) -> Signal:
    """A smooth random gain from 0 to 8 kHz, tilted by `tilt_db` an octave."""
    octaves = np.log2(np.linspace(0, RATE / 2, 512) + 40)
    knots = np.linspace(octaves[0], octaves[-1], rng.integers(4, 20))
    db = np.interp(octaves, knots, rng.normal(0, ripple_db, len(knots))) + tilt_db * (octaves - 9)
    gain = np.interp(np.arange(4096) / 8, np.arange(512), 10 ** (db / 20)).astype(np.float32)
    return gain.repeat(-(-bins // 4096))[:bins]


def wander(rng: Generator, n: int, hertz: float) -> NDArray[np.float64]:
    """A random curve of about unit spread that turns `hertz` times a second."""
    knots = rng.standard_normal(int(n / RATE * hertz) + 2)
    return np.interp(np.arange(n) / RATE * hertz, np.arange(len(knots)), knots)


def coloured(rng: Generator, n: int) -> Signal:
    response = random_response(rng, n // 2 + 1, rng.uniform(0, 7), rng.uniform(-8, 2))
    return unit(fft.irfft(fft.rfft(rng.standard_normal(n, np.float32)) * response, n))


def white(rng: Generator, n: int) -> Signal:
    return rng.standard_normal(n, np.float32)


def rumble(rng: Generator, n: int) -> Signal:
    """Nearly all of its power is below a low corner, as inside a vehicle."""
    hertz = fft.rfftfreq(n, 1 / RATE)
    response = (1 + (hertz / log_uniform(rng, 20, 400)) ** 2) ** -rng.uniform(0.6, 1.6)
    return unit(fft.irfft(fft.rfft(white(rng, n)) * (response + log_uniform(rng, 3e-4, 2e-2)), n))


def modulated(rng: Generator, n: int) -> Signal:
    def layer() -> NDArray[np.float64]:
        depth = rng.uniform(0.1, 0.8)
        return coloured(rng, n) * np.exp(depth * wander(rng, n, log_uniform(rng, 0.3, 20)))

    return unit(layer() + layer())


def engine(rng: Generator, n: int) -> Signal:
    """Harmonics of a drifting fundamental, over a noise that may throb with it."""
    fundamental = log_uniform(rng, 12, 300)
    drift = log_uniform(rng, 3e-4, 0.04) * wander(rng, n, log_uniform(rng, 0.2, 3))
    cycles = np.cumsum(fundamental * (1 + drift)) / RATE
    count = int(min(rng.integers(3, 80), 7000 / fundamental))
    amplitudes = rng.lognormal(0, 1, count) / np.arange(1, count + 1) ** rng.uniform(0, 1.5)
    period = fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(count))], 16384)
    harmonics = unit(period[(cycles % 1 * len(period)).astype(int)])
    throb = 1 + rng.uniform(0, 0.8) * np.sin(2 * np.pi * cycles / rng.integers(1, 5))
    return unit(harmonics + log_uniform(rng, 0.1, 2) * throb * coloured(rng, n))


def whine(rng: Generator, n: int) -> Signal:
    """A few tones or narrow resonances over a broad noise."""
    out = coloured(rng, n).astype(float)
    for _ in range(rng.integers(1, 5)):
        jitter = log_uniform(rng, 1e-4, 0.03) * wander(rng, n, log_uniform(rng, 0.5, 200))
        phase = 2 * np.pi * np.cumsum(rng.uniform(100, 6500) * (1 + jitter)) / RATE
        out += log_uniform(rng, 0.1, 1.5) * np.sin(phase)
    return unit(out)


def impacts(rng: Generator, n: int) -> Signal:
    """Bangs and clanks, regular or not, over a steady noise."""
    out = log_uniform(rng, 0.2, 3) * coloured(rng, n)
    for _ in range(rng.integers(1, 4)):
        gaps = RATE * log_uniform(rng, 0.08, 1.5) * rng.lognormal(0, rng.uniform(0, 1), 200)
        decay = np.exp(-np.arange(RATE) / (RATE * log_uniform(rng, 0.004, 0.2)))
        envelope = np.zeros(n + RATE)
        for start in np.cumsum(gaps).astype(int):
            if start < n:
                envelope[start : start + RATE] += rng.lognormal(0, 0.5) * decay
        ring = whine if rng.random() < 0.4 else coloured
        out += rng.uniform(0.3, 1) * unit(envelope[:n] * ring(rng, n))
    return unit(out)


def room(rng: Generator, direct_db: float) -> Signal:
    """An impulse response: the direct sound, `direct_db` above an exponential tail."""
    t = np.arange(RATE // 2) / RATE
    tail = rng.standard_normal(len(t)) * 1e-3 ** (t / rng.uniform(0.15, 0.8)) * (t > 0.003)
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


SYNTHETIC: list[Callable[[Generator, int], Signal]] = [
    *[coloured, coloured, white, rumble, modulated, modulated],
    *[engine, engine, whine, impacts, impacts, impacts],
]
