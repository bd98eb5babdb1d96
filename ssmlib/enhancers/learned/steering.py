"""Finding the talker among several channels, so that one estimate of the speech serves them all.

In each bin the channels are `y = h s + rest`, where the unit vector `h` holds the talker's level and phase
in each channel. The beam, an estimate of `s`, averages the channels' noises down, and `h` puts the talker
back in place. The split is exact whatever `h` is, so what it misses stays in `rest`. While one direction
does not explain the speech, as when two people talk into two microphones, `h` shrinks to zero.
"""

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.enhancers.learned.bands import LOW_BINS

_MEMORY_S, _NOISE_MEMORY_S, _STRAY_MEMORY_S = 1.5, 0.06, 0.3
_REACH, _NOISE_REACH = 2, 4  # bins on each side that share their evidence, and their noise
_OVERALL = 0.1  # the weight of all bins' mean evidence, beside a bin's own
_MOST_WORTH = 300  # of one bin, as an SNR, so that a loud talker does not outweigh a quiet one for long
_HARMLESS_STRAY, _WORST_STRAY = 0.04, 0.15  # shares of the speech between which `h` shrinks
_TINY = 1e-280


class Steering:
    def __init__(self, channels: int, bins: int, hop_s: float) -> None:
        self._hop_s, self._noise, self._stray = hop_s, np.zeros((channels, bins)), np.zeros(2)
        self._evidence = np.zeros((channels, bins), complex)
        self._direction = np.zeros((channels, bins), complex)

    def __call__(self, noisy: Array, speech: Array, noise: Array) -> tuple[Array, Array]:
        """The beam, (frames, bins), and `h`. All else is (frames, channels, bins).

        `speech` and the power of the `noise` are first estimates, from each channel alone.
        """
        beam, directions = np.empty_like(noisy[:, 0]), np.empty_like(noisy)
        state = self._noise, self._evidence, self._direction, self._stray
        _steer(noisy, speech, noise, self._hop_s, *state, beam, directions)
        return beam, directions


@inline
def _power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inline
def _mean_of_neighbours(row: Array, reach: int, out: Array) -> None:
    for k in range(len(row)):
        total = row[k]
        for shift in range(1, reach + 1):
            total += row[max(k - shift, 0)] + row[min(k + shift, len(row) - 1)]
        out[k] = total * (1 / (2 * reach + 1))


@inline
def _beam(y: Array, h: Array, trust: Array, k: int) -> complex:
    """The unbiased estimate of `s` with the least noise, if the channels' noises are independent."""
    weighted, precision = 0j, _TINY
    for c in range(len(y)):
        weighted += trust[c, k] * h[c, k].conjugate() * y[c, k]
        precision += trust[c, k] * _power(h[c, k])
    return weighted * (1 / precision)


@inline
def _point(evidence: Array, heard: Array, h: Array) -> None:
    """`h` from the evidence around each bin, leaning on that of all bins where there is little.

    With none at all, the talker is as loud in each channel as the share `heard` of the whole sound is.
    """
    channels, bins = h.shape
    loudness = np.empty(channels)
    for c in range(channels):
        overall = evidence[c].sum() / LOW_BINS
        loudness[c] = _power(overall) + 1e-12
        _mean_of_neighbours(evidence[c], _REACH, h[c])
        for k in range(bins):
            h[c, k] = (heard[c] > 0) * (h[c, k] + _OVERALL * overall) + 1e-6 * heard[c]
    for k in range(bins):
        phase, length = 0j, 0.0
        for c in range(channels):
            phase, length = phase + loudness[c] * h[c, k], length + _power(h[c, k])
        # The beam takes the phase of the channels that hear the talker best.
        turn = phase.conjugate() * (1 / np.sqrt(length * _power(phase) + _TINY))
        for c in range(channels):
            h[c, k] *= turn


@kernel
def _steer(
    noisy: Array,
    speech: Array,
    noise: Array,
    hop_s: float,
    mean_noise: Array,
    evidence: Array,
    h: Array,
    stray: Array,
    beam: Array,
    directions: Array,
) -> None:
    """`stray` holds running sums: of the speech that `h` did not foresee, and of all speech."""
    frames, channels, bins = noisy.shape
    trust, heard, fading = np.empty((channels, bins)), np.empty(channels), 1 - hop_s / _MEMORY_S
    for t in range(frames):
        y, x = noisy[t], speech[t]
        for c in range(channels):
            heard[c] = np.sqrt(np.sum(y[c].real ** 2 + y[c].imag ** 2))
            _mean_of_neighbours(noise[t, c], _NOISE_REACH, trust[c])
            for k in range(bins):
                mean_noise[c, k] += hop_s / _NOISE_MEMORY_S * (trust[c, k] - mean_noise[c, k])
                # A muted channel has no noise, and must not be believed for that.
                trust[c, k] = (heard[c] > 0) / (mean_noise[c, k] + _TINY)
        heard /= heard.max() + _TINY
        if stray[1] == 0:
            _point(evidence, heard, h)
        stray *= 1 - hop_s / _STRAY_MEMORY_S
        for k in range(bins):
            s = _beam(x, h, trust, k)
            snr, power, unforeseen = 0.0, _TINY, 0.0
            for c in range(channels):
                snr, power = snr + trust[c, k] * _power(x[c, k]), power + _power(x[c, k])
                unforeseen += max(np.sqrt(_power(x[c, k])) - np.sqrt(_power(h[c, k] * s)), 0.0) ** 2
            worth = min(snr, _MOST_WORTH)
            # One step of the power method: the channels, turned by the phase of the speech in the beam.
            weight = s.conjugate() * (worth / (np.sqrt(power) * np.sqrt(_power(s)) + _TINY))
            for c in range(channels):
                evidence[c, k] = fading * evidence[c, k] + weight * y[c, k]
            stray[0], stray[1] = stray[0] + worth * unforeseen / power, stray[1] + worth
        _point(evidence, heard, h)
        share = min(
            max((_WORST_STRAY - stray[0] / (stray[1] + _TINY)) / (_WORST_STRAY - _HARMLESS_STRAY), 0.0), 1.0
        )
        for k in range(bins):
            beam[t, k] = _beam(y, h, trust, k)
            for c in range(channels):
                directions[t, c, k] = share * h[c, k]
