"""The five distances between a spectrum P and an all-pole model σ²/|A|², and their derivatives (§7.2).

Each is a mean over frequency of some f(ln P̂). With U = −P̂f′ and Z = P̂(f′ + f″), all five share one
gradient and one Toeplitz-plus-Hankel Hessian. Both are exact on any set of bins.
"""

from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array

COSTS = ("yw", "is", "rms", "cosh", "mse")
YW, IS, RMS, COSH, MSE = range(5)


class Grid(NamedTuple):
    """The frequencies that a cost is averaged over."""

    cos: Array  # (2 order + 1, bins): cos ωl
    sin: Array
    weight: Array  # (bins,), summing to 1


@inline
def respond(a: Array, grid: Grid, response: Array) -> None:
    """Fill the rows of `response` with the real part, imaginary part and squared size of A (eq. 46–47)."""
    real, imaginary, squared = response[0], response[1], response[2]
    for n in range(len(real)):
        real[n], imaginary[n] = 1.0, 0.0
    for m in range(len(a)):
        cos, sin, coefficient = grid.cos[m + 1], grid.sin[m + 1], a[m]
        for n in range(len(real)):
            real[n] -= coefficient * cos[n]
            imaginary[n] += coefficient * sin[n]
    for n in range(len(real)):
        squared[n] = real[n] ** 2 + imaginary[n] ** 2


@inline
def distance(cost: int, psd: Array, squared: Array, variance: float, weight: Array) -> float:
    """Eq. 50, 55, 63, 70 and 77."""
    total = 0.0
    if cost == MSE:
        for n in range(len(psd)):
            total += weight[n] * (psd[n] - variance / squared[n]) ** 2 / 2
    elif cost == COSH:
        for n in range(len(psd)):
            ratio = psd[n] * squared[n] / variance
            total += weight[n] * (ratio + 1 / ratio)
    else:
        for n in range(len(psd)):
            ratio = psd[n] * squared[n] / variance
            log = np.log(ratio)
            total += weight[n] * (ratio if cost == YW else ratio - log - 1 if cost == IS else log**2 / 2)
    return total


@inline
def best_variance(cost: int, psd: Array, squared: Array, weight: Array) -> float:
    """The σ² that minimises the cost for given coefficients (eq. 62, 69, 76 and 83)."""
    above = below = 0.0
    if cost == RMS:
        for n in range(len(psd)):
            above += weight[n] * np.log(psd[n] * squared[n])
        return np.exp(above)
    if cost == MSE:
        for n in range(len(psd)):
            above += weight[n] * psd[n] / squared[n]
            below += weight[n] / squared[n] ** 2
        return above / below
    for n in range(len(psd)):
        above += weight[n] * psd[n] * squared[n]
        below += weight[n] / (psd[n] * squared[n])
    return np.sqrt(above / below) if cost == COSH else above


@inline
def sensitivities(cost: int, psd: Array, squared: Array, variance: float, u: Array, z: Array) -> None:
    """Fill in the cost's U and Z."""
    for n in range(len(psd)):
        target, model = psd[n], variance / squared[n]
        if cost == YW:
            u[n], z[n] = target, 0.0
        elif cost == IS:
            u[n], z[n] = target - model, model
        elif cost == RMS:
            u[n] = model * np.log(target / model)
            z[n] = model - u[n]
        elif cost == COSH:
            u[n], z[n] = target - model**2 / target, 2 * model**2 / target
        else:
            u[n], z[n] = (target - model) * model**2, (3 * model - 2 * target) * model**2


@inline
def slope(u: Array, response: Array, variance: float, grid: Grid, gradient: Array) -> None:
    """Fill in the gradient at fixed σ², 2⟨Uφ⟩/σ² (eq. 58, 65, 73 and 79)."""
    real, imaginary, weight = response[0], response[1], grid.weight
    for m in range(len(gradient)):
        cos, sin, total = grid.cos[m + 1], grid.sin[m + 1], 0.0
        for n in range(len(u)):
            total += weight[n] * u[n] * (imaginary[n] * sin[n] - real[n] * cos[n])
        gradient[m] = 2 * total / variance


@inline
def curvature(u: Array, z: Array, response: Array, variance: float, grid: Grid, hessian: Array) -> None:
    """Fill in the Hessian at fixed σ² (eq. 60, 66, 75 and 82). Overwrites `u` and `z`."""
    order, real, imaginary, squared = len(hessian), response[0], response[1], response[2]
    for lag in range(order):
        cos, total = grid.cos[lag], 0.0
        for n in range(len(u)):
            total += grid.weight[n] * (u[n] + z[n]) * cos[n]
        for m in range(lag, order):
            hessian[m, m - lag] = hessian[m - lag, m] = 2 * total / variance
    for n in range(len(u)):  # the two parts of Z A²/|A|²
        scale = grid.weight[n] * z[n] / squared[n]
        u[n], z[n] = scale * (real[n] ** 2 - imaginary[n] ** 2), scale * 2 * real[n] * imaginary[n]
    for lag in range(2 * order - 1):
        cos, sin, total = grid.cos[lag + 2], grid.sin[lag + 2], 0.0
        for n in range(len(u)):
            total += u[n] * cos[n] - z[n] * sin[n]
        for m in range(max(0, lag - order + 1), min(lag + 1, order)):
            hessian[m, lag - m] += 2 * total / variance


@kernel
def expand(
    cost: int, psd: Array, grid: Grid, a: Array, variance: float, gradient: Array, hessian: Array
) -> tuple[float, float, float]:
    """Fill in the gradient and Hessian; return the cost, its derivative by ln σ², and the best σ²."""
    response, u, z = np.empty((3, len(psd))), np.empty(len(psd)), np.empty(len(psd))
    respond(a, grid, response)
    squared, by_level = response[2], 0.0
    sensitivities(cost, psd, squared, variance, u, z)
    for n in range(len(psd)):
        by_level -= grid.weight[n] * u[n] * squared[n] / variance
    slope(u, response, variance, grid, gradient)
    curvature(u, z, response, variance, grid, hessian)
    best = best_variance(cost, psd, squared, grid.weight)
    return distance(cost, psd, squared, variance, grid.weight), by_level, best
