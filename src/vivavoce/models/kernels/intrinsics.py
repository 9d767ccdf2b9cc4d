"""What the kernels need and Numba lacks: integer dot products, atomics and raw addresses."""

from collections.abc import Callable
from itertools import count, islice
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from vivavoce.models.kernels import PANEL, TILE

# Numba passes an intrinsic its first argument, which its type hints do not say.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_PAIR_SUMS = {
    8: ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"),
    16: ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"),
}


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _moved(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    """A pointer to a `kind`, so many bytes further on."""
    start = builder.bitcast(pointer, _I8.as_pointer())
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


def row_starts(builder: Any, array: Any, count: int, kind: Any = _I8) -> list[Any]:
    stride = builder.extract_value(array.strides, 0)
    offsets = (builder.mul(stride, _I64(row)) for row in range(count))
    return [_moved(builder, array.data, offset, kind) for offset in offsets]


class _Product:
    """Writes the loop of one tile. Each 32-bit lane sums one column, four bytes at a time."""

    def __init__(self, builder: Any, features: list[str], int16: bool) -> None:
        self.builder, self.int16 = builder, int16
        self.vnni = not {"+avx512vnni", "+avxvnni"}.isdisjoint(features)
        self.lanes, self.vectors = (16, 4) if "+avx512bw" in features else (8, 2)
        self.sums = ir.VectorType(_I32, self.lanes)
        self.words = ir.VectorType(_I16, 2 * self.lanes)
        self.bytes = ir.VectorType(_I8, 4 * self.lanes)
        self.column_bytes = 2 if int16 else 4

    def write(self, outs: list[Any], rows: list[Any], panel: Any, steps: Any) -> None:
        builder = self.builder
        totals = [
            [cgutils.alloca_once(builder, self.sums) for _ in range(self.vectors)] for _ in rows
        ]
        with cgutils.for_range_slice(
            builder, _I64(0), _I64(PANEL), _I64(self.lanes * self.vectors)
        ) as (column, _):
            for total in (total for row in totals for total in row):
                builder.store(self.sums(None), total)
            with cgutils.for_range(builder, steps) as loop:
                at = builder.add(builder.mul(loop.index, _I64(PANEL)), column)
                start = _moved(builder, panel, builder.mul(at, _I64(self.column_bytes)), _I8)
                weights = [self._weights(start, vector) for vector in range(self.vectors)]
                self._prefetch(panel, steps, column, loop.index)
                for row, sums in zip(rows, totals, strict=True):
                    values = self._broadcast(row, loop.index)
                    for total, weight in zip(sums, weights, strict=True):
                        builder.store(self._dot(builder.load(total), values, weight), total)
            floats = ir.VectorType(ir.FloatType(), self.lanes)
            for out, sums in zip(outs, totals, strict=True):
                start = _moved(builder, out, builder.mul(column, _I64(4)), floats)
                for vector, total in enumerate(sums):
                    value = builder.sitofp(builder.load(total), floats)
                    builder.store(value, builder.gep(start, [_I64(vector)]), align=4)

    def _prefetch(self, panel: Any, steps: Any, column: Any, step: Any) -> None:
        """Ask for the next panel from front to back, at the pace at which this one is read."""
        builder, columns = self.builder, self.lanes * self.vectors
        passed = builder.mul(builder.add(column, _I64(PANEL)), steps)
        at = builder.mul(
            builder.add(passed, builder.mul(step, _I64(columns))), _I64(self.column_bytes)
        )
        for line in range(0, columns * self.column_bytes, 64):
            ahead = _moved(builder, panel, builder.add(at, _I64(line)), _I8)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, _I32(0), _I32(2), _I32(1))

    def _weights(self, start: Any, vector: int) -> Any:
        builder, size = self.builder, self.lanes * self.column_bytes
        place = _moved(builder, start, _I64(vector * size), ir.VectorType(_I8, size))
        loaded = builder.load(place, align=1)
        return builder.sext(loaded, self.words) if self.int16 else loaded

    def _broadcast(self, row: Any, step: Any) -> Any:
        builder = self.builder
        value = builder.load(_moved(builder, row, builder.mul(step, _I64(4)), _I32), align=1)
        first = builder.insert_element(self.sums(None), value, _I32(0))
        spread = builder.shuffle_vector(first, first, self.sums(None))
        return builder.bitcast(spread, self.words if self.int16 else self.bytes)

    def _dot(self, total: Any, values: Any, weights: Any) -> Any:
        builder = self.builder
        if self.vnni:
            name = f"llvm.x86.avx512.{'vpdpwssd' if self.int16 else 'vpdpbusd'}.{32 * self.lanes}"
            lanes = (builder.bitcast(operand, self.sums) for operand in (values, weights))
            return _call(builder, name, self.sums, total, *lanes)
        add_bytes, add_words = _PAIR_SUMS[self.lanes]
        if not self.int16:  # `quantize_rows` sees to it that these 16-bit sums cannot overflow.
            values = _call(builder, add_bytes, self.words, values, weights)
            weights = self.words([1] * self.words.count)
        return builder.add(total, _call(builder, add_words, self.sums, values, weights))


def _features(context: Any) -> list[str]:
    return list(context.codegen().magic_tuple()[2].split(","))


@intrinsic
def product(_: Any, out: Any, rows: Any, panel: Any) -> Any:
    """`out[:, :PANEL] = rows @ panel`, for at most a tile of uint8 or int16 rows.

    The int8 panel is laid out as [steps, PANEL, n], where n values of a row make four bytes.
    """

    def write(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        arrays = zip(signature.args, operands, strict=True)
        target, source, weights = (context.make_array(t)(context, builder, a) for t, a in arrays)
        tile = _Product(builder, _features(context), int16=rows.dtype == types.int16)
        height, depth = cgutils.unpack_tuple(builder, source.shape)
        steps = builder.udiv(depth, _I64(32 // rows.dtype.bitwidth))

        for tall in range(1, TILE + 1):
            with builder.if_then(builder.icmp_signed("==", height, _I64(tall))):
                outs, ins = (row_starts(builder, array, tall) for array in (target, source))
                tile.write(outs, ins, weights.data, steps)

    return types.void(out, rows, panel), write


def _extreme(name: str) -> Any:
    @intrinsic
    def extreme(_: Any, one: Any, other: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
            return _call(builder, f"llvm.{name}.f32", ir.FloatType(), *operands)

        return types.float32(types.float32, types.float32), write

    return extreme


# Numba's own `max` and `min` keep a loop from being vectorised.
fmax, fmin = _extreme("maxnum"), _extreme("minnum")


@intrinsic
def fetch_add(_: Any, words: Any, index: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and return what it was."""

    def write(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        place = builder.gep(operands[0], [operands[1]])
        return builder.atomic_rmw("add", place, operands[2], "acq_rel")

    return types.int64(words, types.int64, types.int64), write


def _array(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    array, size = context.make_array(kind)(context, builder), _I64(kind.dtype.bitwidth // 8)
    strides = [size]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


@intrinsic
def view(_: Any, address: Any, rows: Any, columns: Any, dtype: Any) -> Any:
    """The matrix that lies at an address."""
    kind = dtype.instance_type[:, ::1]

    def write(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return _array(context, builder, kind, operands[0], list(operands[1:3]))

    return kind(types.int64, types.int64, types.int64, dtype), write


@intrinsic
def call(_: Any, function: Any, task: Any, arguments: Any, scratch: Any) -> Any:
    """Call the kernel at an address."""

    def write(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_I64] * 3).as_pointer()
        builder.call(builder.inttoptr(operands[0], kind), operands[1:])

    return types.void(*[types.int64] * 4), write


def unpacker(kinds: list[Any]) -> Any:
    """Reads arguments of these types from an address: integers, and arrays as data and shape."""

    @intrinsic
    def unpack(_: Any, address: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
            start, values = builder.inttoptr(operands[0], _I64.as_pointer()), []
            words = (builder.load(builder.gep(start, [_I64(index)])) for index in count())
            for kind in kinds:
                value = next(words)
                if kind != types.int64:
                    value = _array(context, builder, kind, value, list(islice(words, kind.ndim)))
                values.append(value)
            return context.make_tuple(builder, signature.return_type, values)

        return types.Tuple(kinds)(types.int64), write

    return unpack
