"""Operations on the bits of integers."""

import math
from typing import Any

import numpy as np

from ._arrays import ArrayLike, is_on_device, whole_number
from ._devices import DeviceLike
from ._library import CData, ffi, lib, new_struct
from ._operands import Host, Operand, as_operand, contiguous, site_of
from ._progress import Progress

LANE_WORDS = ffi.sizeof("bitmill_bsmad_lane") // 4


def as_integers(value: ArrayLike, name: str) -> Operand:
    operand = as_operand(value, name)
    if operand.dtype.kind != "f":
        return operand
    if operand.size == 0:  # NumPy makes floats of an empty list
        return operand.astype(np.int64)
    raise TypeError(f"{name} holds {operand.dtype}; it must hold integers of one NumPy type")


def summed_axes(axis: int | tuple[int, ...] | None, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    given = axis if isinstance(axis, tuple) else (axis,)
    axes = sorted(whole_number(each, "axis", -rank, rank - 1) % rank for each in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis is {axis}; it names an axis twice")
    return axes


def popcount(
    x: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """Counts the set bits of integers or booleans. A negative number is in two's complement.

    Args:
        axis: What to sum over, as for numpy.sum: None for the total, and () for each element.

    Returns:
        int64, or uint8 for each element.
    """
    words = as_integers(x, "x")
    summed = summed_axes(axis, words.ndim)
    kept = [each for each in range(words.ndim) if each not in summed]
    shape = tuple([words.shape[each] for each in kept])
    if not kept and words.flags.f_contiguous:
        words = words.T
    elif kept:
        words = words.transpose(kept + summed)
    words = contiguous(words, "x, with the summed axes last,")
    site = site_of(device, words)
    counts = site.empty(shape, np.uint8 if axis == () else np.int64)
    args = new_struct(
        "bitmill_popcount_args",
        input=site.pointer(words),
        rows=counts.size,
        row_bytes=words.nbytes // max(counts.size, 1),
        counts=site.pointer(counts),
        count_bytes=counts.dtype.itemsize,
    )
    site.run(progress, "popcount", lib.bitmill_popcount, args)
    return site.result(counts)


class FieldCall:
    """The operands of bitextract or bitinsert, broadcast to one shape."""

    def __init__(self, device: DeviceLike, x: ArrayLike, **others: ArrayLike) -> None:
        words = as_integers(x, "x")
        self.others = {name: as_integers(value, name) for name, value in others.items()}
        shapes = {operand.shape for operand in self.others.values()} - {(), words.shape}
        self.shape = np.broadcast_shapes(words.shape, *shapes) if shapes else words.shape
        self.site: Host = site_of(device, words, *self.others.values())
        self.dtype = words.dtype
        if words.dtype.itemsize < 4:
            self.dtype = np.dtype(np.int32 if words.dtype.kind == "i" else np.uint32)
        self.fields: dict[str, CData] = {
            "count": math.prod(self.shape),
            "word_bits": 8 * self.dtype.itemsize,
            "input": self.spread(words, "x", self.dtype),
        }
        self.take_position("offset")
        self.take_position("width")

    def spread(self, operand: Operand, name: str, dtype: Any) -> CData:
        if operand.shape != self.shape:
            if is_on_device(operand):
                raise ValueError(f"{name} is a pyopencl array, so it must have shape {self.shape}")
            operand = np.broadcast_to(operand, self.shape)
        return self.site.pointer(contiguous(operand, name, dtype))

    def is_constant(self, name: str) -> bool:
        return self.others[name].ndim == 0 and not is_on_device(self.others[name])

    def take_position(self, name: str) -> None:
        """The library takes it modulo the word size, so its low byte is enough."""
        operand = self.others[name]
        if self.is_constant(name):
            self.fields[name] = whole_number(int(operand), name) % 256
            return
        if not is_on_device(operand):
            whole_number(int(operand.min(initial=0)), f"the least {name}")
        self.fields[name + "s"] = self.spread(operand, name, np.uint8)

    def take_field(self) -> None:
        if self.is_constant("field"):
            self.fields["field"] = int(self.others["field"]) % 2 ** self.fields["word_bits"]
        else:
            self.fields["fields"] = self.spread(self.others["field"], "field", self.dtype)

    def run(self, name: str, dtype: Any, progress: Progress) -> Any:
        output = self.site.empty(self.shape, dtype)
        args = new_struct(f"bitmill_{name}_args", output=self.site.pointer(output), **self.fields)
        self.site.run(progress, name, getattr(lib, f"bitmill_{name}"), args)
        return self.site.result(output)


def bitextract(
    x: ArrayLike,
    offset: ArrayLike,
    width: ArrayLike,
    *,
    signed: bool = False,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """The `width` bits of each word from bit `offset` on. The three arguments broadcast.

    Words have 32 or 64 bits; narrower integers are widened to 32. As in HIP's __bitextract, offsets
    and widths count modulo the word size. `signed` extends the field's top bit, into a signed type.
    """
    call = FieldCall(device, x, offset=offset, width=width)
    call.fields["is_signed"] = bool(signed)
    return call.run("bitextract", f"i{call.dtype.itemsize}" if signed else call.dtype, progress)


def bitinsert(
    x: ArrayLike,
    field: ArrayLike,
    offset: ArrayLike,
    width: ArrayLike,
    *,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """Each word with the low `width` bits of `field` put in at `offset`. See `bitextract`."""
    call = FieldCall(device, x, field=field, offset=offset, width=width)
    call.take_field()
    return call.run("bitinsert", call.dtype, progress)


def bsmad(
    lanes: ArrayLike,
    in_bits: int,
    out_bits: int,
    *,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """GPGPU-Sim's digit-serial multiply-add across a warp.

    Args:
        lanes: 32-bit words of shape (..., lanes, 6). A lane is four buffer words, its synapse and
            its accumulator.
        in_bits: The bits in an input digit, from 1 to 32.
        out_bits: Likewise for an output digit.

    Returns:
        The output words of each warp, as uint32 of shape (..., words).
    """
    words = as_integers(lanes, "lanes")
    if words.ndim < 2 or words.shape[-1] != LANE_WORDS or words.shape[-2] == 0:
        raise ValueError(f"lanes has shape {words.shape}; it must be (..., lanes, {LANE_WORDS})")
    if words.dtype.itemsize > 4 and not is_on_device(words):
        for extreme in (words.min(initial=0), words.max(initial=0)):
            whole_number(extreme, "a word of lanes", -(2**31), 2**32 - 1)
    in_bits = whole_number(in_bits, "in_bits", 1, 32)
    out_bits = whole_number(out_bits, "out_bits", 1, 32)
    site = site_of(device, words)
    warps = words.shape[:-2]
    output = site.empty((*warps, lib.bitmill_bsmad_words(in_bits, out_bits)), np.uint32)
    args = new_struct(
        "bitmill_bsmad_args",
        warps=math.prod(warps),
        lanes=words.shape[-2],
        in_bits=in_bits,
        out_bits=out_bits,
        input=site.pointer(contiguous(words, "lanes", np.uint32)),
        output=site.pointer(output),
    )
    site.run(progress, "bsmad", lib.bitmill_bsmad, args)
    return output
