"""Filters whose belief is one Gaussian. Each step returns the new belief and ln p(z | the earlier z)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ssmlib._types import Array
from ssmlib.filters.textbook.models import Linear, Model, times


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array


def log_density(error: Array, covariance: Array) -> Array:
    """ln N(error; 0, covariance)."""
    distance = np.sum(error * times(np.linalg.inv(covariance), error), axis=-1)
    return -0.5 * (distance + np.linalg.slogdet(2 * np.pi * covariance)[1])


def condition(state: Gaussian, measurement: Gaussian, cross: Array, z: Array) -> tuple[Gaussian, Array]:
    """The state once z is seen, if the two were jointly Gaussian with this cross-covariance."""
    innovation = z - measurement.mean
    gain = cross @ np.linalg.inv(measurement.covariance)
    mean = state.mean + times(gain, innovation)
    covariance = state.covariance - gain @ cross.mT
    symmetric = (covariance + covariance.mT) / 2  # or rounding errors pile up
    return Gaussian(mean, symmetric), log_density(innovation, measurement.covariance)


def kalman_step(belief: Gaussian, z: Array, model: Linear) -> tuple[Gaussian, Array]:
    """Algorithm 1."""
    A, G, C, H = model.A, model.G, model.C, model.H
    x, P = model.f(belief.mean), A @ belief.covariance @ A.mT + G @ G.mT
    y, T = model.h(x), C @ P @ C.mT + H @ H.mT
    return condition(Gaussian(x, P), Gaussian(y, T), P @ C.mT, z)


def extended_step(
    belief: Gaussian, z: Array, model: Model, df: Callable[[Array], Array], dh: Callable[[Array], Array]
) -> tuple[Gaussian, Array]:
    """Algorithm 2: the Kalman step on the tangents of f and h, whose Jacobians are df and dh."""
    predicted = model.f(belief.mean)
    A, C = df(belief.mean), dh(predicted)
    offsets = predicted - A @ belief.mean, model.h(predicted) - C @ predicted
    return kalman_step(belief, z, Linear(A, model.G, C, model.H, *offsets))


def sigma_points(belief: Gaussian, alpha: float = 1, beta: float = 2, kappa: float = 0) -> tuple[Array, ...]:
    """2n + 1 points with the belief's mean and covariance, and their weights for each of the two."""
    n = len(belief.mean)
    spread = alpha**2 * (n + kappa)
    steps = np.linalg.cholesky(spread * belief.covariance).T
    mean_weights = np.array([1 - n / spread] + [0.5 / spread] * 2 * n)
    covariance_weights = mean_weights + np.eye(2 * n + 1)[0] * (1 - alpha**2 + beta)
    return belief.mean + np.vstack([np.zeros(n), steps, -steps]), mean_weights, covariance_weights


def unscented_step(belief: Gaussian, z: Array, model: Model, *tuning: float) -> tuple[Gaussian, Array]:
    """Algorithm 3: sigma points of (x, w, v) pass through f and h. `tuning` goes to `sigma_points`."""
    n, n_w, n_v = len(belief.mean), model.G.shape[1], model.H.shape[1]
    covariance = np.eye(n + n_w + n_v)
    covariance[:n, :n] = belief.covariance
    augmented = Gaussian(np.pad(belief.mean, (0, n_w + n_v)), covariance)
    points, mean_weights, weights = sigma_points(augmented, *tuning)
    previous, w, v = np.split(points, [n, n + n_w], axis=1)

    states = model.f(previous) + times(model.G, w)
    outputs = model.h(states) + times(model.H, v)
    x, y = mean_weights @ states, mean_weights @ outputs
    dx, dy = (states - x).T, (outputs - y).T
    return condition(
        Gaussian(x, weights * dx @ dx.T), Gaussian(y, weights * dy @ dy.T), weights * dx @ dy.T, z
    )
