"""Random numbers drawn inside a kernel, sixteen independent streams at a time."""

import math

import numpy as np

from ssmlib._jit import inline
from ssmlib._types import Array
from ssmlib.filters.elementary import log
from ssmlib.filters.simd import WIDTH, Strip, Vector, aligned_zeros, sqrt, strip, to_float


def generators(count: int, rng: np.random.Generator) -> Array:
    """The states of `count` generators, shape (count, 4, WIDTH)."""
    states = aligned_zeros((count, 4, WIDTH), np.uint32)
    states[:] = rng.integers(1, 2**32, states.shape, dtype=np.uint32)
    return states


@inline
def uniform(generator: Array) -> Vector:
    """float32 in (0, 1), from Blackman and Vigna's xoshiro128+."""
    s = strip(generator, 0, 0)
    a, b, c, d = s[0], s[1], s[2], s[3]
    word = a + d
    c, d = c ^ a, d ^ b
    s[0], s[1], s[2], s[3] = a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21)
    return to_float((word >> 8) | 1) * 2.0**-24


@inline
def normals(generator: Array, out: Strip, count: int) -> None:
    """Fill `count` rows, rounded up to an even number, with standard normal draws (Box and Muller)."""
    for i in range(0, count, 2):
        radius = sqrt(-2 * log(uniform(generator)))
        half = math.pi * (uniform(generator) - 0.5)  # half the angle keeps the series short
        v = half * half
        sin = half * (1 + v * (-1 / 6 + v * (1 / 120 + v * (-1 / 5040 + v * (1 / 362880)))))
        cos = 1 + v * (-1 / 2 + v * (1 / 24 + v * (-1 / 720 + v * (1 / 40320))))
        out[i], out[i + 1] = radius * (1 - 2 * sin * sin), radius * 2 * sin * cos
