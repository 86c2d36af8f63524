"""Counting set bits: along any axes, by position, and of a bitwise operation on two arrays."""

import math
from typing import Any

import numpy as np

from ._arrays import ArrayLike, is_on_device, whole_number
from ._bits import as_integers
from ._devices import DeviceLike
from ._library import choose, lib, new_struct, text_of
from ._operands import Operand, contiguous, site_of
from ._progress import Progress

Axis = int | tuple[int, ...] | None

OPS = {
    text_of(lib.bitmill_bit_op_name(op)): op
    for op in range(lib.BITMILL_OP_AND, lib.BITMILL_OP_ANDNOT + 1)
}

# A short `other` is repeated to about this length for a total, so that few counts are left to add.
REPEATED_ELEMENTS = 4096


def summed_axes(axis: Axis, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    given = axis if isinstance(axis, tuple) else (axis,)
    axes = sorted([whole_number(each, "axis", -rank, rank - 1) % rank for each in given])
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis is {axis}; it names an axis twice")
    return axes


def as_other(other: ArrayLike, dtype: Any) -> Operand:
    """As in NumPy, a Python integer takes the type of the array that it goes with."""
    if type(other) is not int or dtype.kind == "b":
        return as_integers(other, "other")
    bits = 8 * dtype.itemsize
    word = whole_number(other, "other", -(2 ** (bits - 1)), 2**bits - 1) % 2**bits
    return np.array(word, f"u{dtype.itemsize}")


def with_one_size(x: Operand, other: Operand) -> tuple[Operand, Operand]:
    if x.dtype.itemsize == other.dtype.itemsize:
        return x, other
    dtype = np.promote_types(x.dtype, other.dtype)
    if dtype.kind == "f":  # uint64 beside a signed type
        dtype = np.dtype(np.int64)
    x, other = (
        operand if operand.dtype.itemsize == dtype.itemsize else contiguous(operand, name, dtype)
        for operand, name in ((x, "x"), (other, "other"))
    )
    return x, other


def broadcast(operand: Operand, name: str, shape: tuple[int, ...]) -> Operand:
    if math.prod(shape) != operand.size:
        if is_on_device(operand):
            raise ValueError(f"{name} is a pyopencl array, so it must have shape {shape}")
        operand = np.broadcast_to(operand, shape)
    return contiguous(operand, name)


class Count:
    """The bits to count: those of `x`, or of `x op other`. `x` has the shape of the whole."""

    def __init__(
        self, x: ArrayLike, other: ArrayLike, op: str | None, device: DeviceLike, progress: Progress
    ) -> None:
        self.x, self.other, self.op = as_integers(x, "x"), None, 0
        self.device, self.progress = device, progress
        if other is None and op is None:
            return
        if other is None:
            raise ValueError(
                "op needs a second operand, given by keyword: popcount(a, other=b, op=...)"
            )
        if op is None:
            raise ValueError(f"other needs an op, which is one of {', '.join(OPS)}")
        self.op = choose("op", op, OPS)
        x, other = with_one_size(self.x, as_other(other, self.x.dtype))
        if x.shape != other.shape:
            shape = np.broadcast_shapes(x.shape, other.shape)
            if other.shape == shape and self.op != lib.BITMILL_OP_ANDNOT:
                x, other = other, x
            if x.shape != shape:
                x = broadcast(x, "x", shape).reshape(shape)
            other = other.reshape((1,) * (x.ndim - other.ndim) + other.shape)
        self.x, self.other = x, other

    def put_in_memory_order(self) -> bool:
        """Reverses the axes of a Fortran array, which spares a copy. Returns whether it did."""
        if self.x.flags.c_contiguous or not self.x.flags.f_contiguous:
            return False
        self.x = self.x.T
        self.other = None if self.other is None else self.other.T
        return True

    def run(self, shape: tuple[int, ...], dtype: Any, first_axis: int, **fields: object) -> Any:
        """Makes counts of this shape. One `other` serves all rows if the axes before the first
        only repeat it."""
        site = site_of(self.device, self.x, self.other)
        if self.other is not None:
            is_shared = math.prod(self.other.shape[:first_axis]) == 1
            whole = (1,) * first_axis + self.x.shape[first_axis:] if is_shared else self.x.shape
            fields["shares_other"] = is_shared and first_axis > 0
            fields["other"] = site.pointer(broadcast(self.other, "other", whole))
        counts = site.empty(shape, dtype)
        args = new_struct(
            "bitmill_popcount_args",
            input=site.pointer(contiguous(self.x, "x")),
            counts=site.pointer(counts),
            count_bytes=counts.dtype.itemsize,
            op=self.op,
            **fields,
        )
        site.run(self.progress, "popcount", lib.bitmill_popcount, args)
        return site.result(counts)

    def over_axes(self, first: int, end: int, dtype: Any) -> Any:
        """Sums over neighbouring axes, from the first to before the end."""
        shape, size = self.x.shape, self.x.dtype.itemsize
        before, summed = math.prod(shape[:first]), math.prod(shape[first:end])
        kept, after = shape[:first] + shape[end:], math.prod(shape[end:])
        if after == 1:
            return self.run(kept, dtype, first, rows=before, row_bytes=summed * size)
        row_bytes = after * size if before else 0
        return self.run(
            kept, dtype, 0, batches=before, rows=summed, row_bytes=row_bytes, column_bits=8 * size
        )

    def total_with_repeated_other(self) -> Any:
        """For an `other` that repeats all along `x`, without ever storing it at that length."""
        other: Operand = self.other
        first = next((axis for axis, size in enumerate(other.shape) if size > 1), other.ndim)
        period = np.broadcast_to(other.reshape(other.shape[first:]), self.x.shape[first:])
        row = np.tile(period.ravel(), -(-REPEATED_ELEMENTS // period.size))
        flat = self.x.ravel()
        left = flat.size % row.size
        self.x, self.other = flat[left:].reshape(-1, row.size), row[None]
        total = self.over_axes(1, 2, np.int64).sum()
        self.x, self.other = flat[:left], row[:left]
        return total + self.over_axes(0, 1, np.int64)

    def over(self, summed: list[int], dtype: Any) -> Any:
        end = summed[-1] + 1 if summed else self.x.ndim
        first = end
        while first - 1 in summed:
            first -= 1
        if len(summed) == self.x.ndim and self.other is not None:
            is_on_host = not is_on_device(self.x) and not is_on_device(self.other)
            if is_on_host and self.other.size < self.x.size > REPEATED_ELEMENTS:
                return self.total_with_repeated_other()
        earlier = tuple(summed[: len(summed) - (end - first)])
        if earlier and (is_on_device(self.x) or is_on_device(self.other)):
            raise ValueError("for a pyopencl array, the summed axes must be neighbours")
        counts = self.over_axes(first, end, dtype)
        return counts.sum(earlier) if earlier else counts


def popcount(
    x: ArrayLike,
    axis: Axis = None,
    *,
    other: ArrayLike | None = None,
    op: str | None = None,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """Counts the set bits of integers or booleans. A negative number is in two's complement.

    Args:
        axis: What to sum over, as for numpy.sum: None for the total, and () for each element.
        other: Counts the bits of `x op other`, which is never stored. The two broadcast.
        op: "and", "or", "xor", or "andnot" for `x & ~other`.

    Returns:
        int64, or uint8 for each element.
    """
    count = Count(x, other, op, device, progress)
    rank = count.x.ndim
    summed = summed_axes(axis, rank)
    dtype = np.uint8 if axis == () else np.int64
    if count.put_in_memory_order():
        counts = count.over([rank - 1 - each for each in reversed(summed)], dtype)
        return counts.T if counts.ndim > 1 else counts
    return count.over(summed, dtype)


def popcount_positions(
    x: ArrayLike,
    *,
    other: ArrayLike | None = None,
    op: str | None = None,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """For each bit of the element type, the low bit first, how many elements have it set.

    Args:
        other: With `op`, as for `popcount`.

    Returns:
        8, 16, 32 or 64 counts, as int64.
    """
    count = Count(x, other, op, device, progress)
    count.put_in_memory_order()
    size = count.x.dtype.itemsize
    return count.run((8 * size,), np.int64, 0, rows=count.x.size, row_bytes=size, column_bits=1)
