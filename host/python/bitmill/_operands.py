"""Where a call's operands are: in NumPy arrays, or in pyopencl arrays on the device."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import ArrayLike, address_of, as_array, is_on_device
from ._devices import Context, DeviceLike, context_for, context_of_queue
from ._library import CData, call, ffi, new_struct
from ._progress import Progress, run

Operand = Any  # a NumPy array or a pyopencl array

# Even a product of so little takes under a tenth of a second on one core.
BRIEF_BYTES = 1 << 21


def as_operand(value: ArrayLike, name: str) -> Operand:
    if not is_on_device(value):
        return as_array(value, name)
    if not value.dtype.isnative or not (value.flags.c_contiguous or value.flags.f_contiguous):
        raise ValueError(f"{name} is a pyopencl array, so it must be contiguous and of native type")
    return value


def contiguous(operand: Operand, name: str, dtype: Any = None) -> Operand:
    """In C order. An array on the device is never converted, so it must be so already."""
    if not is_on_device(operand):
        return np.asarray(operand, dtype, order="C")
    if dtype is not None and operand.dtype != dtype:
        raise TypeError(f"{name} holds {operand.dtype}; on the device it must be {np.dtype(dtype)}")
    if not operand.flags.c_contiguous:
        raise ValueError(f"{name} is a pyopencl array, so it must be in C order")
    return operand


class Host:
    """Runs a call on NumPy arrays."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.operands: list[Operand] = []  # which must outlive the call
        self.bytes = 0

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Operand:
        return np.empty(shape, dtype)

    def pointer(self, operand: Operand) -> dict[str, CData]:
        """The fields of a bitmill_input or a bitmill_output."""
        self.operands.append(operand)
        self.bytes += operand.nbytes
        return {"host": address_of(operand)}

    def run(
        self, progress: Progress, name: str, function: Callable[..., int], *args: CData
    ) -> None:
        run(
            progress, name, function, self.context.handle, *args, is_brief=self.bytes <= BRIEF_BYTES
        )

    def result(self, operand: Operand) -> Any:
        """Without axes it is a scalar, as from NumPy's own functions."""
        return operand if operand.ndim else operand[()]


class Queue(Host):
    """Enqueues a call on a pyopencl queue, after the events of its operands."""

    def __init__(self, queue: Any) -> None:
        super().__init__(context_of_queue(queue))
        self.opencl = sys.modules["pyopencl"]
        self.queue = queue

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Operand:
        return self.opencl.array.empty(self.queue, shape, dtype)

    def pointer(self, operand: Operand) -> dict[str, CData]:
        if not is_on_device(operand):
            return super().pointer(operand)
        if operand.size == 0:
            return {}
        if operand.context != self.queue.context:
            raise ValueError("the pyopencl arrays belong to different contexts")
        if not isinstance(operand.base_data, self.opencl.MemoryObjectHolder):
            raise TypeError("a pyopencl array must lie in a buffer, not in shared virtual memory")
        self.operands.append(operand)
        return {"buffer": ffi.cast("void *", operand.base_data.int_ptr), "offset": operand.offset}

    def run(
        self, progress: Progress, name: str, function: Callable[..., int], *args: CData
    ) -> None:
        arrays = [operand for operand in self.operands if is_on_device(operand)]
        earlier = [event for array in arrays for event in array.events]
        wait_list = ffi.new("void *[]", [ffi.cast("void *", event.int_ptr) for event in earlier])
        done = ffi.new("struct _cl_event **")
        settings = new_struct(
            "bitmill_call",
            queue=ffi.cast("void *", self.queue.int_ptr),
            wait_count=len(earlier),
            wait_list=ffi.cast("void *", wait_list) if earlier else ffi.NULL,
            event=done,
        )
        call(function, self.context.handle, *args, settings)
        event = self.opencl.Event.from_int_ptr(int(ffi.cast("intptr_t", done[0])), retain=False)
        for array in arrays:
            array.add_event(event)

    def result(self, operand: Operand) -> Any:
        return operand


def site_of(device: DeviceLike, *operands: object) -> Host:
    """If any operand is on a device, the call runs there, and its result stays there."""
    operand: Any
    for operand in operands:
        if is_on_device(operand):
            if device is not None or operand.queue is None:
                raise ValueError("a pyopencl array must have a queue, and then device must be None")
            return Queue(operand.queue)
    return Host(context_for(device))
