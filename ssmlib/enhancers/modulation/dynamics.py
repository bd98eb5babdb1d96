"""How a bin's log-power moves: an AR(2) model with a mean, fitted to each modulation frame."""

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.filters.simd import WIDTH, full, strip

RIDGE = 1e-3
LARGEST_POLE = 0.99


def fit(log_power: Array, length: int, least_variance: float = 0.05) -> Array:
    """Fit x_t = a₁ x_{t−1} + a₂ x_{t−2} + c + w_t to every run of `length` frames, by the covariance method.

    `log_power` is (frames, bins), with whole vectors of bins. The result is (frames − length + 1, 4, bins):
    a₁, a₂, c and the variance of w. The model's mean is c / (1 − a₁ − a₂).
    """
    models = np.empty((len(log_power) - length + 1, 4, log_power.shape[1]), np.float32)
    log_power = np.ascontiguousarray(log_power, np.float32)
    _fit(log_power, length, float(least_variance), models.reshape(-1, log_power.shape[1]))
    return models


@tight_kernel
def _fit(log_power: Array, length: int, least_variance: float, models: Array) -> None:
    equations = length - 2
    for t in range(len(models) // 4):
        for column in range(0, models.shape[1], WIDTH):
            x, model = strip(log_power, t, column), strip(models, 4 * t, column)
            m0 = m1 = m2 = r00 = r01 = r02 = r11 = r12 = r22 = full(x, 0)
            for i in range(2, length):
                m0, m1, m2 = m0 + x[i], m1 + x[i - 1], m2 + x[i - 2]
            m0, m1, m2 = m0 / equations, m1 / equations, m2 / equations
            for i in range(2, length):
                x0, x1, x2 = x[i] - m0, x[i - 1] - m1, x[i - 2] - m2
                r00, r01, r02 = r00 + x0 * x0, r01 + x0 * x1, r02 + x0 * x2
                r11, r12, r22 = r11 + x1 * x1, r12 + x1 * x2, r22 + x2 * x2

            d11, d22 = r11 + RIDGE * (1 + r11), r22 + RIDGE * (1 + r22)
            inverse = 1 / (d11 * d22 - r12 * r12)
            a1, a2 = (r01 * d22 - r02 * r12) * inverse, (r02 * d11 - r01 * r12) * inverse
            a2 = min(max(a2, -(LARGEST_POLE**2)), LARGEST_POLE**2)  # into the triangle of stability
            bound = LARGEST_POLE - a2 / LARGEST_POLE
            a1 = min(max(a1, -bound), bound)

            error = r00 - 2 * (a1 * r01 + a2 * r02) + a1 * a1 * r11 + 2 * a1 * a2 * r12 + a2 * a2 * r22
            model[0], model[1], model[2] = a1, a2, m0 - a1 * m1 - a2 * m2
            model[3] = max(error / equations, least_variance)
