"""Discrete Fourier transforms of a few small sizes, each written out as straight-line code."""

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nanni_port.engine.simd.vectors import (
    FLOAT,
    INDEX,
    LANES,
    VECTOR,
    emit_multiply_add,
    emit_pointer,
    helper,
)

SIZES = (10, 12, 14, 16, 20, 24, 28, 32)

Complex = tuple[Any, Any]  # the real and imaginary vectors, as LLVM values


class _FftEmitter:
    """Cooley and Tukey's recursion, run once while the code is generated."""

    def __init__(self, builder: Any) -> None:
        self.negative, self.add, self.subtract = builder.fneg, builder.fadd, builder.fsub
        self.multiply, self.multiply_add = builder.fmul, partial(emit_multiply_add, builder)

    def transform(self, z: Sequence[Callable[[], Complex]]) -> Iterator[tuple[int, Complex]]:
        """Each frequency with its value, as soon as that is known. Calling ``z[i]`` gives point i.

        Loading late and storing early halves the time: far fewer values spill from the registers.
        """
        n = len(z)
        radix = next(p for p in (4, 2, 3, 5, 7) if n % p == 0 and (p, n) != (4, 4))
        rest = n // radix
        if rest == 1:
            yield from enumerate(self._prime([point() for point in z]))
        elif math.gcd(radix, rest) == 1:  # in Good and Thomas's order, nothing needs rotating
            parts = [dict(self.transform([*z[i:], *z[:i]][::radix])) for i in range(0, n, rest)]
            for k in range(rest):
                frequency = {f % radix: f for f in range(k, n, rest)}
                for j, value in self.transform([partial(p.__getitem__, k) for p in parts]):
                    yield frequency[j], value
        else:
            parts = [dict(self.transform(z[i::radix])) for i in range(radix)]
            for k in range(rest):
                column = [partial(self._rotated, parts[i][k], i * k / n) for i in range(radix)]
                for j, value in self.transform(column):
                    yield j * rest + k, value

    def _prime(self, z: list[Complex]) -> list[Complex]:
        n, half = len(z), range(1, len(z) // 2 + 1)
        if n == 2:
            return [self._plus(*z), self._minus(*z)]
        sums = [self._plus(z[j], z[-j]) for j in half]
        differences = [self._minus(z[j], z[-j]) for j in half]
        result = [self._weighted_sum(z[0], sums, [1.0] * len(half))] * n
        for k in half:
            turns = [cmath.exp(2j * cmath.pi * j * k / n) for j in half]
            even = self._weighted_sum(z[0], sums, [turn.real for turn in turns])
            odd = self._rotated(
                self._weighted_sum(None, differences, [turn.imag for turn in turns]), 0.25
            )
            result[k], result[-k] = self._plus(even, odd), self._minus(even, odd)
        return result

    def _rotated(self, z: Complex, turns: float) -> Complex:
        """z·exp(−2πi·turns). Quarter turns need no product."""
        if turns == 0:
            return z
        if 4 * turns % 1 == 0:
            return self._rotated((z[1], self.negative(z[0])), turns - 0.25)
        w = cmath.exp(2j * cmath.pi * turns)
        return self._weighted_sum(None, [z, self._rotated(z, 0.25)], [w.real, w.imag])

    def _weighted_sum(
        self, total: Complex | None, terms: list[Complex], factors: list[float]
    ) -> Complex:
        for (re, im), factor in zip(terms, factors, strict=True):
            w = VECTOR(factor)
            if total is None:
                total = self.multiply(re, w), self.multiply(im, w)
            else:
                total = self.multiply_add(re, w, total[0]), self.multiply_add(im, w, total[1])
        assert total
        return total

    def _plus(self, a: Complex, b: Complex) -> Complex:
        return self.add(a[0], b[0]), self.add(a[1], b[1])

    def _minus(self, a: Complex, b: Complex) -> Complex:
        return self.subtract(a[0], b[0]), self.subtract(a[1], b[1])


def _emit_function(module: Any, n: int) -> Any:
    """The transform of ``n`` points. Inlined, its addresses would crowd the caller's registers."""
    signature = ir.FunctionType(ir.VoidType(), [INDEX] * 3)
    function = cgutils.get_or_insert_function(module, signature, f"nanni_fourier_{n}")
    function.linkage = "internal"
    function.attributes.add("noinline")
    function.attributes.alignstack = 64
    b = ir.IRBuilder(function.append_basic_block())
    real, imaginary, step = function.args

    def pointers(i: int) -> list[Any]:
        starts = (emit_pointer(b, part, FLOAT) for part in (real, imaginary))
        places = (b.gep(start, [b.mul(step, INDEX(i))]) for start in starts)
        return [b.bitcast(place, VECTOR.as_pointer()) for place in places]

    def load(i: int) -> Complex:
        re, im = (b.load(pointer, align=4) for pointer in pointers(i))
        return re, im

    for i, value in _FftEmitter(b).transform([partial(load, i) for i in range(n)]):
        for part, pointer in zip(value, pointers(i), strict=True):
            b.store(part, pointer, align=4)
    b.ret_void()
    return function


@intrinsic
def _transform(typing: Any, size: Any, real: Any, imaginary: Any, step: Any) -> Any:
    def emit(context: Any, b: Any, signature: Any, args: Any) -> None:
        done = b.append_basic_block()
        cases = b.switch(args[0], done)
        for n in SIZES:
            b.position_at_end(block := b.append_basic_block())
            cases.add_case(INDEX(n), block)
            b.call(_emit_function(b.module, n), args[1:])
            b.branch(done)
        b.position_at_end(done)

    return types.void(*[types.int64] * 4), emit


@helper
def transform(size: int, real: int, imaginary: int, step: int, channels: int) -> None:
    """Transform ``size`` points, ``step`` apart, in place, for each of their channels.

    Exchanging ``real`` and ``imaginary`` gives the inverse, ``size`` times too large.
    """
    for c in range(0, channels, LANES):
        _transform(size, real + c, imaginary + c, step)
