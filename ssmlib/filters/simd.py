"""Explicit vectors for numba, so that code written for one particle runs sixteen at once.

Inside a kernel, `rows = strip(array, row, column)` is a window on a C-contiguous 2-D array, and `rows[i]`
is the vector `array[row + i, column : column + WIDTH]`. Vectors take the usual arithmetic, with scalars
broadcast in the vector's own precision. LLVM maps them to whatever registers the processor has.
Nothing is bounds-checked: make the last axis `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ssmlib._jit import FAST_MATH
from ssmlib._types import Array

WIDTH = 16
_FLAGS = tuple(sorted(FAST_MATH))
_INDEX = ir.IntType(32)

# For annotations: these exist only in compiled code.
Vector = Any
Strip = Any
intrinsic: Callable[[Any], Any] = extending.intrinsic  # a caller leaves out an intrinsic's first argument


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


class _Of(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{type(self).__name__}({dtype})")


class _Vector(_Of):
    pass


class _Strip(_Of):
    pass


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


@register_model(_Strip)
class _StripModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Strip) -> None:
        super().__init__(manager, kind, [("start", types.CPointer(kind.dtype)), ("stride", types.intp)])


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    empty = ir.Constant(context.get_value_type(_Vector(dtype)), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, dtype), _INDEX(0))
    return _shuffle(builder, first, empty, [0] * WIDTH)


def _llvm(builder: Any, name: str, *values: Any, result: Any = None) -> Any:
    """Call the LLVM intrinsic `name`, whose last argument is a vector of floats."""
    vector = values[-1].type
    signature = ir.FunctionType(result or vector, [value.type for value in values])
    full_name = f"llvm.{name}.v{WIDTH}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, values, fastmath=_FLAGS)


def _define(function: Any, build: Callable[..., Any], mask: bool = False) -> None:
    """Teach numba `function(a, b)` for two vectors, or a vector and a scalar."""

    def vector_among(*kinds: Any) -> Any:
        vectors = {kind for kind in kinds if isinstance(kind, _Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def typer(a: Any, b: Any) -> Any:
        vector = vector_among(a, b)
        return _Vector(types.boolean) if vector and mask else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = vector_among(*signature.args).dtype
        a, b = (
            _broadcast(context, builder, *pair, dtype) for pair in zip(values, signature.args, strict=True)
        )
        return build(builder, a, b, isinstance(dtype, types.Float))

    type_callable(function)(lambda _: typer)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(lower)


def _instruction(for_floats: str, for_integers: str) -> Callable[..., Any]:
    def build(builder: Any, a: Any, b: Any, real: bool) -> Any:
        return (
            getattr(builder, for_floats)(a, b, flags=_FLAGS) if real else getattr(builder, for_integers)(a, b)
        )

    return build


def _comparison(sign: str, select: bool) -> Callable[..., Any]:
    def build(builder: Any, a: Any, b: Any, _: bool) -> Any:
        holds = builder.fcmp_ordered(sign, a, b)
        return builder.select(holds, a, b) if select else holds

    return build


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "xor": ("", "xor"),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "lshift": ("", "shl"),
    "rshift": ("", "lshr"),
}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, f"__{_prefix}{_name}__"), _instruction(*_instructions))
for _sign, _compare, _choose in (("<", operator.lt, min), (">", operator.gt, max)):
    _define(_compare, _comparison(_sign, select=False), mask=True)
    _define(_choose, _comparison(_sign, select=True))  # a NaN in the first argument gives the second


def _unary(function: Any, build: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: a if isinstance(a, _Vector) else None)
    lower_builtin(function, _Vector)(lambda _, builder, __, values: build(builder, values[0]))


_unary(operator.neg, lambda builder, a: builder.fneg(a))
_unary(abs, lambda builder, a: _llvm(builder, "fabs", a))


def _simple(result: Callable[[Any], Any], build: Callable[..., Any]) -> Any:
    """A function of one vector, from its result type and `build(builder, value, llvm_result_type)`."""

    def typer(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return build(builder, values[0], context.get_value_type(signature.return_type))

        return result(vector)(vector), generate

    return intrinsic(typer)


_FLOATS, _WORDS = _Vector(types.float32), _Vector(types.uint32)

sqrt = _simple(lambda v: v, lambda builder, a, _: _llvm(builder, "sqrt", a))
rint = _simple(lambda v: v, lambda builder, a, _: _llvm(builder, "rint", a))
total = _simple(
    lambda v: v.dtype, lambda builder, a, to: _llvm(builder, "vector.reduce.fadd", to(0), a, result=to)
)
largest = _simple(
    lambda v: v.dtype, lambda builder, a, to: _llvm(builder, "vector.reduce.fmax", a, result=to)
)
# float32 and 32-bit words: the same bits, or the same signed value
to_bits = _simple(lambda _: _WORDS, lambda builder, a, to: builder.bitcast(a, to))
from_bits = _simple(lambda _: _FLOATS, lambda builder, a, to: builder.bitcast(a, to))
to_integer = _simple(lambda _: _WORDS, lambda builder, a, to: builder.fptosi(a, to))
to_float = _simple(lambda _: _FLOATS, lambda builder, a, to: builder.sitofp(a, to))


@intrinsic
def full(_: Any, like: Any, value: Any) -> Any:
    """A vector of `value`, in the precision of an array, strip or vector."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _broadcast(context, builder, values[1], value, like.dtype)

    return _Vector(like.dtype)(like, value), generate


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose element by element. `no` may be a scalar."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(values[0], values[1], _broadcast(context, builder, values[2], no, yes.dtype))

    return yes(mask, yes, no), generate


@intrinsic
def shift_in(_: Any, first: Any, vector: Any) -> Any:
    """`[first, *vector[:-1]]`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        front = _broadcast(context, builder, values[0], first, vector.dtype)
        return _shuffle(builder, values[1], front, [WIDTH, *range(WIDTH - 1)])

    return vector(first, vector), generate


def _make_strip(context: Any, builder: Any, kind: Any, base: Any, stride: Any, row: Any, column: Any) -> Any:
    made = cgutils.create_struct_proxy(kind)(context, builder)
    made.start, made.stride = builder.gep(base, [builder.add(builder.mul(row, stride), column)]), stride
    return made._getvalue()


@intrinsic
def strip(_: Any, array: Any, row: Any, column: Any) -> Any:
    """The window on `array` whose vector 0 starts at `array[row, column]`."""
    if array.ndim != 2 or array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        stride = builder.extract_value(source.shape, 1)
        return _make_strip(context, builder, signature.return_type, source.data, stride, *values[1:])

    return _Strip(array.dtype)(array, types.intp, types.intp), generate


@intrinsic
def narrow(_: Any, array: Any) -> Any:
    """`strip(array, 0, 0)` for an array one vector wide. Knowing the stride saves a quarter of the time."""
    if array.ndim != 2 or array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        stride, zero = (context.get_constant(types.intp, value) for value in (WIDTH, 0))
        return _make_strip(context, builder, signature.return_type, source.data, stride, zero, zero)

    return _Strip(array.dtype)(array), generate


@intrinsic
def below(_: Any, rows: Any, row: Any) -> Any:
    """The strip that starts `row` rows further down."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        source = cgutils.create_struct_proxy(rows)(context, builder, values[0])
        return _make_strip(context, builder, rows, source.start, source.stride, values[1], values[1].type(0))

    return rows(rows, types.intp), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows = cgutils.create_struct_proxy(signature.args[0])(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    vector = context.get_value_type(_Vector(signature.args[0].dtype))
    return builder.bitcast(builder.gep(rows.start, [builder.mul(row, rows.stride)]), vector.as_pointer())


type_callable(operator.getitem)(lambda _: lambda s, i: _Vector(s.dtype) if isinstance(s, _Strip) else None)
type_callable(operator.setitem)(lambda _: lambda s, i, v: types.none if isinstance(s, _Strip) else None)


@lower_builtin(operator.getitem, _Strip, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=4)


@lower_builtin(operator.setitem, _Strip, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = _broadcast(context, builder, values[2], signature.args[2], signature.args[0].dtype)
    builder.store(vector, _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()
