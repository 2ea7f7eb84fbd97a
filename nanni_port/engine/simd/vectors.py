"""The processor's widest vector of floats, as a value that numba code can compute with."""

import math
import operator
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from nanni_port.engine.jit import jit, target_features

_FEATURES = target_features()
# The floats in a register, and the number of registers.
LANES, REGISTERS = (
    (16, 32) if "+avx512f" in _FEATURES else (8, 16) if "+avx" in _FEATURES else (4, 32)
)

LINE = 16  # floats in a cache line. Channels are padded to whole lines on every processor

FLOAT, INDEX = ir.FloatType(), ir.IntType(64)
VECTOR = ir.VectorType(FLOAT, LANES)

# Kernels cannot make arrays. They count no references, as each count would wait for every store.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
kernel = jit(**_OPTIONS)
# Only kernels can call a helper, and it compiles in a fraction of the time.
helper = njit(no_cpython_wrapper=True, **_OPTIONS)
inlined = njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)

_this_thread = threading.local()


class _Vector(types.Type):
    """numba's name for `VECTOR`."""


_vector = _Vector("vector")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def address(array: np.ndarray) -> int:
    """Where ``array`` starts in memory, counted in floats."""
    if array.dtype not in (np.float32, np.float64) or not array.flags.c_contiguous:
        raise TypeError("The kernels take contiguous arrays of floats.")
    return array.ctypes.data // 4


def whole_lines(floats: int) -> int:
    """``floats`` rounded up to a multiple of `LINE`."""
    return floats + -floats % LINE


def scratch(name: str, *shape: int) -> np.ndarray:
    """This thread's buffer of that name. Fresh memory would cost a page fault for every page."""
    buffers, size = vars(_this_thread), math.prod(shape)
    if name not in buffers or len(buffers[name]) < size:
        buffers[name] = aligned(size)
    return buffers[name][:size].reshape(shape)


def aligned(*shape: int) -> np.ndarray:
    """An empty array in which no vector straddles two cache lines."""
    memory = np.empty(math.prod(shape) + LINE, np.float32)
    return memory[-address(memory) % LINE :][: math.prod(shape)].reshape(shape)


def zeros(*shape: int) -> np.ndarray:
    """`aligned`, filled with zeros."""
    array = aligned(*shape)
    array.fill(0)
    return array


# Building blocks for the functions that emit LLVM code.


def emit_pointer(builder: Any, at: Any, kind: Any = VECTOR) -> Any:
    return builder.inttoptr(builder.shl(at, INDEX(2)), kind.as_pointer())


def emit_splat(builder: Any, number: Any, kind: Any = VECTOR) -> Any:
    single = builder.insert_element(kind(ir.Undefined), number, INDEX(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), kind.count)(None))


def emit_call(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's functions from vectors to a vector of the same type."""
    kind = vectors[0].type
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once on any processor with FMA. Nothing else may be fused."""
    return emit_call(builder, "fmuladd", a, b, c)


def _body(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, args: emit(builder, *args)


# The vector operations that kernels call.


@intrinsic
def load(typing: Any, at: Any) -> Any:
    return _vector(types.int64), _body(lambda b, at: b.load(emit_pointer(b, at), align=4))


@intrinsic
def store(typing: Any, at: Any, value: Any) -> Any:
    def emit(builder: Any, at: Any, value: Any) -> None:
        builder.store(value, emit_pointer(builder, at), align=4)

    return types.void(types.int64, _vector), _body(emit)


@intrinsic
def move(typing: Any, source: Any, target: Any) -> Any:
    """Copy one float."""

    def emit(builder: Any, *places: Any) -> None:
        source, target = (emit_pointer(builder, at, FLOAT) for at in places)
        builder.store(builder.load(source), target)

    return types.void(types.int64, types.int64), _body(emit)


@intrinsic
def store_integers(typing: Any, at: Any, value: Any) -> Any:
    """Store whole numbers as int32."""

    def emit(builder: Any, at: Any, value: Any) -> None:
        kind = ir.VectorType(ir.IntType(32), LANES)
        builder.store(builder.fptosi(value, kind), emit_pointer(builder, at, kind), align=4)

    return types.void(types.int64, _vector), _body(emit)


@intrinsic
def prefetch(typing: Any, at: Any) -> Any:
    """Start to bring a line into the second-level cache. Any address is safe."""

    def emit(builder: Any, at: Any) -> None:
        pointer, word = emit_pointer(builder, at, ir.IntType(8)), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [pointer, word(0), word(2), word(1)])

    return types.void(types.int64), _body(emit)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _vector(types.float32), _body(emit_splat)


@intrinsic
def load_splat(typing: Any, at: Any) -> Any:
    emit = _body(lambda b, at: emit_splat(b, b.load(emit_pointer(b, at, FLOAT))))
    return _vector(types.int64), emit


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return _vector(a, b, c), _body(emit_multiply_add)


@intrinsic
def if_above(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, ``then if a > b else otherwise``."""
    emit = _body(lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered(">", a, b), x, y))
    return _vector(a, b, then, otherwise), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return _vector(a, b), _body(lambda builder, a, b: getattr(builder, instruction)(a, b))

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
