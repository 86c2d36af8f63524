"""Bit fields of words, and bsmad."""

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


class FieldCall:
    """The operands of bitextract or bitinsert, broadcast to one shape."""

    def __init__(self, device: DeviceLike, x: ArrayLike, **others: ArrayLike) -> None:
        words = as_integers(x, "x")
        self.constants: dict[str, int] = {}
        self.arrays: dict[str, Operand] = {}
        for name, value in others.items():
            is_plain = type(value) is int and -(2**63) <= value < 2**64
            operand = value if is_plain else as_integers(value, name)
            if is_plain or (operand.ndim == 0 and not is_on_device(operand)):
                self.constants[name] = int(operand)
            else:
                self.arrays[name] = operand
        self.shape = words.shape
        for operand in self.arrays.values():
            if operand.shape != self.shape:
                self.shape = np.broadcast_shapes(self.shape, operand.shape)
        self.site: Host = site_of(device, words, *self.arrays.values())
        self.dtype = words.dtype
        if words.dtype.itemsize < 4:
            self.dtype = np.dtype(np.int32 if words.dtype.kind == "i" else np.uint32)
        self.words = self.spread(words, "x", self.dtype)
        self.is_copy = words.dtype != self.dtype or words.size < self.words.size
        self.fields: dict[str, CData] = {
            "count": self.words.size,
            "word_bits": 8 * self.dtype.itemsize,
            "input": self.site.pointer(self.words),
        }
        self.take_position("offset")
        self.take_position("width")

    def spread(self, operand: Operand, name: str, dtype: Any) -> Operand:
        if operand.shape != self.shape:
            if is_on_device(operand):
                raise ValueError(f"{name} is a pyopencl array, so it must have shape {self.shape}")
            operand = np.broadcast_to(operand.astype(dtype, copy=False), self.shape)
        return contiguous(operand, name, dtype)

    def take_position(self, name: str) -> None:
        """The library takes it modulo the word size, so its low byte is enough."""
        if name in self.constants:
            self.fields[name] = whole_number(self.constants[name], name) % 256
            return
        operand = self.arrays[name]
        if operand.dtype.kind == "i" and not is_on_device(operand):
            whole_number(int(operand.min(initial=0)), f"the least {name}")
        self.fields[name + "s"] = self.site.pointer(self.spread(operand, name, np.uint8))

    def take_field(self) -> None:
        if "field" in self.constants:
            self.fields["field"] = self.constants["field"] % 2 ** self.fields["word_bits"]
        else:
            fields = self.spread(self.arrays["field"], "field", self.dtype)
            self.fields["fields"] = self.site.pointer(fields)

    def run(self, name: str, dtype: Any, progress: Progress) -> Any:
        if self.is_copy and type(self.site) is Host:  # which can be overwritten
            output = self.words.view(dtype)
        else:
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
