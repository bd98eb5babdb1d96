"""The Kalman step for a speech model in companion form, in coloured noise (eq. 24) and with a lag (§4.1).

The state is the last J speech samples, newest first. Prediction only shifts it and adds one sample, and
only the first L = max(Ms, Mn) samples reach the model, so the filter keeps just L rows of the covariance.

Subtracting the noise's prediction from z(k) leaves (a − b)·x(k−1) + σg g(k) + σv v(k): a white-noise
measurement of the *previous* state. That is eq. 24 with the transition substituted in.
"""

from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.filters.headroom import follow_peak, is_lost
from ssmlib.filters.simd import WIDTH, aligned_zeros, full, padded, shift_in, strip, total

# A filter is one 2-D array, so that saving it is one copy. Its rows:
MEAN = 0
SPREAD = 1  # the variance of each sample
PAST = 2  # the last Mn noisy samples
SLOPE = 3  # a: the AR coefficients, or the slope of a nonlinear model. The caller sets it
MIX = 4  # the measurement's slope
COLUMN = 5  # P a
CROSS = 6  # the covariance of x(k−1), x(k−2), … with the innovation
PEAK = 7  # in its first element, the noisy signal's recent peak
COV = 8  # and on: the covariance


class Layout(NamedTuple):
    """The sizes of a filter."""

    samples: int  # J speech samples
    noise_order: int
    augmented: bool  # eq. 23: the noise samples follow the speech samples in the state
    rows: int  # L
    length: int  # of the whole state

    @classmethod
    def of(cls, order: int, noise_order: int, lag: int, augmented: bool = False) -> "Layout":
        if augmented and noise_order:
            samples = max(order, lag + 1)
            return cls(samples, noise_order, True, samples + noise_order, samples + noise_order)
        rows = max(order, noise_order)
        return cls(max(rows, lag + 1), noise_order, False, rows, max(rows, lag + 1))


def filters(lanes: int, layout: Layout) -> Array:
    """One filter a lane. The signal is taken to be zero before it starts."""
    return aligned_zeros((lanes, COV + layout.rows, padded(layout.length)))


@inline
def copy(source: Array, target: Array) -> None:
    """Overwrite one filter with another."""
    for c in range(0, source.shape[1], WIDTH):
        old, new = strip(source, 0, c), strip(target, 0, c)
        for i in range(len(source)):
            new[i] = old[i]


@inline
def whiten(f: Array, layout: Layout, b: Array, z: float) -> float:
    """z(k) less the prediction of the noise in it. Sets MIX and moves PAST on."""
    for c in range(0, layout.rows, WIDTH):
        s = strip(f, 0, c)
        s[MIX] = s[SLOPE]
    white = z
    for m in range(layout.noise_order - 1, -1, -1):
        if layout.augmented:
            white -= b[m] * f[MEAN, layout.samples + m]
            f[MIX, layout.samples + m] = b[m]
        else:
            white -= b[m] * (f[PAST, m] - f[MEAN, m])
            f[MIX, m] -= b[m]
        f[PAST, m] = f[PAST, m - 1] if m else z
    return white


@inline
def advance(f: Array, layout: Layout, predicted: float, q: float, b: Array, r: float, z: float) -> tuple:
    """One prediction and update. Returns the innovation and its variance.

    `predicted` is the mean of x(k) given the past, `q` the excitation variance, and `b` and `r` the
    noise's coefficients and excitation variance.
    """
    innovation = whiten(f, layout, b, z) - predicted

    apa = apd = dpd = full(f, 0)
    for c in range(0, layout.length, WIDTH):
        s = strip(f, 0, c)
        pa = pd = full(f, 0)
        for i in range(layout.rows):
            pa += f[SLOPE, i] * s[COV + i]
            pd += f[MIX, i] * s[COV + i]
        s[COLUMN], s[CROSS] = pa, pd
        apa, apd, dpd = apa + s[SLOPE] * pa, apd + s[SLOPE] * pd, dpd + s[MIX] * pd
    prior, cross, variance = total(apa) + q, total(apd) + q, max(total(dpd), 0.0) + q + r
    precision = 1 / variance

    # Shift and update in one pass, from the far corner so that nothing is read after it is written.
    for c in range(padded_start(layout.length), -1, -WIDTH):
        s = strip(f, 0, c)
        h = shift_in(f[CROSS, c - 1] if c else cross, s[CROSS])
        gain = h * precision
        for i in range(layout.rows - 2, -1, -1):
            left = f[COV + i, c - 1] if c else f[COLUMN, i]
            s[COV + i + 1] = shift_in(left, s[COV + i]) - f[CROSS, i] * gain
        s[COV] = shift_in(f[COLUMN, c - 1] if c else prior, s[COLUMN]) - cross * gain
        s[SPREAD] = shift_in(f[SPREAD, c - 1] if c else prior, s[SPREAD]) - h * gain
        s[MEAN] = shift_in(f[MEAN, c - 1] if c else predicted, s[MEAN]) + innovation * gain

    if layout.augmented:  # eq. 23 measures without error, so n(k) is z(k) − x(k) exactly
        n = layout.samples
        f[MEAN, n] = z - f[MEAN, 0]
        for i in range(layout.length):
            f[COV + n, i] = f[COV + i, n] = -f[COV, i]
        f[COV + n, n] = f[COV, 0]
    return innovation, variance


@inline
def restart_if_lost(f: Array, layout: Layout, lag: int, z: float, r: float, headroom: float) -> bool:
    """Call after `advance`. A filter that has lost the speech forgets it, and takes the past for noise."""
    peak = f[PEAK, 0] = follow_peak(f[PEAK, 0], z, lag)
    lost = is_lost(f[MEAN, 0], f[SPREAD, 0], peak, r, headroom)
    lost |= is_lost(f[MEAN, lag], f[SPREAD, lag], peak, r, headroom)
    if lost:
        for j in range(f.shape[1]):
            f[MEAN, j] = f[SPREAD, j] = 0.0
            for i in range(layout.rows):
                f[COV + i, j] = 0.0
        if layout.augmented:
            for m in range(layout.noise_order):
                f[MEAN, layout.samples + m] = f[PAST, m]
    return lost


@inline
def padded_start(length: int) -> int:
    """The column at which the last vector of a row starts."""
    return (length - 1) // WIDTH * WIDTH


@inline
def linear_prediction(f: Array, order: int) -> float:
    """a·x(k−1)."""
    result = full(f, 0)
    for c in range(0, order, WIDTH):
        s = strip(f, 0, c)
        result += s[SLOPE] * s[MEAN]
    return total(result)


@tight_kernel
def _run(f: Array, layout: Layout, z: Array, q: float, b: Array, r: float, lag: int, out: Array) -> None:
    for k in range(len(z)):
        innovation, variance = advance(f, layout, linear_prediction(f, layout.rows), q, b, r, z[k])
        out[0, k], out[1, k], out[2, k], out[3, k] = f[MEAN, lag], f[SPREAD, lag], innovation, variance


class Filtered(NamedTuple):
    """Entry k of `mean` and `variance` describes x(k − lag), given z up to k."""

    mean: Array
    variance: Array
    innovation: Array
    innovation_variance: Array


def ar_kalman(
    z: Array, a: Array, q: float, r: float, b: Array | None = None, lag: int = 0, augmented: bool = False
) -> Filtered:
    """Filter an AR signal in AR noise, both known and both at rest before the first sample.

    Parameters
    ----------
    z : (samples,), the noisy signal.
    a, q : the signal's AR coefficients and excitation variance.
    r, b : the noise's excitation variance and AR coefficients; white by default.
    lag : how many later samples each estimate waits for.
    augmented : use the state of eq. 23, which gives the same answer at a higher cost.

    Examples
    --------
    >>> ar_kalman(np.array([2.0, 2.0]), np.array([0.5]), q=1, r=1).mean.round(2)
    array([1.  , 1.29])
    """
    b = np.array([] if b is None else b, float)
    if lag < 0 or not len(a):
        raise ValueError("need at least one AR coefficient and a lag of 0 or more")
    layout = Layout.of(len(a), len(b), lag, augmented)
    f, out = filters(1, layout)[0], np.empty((4, len(z)))
    f[SLOPE, : len(a)] = a
    _run(f, layout, np.array(z, float), float(q), b, float(r), lag, out)
    return Filtered(*out)
