"""Converts memory-mapped arrays, which may be larger than RAM, without copying them into RAM."""

import mmap
from typing import Any

import numpy as np

from ._columns import Array
from ._system import large_temporary_file

MOST_BYTES_IN_RAM = 32 << 20  # as for the library's own copies of rows


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def converted(array: Array, dtype: Any, order: Any = "K") -> Array:
    """As `astype`. The copy of a large mapped array is in C order, in a temporary file."""
    size = array.size * np.dtype(dtype).itemsize
    if size <= MOST_BYTES_IN_RAM or not is_mapped(array):
        return array.astype(dtype, order)
    try:
        with large_temporary_file(size) as file:
            copy: Array = np.ndarray(array.shape, dtype, mmap.mmap(file.fileno(), size))
    except OSError:
        return array.astype(dtype, order)
    copy[...] = array
    return copy
