"""The Kalman filter that follows one bin's log-powers from frame to frame, sixteen bins at a time.

The state is z = (s_t, s_{t−1}, n_t, n_{t−1}) (eq. 9). A Gaussian over it is a strip of `GAUSSIAN` rows:
the mean, then the covariance row by row.
"""

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.filters.elementary import exp, log
from ssmlib.filters.phase_sensitive import Posterior, Quadrature, update
from ssmlib.filters.simd import WIDTH, Strip, Vector, aligned_zeros, below, full, sqrt, strip

S, N, SIZE = 0, 2, 4
GAUSSIAN = SIZE + SIZE * SIZE

NOISY, NOISE_PRIOR, SPEECH_MODEL, NOISE_MODEL, INPUTS = 0, 1, 2, 6, 10
"""The rows of a frame's inputs. A model is four rows, as `modulation.dynamics.fit` makes them."""

LOG_POWER_MEAN, LOG_POWER_VARIANCE = -np.euler_gamma, np.pi**2 / 6
"""Of ln |X|², for a complex Gaussian X of unit power."""

LEAST_PRIOR_VARIANCE, LEAST_POSTERIOR_VARIANCE = 0.25, 0.01


def initial_state(lanes: int, components: int) -> Array:
    """A vague belief about each bin, followed by working space."""
    state = aligned_zeros(((1 + max(1, components)) * (GAUSSIAN + 1) + 2 * SIZE, lanes), np.float32)
    state[SIZE : GAUSSIAN : SIZE + 1] = 25
    return state


@tight_kernel
def track(
    inputs: Array,
    priors: Array,
    expand_at: int,
    track_noise: bool,
    rule: Quadrature,
    state: Array,
    out: Array,
) -> None:
    """Filter some frames. Every array has the bins as its columns.

    inputs : `INPUTS` rows for each frame.
    priors : log-weight, mean and variance for each component of the global prior; or no rows.
    expand_at : the state element that the global prior multiplies. Late expansion is 0, s_t. Early
        expansion multiplies s_{t−1} before the prediction, which is the same as element 1 after it.
    out : gets the posterior mean and variance of s_t for each frame.
    """
    components = len(priors) // 3
    for column in range(0, state.shape[1], WIDTH):
        belief, prior = strip(state, 0, column), strip(priors, 0, column)
        work = below(belief, GAUSSIAN)
        mixture = below(work, 2 * SIZE)
        for t in range(len(inputs) // INPUTS):
            given = strip(inputs, t * INPUTS, column)
            _predict(belief, S, below(given, SPEECH_MODEL))
            _predict(belief, N, below(given, NOISE_MODEL))
            belief[_at(S, S)] = max(belief[_at(S, S)], LEAST_PRIOR_VARIANCE)
            if track_noise:
                _multiply(belief, N, given[NOISE_PRIOR], full(given, LOG_POWER_VARIANCE), work)

            for i in range(max(1, components)):
                z = below(mixture, i * (GAUSSIAN + 1))  # a Gaussian, then its log-weight
                for row in range(GAUSSIAN):
                    z[row] = belief[row]
                z[GAUSSIAN] = 0
                if components:
                    fit = _multiply(z, expand_at, prior[3 * i + 1], prior[3 * i + 2], work)
                    z[GAUSSIAN] = prior[3 * i] + fit
                after = update(given[NOISY], z[S], z[N], z[_at(S, S)], z[_at(S, N)], z[_at(N, N)], rule)
                _absorb(z, after, work)
                z[GAUSSIAN] += after.log_evidence
            _merge(mixture, max(1, components), belief)

            result = strip(out, 2 * t, column)
            result[0], result[1] = belief[S], belief[_at(S, S)]


@inline
def _at(i: int, j: int) -> int:
    """The row of a covariance entry."""
    return SIZE + SIZE * i + j


@inline
def _predict(z: Strip, first: int, model: Strip) -> None:
    """Eq. 1 or 8, with the AR mean, on elements `first` and `first + 1`: z ← Az + c, P ← APAᵀ + Q."""
    a1, a2, constant, variance = model[0], model[1], model[2], model[3]
    z[first], z[first + 1] = a1 * z[first] + a2 * z[first + 1] + constant, z[first]
    for j in range(SIZE):
        now, before = _at(first, j), _at(first + 1, j)
        z[now], z[before] = a1 * z[now] + a2 * z[before], z[now]
    for i in range(SIZE):
        now, before = _at(i, first), _at(i, first + 1)
        z[now], z[before] = a1 * z[now] + a2 * z[before], z[now]
    z[_at(first, first)] += variance


@inline
def _multiply(z: Strip, element: int, mean: Vector, variance: Vector, work: Strip) -> Vector:
    """Multiply by a Gaussian in one element, which is a Kalman update. Returns ln of the product's mass."""
    surprise, precision = mean - z[element], 1 / (z[_at(element, element)] + variance)
    for i in range(SIZE):
        work[i] = z[_at(i, element)]
    for i in range(SIZE):
        z[i] += work[i] * precision * surprise
        for j in range(i + 1):
            z[_at(j, i)] = z[_at(i, j)] = z[_at(i, j)] - work[i] * work[j] * precision
    return 0.5 * (log(precision) - surprise * surprise * precision)


@inline
def _absorb(z: Strip, after: Posterior, gain: Strip) -> None:
    """Give (s_t, n_t) their posterior moments; the older elements follow by regression (eq. 2-4)."""
    ss, sn, nn = z[_at(S, S)], z[_at(S, N)], z[_at(N, N)]
    inverse = 1 / (ss * nn - sn * sn)
    for i in range(SIZE):
        gain[2 * i] = (z[_at(i, S)] * nn - z[_at(i, N)] * sn) * inverse
        gain[2 * i + 1] = (z[_at(i, N)] * ss - z[_at(i, S)] * sn) * inverse

    new_ss = max(after.speech_variance, LEAST_POSTERIOR_VARIANCE)
    new_nn = max(after.noise_variance, LEAST_POSTERIOR_VARIANCE)
    limit = 0.99 * sqrt(new_ss * new_nn)  # keeps the covariance invertible
    dss, dsn, dnn = new_ss - ss, min(max(after.covariance, -limit), limit) - sn, new_nn - nn
    ds, dn = after.speech - z[S], after.noise - z[N]
    for i in range(SIZE):
        gs, gn = gain[2 * i], gain[2 * i + 1]
        z[i] += gs * ds + gn * dn
        for j in range(i + 1):
            change = (gs * dss + gn * dsn) * gain[2 * j] + (gs * dsn + gn * dnn) * gain[2 * j + 1]
            z[_at(j, i)] = z[_at(i, j)] = z[_at(i, j)] + change


@inline
def _merge(mixture: Strip, components: int, merged: Strip) -> None:
    """The Gaussian with the mixture's mean and covariance."""
    stride = GAUSSIAN + 1
    top, mass = mixture[GAUSSIAN], full(merged, 0)
    for c in range(1, components):
        top = max(top, mixture[c * stride + GAUSSIAN])
    for c in range(components):
        mixture[c * stride + GAUSSIAN] = exp(max(mixture[c * stride + GAUSSIAN] - top, -40.0))
        mass += mixture[c * stride + GAUSSIAN]
    for row in range(GAUSSIAN):
        merged[row] = 0
    for c in range(components):
        for i in range(SIZE):
            merged[i] += mixture[c * stride + GAUSSIAN] / mass * mixture[c * stride + i]
    for c in range(components):
        z = below(mixture, c * stride)
        weight = z[GAUSSIAN] / mass
        for i in range(SIZE):
            for j in range(SIZE):
                merged[_at(i, j)] += weight * (z[_at(i, j)] + (z[i] - merged[i]) * (z[j] - merged[j]))
