"""Steps on a full covariance whose rows are padded to whole vectors."""

import math

from ssmlib._jit import inline
from ssmlib._types import Array
from ssmlib.filters.simd import WIDTH, full, strip, total


@inline
def multiply(cov: Array, count: int, slope: Array, out: Array) -> float:
    """Set `out` to P s, for a slope s on the first `count` elements, and return s·P s."""
    for c in range(0, cov.shape[1], WIDTH):
        rows, product = strip(cov, 0, c), full(cov, 0)
        for i in range(count):
            product += slope[0, i] * rows[i]
        strip(out, 0, c)[0] = product
    quadratic = full(cov, 0)
    for c in range(0, count, WIDTH):
        quadratic += strip(slope, 0, c)[0] * strip(out, 0, c)[0]
    return max(total(quadratic), 0.0)


@inline
def correct(mean: Array, cov: Array, cross: Array, innovation: float, variance: float) -> None:
    """The Kalman update, given the state's covariance `cross` with an innovation of this variance."""
    for c in range(0, cov.shape[1], WIDTH):
        rows, gain = strip(cov, 0, c), strip(cross, 0, c)[0] * (1 / variance)
        strip(mean, 0, c)[0] += innovation * gain
        for i in range(len(cov)):
            rows[i] -= cross[0, i] * gain


@inline
def cholesky(cov: Array, count: int, upper: Array) -> None:
    """U with P = UᵀU, for the leading `count` rows. A direction with no variance left gets a zero row.

    What stands left of U's diagonal is not meaningful.
    """
    for i in range(count):
        start = i // WIDTH * WIDTH
        for c in range(start, count, WIDTH):
            rows, remainder = strip(upper, 0, c), strip(cov, 0, c)[i]
            for k in range(i):
                remainder -= upper[k, i] * rows[k]
            rows[i] = remainder
        pivot = upper[i, i]
        scale = 1 / math.sqrt(pivot) if pivot > 1e-12 * abs(cov[i, i]) else 0.0
        for c in range(start, count, WIDTH):
            strip(upper, 0, c)[i] *= scale
