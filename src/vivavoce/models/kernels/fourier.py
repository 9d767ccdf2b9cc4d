"""A short Fourier transform of 16 channels at once, unrolled into vector instructions.

Its frequencies lie between the usual ones, so none is real and all are treated alike. A window's
two halves are the real and imaginary parts of a polynomial, whose values at the 16th roots of i
are the spectrum. In memory, each frequency is a row of real parts and then one of imaginary parts.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types

from vivavoce.models.kernels import WINDOW
from vivavoce.models.kernels.intrinsics import intrinsic, row_starts

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FAST = ("fast",)
_HALF = WINDOW // 2

_Complex = tuple[Any, Any]


class _Butterflies:
    """Writes the arithmetic. `angle` is that of the number whose roots the values belong to."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder

    def forward(self, terms: list[_Complex], angle: float) -> list[_Complex]:
        if (half := len(terms) // 2) == 0:
            return terms
        turned = (self._turned(term, angle / 2) for term in terms[half:])
        sums, differences = zip(*map(self._butterfly, terms[:half], turned), strict=True)
        even = self.forward([*sums], angle / 2)
        odd = self.forward([*differences], angle / 2 + math.pi)
        return [value for pair in zip(even, odd, strict=True) for value in pair]

    def backward(self, values: list[_Complex], angle: float) -> list[_Complex]:
        """The terms, times their number."""
        if len(values) == 1:
            return values
        even = self.backward(values[::2], angle / 2)
        odd = self.backward(values[1::2], angle / 2 + math.pi)
        sums, differences = zip(*map(self._butterfly, even, odd), strict=True)
        return [*sums, *(self._turned(term, -angle / 2) for term in differences)]

    def _butterfly(self, one: _Complex, other: _Complex) -> tuple[_Complex, _Complex]:
        add, subtract = self._builder.fadd, self._builder.fsub
        return (
            (add(one[0], other[0], flags=_FAST), add(one[1], other[1], flags=_FAST)),
            (subtract(one[0], other[0], flags=_FAST), subtract(one[1], other[1], flags=_FAST)),
        )

    def _turned(self, value: _Complex, angle: float) -> _Complex:
        def mix(*factors: float) -> Any:
            parts = (
                self._builder.fmul(part, _FLOATS([factor] * LANES), flags=_FAST)
                for part, factor in zip(value, factors, strict=True)
            )
            return self._builder.fadd(*parts, flags=_FAST)

        cos, sin = math.cos(angle), math.sin(angle)
        return mix(cos, -sin), mix(sin, cos)


def _transform(inverse: bool) -> Any:
    @intrinsic
    def transform(_: Any, rows: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, operands: Any) -> None:
            array = context.make_array(rows)(context, builder, operands[0])
            places = row_starts(builder, array, WINDOW, _FLOATS)
            in_time = list(zip(places[:_HALF], places[_HALF:], strict=True))
            in_frequency = list(zip(places[::2], places[1::2], strict=True))
            source, target = (in_frequency, in_time) if inverse else (in_time, in_frequency)
            values = [(builder.load(a, align=4), builder.load(b, align=4)) for a, b in source]
            butterflies = _Butterflies(builder)
            run = butterflies.backward if inverse else butterflies.forward
            for value, pair in zip(run(values, math.pi / 2), target, strict=True):
                for part, place in zip(value, pair, strict=True):
                    builder.store(part, place, align=4)

        return types.void(rows), write

    return transform


# Both work in place, on the first `LANES` columns of `WINDOW` rows.
to_spectrum, from_spectrum = _transform(inverse=False), _transform(inverse=True)
