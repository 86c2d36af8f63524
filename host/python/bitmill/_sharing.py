"""Memory that CUDA and OpenCL share, which carries tensors to and from the library."""

from collections.abc import Callable

from ._devices import Context
from ._library import CData, call, ffi, lib, log, new_handle
from ._tensors import Tensor

# An H100 takes 0.3 ms to switch from CUDA to OpenCL and back. A tensor below this size is copied
# through the host in less time.
LEAST_SHARED_BYTES = 1 << 20

GRANULE_BYTES = 1 << 21  # CUDA allocates multiples of this

# Allocating shared memory takes a millisecond or more, so a context caches some between calls.
MOST_IDLE_BLOCKS = 8
MOST_IDLE_FRACTION = 1 / 32  # of the device's memory


def require_same_gpu(context: Context, tensor: Tensor, name: str) -> None:
    """Refuses a tensor on another CUDA GPU. Other devices, such as the CPU, take any tensor."""
    if None not in (tensor.gpu, context.cuda_gpu) and tensor.gpu != context.cuda_gpu:
        device = context.device
        raise ValueError(
            f"{name} is on cuda:{tensor.gpu}, but the work is on cuda:{context.cuda_gpu}, which is "
            f"device {device.index} ({device.name}); move the tensor there, or to the host"
        )


def is_worth_sharing(context: Context, tensor: Tensor) -> bool:
    return (
        tensor.gpu is not None
        and tensor.gpu == context.cuda_gpu
        and context.may_share_memory
        and tensor.nbytes >= LEAST_SHARED_BYTES
    )


class SharedMemory:
    """A bitmill_cuda_memory, which goes back to its context when this object is dropped."""

    def __init__(self, context: Context, place: CData, size: int) -> None:
        self.context = context
        self.place = place
        self.size = size
        self.buffer = lib.bitmill_cuda_memory_buffer(place[0])

    def __del__(self) -> None:
        # This can run at any time, so it takes no lock. Each step on a dict is atomic.
        idle = self.context.idle_shared_memory
        limit = MOST_IDLE_FRACTION * self.context.device.memory_bytes
        if self.size <= limit:
            idle[self.place] = self.size
        blocks = list(idle.copy().items())
        while len(blocks) > MOST_IDLE_BLOCKS or sum(size for _, size in blocks) > limit:
            idle.pop(blocks.pop(0)[0], None)

    def copy(self, function: Callable[..., int], dense: Tensor) -> bool:
        export = dense.export()
        if export:
            pointer, stream = ffi.cast("void *", export.address), ffi.cast("void *", export.stream)
            call(function, self.place[0], pointer, dense.nbytes, stream)
        return export is not None

    def fill_from(self, tensor: Tensor) -> bool:
        """Returns False if the tensor's library cannot lay it out in C order."""
        return self.copy(lib.bitmill_cuda_memory_write, tensor.dense(tensor.dtype))

    def copy_to(self, tensor: Tensor) -> None:
        dense = tensor.dense(tensor.dtype)
        if not self.copy(lib.bitmill_cuda_memory_read, dense):
            raise ValueError("the tensor's library cannot lay the output out in C order")
        tensor.assign(dense)


def take_shared_memory(context: Context, tensor: Tensor) -> SharedMemory | None:
    """Returns shared memory for the tensor, or None if it must pass through the host."""
    if not is_worth_sharing(context, tensor):
        return None
    wanted = tensor.nbytes + -tensor.nbytes % GRANULE_BYTES
    idle = context.idle_shared_memory
    for place, size in sorted(idle.copy().items(), key=lambda block: block[1]):
        if wanted <= size <= 2 * wanted and idle.pop(place, 0) > 0:
            return SharedMemory(context, place, size)
    place = new_handle("bitmill_cuda_memory", lib.bitmill_cuda_memory_destroy)
    try:
        call(lib.bitmill_cuda_memory_create, context.handle, wanted, place)
    except (MemoryError, ValueError) as failure:
        log.info("a CUDA tensor passes through the host: %s", failure)
        context.may_share_memory = isinstance(failure, MemoryError)
        return None
    return SharedMemory(context, place, wanted)
