"""Streams of fields that have 1 to 64 bits each."""

from typing import Any

import numpy as np

from ._arrays import ArrayLike, is_on_device, whole_number
from ._bits import as_integers
from ._devices import DeviceLike
from ._library import choose, lib, new_struct
from ._operands import Operand, contiguous, site_of
from ._progress import Progress

HIGH_BIT_FIRST = {"little": 0, "big": 1}


def bytes_for(width: int) -> int:
    """Of the narrowest integer type that holds a field."""
    return 1 << ((width - 1) // 8).bit_length()


def as_values(values: ArrayLike) -> Operand:
    """NumPy makes floats of Python's integers where some need all 64 bits and others do not."""
    if isinstance(values, list | tuple) and all(type(value) is int for value in values):
        is_signed = min(values, default=0) < 0
        least, most = (-(2**63), 2**63 - 1) if is_signed else (0, 2**64 - 1)
        try:
            return np.array(values, np.int64 if is_signed else np.uint64)
        except OverflowError:
            for position, value in enumerate(values):
                whole_number(value, f"element {position}", least, most)
    return as_integers(values, "values")


def bitpack(
    values: ArrayLike,
    width: int,
    *,
    signed: bool | None = None,
    bit_order: str = "little",
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """Packs integers, in C order, into a stream of fields with no gaps between them.

    A value that does not fit its field raises ValueError, with its position.

    Args:
        width: The bits in a field, from 1 to 64.
        signed: Whether the fields hold two's complement numbers. Default: if a value is negative,
            or for a pyopencl array, if its type is signed.
        bit_order: "little" puts the low bit first, as Parquet does. "big" puts the high bit first,
            as numpy.packbits does.

    Returns:
        The stream, as uint8. Its last byte is padded with zeros.
    """
    words = as_values(values)
    width = whole_number(width, "width", 1, 64)
    has_signs = words.dtype.kind == "i"
    if signed is None:
        signed = has_signs and (is_on_device(words) or bool(words.min(initial=0) < 0))
    is_narrow = 8 * words.dtype.itemsize < width
    dtype = f"{'i' if has_signs else 'u'}{bytes_for(width)}" if is_narrow else None
    words = contiguous(words, "values", dtype)
    site = site_of(device, words)
    stream = site.empty(((words.size * width + 7) // 8,), np.uint8)
    args = new_struct(
        "bitmill_bitpack_args",
        count=words.size,
        width=width,
        value_bits=8 * words.dtype.itemsize,
        fields_are_signed=bool(signed),
        high_bit_first=choose("bit_order", bit_order, HIGH_BIT_FIRST),
        values_are_signed=has_signs,
        values=site.pointer(words),
        stream=site.pointer(stream),
    )
    site.run(progress, "bitpack", lib.bitmill_bitpack, args)
    return stream


def as_stream(stream: ArrayLike) -> Operand:
    data = as_integers(stream, "stream")
    if isinstance(stream, list | tuple) and data.dtype.kind != "b":
        for extreme in (data.min(initial=0), data.max(initial=0)):
            whole_number(extreme, "a byte of stream", 0, 255)
        return data.astype(np.uint8)
    if data.dtype.itemsize > 1 or data.dtype.kind == "b":
        raise TypeError(
            f"stream holds {data.dtype}; it must be bytes or uint8, as .view(numpy.uint8) gives"
        )
    return contiguous(data, "stream")


def bitunpack(
    stream: ArrayLike,
    width: int,
    count: int | None = None,
    *,
    signed: bool = False,
    bit_order: str = "little",
    dtype: Any = None,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """Unpacks the fields of a stream of bytes. See `bitpack`.

    Args:
        count: How many fields to take. Default: as many as fit, which may include padding.
        signed: Extends each field's top bit.
        dtype: An integer type that holds every field. Default: the narrowest.

    Returns:
        One value for each field.
    """
    data = as_stream(stream)
    width = whole_number(width, "width", 1, 64)
    most = 8 * data.size // width
    count = most if count is None else whole_number(count, "count")
    if count > most:
        raise ValueError(f"count is {count}, but {data.size} bytes hold {most} of width {width}")
    if dtype is None:
        dtype = f"{'i' if signed else 'u'}{bytes_for(width)}"
    else:
        dtype = np.dtype(dtype)
        bits = 8 * dtype.itemsize - (dtype.kind == "i" and not signed)
        if dtype.kind not in ("i" if signed else "iu") or not dtype.isnative or bits < width:
            kind = "signed" if signed else "unsigned"
            raise TypeError(f"dtype is {dtype}; it must hold {kind} fields of width {width}")
    site = site_of(device, data)
    values = site.empty((count,), dtype)
    args = new_struct(
        "bitmill_bitunpack_args",
        count=count,
        width=width,
        value_bits=8 * values.dtype.itemsize,
        fields_are_signed=bool(signed),
        high_bit_first=choose("bit_order", bit_order, HIGH_BIT_FIRST),
        stream=site.pointer(data),
        values=site.pointer(values),
    )
    site.run(progress, "bitunpack", lib.bitmill_bitunpack, args)
    return values
