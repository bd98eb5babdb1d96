"""Synthetic noises, which widen the recorded ones. Every one is at 16 kHz."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, signal

from training.pools import RATE, Signal


def unit(x: NDArray[np.floating]) -> Signal:
    return (x / (x.std() + 1e-12)).astype(np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_response(rng: Generator, bins: int, ripple_db: float, tilt_db: float, rate: int = RATE) -> Signal:
    """A smooth random gain up to half the rate, tilted by `tilt_db` an octave."""
    octaves = np.log2(np.linspace(0, rate / 2, 512) + 40)
    knots = np.linspace(octaves[0], octaves[-1], rng.integers(4, 20))
    db = np.interp(octaves, knots, rng.normal(0, ripple_db, len(knots))) + tilt_db * (octaves - 9)
    gain = np.interp(np.arange(4096) / 8, np.arange(512), 10 ** (db / 20)).astype(np.float32)
    return gain.repeat(-(-bins // 4096))[:bins]


def wander(rng: Generator, n: int, hertz: float, rate: int = RATE) -> NDArray[np.float64]:
    """A random curve of about unit spread that turns `hertz` times a second."""
    knots = rng.standard_normal(int(n / rate * hertz) + 2)
    return np.interp(np.arange(n) / rate * hertz, np.arange(len(knots)), knots)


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
    def layer() -> NDArray[np.floating]:
        depth = rng.uniform(0.1, 0.8)
        return coloured(rng, n) * np.exp(depth * wander(rng, n, log_uniform(rng, 0.3, 20)))

    return unit(layer() + layer())


def engine(rng: Generator, n: int) -> Signal:
    """Harmonics of a drifting fundamental, over a noise that may throb with it."""
    fundamental = log_uniform(rng, 12, 300)
    drift = log_uniform(rng, 3e-4, 0.04) * wander(rng, n, log_uniform(rng, 0.2, 3))
    cycles = np.cumsum(fundamental * (1 + drift)) / RATE
    count = min(int(rng.integers(3, 80)), int(7000 / fundamental))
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


def hum(rng: Generator, n: int) -> Signal:
    """Mains hum or buzz, with hardly any other noise."""
    count = int(log_uniform(rng, 2, 120))
    amplitudes = rng.lognormal(0, 0.8, count) / np.arange(1, count + 1) ** rng.uniform(0.2, 1.5)
    amplitudes[rng.integers(2) :: 2] *= log_uniform(rng, 0.05, 1)
    period = fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(count))], 16384)
    cycles = np.arange(n) * rng.choice([50, 60]) / RATE
    lines = unit(period[(cycles % 1 * len(period)).astype(int)])
    return unit(lines + log_uniform(rng, 0.003, 0.3) * coloured(rng, n))


def tones(rng: Generator, n: int) -> Signal:
    """A line-up tone, beeps, a ringtone or a siren."""
    time = np.arange(n) / RATE
    beats = time / log_uniform(rng, 0.08, 1.5)
    steps = 2 ** (rng.integers(0, 9, rng.integers(1, 5)) / 12)
    sweep = 1 + rng.uniform(0.1, 0.4) * np.sin(2 * np.pi * log_uniform(rng, 0.1, 4) * time)
    course = (np.ones(n), steps[beats.astype(int) % len(steps)], sweep)[rng.integers(3)]
    pitch = log_uniform(rng, 300, 4500) * course
    phase, count = 2 * np.pi * np.cumsum(pitch) / RATE, rng.choice([1, 1, 3, 9])
    partials = [k for k in range(1, count + 1, rng.integers(1, 3)) if k * pitch.max() < 7900]
    sound = sum(np.sin(k * phase) / k for k in partials)
    gate = np.convolve(beats % 1 < rng.uniform(0.2, 1.5), np.hanning(64), "same")
    return unit(unit(gate * sound) + log_uniform(rng, 1e-3, 0.2) * coloured(rng, n))


def clatter(rng: Generator, n: int) -> Signal:
    """Crockery, keys or a keyboard: a few objects that ring, struck in flurries."""
    out, time = log_uniform(rng, 0.003, 0.3) * coloured(rng, n), np.arange(RATE // 2) / RATE
    for _ in range(rng.integers(1, 6)):
        modes, ring = (
            np.exp(rng.uniform(np.log(log_uniform(rng, 80, 2500)), np.log(7800), 12)),
            log_uniform(rng, 0.002, 0.12),
        )
        decays = np.exp(-time / (ring * rng.lognormal(0, 0.5, (12, 1))))
        body = (rng.lognormal(0, 0.8, (12, 1)) * decays * np.sin(2 * np.pi * modes[:, None] * time)).sum(0)
        click = coloured(rng, len(time)) * np.exp(-time / log_uniform(rng, 0.001, 0.03))
        strikes = np.zeros(n)
        starts = np.cumsum(RATE * log_uniform(rng, 0.06, 0.8) * rng.lognormal(0, 1, 300)).astype(int) % n
        strikes[starts[: rng.integers(3, 40)]] = 1
        strikes *= rng.lognormal(0, 0.7, n)
        out += unit(signal.fftconvolve(strikes, unit(body) + log_uniform(rng, 0.2, 3) * unit(click))[:n])
    return unit(out)


def wind(rng: Generator, n: int) -> Signal:
    """Gusts on the microphone."""
    gusts = np.exp(
        rng.uniform(0.5, 1.2) * wander(rng, n, log_uniform(rng, 0.5, 4)) + 0.4 * wander(rng, n, 25)
    )
    return unit(gusts * rumble(rng, n))


SYNTHETIC: list[Callable[[Generator, int], Signal]] = [
    *[coloured, coloured, coloured, white, rumble, rumble, modulated, modulated, wind],
    *[engine, engine, whine, hum, tones, impacts, impacts, clatter, clatter],
]
