"""Fitting an all-pole model σ²/|1 − Σ aₘe^(−iωm)|² to a power spectral density (thesis ch. VII).

A PSD is sampled evenly from 0 Hz to half the sampling rate inclusive, as `numpy.fft.rfft` leaves it.
White noise has its own variance in every bin.
"""

import functools
from typing import NamedTuple

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.dsp.allpole_costs import COSTS, Grid, expand
from ssmlib.dsp.allpole_descent import METHODS, descend
from ssmlib.dsp.ar import levinson

FLOOR = 1e-10
"""Bins are raised to this fraction of the mean power."""

_SUITED = {"quasi-newton": ("is", "cosh"), "gauss-newton": ("rms", "mse"), "levenberg": ("rms", "mse")}


class Fit(NamedTuple):
    """A stable all-pole model, and the way to it."""

    coefficients: Array  # (order,)
    variance: float
    costs: Array  # at the start and after each iteration, for the PSD scaled to a mean of 1


class Expansion(NamedTuple):
    """A cost and its derivatives at one model."""

    cost: float
    gradient: Array  # by the coefficients, at fixed variance
    hessian: Array
    by_log_variance: float
    best_variance: float  # for these coefficients


def spectrum(coefficients: Array, variance: float, bins: int) -> Array:
    """The PSD of a model (eq. 41)."""
    return variance / np.abs(np.fft.rfft(np.append(1, np.negative(coefficients)), 2 * (bins - 1))) ** 2


def pick_peaks(psd: Array) -> Array:
    """The bins at which the slope turns from rising to falling; the spectrum is mirrored at its ends."""
    padded = np.pad(psd, 1, mode="reflect")
    return np.flatnonzero((psd > padded[:-2]) & (psd >= padded[2:]))


def fit(
    psd: Array,
    order: int,
    cost: str = "is",
    *,
    method: str = "profile",
    bins: Array | None = None,
    step: float | None = None,
    iterations: int = 200,
    tolerance: float = 1e-9,
) -> Fit:
    """Fit a model by the two-step descent of §7.3, starting from the Yule-Walker solution.

    Parameters
    ----------
    psd : shape (bins,), in any unit of power.
    order : the number of poles, below the number of bins.
    cost : "yw" (Yule-Walker), "is" (Itakura-Saito), "rms" (log-RMS), "cosh" or "mse".
    method : "steepest" or "newton"; "quasi-newton" for "is" and "cosh"; "gauss-newton" or "levenberg"
        (Levenberg-Marquardt) for "rms" and "mse". "profile" is Newton's method with foresight of how the
        variance will follow the step, which the thesis's directions lack and "mse" needs.
    bins : indices of the bins to match, such as `pick_peaks(psd)`; by default all.
    step : a fixed step size, in place of backtracking. It is still halved where it would be unstable.
    iterations, tolerance : stop after so many steps, or at this relative change in the cost.

    Examples
    --------
    >>> fit(spectrum([1.2, -0.8], 3.0, bins=257), order=2, cost="cosh").coefficients.round(3)
    array([ 1.2, -0.8])
    """
    if method not in METHODS or cost not in _SUITED.get(method, (cost,)):
        suited = [name for name in METHODS if cost in _SUITED.get(name, (cost,))]
        raise ValueError(f"method for the {cost!r} cost must be one of {', '.join(suited)}, not {method!r}")
    if iterations < 0 or (step is not None and not step > 0):
        raise ValueError("step must be positive, and iterations must not be negative")
    shapes, level, a, _ = _start(np.asarray(psd)[None], order)
    variance, costs, taken = descend(
        *_problem(shapes, order, cost, bins), a, METHODS.index(method), step or 0.0, iterations, tolerance
    )
    return Fit(a[0], variance[0] * level[0], costs[: taken + 1])


def fit_many(psd: Array, order: int, cost: str = "yw") -> tuple[Array, Array]:
    """A noise model for each row of `psd`, shape (n, bins). Rows are independent.

    Returns the coefficients, shape (n, order), and the variances, shape (n,). Two things differ from `fit`.
    "rms" and "cosh" would spend their poles on the cliff of a recording's anti-aliasing filter, so the lowest
    tenth of the bins is levelled for them. "mse" takes a few damped steps, because its minimum often hides
    a huge peak between two bins.
    """
    if cost in ("rms", "cosh"):
        psd = np.maximum(psd, np.sort(psd)[:, [psd.shape[1] // 10]])
    shapes, level, a, variance = _start(psd, order)
    if cost != "yw":
        method = METHODS.index("levenberg" if cost == "mse" else "profile")
        variance = descend(*_problem(shapes, order, cost), a, method, 0.0, 20, 1e-4)[0]
    return a, variance * level


def fit_unnormalised(
    psd: Array, order: int, cost: str, *, step: float, bins: Array | None = None, iterations: int = 200
) -> Fit:
    """The earlier method that §7.3.5 compares with: steepest descent on ã = (1, −a)/σ, by fixed steps.

    It starts from the Yule-Walker model. Poles that end outside the unit circle are reflected into it,
    which leaves the spectrum as it is.
    """
    shapes, level, start, variance = _start(np.asarray(psd)[None], order)
    scaled, costs = np.append(1, -start[0]) / np.sqrt(variance[0]), []
    for iteration in range(iterations + 1):
        a = -scaled[1:] / scaled[0]
        here = evaluate(shapes[0], a, scaled[0] ** -2, cost, bins)
        costs.append(here.cost)
        if iteration < iterations:  # the chain rule, from (ln σ², a) to ã
            scaled += (
                step * np.append(here.gradient @ a + 2 * here.by_log_variance, here.gradient) / scaled[0]
            )
    if not np.isfinite(costs).all():
        raise ValueError(f"the descent diverged; take a step below {step}")
    poles = np.roots(scaled)
    outside = np.maximum(np.abs(poles), 1)
    stable = np.atleast_1d(np.poly(poles / outside**2)).real
    return Fit(-stable[1:], level[0] / (scaled[0] * outside.prod()) ** 2, np.array(costs))


def evaluate(
    psd: Array, coefficients: Array, variance: float, cost: str, bins: Array | None = None
) -> Expansion:
    """The cost of a model for a positive `psd`, with its exact derivatives (§7.2)."""
    a = np.array(coefficients, float)
    number, rows, grid = _problem(np.asarray(psd)[None], len(a), cost, bins)
    gradient, hessian = np.empty(len(a)), np.empty((len(a), len(a)))
    value, by_level, best = expand(number, rows[0], grid, a, float(variance), gradient, hessian)
    return Expansion(value, gradient, hessian, by_level, best)


@kernel
def yule_walker(correlations: Array) -> tuple[Array, Array]:
    """The coefficients and variance for each row of autocorrelations, lags 0 to the order (eq. 54)."""
    rows, lags = correlations.shape
    a, variance = np.zeros((rows, lags - 1)), np.empty(rows)
    for row in range(rows):
        variance[row] = levinson(correlations[row], a[row])
    return a, variance


def _start(psd: Array, order: int) -> tuple[Array, Array, Array, Array]:
    """Each row scaled to a mean of 1 and floored, its scale, and its Yule-Walker model."""
    psd = np.asarray(psd, float)
    if psd.ndim != 2 or not 0 <= order < psd.shape[1] or psd.shape[1] < 2:
        raise ValueError(f"a PSD must be a row of at least two bins, and more than the order, {order}")
    if psd.size and not (psd.min() >= 0 and psd.max() < np.inf):
        raise ValueError("a PSD must be finite and not negative")
    grid = _grid(psd.shape[1], order)
    level = np.maximum(np.einsum("nk,k->n", psd, grid.weight), np.finfo(float).tiny)
    shapes = np.maximum(psd / level[:, None], FLOOR)
    return shapes, level, *yule_walker(np.einsum("nk,lk->nl", shapes * grid.weight, grid.cos[: order + 1]))


def _problem(rows: Array, order: int, cost: str, bins: Array | None = None) -> tuple[int, Array, Grid]:
    if cost not in COSTS:
        raise ValueError(f"cost must be one of {', '.join(COSTS)}, not {cost!r}")
    grid = _grid(rows.shape[1], order)
    if bins is not None:
        if len(bins) <= order:
            raise ValueError(f"a model of order {order} needs more than {len(bins)} bins to match")
        rows, cos, sin, weight = (np.take(part, bins, axis=-1) for part in (rows, *grid))
        grid = Grid(cos, sin, weight / weight.sum())
    return COSTS.index(cost), np.array(rows, float, order="C"), grid


@functools.cache
def _grid(bins: int, order: int) -> Grid:
    angles = np.outer(np.arange(2 * order + 1), np.linspace(0, np.pi, bins))
    weight = np.full(bins, 1 / (bins - 1))
    weight[[0, -1]] /= 2  # every other bin stands for its mirror image too
    return Grid(np.cos(angles), np.sin(angles), weight)
