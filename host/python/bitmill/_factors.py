"""The factors of a product as the library takes them, and packed ones."""

import copy
from typing import Any

import numpy as np

from ._arrays import ArrayLike, is_on_device, whole_number
from ._devices import Context, Device, DeviceLike
from ._library import CData, choose, ffi, lib, names_of, new_handle, new_struct, text_of
from ._operands import Operand, as_operand, contiguous, site_of
from ._progress import Progress
from ._rows import Rows
from ._tensors import Tensor, cuda_tensor

INT_TYPES = names_of("bitmill_int_type", lib.bitmill_int_type_name)
BIT_ORDERS = {"big": lib.BITMILL_BITS_HIGH_FIRST, "little": lib.BITMILL_BITS_LOW_FIRST}


def lay_out(matrix: Operand) -> tuple[Operand, bool, int]:
    """As BLAS sees a matrix: its memory, whether that holds its transpose, and the elements from
    one stored row to the next. It is copied only if neither axis is contiguous.
    """
    if isinstance(matrix, Tensor):
        is_transposed = not matrix.is_dense() and matrix.T.is_dense()
        stored = matrix.T if is_transposed else matrix
        return stored, is_transposed, max(stored.shape[1], 1)
    if matrix.flags.c_contiguous:
        return matrix, False, max(matrix.shape[1], 1)
    size = matrix.dtype.itemsize
    for is_transposed, along, across in ((False, 1, 0), (True, 0, 1)):
        pitch = matrix.strides[across]
        if matrix.strides[along] == size and pitch >= matrix.shape[along] * size:
            return matrix, is_transposed, pitch // size
    return lay_out(contiguous(matrix, "a matrix"))


def byte_type(int_type: int) -> Any:
    return np.uint8 if int_type <= lib.BITMILL_U8 else np.int8


def as_bytes(
    factor: Operand, name: str, keyword: str, type_name: str | None
) -> tuple[Operand, int]:
    """Returns the values as bytes, and their type: the one named, or else the narrowest."""
    int_type = 0 if type_name is None else choose(keyword, type_name, INT_TYPES)
    if is_on_device(factor):
        int_type = int_type or INT_TYPES["u8" if factor.dtype == np.uint8 else "s8"]
        if factor.dtype != byte_type(int_type):
            wanted = np.dtype(byte_type(int_type))
            raise TypeError(f"{name} holds {factor.dtype}; on the device it must be {wanted}")
    if int_type and factor.dtype == byte_type(int_type):
        return factor, int_type  # the library checks the values
    if isinstance(factor, Tensor):
        if fitting_type := type_that_fits(factor, int_type):
            is_ready = factor.dtype == byte_type(fitting_type)
            return factor if is_ready else factor.dense(byte_type(fitting_type)), fitting_type
        factor = factor.on_host()  # where it is converted, or its first bad value is found
    if not int_type and factor.dtype.kind == "f":
        raise TypeError(
            f"{name} holds floats; pass {keyword} to take them as integers, or multiply in fp32, "
            "with math='fma' and no types"
        )
    if factor.ndim == 2 and factor.flags.f_contiguous and not factor.flags.c_contiguous:
        transposed, int_type = narrow(factor.T, f"the transpose of {name}", int_type)
        return transposed.T, int_type
    return narrow(factor, name, int_type)


def type_that_fits(tensor: Tensor, int_type: int) -> int:
    """As `narrow` would choose it, or 0 if the tensor's own library cannot tell."""
    if tensor.dtype.kind not in "bi" and tensor.dtype != np.uint8:
        return 0
    try:
        return narrow(np.array(tensor.extremes()), "a tensor", int_type)[1]
    except ValueError:
        return 0


def narrow(values: Operand, name: str, int_type: int) -> tuple[Operand, int]:
    rows = Rows(values if values.ndim == 2 else values.ravel(), name.encode())
    chosen = ffi.new("bitmill_int_type *", int_type)
    encoded = rows.read(lib.bridge_read_integers, chosen)
    if values.dtype == byte_type(chosen[0]):
        return values, chosen[0]
    return rows.view(encoded.input.host, values.shape, byte_type(chosen[0])), chosen[0]


class Packed:
    """An integer matrix on a device, stored as bit planes or as bytes. `pack` makes one.

    It never changes, so threads may share it.
    """

    _context: Context
    _place: CData
    _shape: tuple[int, int]
    _axis: int
    _type: int

    def __init__(self) -> None:
        raise TypeError("bitmill.pack makes a packed matrix")

    @property
    def shape(self) -> tuple[int, int]:
        """Of the matrix that it stands for."""
        return self._shape

    @property
    def type(self) -> str:
        """Of its elements, such as "s4"."""
        return text_of(lib.bitmill_int_type_name(self._type))

    @property
    def device(self) -> Device:
        """Where it is."""
        return self._context.device

    @property
    def device_bytes(self) -> int:
        """The memory that it takes there."""
        return int(lib.bitmill_packed_bytes(self._place[0]))

    @property
    def T(self) -> "Packed":  # noqa: N802 - as in NumPy
        """The transpose, which shares its memory and goes on the other side of a product."""
        transposed = copy.copy(self)
        transposed._shape = self._shape[::-1]
        transposed._axis = 1 - self._axis
        return transposed

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<bitmill.Packed: {rows} x {columns} {self.type}, on {self.device.name}>"


def check_padding(last_bytes: Operand, bits: int, storage: int) -> None:
    """Packers pad with zeros, so a set bit there means a wrong length or bit order."""
    is_high = storage == lib.BITMILL_BITS_HIGH_FIRST
    padding = 0xFF >> bits % 8 if is_high else 0xFF << bits % 8 & 0xFF
    if np.any(last_bytes & padding):
        raise ValueError(
            f"w has a bit set beyond the first {bits}, counting from the "
            f"{'high' if is_high else 'low'} bit; check bits and bit_order, or clear the padding"
        )


def pack(
    w: ArrayLike,
    type: str | None = None,
    *,
    axis: int = 0,
    bits: int | None = None,
    bit_order: str = "big",
    device: DeviceLike = None,
    progress: Progress = False,
) -> Packed:
    """Puts an integer matrix on the device once, for any number of products.

    Args:
        type: "u1" to "u8", "s2" to "s8", or "pm1" for -1 and +1. Default: the narrowest that fits.
        axis: The one that products sum over: 0 for `matmul(a, packed)`, 1 for `matmul(packed, b)`.
        bits: Says that `w` is from numpy.packbits along `axis`, which had this length. The type
            must then be "u1" or "pm1".
        bit_order: That call's `bitorder`.
    """
    matrix = cuda_tensor(w) or as_operand(w, "w")
    if matrix.ndim != 2:
        raise ValueError(f"w has shape {matrix.shape}; it must be a matrix")
    axis = whole_number(axis, "axis", -2, 1) % 2
    site = site_of(device, matrix)
    matrix = site.within_reach(matrix, "w")
    lines, k = matrix.shape[1 - axis], matrix.shape[axis]
    if bits is None:
        matrix, int_type = as_bytes(matrix, "w", "type", type)
        storage = lib.BITMILL_BYTES
        matrix, is_transposed, pitch = lay_out(matrix)
        is_transposed ^= axis == 0
    else:
        int_type = choose(
            "with bits, type", type, {name: INT_TYPES[name] for name in ("u1", "pm1")}
        )
        storage = choose("bit_order", bit_order, BIT_ORDERS)
        if matrix.dtype != np.uint8:
            raise TypeError(f"w holds {matrix.dtype}; with bits it must be uint8")
        matrix = contiguous(matrix if axis == 1 else matrix.T, "w, with its packed axis last,")
        is_transposed, pitch = False, k
        k = whole_number(bits, f"for {k} bytes, bits", max(8 * k - 7, 0), 8 * k)
        if k % 8 and not is_on_device(matrix):
            last_bytes = matrix[:, -1]
            is_tensor = isinstance(last_bytes, Tensor)
            check_padding(last_bytes.on_host() if is_tensor else last_bytes, k, storage)
    args = new_struct(
        "bitmill_pack_args",
        type=int_type,
        storage=storage,
        rows=lines,
        k=k,
        transpose=is_transposed,
        input=site.pointer(matrix),
        ld=pitch,
    )
    packed = Packed.__new__(Packed)
    packed._context = site.context
    packed._place = new_handle("bitmill_packed", lib.bitmill_packed_destroy)
    packed._shape = (k, lines) if axis == 0 else (lines, k)
    packed._axis = axis
    packed._type = int_type
    site.run(progress, "pack", lib.bitmill_pack, args, packed._place)
    return packed
