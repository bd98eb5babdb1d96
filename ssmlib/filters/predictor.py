"""The speech models of §3.1.2, and the two ways of making them look linear to a Kalman filter.

A model predicts x(k) from a point [θ, x(k−1), …, x(k−M)]. For a network (eq. 4), θ is each neuron's M
weights, then the output weights c unless there is one neuron, then the biases d if any. For a linear model
θ holds AR or reflection coefficients.
"""

import math
from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline
from ssmlib._types import Array
from ssmlib.dsp.ar import raise_order
from ssmlib.filters.dense import cholesky
from ssmlib.filters.elementary import tanh
from ssmlib.filters.simd import WIDTH, Strip, Vector, aligned_zeros, below, full, narrow, padded, strip

REFLECTION_BOUND = 0.999
NETWORK_RMS = 0.05  # tanh is not scale-free, so a network sees the noisy signal at this level
LEVEL_MEMORY = 8192  # samples


class Model(NamedTuple):
    """The shape of a speech model."""

    order: int
    neurons: int  # 0 for a linear model on reflection coefficients
    outputs: int  # where c starts
    biases: int  # where d starts
    size: int  # of θ
    squash: bool  # False puts the identity in place of tanh

    @classmethod
    def of(cls, order: int, neurons: int, bias: bool = False, squash: bool = True) -> "Model":
        outputs = order * max(neurons, 1)
        biases = outputs + (neurons if neurons > 1 else 0)
        return cls(order, neurons, outputs, biases, biases + neurons * bias, squash)

    def initial(self, rng: np.random.Generator, *copies: int) -> Array:
        """A starting θ. Neurons that start alike would stay alike, so their weights start at random."""
        theta = np.zeros((*copies, self.size))
        if self.neurons > 1:
            theta[..., : self.outputs] = 0.05 * rng.standard_normal((*copies, self.outputs))
            theta[..., self.outputs : self.biases] = self.neurons**-0.5
        return theta


@inline
def follow_level(level: Array, z: float, r: float) -> float:
    """Update `level`, [mean power, samples seen], and return the factor from network units to samples."""
    level[1] = min(level[1] + 1, LEVEL_MEMORY)
    level[0] += (z * z - level[0]) / level[1]
    return math.sqrt(max(level[0], r)) / NETWORK_RMS


@inline
def neuron(model: Model, p: int, theta: Strip, x: Strip, scale: float) -> Vector:
    """The output of neuron p, in network units."""
    weights, drive = below(theta, p * model.order), full(x, 0)
    for m in range(model.order):
        drive += weights[m] * x[m]
    drive *= 1 / scale
    if model.size > model.biases:
        drive += theta[model.biases + p]
    return tanh(drive) if model.squash else drive


@inline
def network(model: Model, theta: Strip, x: Strip, scale: float) -> Vector:
    """Eq. 4 without its excitation."""
    result = full(x, 0)
    for p in range(model.neurons):
        output = neuron(model, p, theta, x, scale)
        result += output * theta[model.outputs + p] if model.neurons > 1 else output
    return result * scale


@inline
def gradient(model: Model, theta: Array, x: Array, scale: float, by_theta: Array, by_x: Array) -> float:
    """The extended filter's view of a network without biases: its value, and its slopes in θ and in x."""
    value = 0.0
    for m in range(model.order):
        by_x[m] = 0.0
    for p in range(model.neurons):
        first, drive = p * model.order, 0.0
        for m in range(model.order):
            drive += theta[first + m] * x[m]
        output, steepness, c = drive, 1.0, 1.0
        if model.squash:
            bent = tanh(drive / scale)
            output, steepness = scale * bent, 1 - bent * bent
        if model.neurons > 1:
            c, by_theta[model.outputs + p] = theta[model.outputs + p], output
        value += c * output
        for m in range(model.order):
            by_theta[first + m] = c * steepness * x[m]
            by_x[m] += c * steepness * theta[first + m]
    return value


class Scratch(NamedTuple):
    """What `unscented` works in."""

    upper: Array
    points: Array
    values: Array

    @classmethod
    def of(cls, model: Model) -> "Scratch":
        size = model.size + model.order
        return cls(
            aligned_zeros((size, padded(size + 1))),
            aligned_zeros((size + model.order, WIDTH)),
            aligned_zeros((2, padded(size + 1))),
        )


@inline
def _evaluate(model: Model, points: Array, scale: float) -> Vector:
    theta, x = narrow(points), below(narrow(points), model.size)
    if model.neurons:
        return network(model, theta, x, scale)
    a, result = below(x, model.order), full(x, 0)
    for m in range(model.order):
        raise_order(a, m, min(max(theta[m], -REFLECTION_BOUND), REFLECTION_BOUND))
    for m in range(model.order):
        result += a[m] * x[m]
    return result


@inline
def unscented(
    model: Model, point: Array, first: int, count: int, cov: Array, scale: float, work: Scratch, slope: Array
) -> tuple:
    """The unscented filter's view of a model: the line that best fits it at the sigma points.

    Elements `first` to `first + count` of `point` are uncertain, with covariance `cov`. Returns the mean
    prediction and the variance that the line leaves unexplained. A Kalman step with these and `slope` is
    Algorithm 3, with α = 1, β = 2 and κ = 0.
    """
    upper, points, values = work
    cholesky(cov, count, upper)
    reach, rows = math.sqrt(count), narrow(points)
    for c in range(0, count + 1, WIDTH):  # sigma point `count` has no offset: it is the centre
        for j in range(model.size + model.order):
            rows[j] = point[j]
        for i in range(c, min(c + WIDTH, count)):
            for j in range(i, count):
                points[first + j, i - c] += reach * upper[i, j]
        for side in range(2):
            strip(values, 0, c)[side] = _evaluate(model, points, scale)
            for j in range(first, first + count):
                rows[j] = 2 * point[j] - rows[j]

    mean = 0.0
    for i in range(count):
        mean += (values[0, i] + values[1, i]) / (2 * count)
    unexplained = 2 * (values[0, count] - mean) ** 2
    for i in range(count - 1, -1, -1):  # solve U slope = the central differences
        unexplained += ((values[0, i] + values[1, i]) / 2 - mean) ** 2 / count
        rise = (values[0, i] - values[1, i]) / (2 * reach)
        for j in range(i + 1, count):
            rise -= upper[i, j] * slope[j]
        slope[i] = rise / upper[i, i] if upper[i, i] > 0 else 0.0
    return mean, unexplained
