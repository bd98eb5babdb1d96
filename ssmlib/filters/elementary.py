"""exp, log and tanh for vectors, as polynomials, since a call into libm would undo the vectorisation."""

import math

from ssmlib._jit import inline
from ssmlib.filters.simd import Vector, from_bits, rint, to_bits, to_float, to_integer

_LN2 = math.log(2)
_ROOT_HALF = 0x3F3504F3  # the bits of float32 √½


@inline
def exp(x: Vector) -> Vector:
    """float32. Relative error under 1e-5; arguments are clamped to ±87."""
    octaves = min(max(x, -87.0), 87.0) * (1 / _LN2)
    whole = rint(octaves)
    r = (octaves - whole) * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * from_bits((to_integer(whole) + 127) << 23)


@inline
def log(x: Vector) -> Vector:
    """float32, for x > 0. Error under 1e-6 of max(1, |log x|)."""
    bits = to_bits(x)
    exponent = (bits - _ROOT_HALF) & 0xFF800000
    mantissa = from_bits(bits - exponent)  # between √½ and √2
    u = (mantissa - 1) / (mantissa + 1)
    v = u * u
    return to_float(exponent) * (_LN2 / 2**23) + u * (2 + v * (2 / 3 + v * (2 / 5 + v * (2 / 7))))


@inline
def tanh(x: Vector) -> Vector:
    """Vectors or scalars of any precision: Lambert's continued fraction. Error under 1e-5."""
    x = min(max(x, -6.29), 6.29)
    v = x * x
    above = 34459425 + v * (4729725 + v * (135135 + v * (990 + v)))
    return x * above / (34459425 + v * (16216200 + v * (945945 + v * (13860 + v * 45))))
