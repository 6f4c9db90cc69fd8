"""A row of float32 that lives in vector registers, for use inside kernels.

Loops over a row's numbers are several times slower, because the compiler keeps their sums in
memory. Here a row is an LLVM array of 8-lane vectors, which names no instruction set. Its length is
part of its type, so a kernel is compiled once for each `Width` that it meets.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NewType, SupportsIndex, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, pack_array, unpack_tuple
from numba.extending import intrinsic, models, register_model

from elicitlab.arrays import Float32Array, Float64Array, IndexArray

LANES = 8
_CACHE_LINE = 64
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)

Row = NewType("Row", object)
Width: TypeAlias = tuple[int, ...]
"""One zero for each vector in a row: numba knows a tuple's length when it compiles."""

ONE: Width = (0,)


def width_of(matrix: Float32Array) -> Width:
    return (0,) * int(matrix.shape[1] // LANES)


def as_rows(matrix: Float32Array | Float64Array) -> Float32Array:
    """A copy whose rows are padded with zeros to whole vectors, none across a cache line."""
    rows, columns = len(matrix), -(-matrix.shape[1] // LANES) * LANES
    memory = np.zeros(rows * columns + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    padded = memory[start : start + rows * columns].reshape(rows, columns)
    padded[:, : matrix.shape[1]] = matrix
    return padded


class _RowType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Row{count}")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row: _RowType) -> None:
        super().__init__(manager, row, ir.ArrayType(_VECTOR, row.count))


def _addresses(context: Any, builder: Any, kind: Any, matrix: Any, index: Any, count: int) -> Any:
    data = context.make_array(kind)(context, builder, matrix).data
    vectors = builder.bitcast(data, _VECTOR.as_pointer())
    first = builder.gep(vectors, [builder.mul(index, index.type(count))])
    return [builder.gep(first, [index.type(n)]) for n in range(count)]


def _batch(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[list[Any]]:
    """Load the rows that `batches[index]` names, from the arguments (matrix, batches, index)."""
    data = context.make_array(signature.args[1])(context, builder, args[1]).data
    first = builder.gep(data, [builder.mul(args[2], args[2].type(LANES))])
    rows = []
    for lane in range(LANES):
        index = builder.zext(builder.load(builder.gep(first, [_INT(lane)])), args[2].type)
        addresses = _addresses(context, builder, signature.args[0], args[0], index, count)
        rows.append([builder.load(at, align=4) for at in addresses])
    return rows


def _shuffle(builder: Any, x: Any, y: Any, lanes: Iterable[int]) -> Any:
    return builder.shuffle_vector(x, y, ir.VectorType(_INT, LANES)(list(lanes)))


def _splat(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(_VECTOR(None), number, _INT(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _fused(builder: Any, a: Any, x: Any, y: Any) -> Any:
    return builder.fadd(builder.fmul(a, x, flags=["contract"]), y, flags=["contract"])


def _lane_sums(builder: Any, xs: list[Any], ys: list[Any]) -> Any:
    first, *rest = zip(xs, ys, strict=True)
    return reduce(
        lambda sums, pair: _fused(builder, pair[0], pair[1], sums), rest, builder.fmul(*first)
    )


def _load(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, matrix, args[0], args[1], width.count)
        return pack_array(builder, [builder.load(at, align=4) for at in addresses])

    return _RowType(width.count)(matrix, types.intp, width), emit


def _load_from(_: Any, numbers: Any, start: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(numbers)(context, builder, args[0]).data
        first = builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())
        addresses = (builder.gep(first, [_INT(n)]) for n in range(width.count))
        return pack_array(builder, [builder.load(at, align=4) for at in addresses])

    return _RowType(width.count)(numbers, types.intp, width), emit


def _at_least(_: Any, row: Any, floor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors, word = _splat(builder, args[1]), ir.IntType(64)
        bits = word(0)
        for n, vector in enumerate(unpack_tuple(builder, args[0])):
            own = builder.bitcast(builder.fcmp_ordered(">=", vector, floors), ir.IntType(LANES))
            bits = builder.or_(bits, builder.shl(builder.zext(own, word), word(n * LANES)))
        return bits

    return types.int64(row, types.float32), emit


def _count_ones(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


def _store(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for n, at in enumerate(_addresses(context, builder, matrix, args[0], args[1], row.count)):
            builder.store(builder.extract_value(args[2], n), at, align=4)

    return types.void(matrix, types.intp, row), emit


def _prefetch(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_VECTOR.as_pointer(), _INT, _INT, _INT])
        hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # Two vectors fill a cache line. Past the first few, the processor reads ahead by itself.
        for at in _addresses(context, builder, matrix, args[0], args[1], width.count)[:6:2]:
            builder.call(hint, [at, _INT(0), _INT(3), _INT(1)])  # data, to read, into every cache

    return types.void(matrix, types.intp, width), emit


def _fill(_: Any, number: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return pack_array(builder, [_splat(builder, args[0])] * width.count)

    return _RowType(width.count)(types.float32, width), emit


def _dot(_: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = _lane_sums(builder, *(unpack_tuple(builder, row) for row in args))
        for half in (4, 2, 1):
            partners = _shuffle(builder, sums, sums, (lane ^ half for lane in range(LANES)))
            sums = builder.fadd(sums, partners)
        return builder.extract_element(sums, _INT(0))

    return types.float32(x, y), emit


def _axpy(_: Any, a: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = _splat(builder, args[0])
        pairs = zip(*(unpack_tuple(builder, row) for row in args[1:]), strict=True)
        return pack_array(builder, [_fused(builder, factor, *pair) for pair in pairs])

    return x(types.float32, x, y), emit


def _dots(_: Any, matrix: Any, batches: Any, index: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _batch(context, builder, signature, args, x.count)
        xs = unpack_tuple(builder, args[3])
        sums = [_lane_sums(builder, xs, row) for row in rows]
        # Adding pairs of vectors crosswise takes 7 additions; summing each alone would take 24.
        for bit in (1, 2, 4):
            own = [lane + LANES * bool(lane & bit) for lane in range(LANES)]
            partner = [lane ^ bit for lane in own]
            sums = [
                builder.fadd(_shuffle(builder, a, b, own), _shuffle(builder, a, b, partner))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        return pack_array(builder, sums)

    return _RowType(1)(matrix, batches, types.intp, x), emit


def _blend(_: Any, matrix: Any, batches: Any, index: Any, weights: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shares, sums = builder.extract_value(args[3], 0), unpack_tuple(builder, args[4])
        for lane, row in enumerate(_batch(context, builder, signature, args, y.count)):
            share = _shuffle(builder, shares, shares, [lane] * LANES)
            sums = [_fused(builder, share, *pair) for pair in zip(row, sums, strict=True)]
        return pack_array(builder, sums)

    return y(matrix, batches, types.intp, weights, y), emit


def _lane_by_lane(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, x: Any, y: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(*(unpack_tuple(builder, row) for row in args), strict=True)
            return pack_array(builder, [operation(builder, *pair) for pair in pairs])

        return x(x, y), emit

    return intrinsic(typed)


Number: TypeAlias = float | np.float32

load: Callable[[Float32Array, SupportsIndex, Width], Row] = intrinsic(_load)
load_from: Callable[[Float32Array, SupportsIndex, Width], Row] = intrinsic(_load_from)
"""From any position in a flat array."""
at_least: Callable[[Row, Number], int] = intrinsic(_at_least)
"""One bit for each number of a row of up to 64."""
count_ones: Callable[[SupportsIndex], int] = intrinsic(_count_ones)
store: Callable[[Float32Array, SupportsIndex, Row], None] = intrinsic(_store)
prefetch: Callable[[Float32Array, SupportsIndex, Width], None] = intrinsic(_prefetch)
"""Start bringing a row into the cache."""
fill: Callable[[Number, Width], Row] = intrinsic(_fill)
dot: Callable[[Row, Row], np.float32] = intrinsic(_dot)
axpy: Callable[[Number, Row, Row], Row] = intrinsic(_axpy)
"""a·x + y"""
dots: Callable[[Float32Array, IndexArray, int, Row], Row] = intrinsic(_dots)
"""`matrix[batches[index]] @ x`, where `batches` has `LANES` columns."""
blend: Callable[[Float32Array, IndexArray, int, Row, Row], Row] = intrinsic(_blend)
"""`weights @ matrix[batches[index]] + y`"""
multiply: Callable[[Row, Row], Row] = _lane_by_lane(lambda builder, x, y: builder.fmul(x, y))
divide: Callable[[Row, Row], Row] = _lane_by_lane(lambda builder, x, y: builder.fdiv(x, y))
maximum: Callable[[Row, Row], Row] = _lane_by_lane(
    lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y)
)
