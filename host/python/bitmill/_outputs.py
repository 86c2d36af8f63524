"""Writes a call's results to a new array, or to the array that the caller passed as `out`.

Some results pass through the host even if `out` is on the device: hits that the host merges,
integer ids, and the score matrix of bits or of an index with removed rows.
"""

from typing import Any

import numpy as np

from ._arrays import Array, is_on_device
from ._library import CData
from ._operands import Host
from ._sharing import SharedMemory, require_same_gpu
from ._tensors import any_tensor, type_name


class Output:
    """One result array. The constructor checks `out`, but writes nothing to it."""

    def __init__(self, site: Host, out: Any, name: str, shape: tuple[int, ...], dtype: Any) -> None:
        self.site = site
        self.out = out
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self.tensor = None if out is None else any_tensor(out)
        self.written: Any = None  # what the library writes to: an operand or SharedMemory
        if out is not None:
            self.validate(name)

    def validate(self, name: str) -> None:
        out = self.out
        if self.tensor:
            self.tensor.require_writable(name)
            require_same_gpu(self.site.context, self.tensor, name)
        elif isinstance(out, np.ndarray):
            if not out.flags.writeable:
                raise ValueError(f"{name} is read-only")
        elif not is_on_device(out):
            raise TypeError(
                f"{name} is a {type(out).__name__}; it must be an array of NumPy, PyTorch, CuPy or "
                "pyopencl"
            )
        elif not out.flags.c_contiguous:
            raise ValueError(f"{name} is a pyopencl array, so it must be in C order")
        if tuple(out.shape) != self.shape:
            raise ValueError(f"{name} has shape {tuple(out.shape)}; the result has {self.shape}")
        if type_name(out) != self.dtype.name:
            raise TypeError(f"{name} holds {type_name(out)}; the result is {self.dtype.name}")

    def pointer(self, *, may_fail_midway: bool = False) -> dict[str, CData]:
        """Returns the fields of a bitmill_output. Call it after the site has all inputs.

        With `may_fail_midway`, a NumPy `out` is written through a temporary array, so that a failed
        call leaves it unchanged.
        """
        site, out = self.site, self.out
        if self.tensor and (memory := site.share(self.tensor)):
            self.written = memory
            return {"buffer": memory.buffer}
        if out is None:
            self.written = site.empty(self.shape, self.dtype)
        elif site.can_write_to(out) and (is_on_device(out) or not may_fail_midway):
            self.written = out
        else:
            self.written = np.empty(self.shape, self.dtype)
        return site.pointer(self.written)

    def finish(self) -> Any:
        """Returns the result, once the call has written it."""
        if self.out is None:
            return self.site.result(self.written)
        if self.tensor and isinstance(self.written, SharedMemory):
            self.written.copy_to(self.tensor)
        elif self.written is not self.out:
            self.assign(self.written)
        return self.out

    def assign(self, values: Array) -> Any:
        """Stores a result that is already on the host. It replaces `pointer` and `finish`."""
        if self.out is None:
            return values
        if self.tensor:
            self.tensor.assign(values)
        elif is_on_device(self.out):
            self.out.set(values)
        else:
            self.out[...] = values
        return self.out
