"""Where a call's operands are: in NumPy arrays, in pyopencl arrays, or in CUDA tensors."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import ArrayLike, address_of, as_array, is_on_device
from ._copies import in_c_order
from ._devices import Context, DeviceLike, context_for, context_of_queue, device_of_cuda_gpu
from ._library import CData, call, ffi, lib, new_struct
from ._progress import Progress, run
from ._sharing import SharedMemory, is_worth_sharing, require_same_gpu, take_shared_memory
from ._tensors import Tensor, cuda_tensor

Operand = Any  # a NumPy array, a pyopencl array, or a Tensor

# Even a product of so little takes under a tenth of a second on one core.
BRIEF_BYTES = 1 << 21

# With at most so many bytes in all operands, a launch takes longer than plain loops on the host.
SMALL_BYTES = 10 << 10
SMALL_FORMS = {
    getattr(lib, name.replace("bridge_small", "bitmill")): getattr(lib, name)
    for name in dir(lib)
    if name.startswith("bridge_small")
}


def as_operand(value: ArrayLike, name: str) -> Operand:
    if not is_on_device(value):
        return as_array(value, name)
    if not value.dtype.isnative or not (value.flags.c_contiguous or value.flags.f_contiguous):
        raise ValueError(f"{name} is a pyopencl array, so it must be contiguous and of native type")
    return value


def contiguous(operand: Operand, name: str, dtype: Any = None) -> Operand:
    """In C order. A pyopencl array is never converted, so it must be so already."""
    if isinstance(operand, Tensor):
        return operand.dense(operand.dtype if dtype is None else dtype)
    if not is_on_device(operand):
        return in_c_order(operand, dtype)
    if dtype is not None and operand.dtype != dtype:
        raise TypeError(f"{name} holds {operand.dtype}; on the device it must be {np.dtype(dtype)}")
    if not operand.flags.c_contiguous:
        raise ValueError(f"{name} is a pyopencl array, so it must be in C order")
    return operand


def lies_in_buffer(array: Operand) -> bool:
    return isinstance(array.base_data, sys.modules["pyopencl"].MemoryObjectHolder)


class Host:
    """Runs a call that blocks. Its results are NumPy arrays."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.operands: list[Operand] = []  # which must outlive the call
        self.bytes = 0
        self.has_buffers = False

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Operand:
        return np.empty(shape, dtype)

    def pointer(self, operand: Operand) -> dict[str, CData]:
        """The fields of a bitmill_input or a bitmill_output."""
        if isinstance(operand, Tensor):
            if (memory := self.share(operand)) and memory.fill_from(operand):
                return {"buffer": memory.buffer}
            operand = np.ascontiguousarray(operand.on_host())
        self.operands.append(operand)
        self.bytes += operand.nbytes
        if type(operand) is np.ndarray or not is_on_device(operand):
            return {"host": address_of(operand)}
        self.has_buffers = True
        if operand.size == 0:
            return {}
        if not self.has_context_of(operand):
            raise ValueError("the pyopencl arrays belong to different contexts")
        if not lies_in_buffer(operand):
            raise TypeError("a pyopencl array must lie in a buffer, not in shared virtual memory")
        self.follow(operand)
        return {"buffer": ffi.cast("void *", operand.base_data.int_ptr), "offset": operand.offset}

    def follow(self, array: Operand) -> None:
        """Sees to it that the call comes after the work on a pyopencl array."""
        array.finish()
        if array.queue is not None:
            array.queue.finish()

    def has_context_of(self, array: Operand) -> bool:
        own = ffi.cast("intptr_t", lib.bitmill_context_opencl(self.context.handle))
        return bool(array.context.int_ptr == int(own))

    def can_reach(self, operand: Operand, name: str) -> bool:
        """Whether a tensor or a pyopencl array need not pass through the host."""
        if isinstance(operand, Tensor):
            require_same_gpu(self.context, operand, name)
            return is_worth_sharing(self.context, operand)
        return self.has_context_of(operand) and lies_in_buffer(operand)

    def within_reach(self, operand: Operand, name: str) -> Operand:
        """Fetches a tensor that cannot stay on its GPU. Anything else is returned as it is."""
        is_out_of_reach = isinstance(operand, Tensor) and not self.can_reach(operand, name)
        return operand.on_host() if is_out_of_reach else operand

    def share(self, tensor: Tensor) -> SharedMemory | None:
        """Room for a tensor in memory that CUDA and OpenCL share, which this site then holds."""
        memory = take_shared_memory(self.context, tensor)
        if memory:
            self.has_buffers = True
            self.operands.append(memory)
            self.bytes += tensor.nbytes // self.context.device.compute_units
        return memory

    def can_write_to(self, array: Operand) -> bool:
        """Whether C can put a result straight into this array, beside the operands so far."""
        if is_on_device(array):
            others = [other for other in self.operands if is_on_device(other)]
            is_apart = all(other.base_data != array.base_data for other in others)
            return is_apart and self.can_reach(array, "out")
        if not isinstance(array, np.ndarray):
            return False
        others = [other for other in self.operands if isinstance(other, np.ndarray)]
        is_apart = not any(np.may_share_memory(array, other) for other in others)
        return is_apart and array.flags.c_contiguous and array.flags.aligned

    def run(
        self, progress: Progress, name: str, function: Callable[..., int], *args: CData
    ) -> None:
        if self.bytes <= SMALL_BYTES and not (progress or self.has_buffers):
            small_form = SMALL_FORMS.get(function)
            # A forked child gets the library's error at every size, and not only on large data.
            if small_form and self.context.process == os.getpid() and small_form(*args):
                return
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

    def follow(self, array: Operand) -> None:
        """`run` passes its events on."""

    def share(self, tensor: Tensor) -> SharedMemory | None:
        """None, since CUDA could not tell when an enqueued call is done with the memory."""
        return None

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


def device_near(device: DeviceLike, *values: object) -> DeviceLike:
    """Unless the user has chosen a device, the work goes to where the first such value is."""
    value: Any
    for value in values if device is None else ():
        if is_on_device(value):
            queue: DeviceLike = value.queue
            return queue
        tensor = value if isinstance(value, Tensor) else cuda_tensor(value)
        if tensor and not os.environ.get("BITMILL_DEVICE"):
            return device_of_cuda_gpu(tensor.gpu)
    return device


def site_of(device: DeviceLike, *operands: object) -> Host:
    """With a pyopencl array, the call runs on that array's queue, and the result stays there."""
    operand: Any
    for operand in operands:
        if is_on_device(operand):
            if device is not None or operand.queue is None:
                raise ValueError("a pyopencl array must have a queue, and then device must be None")
            return Queue(operand.queue)
    return Host(context_for(device_near(device, *operands)))
