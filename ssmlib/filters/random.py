"""Random numbers drawn inside a kernel, sixteen independent streams at a time."""

import math

import numpy as np

from ssmlib._jit import inline
from ssmlib._types import Array
from ssmlib.filters.elementary import log
from ssmlib.filters.simd import WIDTH, Strip, Vector, aligned_zeros, narrow, sqrt, to_float


def generators(count: int, rng: np.random.Generator) -> Array:
    """The states of `count` generators, shape (count, 4, WIDTH)."""
    states = aligned_zeros((count, 4, WIDTH), np.uint32)
    states[:] = rng.integers(1, 2**32, states.shape, dtype=np.uint32)
    return states


@inline
def _step(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple:
    """Blackman and Vigna's xoshiro128+: float32 in (0, 1), and the next state."""
    draw = to_float(((a + d) >> 8) | 1) * 2.0**-24
    c, d = c ^ a, d ^ b
    return draw, a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21)


@inline
def uniform(generator: Array) -> Vector:
    s = narrow(generator)
    draw, s[0], s[1], s[2], s[3] = _step(s[0], s[1], s[2], s[3])
    return draw


@inline
def normals(generator: Array, out: Strip, count: int) -> None:
    """Fill `count` rows, rounded up to an even number, with standard normal draws (Box and Muller)."""
    s = narrow(generator)
    a, b, c, d = s[0], s[1], s[2], s[3]
    for i in range(count + count % 2):
        out[i], a, b, c, d = _step(a, b, c, d)
    s[0], s[1], s[2], s[3] = a, b, c, d
    for i in range(0, count, 2):
        out[i] = sqrt(-2 * log(out[i]))
    for i in range(0, count, 2):
        radius, half = out[i], math.pi * (out[i + 1] - 0.5)  # half the angle keeps the series short
        v = half * half
        sin = half * (1 + v * (-1 / 6 + v * (1 / 120 + v * (-1 / 5040 + v * (1 / 362880)))))
        cos = 1 + v * (-1 / 2 + v * (1 / 24 + v * (-1 / 720 + v * (1 / 40320))))
        out[i], out[i + 1] = radius * (1 - 2 * sin * sin), radius * 2 * sin * cos
