"""The posterior of the speech and noise log-powers (s, n), given the noisy log-power y.

Dionelis and Brookes, eq. 5-7. With α the cosine of the phase between speech and noise,

    e^y = e^s + e^n + 2α e^((s + n) / 2).

For each α this leaves (s, n) on a curve with two branches. With v = |s − n|, the stronger of the two
is y − f(v) and the weaker y − f(v) − v, where f(v) = ln(1 + 2α e^(−v/2) + e^(−v)). The posterior is
the Gaussian prior restricted to these curves, and may have a peak on each branch. Sigma points
integrate over α. On each branch, straight segments locate the stretch that holds the mass, and
Gauss-Legendre nodes integrate over it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.filters.elementary import exp, log
from ssmlib.filters.simd import (
    WIDTH,
    Strip,
    Vector,
    aligned_zeros,
    below,
    full,
    narrow,
    padded,
    sqrt,
    strip,
    where,
)

KNOTS = (0.0, 0.4, 0.8, 1.3, 2.0, 3.0, 4.5, 7.0, 12.0, 60.0)
NODES = 12
REACH = 20.0  # squared Mahalanobis distance, beyond a branch's least, that the nodes cover


class Quadrature(NamedTuple):
    """The tables of the integral, and its working space."""

    alphas: Array
    bends: Array  # f at each α and knot
    nodes: Array  # positions on (0, 1), and their weights
    work: Array


class Posterior(NamedTuple):
    """Moments of (s, n) given y, and ln p(y)."""

    speech: Vector
    noise: Vector
    speech_variance: Vector
    covariance: Vector
    noise_variance: Vector
    log_evidence: Vector


def sigma_points(count: int) -> Array:
    """Equally weighted values of α that match its moments up to order 2 × count − 1."""
    return np.cos((np.arange(count) + 0.5) * np.pi / count)


def quadrature(points: int) -> Quadrature:
    """For that many sigma points."""
    alphas, v = sigma_points(points), np.array(KNOTS)
    bends = np.log1p(2 * alphas[:, None] * np.exp(-v / 2) + np.exp(-v))
    positions, weights = np.polynomial.legendre.leggauss(NODES)
    tables = (np.array(table, np.float32) for table in (alphas, bends, [(positions + 1) / 2, weights / 2]))
    return Quadrature(*tables, aligned_zeros((8 * points * NODES + 3 * len(KNOTS), WIDTH), np.float32))  # type: ignore[call-arg]


def posterior(y: ArrayLike, mean: ArrayLike, covariance: ArrayLike, points: int = 3) -> Posterior:
    """Update Gaussian priors on (s, n), whose means lie within about 50 of `y`.

    Parameters
    ----------
    y : shape (...), in natural-log units of power: 1 is 4.34 dB.
    mean, covariance : shapes (..., 2) and (..., 2, 2), speech first.
    points : the number of sigma points for the phase factor.

    Examples
    --------
    Speech far above the noise is simply observed:

    >>> round(float(posterior(3.0, [2.0, -20.0], np.eye(2)).speech), 2)
    3.0
    """
    m, p = np.asarray(mean), np.asarray(covariance)
    given = np.array(np.broadcast_arrays(y, m[..., 0], m[..., 1], p[..., 0, 0], p[..., 0, 1], p[..., 1, 1]))
    count = given[0].size
    table = np.pad(given.reshape(6, count), ((0, 0), (0, padded(count) - count)), "edge")
    table = np.ascontiguousarray(table, np.float32)
    _update_columns(table, quadrature(points))
    return Posterior(*table[:, :count].reshape(given.shape).astype(float))


@tight_kernel
def _update_columns(table: Array, rule: Quadrature) -> None:
    for column in range(0, table.shape[1], WIDTH):
        rows = strip(table, 0, column)
        result = update(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rule)
        for row in range(6):
            rows[row] = result[row]


@inline
def update(
    y: Vector, speech: Vector, noise: Vector, ss: Vector, sn: Vector, nn: Vector, rule: Quadrature
) -> Posterior:
    """Eq. 7, for a prior with means (speech, noise) and covariance [[ss, sn], [sn, nn]]."""
    nodes, segments = below(narrow(rule.work), 3 * len(KNOTS)), narrow(rule.work)
    inverse = 1 / (ss * nn - sn * sn)
    row, least = 0, full(y, 1e30)
    for point in range(len(rule.alphas)):
        for branch in range(2):  # the speech is the stronger, then the noise
            strong, weak = (y - noise, y - speech) if branch else (y - speech, y - noise)
            form = (ss if branch else nn) * inverse, -sn * inverse, (nn if branch else ss) * inverse
            low, high = _stretch(strong, weak, form, rule.bends, point, segments)
            low, high = sqrt(1 + low), sqrt(1 + high)  # nodes even in t = √(1 + v) crowd into the bend
            for node in range(NODES):
                t = low + (high - low) * rule.nodes[0, node]
                v = t * t - 1
                ratio = exp(-0.5 * v)
                f = log(1 + ratio * (2 * rule.alphas[point] + ratio))
                a, b = strong - f, weak - f - v
                distance = _product(form, a, b, a, b)
                least = min(least, distance)
                nodes[row + branch], nodes[row + 1 - branch] = a, b
                nodes[row + 2], nodes[row + 3] = distance, 2 * t * (high - low) * rule.nodes[1, node]
                row += 4

    mass = s = n = s2 = mixed = n2 = full(y, 0)  # moments about the prior mean
    for i in range(0, row, 4):
        weight = nodes[i + 3] * exp(max(0.5 * (least - nodes[i + 2]), -50.0))
        ws, wn = weight * nodes[i], weight * nodes[i + 1]
        mass, s, n = mass + weight, s + ws, n + wn
        s2, mixed, n2 = s2 + ws * nodes[i], mixed + ws * nodes[i + 1], n2 + wn * nodes[i + 1]
    s, n = s / mass, n / mass
    evidence = log(mass * sqrt(inverse) / (2 * np.pi * len(rule.alphas))) - 0.5 * least
    return Posterior(
        speech + s, noise + n, s2 / mass - s * s, mixed / mass - s * n, n2 / mass - n * n, evidence
    )


Form = tuple[Vector, Vector, Vector]


@inline
def _product(form: Form, a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """(a, b) S⁻¹ (c, d)ᵀ, where `form` is the upper triangle of S⁻¹."""
    return c * (form[0] * a + form[1] * b) + d * (form[1] * a + form[2] * b)


@inline
def _stretch(
    strong: Vector, weak: Vector, form: Form, bends: Array, point: int, segments: Strip
) -> tuple[Vector, Vector]:
    """The range of v that holds a branch's mass. Along each straight segment the distance is a parabola."""
    least = full(strong, 1e30)
    for j in range(len(KNOTS) - 1):
        a, b = strong - bends[point, j], weak - bends[point, j] - KNOTS[j]
        da = full(strong, (bends[point, j] - bends[point, j + 1]) / (KNOTS[j + 1] - KNOTS[j]))
        curvature, slope = _product(form, da, da - 1, da, da - 1), _product(form, da, da - 1, a, b)
        step = -slope / curvature
        vertex, bottom = KNOTS[j] + step, _product(form, a, b, a, b) + slope * step
        outside = vertex - min(max(vertex, KNOTS[j]), KNOTS[j + 1])
        least = min(least, bottom + curvature * outside * outside)
        segments[3 * j], segments[3 * j + 1], segments[3 * j + 2] = vertex, bottom, curvature

    low, high = full(strong, KNOTS[-1]), full(strong, 0)
    for j in range(len(KNOTS) - 1):
        radius = sqrt(max((least + REACH - segments[3 * j + 1]) / segments[3 * j + 2], 0.0))
        start, stop = max(segments[3 * j] - radius, KNOTS[j]), min(segments[3 * j] + radius, KNOTS[j + 1])
        low = where(start < stop, min(low, start), low)
        high = where(start < stop, max(high, stop), high)
    return low, high
