"""What a noise tracker's published recursion needs around it, to start and to follow noise that jumps."""

from collections.abc import Callable
from itertools import pairwise
from math import exp, inf, sqrt

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft

NO_NOISE = 1e-30  # the estimate while there has been nothing but digital silence
SILENCE = 1e-12  # a frame this far below the loudest so far is digital silence
ONSET = 1e6  # and one this far above it shows that everything before was
WARM_UP_SECONDS = 0.2
VALLEY_HZ = 400  # wider than the gap between the harmonics of a voice
MINIMUM_SECONDS, MINIMUM_PARTS, MINIMUM_SMOOTHING_SECONDS = 2.0, 4, 0.03
FIRST_MINIMUM_SECONDS = 0.8  # a shorter stretch may well be all speech

Recursion = Callable[[Array, Array], Array]
"""Maps the noisy power, and a lower bound on the noise, to the noise. All are (frames, bins)."""

Start = Callable[[Array, float], Recursion]
"""Starts a recursion from a noise spectrum, for a hop in seconds."""


def memory(hop_seconds: float, seconds: float) -> float:
    """The weight that a first-order smoother with this time constant gives to its past."""
    return exp(-hop_seconds / seconds)


class Tracking:
    """Runs a blind tracker's recursion on any recording.

    - It starts from the valleys of the first spectra, so speech may begin at once.
    - It stands still through digital silence.
    - It never stays below the least power of the last two seconds, so it follows noise that jumps.

    Given the `noise` spectrum, it starts from that, judges silence by it, and never starts again.
    """

    _recursion: Recursion | None

    def __init__(self, start: Start, stft: Stft, rate: int, noise: Array | None = None) -> None:
        self._start, self._hop_seconds = start, stft.hop / rate
        self._overlap = stft.size / stft.hop
        self._valley_bins = max(2, round(VALLEY_HZ * stft.size / rate))
        self._loudest, self._blind = 0.0, noise is None
        self._noise = np.full(stft.bins, NO_NOISE)
        self._restart()
        if noise is not None:
            self._noise, self._loudest = noise, noise.mean()
            self._recursion = start(noise, self._hop_seconds)
            self._minima[:-1], self._minima[-1] = noise / 4, noise  # as two seconds of it would leave them

    def _restart(self) -> None:
        self._frames = 0
        self._mean = np.zeros_like(self._noise)
        self._recursion = None
        self._minima = np.full((MINIMUM_PARTS + 2, len(self._noise)), inf)

    def update(self, power: Array) -> Array:
        level = power.mean(axis=1, dtype=float)
        # With no restart to undo it, one huge frame would make silence of all that follows.
        loudest = np.maximum.accumulate(np.append(self._loudest, level * self._blind))
        self._loudest = loudest[-1]
        heard = level > SILENCE * loudest[:-1]
        onsets = (level > ONSET * loudest[:-1])[heard] & self._blind
        power = power[heard] + SILENCE * level[heard, None]

        rows = [self._noise[None]]
        for start, stop in pairwise(sorted({0, *np.flatnonzero(onsets), len(power)})):
            if onsets[start]:
                self._restart()
            while start < stop and self._recursion is None:
                rows.append(self._warm_up(power[start])[None])
                start += 1
            if self._recursion is not None:
                rows.append(self._recursion(power[start:stop], self._lower_bound(power[start:stop])))
        noise = np.concatenate(rows)
        self._noise = noise[-1].copy()
        return noise[np.cumsum(heard)]

    def _warm_up(self, power: Array) -> Array:
        """The valleys of the mean spectrum so far, raised by as much as chance lowers them in noise."""
        self._frames += 1
        whole = max(1, self._frames - int(self._overlap))  # the frames before these reach into silence
        self._mean = self._mean * (1 - 1 / whole) + power / whole
        independent = 1 + (whole - 1) * min(1, 1.7 / self._overlap)
        depth = (1 - 1 / (9 * independent) - 0.36 / sqrt(independent)) ** 3  # a Wilson-Hilferty quantile
        noise = self._under_the_speech(self._mean, depth, 1.5 + 1 / independent)
        if independent > 2:  # a rise beyond what chance explains is speech
            noise = np.minimum(noise, self._noise * (1 + 3 / (whole - 1) / sqrt(independent)))
        self._noise = noise
        if self._frames * self._hop_seconds >= WARM_UP_SECONDS:
            self._recursion = self._start(noise, self._hop_seconds)
            self._minima[-1] = self._mean
        return noise

    def _under_the_speech(self, spectrum: Array, depth: float, chance: float) -> Array:
        """The valleys over `depth`, lowered where the spectrum stands more than `chance` times above that."""
        noise = _valleys(spectrum, self._valley_bins) / depth
        peaks = _local_mean(spectrum / noise, self._valley_bins) / chance
        return noise / np.maximum(peaks, 1)  # among harmonics, even the valleys are speech

    def _lower_bound(self, power: Array) -> Array:
        part = max(1, round(MINIMUM_SECONDS / MINIMUM_PARTS / self._hop_seconds))
        alpha = memory(self._hop_seconds, MINIMUM_SMOOTHING_SECONDS)
        bound = recent_minimum(power, self._minima, self._frames, part, alpha)
        bound[: max(0, round(FIRST_MINIMUM_SECONDS / self._hop_seconds) - self._frames)] = 0
        self._frames += len(power)
        return bound


def _valleys(spectrum: Array, width: int) -> Array:
    """A morphological opening: peaks narrower than `width` bins are cut off, and slopes stay."""
    runs = np.arange(width)[:, None] + np.arange(len(spectrum) + width - 1)
    lowest = spectrum.take(runs - width + 1, mode="clip").min(axis=0)
    return lowest[runs[:, : len(spectrum)]].max(axis=0)


def _local_mean(values: Array, width: int) -> Array:
    extended = values.take(np.arange(-width, len(values) + width), mode="clip")
    return np.convolve(extended, np.full(2 * width + 1, 1 / (2 * width + 1)), "valid")


@kernel
def recent_minimum(power: Array, state: Array, frame: int, part: int, alpha: float) -> Array:
    """The rows of `state` are the minima of the latest runs of `part` frames, then the smoothed power."""
    out, parts = np.empty_like(power), len(state) - 1
    for t in range(len(power)):
        newest, fresh = (frame + t) // part % parts, (frame + t) % part == 0
        for k in range(power.shape[1]):
            out[t, k] = state[parts, k] = alpha * state[parts, k] + (1 - alpha) * power[t, k]
            state[newest, k] = out[t, k] if fresh else min(state[newest, k], out[t, k])
        for row in range(parts):
            for k in range(power.shape[1]):
                out[t, k] = min(out[t, k], state[row, k])
    return out
