"""A row of float32 that lives in vector registers, for use inside kernels.

Loops over a row's numbers are several times slower, because the compiler keeps their sums in
memory. Here a row is an LLVM array of vectors, which names no instruction set. Its length is part
of its type, so a kernel is compiled once for each `Width` that it meets.
"""

from collections.abc import Callable, Sequence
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

Row = NewType("Row", object)
Width: TypeAlias = tuple[int, ...]
"""One zero for each `LANES` numbers in a row: numba knows a tuple's length when it compiles."""

ONE: Width = (0,)


def width_of(matrix: Float32Array) -> Width:
    return (0,) * int(matrix.shape[1] // LANES)


def as_rows(matrix: Float32Array | Float64Array) -> Float32Array:
    """A copy whose rows are padded with zeros to a multiple of `LANES`, from a cache line on."""
    rows, columns = len(matrix), -(-matrix.shape[1] // LANES) * LANES
    memory = np.zeros(rows * columns + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    padded = memory[start : start + rows * columns].reshape(rows, columns)
    padded[:, : matrix.shape[1]] = matrix
    return padded


class _RowType(types.Type):  # type: ignore[misc]
    """Its vectors are twice as long if they come out even, for processors with such registers."""

    def __init__(self, width: int) -> None:
        self.length, self.lanes = width * LANES, LANES if width % 2 else 2 * LANES
        super().__init__(f"Row{width}")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row: _RowType) -> None:
        super().__init__(manager, row, ir.ArrayType(_vector(row.lanes), row.length // row.lanes))


def _vector(lanes: int) -> Any:
    return ir.VectorType(ir.FloatType(), lanes)


def _row_at(context: Any, builder: Any, kind: Any, matrix: Any, index: Any, length: int) -> Any:
    data = context.make_array(kind)(context, builder, matrix).data
    return builder.gep(data, [builder.mul(index, index.type(length))])


def _addresses(builder: Any, first: Any, length: int, lanes: int) -> list[Any]:
    vectors = builder.bitcast(first, _vector(lanes).as_pointer())
    return [builder.gep(vectors, [_INT(n)]) for n in range(length // lanes)]


def _read(builder: Any, first: Any, length: int, lanes: int) -> list[Any]:
    return [builder.load(at, align=4) for at in _addresses(builder, first, length, lanes)]


def _batch(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> list[list[Any]]:
    """Load the rows that `batches[index]` names, from the arguments (matrix, batches, index, …)."""
    first = _row_at(context, builder, signature.args[1], args[1], args[2], LANES)
    rows, length = [], signature.args[-1].length
    for lane in range(LANES):
        index = builder.zext(builder.load(builder.gep(first, [_INT(lane)])), args[2].type)
        row = _row_at(context, builder, signature.args[0], args[0], index, length)
        rows.append(_read(builder, row, length, lanes))
    return rows


def _shuffle(builder: Any, x: Any, y: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(x, y, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _short_vectors(builder: Any, row: Any) -> list[Any]:
    """The row in vectors of `LANES`, for a sum across it."""
    return [
        _shuffle(builder, vector, vector, range(start, start + LANES))
        for vector in unpack_tuple(builder, row)
        for start in range(0, vector.type.count, LANES)
    ]


def _splat(builder: Any, number: Any, lanes: int) -> Any:
    vector = builder.insert_element(_vector(lanes)(None), number, _INT(0))
    return _shuffle(builder, vector, vector, [0] * lanes)


def _fused(builder: Any, a: Any, x: Any, y: Any) -> Any:
    return builder.fadd(builder.fmul(a, x, flags=["contract"]), y, flags=["contract"])


def _sum_of_products(builder: Any, xs: Sequence[Any], ys: Sequence[Any]) -> Any:
    first, *rest = zip(xs, ys, strict=True)
    return reduce(
        lambda sums, pair: _fused(builder, pair[0], pair[1], sums), rest, builder.fmul(*first)
    )


def _load(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    row = _RowType(width.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _row_at(context, builder, matrix, args[0], args[1], row.length)
        return pack_array(builder, _read(builder, first, row.length, row.lanes))

    return row(matrix, types.intp, width), emit


def _at_least(_: Any, row: Any, floor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors, word = _splat(builder, args[1], row.lanes), ir.IntType(64)
        bits = word(0)
        for n, vector in enumerate(unpack_tuple(builder, args[0])):
            own = builder.bitcast(builder.fcmp_ordered(">=", vector, floors), ir.IntType(row.lanes))
            bits = builder.or_(bits, builder.shl(builder.zext(own, word), word(n * row.lanes)))
        return bits

    return types.int64(row, types.float32), emit


def _count_ones(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


def _store(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = _row_at(context, builder, matrix, args[0], args[1], row.length)
        for n, at in enumerate(_addresses(builder, first, row.length, row.lanes)):
            builder.store(builder.extract_value(args[2], n), at, align=4)

    return types.void(matrix, types.intp, row), emit


def _prefetch(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = _row_at(context, builder, matrix, args[0], args[1], width.count * LANES)
        kind = ir.FunctionType(ir.VoidType(), [_vector(LANES).as_pointer(), _INT, _INT, _INT])
        hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # Two vectors fill a cache line. Past the first few, the processor reads ahead by itself.
        for at in _addresses(builder, first, width.count * LANES, LANES)[:6:2]:
            builder.call(hint, [at, _INT(0), _INT(3), _INT(1)])  # data, to read, into every cache

    return types.void(matrix, types.intp, width), emit


def _fill(_: Any, number: Any, width: Any) -> Any:
    row = _RowType(width.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _splat(builder, args[0], row.lanes)
        return pack_array(builder, [vector] * (row.length // row.lanes))

    return row(types.float32, width), emit


def _dot(_: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = _sum_of_products(builder, *(_short_vectors(builder, row) for row in args))
        for half in (4, 2, 1):
            partners = _shuffle(builder, sums, sums, [lane ^ half for lane in range(LANES)])
            sums = builder.fadd(sums, partners)
        return builder.extract_element(sums, _INT(0))

    return types.float32(x, y), emit


def _axpy(_: Any, a: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = _splat(builder, args[0], x.lanes)
        pairs = zip(*(unpack_tuple(builder, row) for row in args[1:]), strict=True)
        return pack_array(builder, [_fused(builder, factor, *pair) for pair in pairs])

    return x(types.float32, x, y), emit


def _dots(_: Any, matrix: Any, batches: Any, index: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _batch(context, builder, signature, args, LANES)
        xs = _short_vectors(builder, args[3])
        sums = [_sum_of_products(builder, xs, row) for row in rows]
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
        rows = _batch(context, builder, signature, args, y.lanes)
        (shares,), ys = unpack_tuple(builder, args[3]), unpack_tuple(builder, args[4])
        spread = [_shuffle(builder, shares, shares, [lane] * y.lanes) for lane in range(LANES)]
        sums = (_sum_of_products(builder, spread, column) for column in zip(*rows, strict=True))
        # `y` comes last, so that one batch's products need not wait for those of the batch before.
        return pack_array(builder, list(map(builder.fadd, sums, ys)))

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
"""In a flat array, the rows lie end to end."""
at_least: Callable[[Row, Number], int] = intrinsic(_at_least)
"""One bit for each number of a row of fewer than 64."""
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
