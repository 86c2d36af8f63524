"""Converts rows to the form that the library takes, and stored rows back to arrays."""

import contextlib
import math
import os
import stat
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._arrays import Array, ArrayLike, array_at, as_array, is_on_device
from ._columns import column_values, is_column
from ._decoded import Decoded
from ._decoding import decode, decode_file, hints_of
from ._devices import DeviceLike, context_for
from ._ids import Ids
from ._library import CData, c_path, c_text, ffi, lib, text_of
from ._mapped import converted, is_mapped
from ._operands import Host, Operand
from ._options import call_reader, with_metric
from ._tensors import Tensor, cuda_tensor

RowsLike = ArrayLike  # also what `_decoding` takes, or a pathlib.Path

ADVICE_FOR_PARTS = (
    "for a table in several Parquet files, pass pyarrow.parquet.read_table(folder or list) as the "
    "rows, as in Index(table)"
)

# Encoding this many elements takes some tens of milliseconds, so it need not be interruptible.
FEW_ELEMENTS = 1 << 23

# For rows on a device, this many elements are copied to the host to infer the encoding. uint8 needs
# a whole MiB, because host/intake/search/encoding.c uses that much to tell counts from packed bits.
SAMPLED_ELEMENTS = 1 << 12
SAMPLED_BYTES = 1 << 20

ELEMENT_TYPES = {
    lib.BITMILL_ELEMENT_BIT: np.uint8,
    lib.BITMILL_ELEMENT_FLOAT32: np.float32,
    lib.BITMILL_ELEMENT_FLOAT16: np.float16,
    lib.BITMILL_ELEMENT_INT8: np.int8,
    lib.BITMILL_ELEMENT_UINT8: np.uint8,
}


def first_object(value: Any) -> object:
    """Returns the first item of a list, or of a non-numeric array or column. Otherwise None."""
    if is_column(value):
        value = column_values(getattr(value, "iloc", value)[:1], "queries")
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if isinstance(value, list | tuple) or (kind in ("O", "T", "U") and value.ndim == 1):
        return next(iter(value), None)
    return None


def is_usable_matrix(operand: Operand) -> bool:
    """Whether it is a non-empty matrix. A pyopencl array must also be in C order already."""
    may_be_dense = isinstance(operand, Tensor) or operand.flags.c_contiguous
    return bool(may_be_dense and operand.ndim == 2 and operand.nbytes > 0)


class Rows:
    """The user's rows. `read` converts them to the form that the library takes."""

    def __init__(
        self, value: RowsLike, name: bytes, *, are_queries: bool = False, has_ids: bool = False
    ) -> None:
        """`has_ids` says that the caller brings ids, so that a table's own are not needed."""
        self.array: Array | None = None
        self.is_single = False  # the shape could be that of a single row
        self.has_own_metric = False
        self.describe_cell: Callable[[int, int], str] | None = None
        self.encoded = ffi.gc(ffi.new("bridge_rows *"), lib.bridge_free_rows)
        self.undecoded: tuple[Any, bytes, bool, bool] | None = None
        self.on_device: tuple[Operand, Host] | None = None  # which `encoded` then points into
        if type(value) is np.ndarray and value.dtype.kind != "O":
            self.take_array(value, name)
        elif isinstance(value, str):
            raise TypeError(
                f"{name.decode()} is a string; for a file, use Index.from_file or a Path"
            )
        else:  # how it is decoded depends on the settings and the index
            self.undecoded = (value, name, are_queries, has_ids)

    def take_undecoded(self, settings: CData, index: Any) -> Decoded | None:
        """Decodes the value, if it still needs that. Returns None unless Python decoded it."""
        if self.undecoded is None:
            return None
        (value, name, are_queries, has_ids), self.undecoded = self.undecoded, None
        hints = hints_of(settings, index, are_queries=are_queries, has_ids=has_ids)
        if not isinstance(value, os.PathLike):
            decoded = decode(value, name.decode(), hints)
        elif from_file := decode_file(value, hints):
            decoded, name = from_file, c_path(value)
        else:
            self.take_file(value)
            self.source.ignores_ids = has_ids
            return None
        self.take_array(decoded.rows, name)
        self.source.fingerprint_bits = decoded.fingerprint_bits or decoded.hash_bits
        self.source.is_hashes = decoded.hash_bits > 0
        if self.source.fingerprint_bits or decoded.is_single:
            self.is_single = decoded.is_single
        if decoded.column_names:
            joined = b"".join(
                c_text(each, "a column's name") + b"\0" for each in decoded.column_names
            )
            self.source.column_names = self.column_names = ffi.new("char[]", joined)
        self.describe_cell = decoded.describe_cell
        self.has_own_metric = hints.needs_metric and decoded.metric is not None
        return decoded

    def take_file(self, path: os.PathLike[str]) -> None:
        if stat.S_ISDIR(os.stat(path).st_mode):  # noqa: PTH116 - raises FileNotFoundError too
            raise IsADirectoryError(f"{os.fsdecode(path)} is a folder; {ADVICE_FOR_PARTS}")
        self.name = ffi.new("char[]", c_path(path))
        self.source = ffi.new("bridge_source *", {"name": self.name, "is_file": True})

    def take_array(self, value: ArrayLike, name: bytes) -> None:
        label = os.fsdecode(name)
        array = as_array(value, label)
        if not 1 <= array.ndim <= 3:
            raise ValueError(
                f"{label} has shape {array.shape}; it must be one row, or a matrix of rows"
            )
        is_square = array.ndim == 2 and array.shape[0] == array.shape[1] > 1
        self.is_single = array.ndim == 1 or is_square
        if not array.flags.c_contiguous:
            array = converted(array, array.dtype, "C")
        self.array = array
        self.name = ffi.new("char[]", name)
        self.data = ffi.from_buffer(array)
        kind = array.dtype.kind.encode()
        fields = (self.name, False, self.data, kind, array.itemsize, array.ndim, array.shape)
        self.source = ffi.new("bridge_source *", fields)
        self.source.is_mapped = array.size > FEW_ELEMENTS and is_mapped(array)

    def read(
        self,
        reader: Callable[..., int],
        settings: CData,
        index: Any = None,
        device: DeviceLike = None,
    ) -> CData:
        """Returns a bitmill_index_args, which is valid as long as this object exists.

        For queries and new rows, `index` is the snapshot that they must match. For the rows of a
        new index, `device` is where that index will be.
        """
        value = self.undecoded[0] if self.undecoded else None
        whole = value if is_on_device(value) else cuda_tensor(value)
        if whole is not None:
            site = Host(index.context if index else context_for(device))
            if self.read_on_device(whole, site, reader, settings, index):
                return self.encoded.args
        return self.read_on_host(reader, settings, index)

    def read_on_device(
        self, whole: Operand, site: Host, reader: Callable[..., int], settings: CData, index: Any
    ) -> bool:
        """Tries to pass a tensor or a pyopencl array to the library without leaving its device.

        The reader sees only a sample of the first rows. If it leaves the sample unchanged, or only
        converts it to float32, then it would do the same with all rows. The library checks their
        values. Returns False if the rows must be read on the host.
        """
        assert self.undecoded
        value, name, are_queries, has_ids = self.undecoded
        if not site.can_reach(whole, name.decode()) or not is_usable_matrix(whole):
            return False
        count, width = whole.shape
        elements = SAMPLED_BYTES if whole.dtype == np.uint8 else SAMPLED_ELEMENTS
        sample = Rows(
            value[: elements // width + 2], name, are_queries=are_queries, has_ids=has_ids
        )
        try:
            args = sample.read_on_host(reader, settings, index)
        except ValueError:
            return False  # the whole array may be valid, or need another message
        dtype = ELEMENT_TYPES[args.element]
        if not sample.speaks_for_all(whole.dtype, index.info if index else args, are_queries):
            return False
        if isinstance(whole, Tensor):
            whole = whole.dense(dtype)
        elif whole.dtype != dtype:
            return False
        self.encoded, self.array, self.sample = sample.encoded, sample.array, sample
        self.undecoded, self.on_device = None, (whole, site)
        args.rows = count
        args.input = {"host": ffi.NULL} | site.pointer(whole)
        return True

    def speaks_for_all(self, dtype: Any, index: CData, are_queries: bool) -> bool:
        """Whether all rows of this type would be read like this sample. `index` has the metric."""
        args = self.encoded.args
        if self.encoded.encoding == lib.VECTORS:
            is_wide = dtype.itemsize > (4 if dtype.kind == "f" else 2)
            may_get_offset = is_wide and index.metric == lib.BITMILL_L2 and not are_queries
            return not (args.offset or may_get_offset)
        is_as_given = args.input.host == ffi.cast("void *", self.data)
        has_no_padding = index.bits == 8 * args.row_bytes
        is_packed = self.encoded.encoding == lib.PACKED and dtype == np.uint8
        return bool(is_packed and is_as_given and has_no_padding)

    def leave_device(self) -> bool:
        """Copies the rows to the host, to free device memory. False if they are there already."""
        if self.on_device is None:
            return False
        site = Host(self.on_device[1].context)
        whole = self.on_device[0]
        array = np.ascontiguousarray(whole.on_host() if isinstance(whole, Tensor) else whole.get())
        self.encoded.args.input = {"buffer": ffi.NULL, "offset": 0} | site.pointer(array)
        self.on_device, self.array = None, array
        site.context.idle_shared_memory.clear()
        return True

    def read_on_host(self, reader: Callable[..., int], settings: CData, index: Any = None) -> CData:
        decoded = self.take_undecoded(settings, index)
        if decoded and decoded.metric and self.has_own_metric:
            settings = with_metric(settings, decoded.metric)

        # The closure keeps the rows and the index alive if Ctrl-C abandons the reader's thread.
        def work(messages: CData) -> int:
            model = () if index is None else (index.model,)
            return reader(*model, self.source, settings, self.encoded, messages)

        call_reader(work, is_long=self.array is None or self.array.size > FEW_ELEMENTS)
        if decoded and decoded.ids is not None:
            ids = decoded.ids
            if index and index.info.has_ids and not index.info.has_integer_ids:
                ids = [str(each) for each in ids]  # as the same column of a text table would be
            self.ids = Ids(ids)
            self.ids.give_to(self.encoded.args)
        return self.encoded.args

    @contextlib.contextmanager
    def locating_bad_values(self) -> Iterator[None]:
        """If the library refuses a table's NaN or infinity, names the table and the column."""
        try:
            yield
        except ValueError:
            if self.describe_cell and self.array is not None and self.array.dtype.kind == "f":
                is_bad = ~np.isfinite(self.array)
                if is_bad.any():
                    row, element = divmod(int(is_bad.argmax()), is_bad.shape[-1])
                    cell, value = self.describe_cell(row, element), self.array[row, element]
                    raise ValueError(f"{cell} is {value}; every value must be finite") from None
            raise

    def operands(self) -> list[Operand]:
        """The arrays that the library may read."""
        return self.on_device[1].operands if self.on_device else [self.array]

    def view(self, pointer: CData, shape: tuple[int, ...], dtype: Any) -> Array:
        """Encoded rows as an array."""
        return array_at(pointer, math.prod(shape), dtype, owner=self).reshape(shape)


def plain_source(array: Array) -> tuple[CData, bytes, int, int, int] | None:
    """Returns (data, kind, item size, rows, width) if C can read the small array in place."""
    shape, dtype, flags = array.shape, array.dtype, array.flags
    is_readable = dtype.kind in "biuf" and dtype.isnative and flags.c_contiguous and flags.aligned
    if not (is_readable and 0 < len(shape) <= 2 and 0 < array.size <= FEW_ELEMENTS):
        return None
    count = shape[0] if len(shape) == 2 else 1
    return ffi.from_buffer(array), dtype.kind.encode(), dtype.itemsize, count, shape[-1]


def offset_of(info: CData) -> Array | None:
    """A copy of the offset in a bitmill_index_info."""
    return np.array(ffi.unpack(info.offset, info.dimensions)) if info.offset else None


def decode_rows(stored: Array, info: CData, model: CData) -> Array:
    """Converts bitmill_index_read's bytes to an array that the index would read as these rows."""
    encoding = text_of(lib.bridge_encoding_name(model.encoding))
    if encoding == "packed-128":
        return (stored ^ np.uint8(128)).view(np.int8)
    if encoding not in ("vectors", "packed"):
        order: Any = "big" if info.high_bit_first else "little"
        return np.unpackbits(stored, axis=1, count=info.bits, bitorder=order).view(np.bool_)
    dtype = np.dtype(f"{model.kind.decode()}{model.item_bytes}")
    if encoding == "vectors":
        offset = offset_of(info)
        return stored.view(dtype) if offset is None else stored.view(dtype) + offset
    whole_words = np.pad(stored, [(0, 0), (0, -info.row_bytes % dtype.itemsize)])
    return whole_words.view(dtype.newbyteorder(">" if info.high_bit_first else "<")).astype(dtype)
