"""Matrix products on one frame's tokens, with factors rounded to bfloat16 and sums in float32.

A *word* holds two bfloat16 numbers that lie half a matrix apart. Where the processor has AVX-512 BF16, one
instruction multiplies sixteen pairs of words, which doubles the speed; elsewhere the same is spelt out.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils

from ssmlib._jit import FAST_MATH, inline
from ssmlib._types import Array
from ssmlib.filters.simd import WIDTH, Vector, from_bits, full, intrinsic, strip, to_bits, where

_UPPER, _HALF = 0xFFFF0000, 0x8000
compiled: Any = numba.njit(fastmath=FAST_MATH, error_model="numpy")


@intrinsic
def _dot_natively(_: Any, total: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = values[0].type
        halves = ir.VectorType(_BFloat(), 2 * WIDTH)
        kind = ir.FunctionType(floats, [floats, halves, halves])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512bf16.dpbf16ps.512")
        return builder.call(function, [values[0], *(builder.bitcast(words, halves) for words in values[1:])])

    return total(total, a, b), generate


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, flag = builder.inttoptr(values[0], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [pointer, flag(0), flag(2), flag(1)]
        )  # data, for reading, into the second cache
        return context.get_dummy_value()

    return numba.void(numba.int64), generate


class _BFloat(ir.HalfType):
    def __new__(cls) -> "_BFloat":
        return object.__new__(cls)

    def __str__(self) -> str:
        return "bfloat"


@inline
def _dot_plainly(total: Vector, a: Vector, b: Vector) -> Vector:
    return total + from_bits(a << 16) * from_bits(b << 16) + from_bits(a & _UPPER) * from_bits(b & _UPPER)


_config: Any = numba.config
_NATIVE = not _config.CPU_NAME and binding.get_host_cpu_features().get("avx512bf16")
_dot = _dot_natively if _NATIVE else _dot_plainly


@inline
def _word(first: Vector, second: Vector) -> Vector:
    return (to_bits(first) + _HALF) >> 16 | (to_bits(second) + _HALF) & _UPPER


@inline
def tile(rows: int, columns: int, dtype: Any = np.float32) -> Array:
    """Zeros that start on a cache line."""
    raw = np.zeros(rows * columns + WIDTH, dtype)
    start = WIDTH - np.int64(raw.ctypes.data) % 64 // 4
    return raw[start : start + rows * columns].reshape(rows, columns)


@compiled
def pair_columns(x: Array, words: Array) -> None:
    """For the left factor of a product: (rows, n) to (rows, n / 2)."""
    for j in range(0, words.shape[1], WIDTH):
        left, right, to = strip(x, 0, j), strip(x, 0, words.shape[1] + j), strip(words, 0, j)
        for i in range(len(x)):
            to[i] = _word(left[i], right[i])


@compiled
def pair_rows(x: Array, words: Array) -> None:
    """For the right factor: (n, columns) to (n / 2, columns). Its transpose is a left factor."""
    for i in range(len(words)):
        for j in range(0, x.shape[1], WIDTH):
            strip(words, i, j)[0] = _word(strip(x, i, j)[0], strip(x, len(words) + i, j)[0])


@compiled
def split_rows(words: Array, x: Array) -> None:
    """Undo `pair_rows`."""
    for i in range(len(words)):
        for j in range(0, x.shape[1], WIDTH):
            word = strip(words, i, j)[0]
            strip(x, i, j)[0], strip(x, len(words) + i, j)[0] = (
                from_bits(word << 16),
                from_bits(word & _UPPER),
            )


@compiled
def fill(out: Array, row: Array) -> None:
    """Every row of `out` becomes `row`, shape (1, columns)."""
    for i in range(len(out)):
        for j in range(0, out.shape[1], WIDTH):
            strip(out, i, j)[0] = strip(row, 0, j)[0]


@compiled
def copy(x: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(0, out.shape[1], WIDTH):
            strip(out, i, j)[0] = strip(x, i, j)[0]


@compiled
def rectify(x: Array, signs: Array, out: Array) -> None:
    """`x` where `signs` is positive, and zero elsewhere: a ReLU, or its gradient."""
    for i in range(len(out)):
        for j in range(0, out.shape[1], WIDTH):
            strip(out, i, j)[0] = where(strip(signs, i, j)[0] > 0.0, strip(x, i, j)[0], 0.0)


@compiled
def add_rows(x: Array, total: Array) -> None:
    for j in range(0, x.shape[1], WIDTH):
        column, running = strip(x, 0, j), strip(total, 0, j)[0]
        for i in range(len(x)):
            running += column[i]
        strip(total, 0, j)[0] = running


@inline
def _load(out: Array, i: int, j: int) -> tuple[Vector, ...]:
    rows = strip(out, i, j)
    return rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7]


@inline
def _store(out: Array, i: int, j: int, sums: tuple[Vector, ...]) -> None:
    rows = strip(out, i, j)
    rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7] = sums


@inline
def _step(sums: tuple[Vector, ...], a: Array, i: int, k: int, row: Vector) -> tuple[Vector, ...]:
    return (
        _dot(sums[0], full(a, a[i, k]), row),
        _dot(sums[1], full(a, a[i + 1, k]), row),
        _dot(sums[2], full(a, a[i + 2, k]), row),
        _dot(sums[3], full(a, a[i + 3, k]), row),
        _dot(sums[4], full(a, a[i + 4, k]), row),
        _dot(sums[5], full(a, a[i + 5, k]), row),
        _dot(sums[6], full(a, a[i + 6, k]), row),
        _dot(sums[7], full(a, a[i + 7, k]), row),
    )


@compiled
def add_product(a: Array, b: Array, out: Array, soon: Array) -> None:
    """`out += a @ b` for factors in words, in blocks of 8 by 32 that stay in registers.

    Memory is idle meanwhile, so the start of `soon`, which a later step needs, is fetched from it.
    """
    address = np.int64(soon.ctypes.data)
    last = address + soon.nbytes - 64
    for j in range(0, out.shape[1], 2 * WIDTH):
        left, right = strip(b, 0, j), strip(b, 0, j + WIDTH)
        for i in range(0, len(out), 8):
            first, second = _load(out, i, j), _load(out, i, j + WIDTH)
            for k in range(len(b)):
                _prefetch(min(address, last))
                address += 64
                first, second = _step(first, a, i, k, left[k]), _step(second, a, i, k, right[k])
            _store(out, i, j, first)
            _store(out, i, j + WIDTH, second)
