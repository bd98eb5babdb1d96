"""The two-step descent of §7.3: a step in the coefficients, then the exact best variance."""

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.dsp.allpole_costs import (
    COSH,
    RMS,
    YW,
    Grid,
    best_variance,
    curvature,
    distance,
    respond,
    sensitivities,
    slope,
)
from ssmlib.dsp.ar import is_stable

METHODS = ("steepest", "newton", "profile", "quasi-newton", "gauss-newton", "levenberg")
STEEPEST, NEWTON, PROFILE, QUASI_NEWTON, GAUSS_NEWTON, LEVENBERG = range(6)
SUFFICIENT_DECREASE = 0.1  # μ of §7.3.4; its β is one half
HALVINGS = 60


@inline
def _approximate(
    cost: int, method: int, psd: Array, squared: Array, variance: float, u: Array, z: Array
) -> None:
    """The U and Z whose Hessian is the quasi-Newton matrix (eq. 61, 86) or JᵀJ (eq. 87–88)."""
    for n in range(len(psd)):
        model = variance / squared[n]
        if method == QUASI_NEWTON:  # eq. 86 as printed has half the curvature of COSH at a good fit
            u[n], z[n] = 2 * psd[n] if cost == COSH else psd[n], 0.0
        else:
            u[n], z[n] = 0.0, model if cost == RMS else model**3


@inline
def _coupling(
    u: Array, z: Array, response: Array, variance: float, grid: Grid, work: Array, out: Array
) -> None:
    """Fill `out` so that H − out outᵀ is the Hessian when σ² follows the coefficients: a Schur complement."""
    stiffness = 0.0  # the second derivative by ln σ²
    for n in range(len(u)):
        work[n] = u[n] + z[n]
        stiffness += grid.weight[n] * work[n] * response[2, n] / variance
    slope(work, response, variance * np.sqrt(stiffness), grid, out)


@inline
def _solve(matrix: Array, damping: float, gradient: Array, direction: Array) -> bool:
    """Solve (H + λI) Δ = −g, with λ relative to H's mean diagonal; fail if that is not positive definite.

    The Cholesky factor goes below the diagonal, so H's upper triangle survives for another attempt.
    """
    order, scale = len(gradient), 0.0
    pivots = np.empty(order)
    for m in range(order):
        scale += abs(matrix[m, m]) / order
    for m in range(order):
        pivots[m], direction[m] = matrix[m, m] + damping * scale, -gradient[m]
        for k in range(m):
            total = matrix[k, m]
            for j in range(k):
                total -= matrix[m, j] * matrix[k, j] * pivots[j]
            matrix[m, k] = total / pivots[k]
            pivots[m] -= matrix[m, k] * total
            direction[m] -= matrix[m, k] * direction[k]
        if not pivots[m] > 0:
            return False
    for m in range(order - 1, -1, -1):
        direction[m] /= pivots[m]
        for k in range(m + 1, order):
            direction[m] -= matrix[k, m] * direction[k]
    return True


@kernel
def descend(
    cost: int,
    rows: Array,
    grid: Grid,
    models: Array,
    method: int,
    step: float,
    iterations: int,
    tolerance: float,
) -> tuple[Array, Array, int]:
    """Improve each row's coefficients in `models`, in place. A `step` of 0 asks for backtracking.

    Returns the variances, and for the last row the cost at each iteration and the number of iterations.
    """
    order, bins, taken = models.shape[1], rows.shape[1], 0
    response, u, z, work = np.empty((3, bins)), np.empty(bins), np.empty(bins), np.empty(max(bins, order))
    gradient, direction, trial, coupling = np.empty(order), np.empty(order), np.empty(order), np.zeros(order)
    hessian, variances, costs = np.empty((order, order)), np.empty(len(rows)), np.empty(iterations + 1)
    squared, profiled = response[2], method == PROFILE and cost != YW
    for row in range(len(rows)):
        psd, a, previous, variance, now = rows[row], models[row], np.inf, 0.0, 0.0
        respond(a, grid, response)
        for taken in range(iterations + 1):
            if not (profiled and taken):  # a profiled line search has done this already
                variance = best_variance(cost, psd, squared, grid.weight)
                now = distance(cost, psd, squared, variance, grid.weight)
            variances[row], costs[taken] = variance, now
            progress = variance if cost == YW else now  # the Yule-Walker cost is 1 by convention
            if taken == iterations or abs(previous - progress) <= tolerance * progress:
                break
            previous = progress

            sensitivities(cost, psd, squared, variance, u, z)
            slope(u, response, variance, grid, gradient)
            solved, damping = False, 1e-3 if method == LEVENBERG else 0.0
            if method != STEEPEST:
                if profiled:
                    _coupling(u, z, response, variance, grid, work, coupling)
                elif method >= QUASI_NEWTON:
                    _approximate(cost, method, psd, squared, variance, u, z)
                curvature(u, z, response, variance, grid, hessian)
                for m in range(order):
                    for k in range(order):
                        hessian[m, k] -= coupling[m] * coupling[k]
                while not solved and damping < 1e6:
                    solved = _solve(hessian, damping, gradient, direction)
                    damping = max(10 * damping, 1e-12)
            promise = 0.0
            for m in range(order):
                direction[m] = direction[m] if solved else -gradient[m]
                promise += SUFFICIENT_DECREASE * gradient[m] * direction[m]
            if -promise <= 1e-16 * max(now, 1e-6):
                break

            size, before, accepted = step if step else 1.0, now, False
            for _ in range(HALVINGS):
                for m in range(order):
                    trial[m] = a[m] + size * direction[m]
                if is_stable(trial, work):
                    respond(trial, grid, response)
                    if profiled:
                        variance = best_variance(cost, psd, squared, grid.weight)
                    now = distance(cost, psd, squared, variance, grid.weight)
                    accepted = step > 0 or now <= before + size * promise
                    if accepted:
                        break
                size /= 2
            if not accepted:
                break
            for m in range(order):
                a[m] = trial[m]
    return variances, costs, taken
