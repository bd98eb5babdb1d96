"""Where the speech comes from, in each band, learnt from the noisy signal.

In a narrow band a head response is one complex number, so eq. 99 becomes a complex 2 × 2 covariance, whose
phase holds the delay between the ears. One change of basis makes both it and the noise's covariance
diagonal, and so splits the filter of eq. 97 into two scalar ones. The first hears the talker, as in eq. 96.
The second hears whatever else there is, and is almost all noise when there is one talker.
"""

from math import sqrt

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.dsp.trackers import memory

MAX_COHERENCE = 0.98  # keeps the noise's covariance invertible when the channels are copies
NOISE_SECONDS, NOISE_REACH = 1.0, 2
WIDTH_HZ = (120, 1000)  # the least and the most that bands pool over
SPEECH_SNR = 4.0  # three neighbouring bands this far above the noise are as likely speech as not
LEFT, RIGHT, CROSS = range(3)  # the entries of a Hermitian 2 × 2 matrix


class Directions:
    """Tracks the speech's covariance over `seconds`. Bands pool their evidence over `width` × frequency."""

    def __init__(self, stft: Stft, rate: int, seconds: float, width: float) -> None:
        self._keep_speech, self._keep_noise = (
            memory(stft.hop / rate, time) for time in (seconds, NOISE_SECONDS)
        )
        spacing = rate / stft.size
        pooled_hz = np.clip(width * spacing * np.arange(stft.bins), *WIDTH_HZ)
        self._reach = np.rint(pooled_hz / 2 / spacing).astype(int)
        self._speech, self._noise = np.zeros((2, 3, stft.bins), complex)
        self._noise[:CROSS] = 10  # as if ten frames had shown independent noise
        self._talker = np.full((2, stft.bins), sqrt(0.5), complex)

    def split(self, z: Array, sigma: Array) -> tuple[Array, Array]:
        """Split spectra `z`, given in units of the noise's amplitude `sigma`. Both are (ears, frames, bins).

        Returns two parts, (2, frames, bins), with independent noise of variance 1, and the basis,
        (ears, 2, frames, bins), that sums them to `z` again.
        """
        snr = power_of(z).mean(axis=0)
        edged = np.pad(snr, ((0, 0), (1, 1)), "edge")
        presence = (1 + np.tanh(2 * ((edged[:, :-2] + snr + edged[:, 2:]) / 3 - SPEECH_SNR))) / 2
        weight = presence / np.sqrt(1 + snr) / (sigma**2).sum(axis=0)  # so that one loud frame does not rule
        coherence = np.empty_like(z[0])
        _track_coherence(z, 1 - presence, self._noise, self._keep_noise, coherence)
        parts, basis = np.empty_like(z), np.empty((2, *z.shape), complex)
        state = self._speech, self._talker, self._keep_speech, self._reach
        _split(z, sigma, coherence, weight, *state, parts, basis)
        return parts, basis


@inline
def power(x: complex) -> float:
    """|x|²."""
    return x.real**2 + x.imag**2


@inline
def _accumulate(matrix: Array, k: int, keep: float, left: float, right: float, cross: complex) -> None:
    matrix[LEFT, k] = keep * matrix[LEFT, k] + left
    matrix[RIGHT, k] = keep * matrix[RIGHT, k] + right
    matrix[CROSS, k] = keep * matrix[CROSS, k] + cross


@inline
def _turn(matrix: Array) -> complex:
    """How far the cross term's phase turns from one band to the next: the delay between the ears."""
    turn = 1e-9 + 0j
    for k in range(1, matrix.shape[1]):
        turn += matrix[CROSS, k] * matrix[CROSS, k - 1].conjugate()
    return turn * (1 / sqrt(power(turn)))


@inline
def _pooled(matrix: Array, k: int, reach: int, turn: complex) -> tuple[float, float, complex]:
    """The sum over the bands near k, each turned to k's phase."""
    left, right, cross, phase = matrix[LEFT, k].real, matrix[RIGHT, k].real, matrix[CROSS, k], turn
    for step in range(1, min(reach, k, matrix.shape[1] - 1 - k) + 1):
        low, high = k - step, k + step
        left += matrix[LEFT, low].real + matrix[LEFT, high].real
        right += matrix[RIGHT, low].real + matrix[RIGHT, high].real
        cross += matrix[CROSS, low] * phase + matrix[CROSS, high] * phase.conjugate()
        phase *= turn
    return left, right, cross


@tight_kernel
def _track_coherence(z: Array, weight: Array, noise: Array, keep: float, out: Array) -> None:
    for t in range(len(out)):
        for k in range(out.shape[1]):
            w, left, right = weight[t, k], z[LEFT, t, k], z[RIGHT, t, k]
            _accumulate(noise, k, keep, w * power(left), w * power(right), w * left * right.conjugate())
        for k in range(out.shape[1]):
            a, b, c = _pooled(noise, k, NOISE_REACH, 1 + 0j)
            out[t, k] = c * (MAX_COHERENCE / (sqrt(a * b) + 1e-3))


@inline
def _principal(a: float, b: float, c: complex, u: complex, v: complex) -> tuple[complex, complex]:
    """The main eigenvector of [[a, c], [c*, b]], as the projection of the last one, so its phase runs on."""
    least = (a + b) / 2 - sqrt(((a - b) / 2) ** 2 + power(c))
    x, y = (a - least) * u + c * v, c.conjugate() * u + (b - least) * v
    norm = sqrt(power(x) + power(y))
    return (x * (1 / norm), y * (1 / norm)) if norm > 1e-100 else (u, v)


@tight_kernel
def _split(
    z: Array,
    sigma: Array,
    coherence: Array,
    weight: Array,
    speech: Array,
    talker: Array,
    keep: float,
    reach: Array,
    parts: Array,
    basis: Array,
) -> None:
    for t in range(len(weight)):
        for k in range(weight.shape[1]):
            w, left, right = weight[t, k], z[LEFT, t, k], z[RIGHT, t, k]
            sl, sr = sigma[LEFT, t, k], sigma[RIGHT, t, k]
            cross = w * sl * sr * (left * right.conjugate() - coherence[t, k])
            _accumulate(speech, k, keep, w * sl**2 * (power(left) - 1), w * sr**2 * (power(right) - 1), cross)
        turn = _turn(speech)
        for k in range(weight.shape[1]):
            # Whiten the noise: take from the right ear what the left predicts, and rescale.
            rho, ratio = coherence[t, k].conjugate(), sigma[RIGHT, t, k] / sigma[LEFT, t, k]
            rest = sqrt(1 - power(rho))
            left, right = z[LEFT, t, k], (z[RIGHT, t, k] - rho * z[LEFT, t, k]) * (1 / rest)
            a, b, c = _pooled(speech, k, reach[k], turn)
            a, b = a * ratio, b / ratio
            b, c = (b - 2 * (rho * c).real + power(rho) * a) / rest**2, (c - rho.conjugate() * a) * (1 / rest)

            u, v = talker[0, k], talker[1, k] = _principal(a, b, c, talker[0, k], talker[1, k])
            for part, (x, y) in enumerate(((u, v), (-v.conjugate(), u.conjugate()))):
                parts[part, t, k] = x.conjugate() * left + y.conjugate() * right
                basis[LEFT, part, t, k], basis[RIGHT, part, t, k] = x, rho * x + rest * y
