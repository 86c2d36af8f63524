"""Copies large NumPy arrays on several threads, since one thread cannot fill the memory bus."""

import contextlib
import os
import threading
from typing import Any

import numpy as np

from ._columns import Array

PART_BYTES = 4 << 20  # copying less does not repay starting a thread
MOST_THREADS = 8


def in_c_order(array: Array, dtype: Any = None) -> Array:
    """As `numpy.asarray(array, dtype, order="C")`."""
    dtype = array.dtype if dtype is None else np.dtype(dtype)
    count = array.size * dtype.itemsize // PART_BYTES
    is_ready = array.flags.c_contiguous and array.dtype == dtype
    # Converting floats can overflow, and numpy.errstate applies only to the caller's thread.
    if is_ready or count < 2 or (array.dtype.kind == "f" and array.dtype != dtype):
        return np.asarray(array, dtype, order="C")

    copy = np.empty(array.shape, dtype)
    count = min(count, len(array), os.cpu_count() or 1, MOST_THREADS)
    unfinished = set(range(count))

    def copy_part(number: int) -> None:
        part = slice(len(array) * number // count, len(array) * (number + 1) // count)
        copy[part] = array[part]
        unfinished.remove(number)

    threads = []
    with contextlib.suppress(RuntimeError):  # no thread can start, as when Python is exiting
        for number in range(1, count):
            thread = threading.Thread(target=copy_part, args=(number,), name="bitmill")
            thread.start()
            threads.append(thread)
    copy_part(0)
    for thread in threads:
        thread.join()
    for number in sorted(unfinished):
        copy_part(number)
    return copy
