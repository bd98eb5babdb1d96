"""The cloud that every particle filter here is made of: weights, averages and resampling.

A particle is `fields` float32 numbers. Sixteen particles make a pack, whose fields are the rows of one
strip, so a pack stays in cache and each operation serves all sixteen.
"""

from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline
from ssmlib._types import Array
from ssmlib.filters.elementary import exp, log
from ssmlib.filters.random import generators, uniform
from ssmlib.filters.simd import (
    WIDTH,
    Strip,
    Vector,
    aligned_zeros,
    below,
    full,
    largest,
    narrow,
    padded,
    total,
    where,
)

IMPOSSIBLE = -1e30  # the log-weight of the places that only fill up the last pack


class Cloud(NamedTuple):
    """The particles of every lane."""

    size: int
    packs: int
    fields: int
    particles: Array  # (lanes, packs × fields, WIDTH)
    log_weights: Array  # (lanes, packs, WIDTH)
    generator: Array  # one a lane, so that no lane depends on another or on the block size
    weights: Array  # (packs, WIDTH): the current lane's, set by `normalise`
    moves: Array  # (2, size): scratch for `resample`

    @classmethod
    def of(cls, lanes: int, size: int, fields: int, rng: np.random.Generator) -> "Cloud":
        packs = padded(size) // WIDTH
        log_weights = aligned_zeros((lanes, packs, WIDTH), np.float32)
        log_weights.reshape(lanes, -1)[:, size:] = IMPOSSIBLE
        particles = aligned_zeros((lanes, packs * fields, WIDTH), np.float32)
        weights, moves = aligned_zeros((packs, WIDTH), np.float32), np.zeros((2, size + 1), np.int64)
        return cls(size, packs, fields, particles, log_weights, generators(lanes, rng), weights, moves)

    def by_field(self) -> Array:
        """A view, shape (lanes, packs, WIDTH, fields)."""
        return self.particles.reshape(-1, self.packs, self.fields, WIDTH).swapaxes(2, 3)


@inline
def pack(cloud: Cloud, lane: int, index: int) -> Strip:
    return below(narrow(cloud.particles[lane]), index * cloud.fields)


@inline
def log_likelihood(innovation: Vector, variance: Vector, unit: float) -> Vector:
    """ln N(innovation; 0, variance) + ½ ln(2π unit). A variance for `unit` makes it level-free."""
    return max(-0.5 * (log(variance * (1 / unit)) + innovation / variance * innovation), IMPOSSIBLE)


@inline
def reweight(cloud: Cloud, lane: int, index: int, log_factor: Vector) -> None:
    narrow(cloud.log_weights[lane])[index] += log_factor


@inline
def normalise(cloud: Cloud, lane: int) -> float:
    """Turn the lane's log-weights into `cloud.weights`, and return the effective sample size."""
    logs, weights = narrow(cloud.log_weights[lane]), narrow(cloud.weights)
    best = logs[0]
    for p in range(1, cloud.packs):
        best = max(best, logs[p])
    peak = largest(best)
    mass = square = full(logs, 0)
    for p in range(cloud.packs):  # §A.8's second alternative: the best particle has weight 1
        logs[p] -= peak
        weights[p] = where(logs[p] > -30, exp(logs[p]), 0)
        mass, square = mass + weights[p], square + weights[p] * weights[p]
    scale = 1 / total(mass)
    for p in range(cloud.packs):
        weights[p] *= scale
    return 1 / (total(square) * scale**2)


@inline
def weighted(cloud: Cloud, index: int, values: Vector) -> Vector:
    """A pack's share of a weighted mean. A particle with no weight adds nothing, even if it has diverged."""
    weights = narrow(cloud.weights)[index]
    return where(weights > 0, weights * values, 0)


@inline
def average(cloud: Cloud, lane: int, field: int) -> float:
    result = full(cloud.weights, 0)
    for p in range(cloud.packs):
        result += weighted(cloud, p, pack(cloud, lane, p)[field])
    return total(result)


@inline
def scatter(cloud: Cloud, lane: int, field: int, mean: float) -> float:
    """The weighted variance of a field about `mean`."""
    result = full(cloud.weights, 0)
    for p in range(cloud.packs):
        offset = pack(cloud, lane, p)[field] - mean
        result += weighted(cloud, p, offset * offset)
    return total(result)


@inline
def equalise(cloud: Cloud, lane: int) -> None:
    """Give every particle the same weight."""
    for i in range(cloud.packs * WIDTH):
        cloud.log_weights[lane, i // WIDTH, i % WIDTH] = 0 if i < cloud.size else IMPOSSIBLE


@inline
def resample(cloud: Cloud, lane: int) -> None:
    """Systematic resampling in place: survivors stay put, and their extra copies replace the dead."""
    dead, parents, size = cloud.moves[0], cloud.moves[1], cloud.size
    position = total(uniform(cloud.generator[lane])) % 1.0
    placed = deaths = births = 0
    for i in range(size):
        position += size * cloud.weights[i // WIDTH, i % WIDTH]
        copies = min(int(position), size) - placed
        placed += copies
        dead[deaths] = i
        deaths += copies == 0
        for _ in range(copies - 1):
            parents[births] = i
            births += 1
        cloud.log_weights[lane, i // WIDTH, i % WIDTH] = 0
    particles = cloud.particles[lane]
    for move in range(births):
        child, parent = dead[move], parents[move]
        target, source = (
            particles[child // WIDTH * cloud.fields :],
            particles[parent // WIDTH * cloud.fields :],
        )
        for field in range(cloud.fields):
            target[field, child % WIDTH] = source[field, parent % WIDTH]
