"""From the arrays that people have to ones that C can read.

Other packages are recognised without being imported: whoever has a tensor has imported PyTorch.
"""

import operator
import sys
from typing import Any, SupportsIndex

import numpy as np

from ._columns import Array as Array
from ._columns import (
    column_values,
    is_column,
    is_instance,
    is_vector,
    require_equal_lengths,
    typed_cells,
)
from ._frames import columns_of, matrix_of
from ._library import CData, ffi
from ._mapped import converted

ArrayLike = Any  # what numpy.asarray takes, a column or a frame, a tensor, or a pyopencl array

FIRST_FOREIGN_TYPE = 256  # NumPy numbers the types that other packages add from here


def is_on_device(value: object) -> bool:
    return type(value) is not np.ndarray and is_instance(value, "pyopencl.array", "Array")


def from_tensor(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float64):
        tensor = tensor.float()  # NumPy has no bfloat16, and float32 holds it exactly
    return tensor.numpy(force=True)


def needs_download(value: object) -> bool:
    """Whether it is an array that NumPy cannot be left to convert."""
    is_tensor = is_instance(value, "torch", "Tensor") or is_instance(value, "cupy", "ndarray")
    return is_tensor or is_on_device(value)


def from_foreign(value: Any, name: str) -> Any:
    if is_instance(value, "torch", "Tensor"):
        return from_tensor(value)
    if isinstance(value, list | tuple) and value and needs_download(value[0]):
        return [from_foreign(item, name) for item in value]
    if isinstance(value, list | tuple) and value and is_vector(value[0]):
        require_equal_lengths(value, name)
    if is_instance(value, "pyarrow", "ListScalar") and value.is_valid:
        value = value.values
    if is_column(value):
        return column_values(value, name)
    if (columns := columns_of(value)) is not None:
        return matrix_of([column for column in columns if not column.is_label], name)
    if needs_download(value):
        return value.get()
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    if is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise ValueError(f"{name} has masked elements; fill them, or leave them out")
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is sparse; make it dense with .toarray()")
    return value


def widened(array: Array, name: str) -> Array:
    """Converts ml_dtypes' types, such as bfloat16 and float8, which C would misread."""
    is_integer = array.dtype.name.startswith(("int", "uint"))
    wide = np.int8 if is_integer else np.float32
    if not np.can_cast(array.dtype, wide):
        raise TypeError(f"{name} holds {array.dtype}; convert it to one of NumPy's real types")
    return converted(array, wide)


def as_array(value: ArrayLike, name: str) -> Array:
    """Real numbers or booleans in the host's byte order, aligned, and with any strides."""
    array: Array = value if type(value) is np.ndarray else np.asarray(from_foreign(value, name))
    if array.dtype.kind == "O" and array.ndim == 1:
        array = typed_cells(array, name)
    if array.dtype.num >= FIRST_FOREIGN_TYPE and array.dtype.kind in "Vf":
        array = widened(array, name)
    if array.dtype.kind not in "biuf":
        others = (cell for cell in array.flat if not isinstance(cell, int | float))
        held = type(next(others, array.flat[0])).__name__ if array.size else array.dtype
        raise TypeError(f"{name} holds {held}; it must be an array of real numbers or booleans")
    if array.dtype.isnative and array.flags.aligned:
        return array
    return converted(array, array.dtype.newbyteorder("="))


def address_of(array: Array) -> CData:
    """A pointer to the first element, which does not keep the array."""
    if array.flags.c_contiguous:
        return ffi.from_buffer(array)
    return ffi.cast("char *", array.__array_interface__["data"][0])


def array_at(pointer: CData, count: int, dtype: Any, owner: object) -> Array:
    """An array over C's memory, which keeps that memory's owner."""
    keeper = ffi.gc(pointer, lambda _: owner)
    return np.frombuffer(ffi.buffer(keeper, count * np.dtype(dtype).itemsize), dtype)


def whole_number(value: SupportsIndex, name: str, least: int = 0, most: int = sys.maxsize) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be a whole number") from None
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}; it must be from {least} to {most}")
    return number
