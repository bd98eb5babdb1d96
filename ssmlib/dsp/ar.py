"""Autoregressive fits, in the thesis's convention: x(k) = Σ a[m] x(k−1−m) + σ g(k).

The helpers allocate nothing: each writes its coefficients into `a`, whose length sets the order, and
returns σ². `fit` is the way in from Python.
"""

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array

FITS = ("yule-walker", "burg", "covariance", "modified")
YULE_WALKER, BURG, COVARIANCE, MODIFIED = range(4)
MAX_REFLECTION = 0.9999
TINY = 1e-300


@inline
def raise_order(a: Array, m: int, reflection: float) -> None:
    """Turn the order-m predictor in `a` into the order-(m+1) one. Works on a strip of vectors too."""
    for i in range((m + 1) // 2):
        low, high = a[i], a[m - 1 - i]
        a[i], a[m - 1 - i] = low - reflection * high, high - reflection * low
    a[m] = reflection


@inline
def is_stable(a: Array, work: Array) -> bool:
    """Whether every pole is inside the unit circle, by the step-down recursion."""
    for i in range(len(a)):
        work[i] = a[i]
    for m in range(len(a) - 1, -1, -1):
        reflection = work[m]
        if not abs(reflection) < 1:
            return False
        raise_order(work, m, -reflection)
        for i in range(m):
            work[i] /= 1 - reflection**2
    return True


@inline
def levinson(correlation: Array, a: Array) -> float:
    """Solve the Yule-Walker equations for the autocorrelation at lags 0 to the order. Always stable."""
    error = correlation[0]
    for m in range(len(a)):
        left = correlation[m + 1]
        for i in range(m):
            left -= a[i] * correlation[m - i]
        reflection = min(max(left / (error + TINY), -MAX_REFLECTION), MAX_REFLECTION)
        raise_order(a, m, reflection)
        error *= 1 - reflection**2
    return error


@inline
def dot(x: Array, y: Array) -> float:
    """The inner product over the length of `x`."""
    result = 0.0
    for i in range(len(x)):
        result += x[i] * y[i]
    return result


@inline
def burg(x: Array, a: Array, forward: Array, backward: Array) -> float:
    """Burg's method. Always stable. `forward` and `backward` are scratch, as long as `x`."""
    for k in range(len(x)):
        forward[k] = backward[k] = x[k]
    error = dot(x, x) / len(x)
    for m in range(len(a)):
        f = forward[m + 1 : len(x)]
        b = backward[: len(f)]
        reflection = 2 * dot(f, b) / (dot(f, f) + dot(b, b) + TINY)
        reflection = min(max(reflection, -MAX_REFLECTION), MAX_REFLECTION)
        for k in range(len(f)):
            f[k], b[k] = f[k] - reflection * b[k], b[k] - reflection * f[k]
        raise_order(a, m, reflection)
        error *= 1 - reflection**2
    return error


@inline
def regress(moments: Array, a: Array) -> float:
    """Least squares from the second moments of [x(k), …, x(k−M)], which are overwritten."""
    order, ridge = len(a), 1e-9 * moments[0, 0] + TINY
    for p in range(order, 0, -1):  # eliminate the oldest sample first; what is left of [0, 0] is σ²
        moments[p, p] = max(moments[p, p], 0.0) + ridge
        for i in range(p):
            factor = moments[p, i] / moments[p, p]
            for j in range(i + 1):
                moments[i, j] -= factor * moments[p, j]
    for p in range(1, order + 1):
        a[p - 1] = (moments[p, 0] - dot(moments[p, 1:p], a)) / moments[p, p]
    return max(moments[0, 0], 0.0)


@inline
def covariance(x: Array, a: Array, moments: Array, both_ways: bool) -> float:
    """The covariance method, or with backward prediction as well, the modified one. May be unstable."""
    order, last = len(a), len(x) - 1
    count = len(x) - order
    for i in range(order + 1):
        moments[i, 0] = dot(x[order:], x[order - i :]) / count
        for j in range(1, i + 1):
            edges = x[order - i] * x[order - j] - x[last - i + 1] * x[last - j + 1]
            moments[i, j] = moments[i - 1, j - 1] + edges / count
    if both_ways:
        for i in range(order + 1):
            for j in range(min(i, order - i) + 1):
                mean = (moments[i, j] + moments[order - j, order - i]) / 2
                moments[i, j] = moments[order - j, order - i] = mean
    return regress(moments, a)


@tight_kernel
def fit_into(x: Array, method: int, a: Array, work: Array) -> float:
    """Fit by `FITS[method]`. `work` is scratch with M + 2 rows as long as `x`, which is longer than M."""
    if method == BURG:
        return burg(x, a, work[0], work[1])
    if method == YULE_WALKER:
        for lag in range(len(a) + 1):
            work[0, lag] = dot(x[lag:], x) / len(x)
        return levinson(work[0], a)
    return covariance(x, a, work, method == MODIFIED)


def fit(x: Array, order: int, method: str = "burg") -> tuple[Array, float]:
    """The AR coefficients and excitation variance of a signal.

    Parameters
    ----------
    x : (samples,), longer than `order`.
    method : one of `FITS`.

    Examples
    --------
    >>> a, variance = fit(np.cos(0.3 * np.arange(200)), 2, "covariance")
    >>> a.round(3)
    array([ 1.911, -1.   ])
    """
    if method not in FITS or len(x) <= order:
        raise ValueError(f"need more than {order} samples and a method among {', '.join(FITS)}")
    a = np.zeros(order)
    return a, fit_into(np.array(x, float), FITS.index(method), a, np.zeros((order + 2, len(x))))
