"""What the network sees of a noisy spectrum.

Nothing here depends on the absolute level, and no tracker remembers for much more than a second, so a
mute, a slam or a loud talker is soon forgotten. Longer memory is left to the network, which can drop it.
"""

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers.learned.bands import BANDS, EDGES, LOW_BANDS, LOW_BINS

FEATURES = 9

_MEAN_S, _SMOOTHING_S = 0.3, 0.05
_SPANS, _SPAN_S = 5, 0.25  # the peak and the floors are extremes over the last four spans and this one
_REACH = 9.0  # no band's log power counts as further than this, 39 dB, from its mean
_FAINTEST = 1e-9  # of a band's power against its frame's
_RUMBLE_BINS = 3  # these say nothing of the speech's level


def nominal_advance(stft: Stft) -> Array:
    """The turn from one frame to the next of a steady tone at the centre of each bin up to 8 kHz."""
    return np.exp(2j * np.pi * np.arange(LOW_BINS) * stft.hop / stft.size)


class Features:
    """Turns successive frames of one channel into the network's input.

    For each band: log power against the whole frame's, the recent peak, the band's running mean and its
    floor; compressed magnitude; the phase advance since the last frame, less the nominal one; and the
    phase step to the next bin, which tells where in the frame the energy is. Silence gives zeros.
    """

    def __init__(self, stft: Stft, rate: int) -> None:
        self._advance, self._hop_s = nominal_advance(stft), stft.hop / rate
        self._previous, self._averages = np.zeros(LOW_BINS, complex), np.zeros((2, BANDS))
        self._minima, self._count = np.full((_SPANS, BANDS + 1), np.inf), np.zeros(1, int)

    def __call__(self, spectra: Array) -> Array:
        """(frames, bins) to (frames, BANDS, FEATURES)."""
        out = np.zeros((len(spectra), BANDS, FEATURES), np.float32)
        state = self._previous, self._averages, self._minima, self._count
        _extract(spectra, self._advance, self._hop_s, *state, out)
        return out


@inline
def _direction(z: complex, unit: float) -> tuple[float, float]:
    real, imaginary = z.real * unit, z.imag * unit
    scale = 1.0 / (np.sqrt(real * real + imaginary * imaginary) + _FAINTEST)
    return scale * real, scale * imaginary


@inline
def _sum_bands(y: Array, advance: Array, previous: Array, power: Array, turn: Array, step: Array) -> float:
    """Fill in each band's mean power and its two phase products; return the frame's power below 8 kHz."""
    total = 0.0
    for b in range(BANDS):
        energy, turned, stepped = 0.0, 0j, 0j
        for k in range(EDGES[b], min(EDGES[b + 1], len(y))):
            here = np.complex128(y[k])
            energy += here.real * here.real + here.imag * here.imag
            if k < min(LOW_BINS, len(y)) - 1:
                turned += here * (previous[k] * advance[k]).conjugate()
                stepped += here * y[k + 1].conjugate()
                previous[k] = here
        power[b], turn[b], step[b] = energy / (EDGES[b + 1] - EDGES[b]), turned, stepped
        total += energy if _RUMBLE_BINS <= b < LOW_BANDS else 1e-6 * energy
    return total / LOW_BINS


@kernel
def _extract(
    spectra: Array,
    advance: Array,
    hop_s: float,
    previous: Array,
    averages: Array,
    minima: Array,
    count: Array,
    out: Array,
) -> None:
    """The last column of `minima` holds minus the frame's log power, so its minimum is the peak."""
    mean, smooth = averages[0], averages[1]
    power, relative, least = np.empty(BANDS), np.empty(BANDS), np.empty(BANDS + 1)
    turn, step = np.empty(BANDS, np.complex128), np.empty(BANDS, np.complex128)
    span = round(_SPAN_S / hop_s)
    for t in range(len(spectra)):
        total = _sum_bands(spectra[t], advance, previous, power, turn, step)
        if total < 1e-200:
            continue
        latest, level, unit = minima[count[0] // span % _SPANS], np.log(total), 1 / total
        if count[0] % span == 0:
            latest[:] = np.inf
        count[0] += 1
        filling = count[0] * hop_s < 0.03  # the first frames are partly empty
        slow = 1.0 if filling else max(1 / count[0], hop_s / _MEAN_S)
        quick = max(slow, hop_s / _SMOOTHING_S)
        for b in range(BANDS):
            relative[b] = np.log(np.float32(power[b] * unit + _FAINTEST))
        for b in range(BANDS):
            now = level + relative[b]
            mean[b] = min(max(mean[b] + slow * (now - mean[b]), now - _REACH), now + _REACH)
            smooth[b] += quick * (now - smooth[b])
            latest[b] = smooth[b] if filling else min(latest[b], smooth[b])
        latest[BANDS] = min(latest[BANDS], -level)
        least[:] = latest
        for earlier in range(_SPANS):
            for b in range(BANDS + 1):
                least[b] = min(least[b], minima[earlier, b])
        below_peak = max(level + least[BANDS], -12.0)
        for b in range(BANDS):
            now = level + relative[b]
            out[t, b, 0] = 0.25 * relative[b] + 0.75
            out[t, b, 1] = 0.4 * below_peak + 0.8
            out[t, b, 2] = 0.4 * (now - mean[b])
            out[t, b, 3] = 0.35 * min(max(now - least[b], -4.0), 14.0) - 0.8
            out[t, b, 4] = 2 * np.exp(np.float32(0.2 * min(relative[b] + below_peak, 8.0))) - 0.9
            out[t, b, 5], out[t, b, 6] = _direction(turn[b], unit)
            out[t, b, 7], out[t, b, 8] = _direction(step[b], unit)
