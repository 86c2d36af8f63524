"""Tensors of PyTorch, CuPy and JAX, behind one interface.

DLPack says where a tensor's memory is. Whatever must happen before that, such as a conversion or a
copy into C order, is left to the tensor's own library, which does it on the caller's stream.
"""

import ctypes
import math
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._columns import is_instance

NUMPY_TYPES = {np.dtype(code).name: np.dtype(code) for code in "?bBhHiIqQefd"}
TYPE_NAMES = {dtype: name for name, dtype in NUMPY_TYPES.items()}
SMALL_FLOATS = ("bfloat16", "float8")  # which float32 holds exactly

DLPACK_CUDA_DEVICES = (2, 13)  # with ordinary memory, and with managed memory
DEFAULT_STREAM = 1  # as both DLPack and CUDA's driver number it
NO_STREAM = -1  # asks DLPack's producer to order nothing


class DLTensor(ctypes.Structure):
    """The start of what a DLPack capsule points to."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    def is_in_c_order(self) -> bool:
        shape = self.shape[: self.ndim]
        return not self.strides or all(
            extent == 1 or self.strides[axis] == math.prod(shape[axis + 1 :])
            for axis, extent in enumerate(shape)
        )


open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass
class Export:
    """A tensor's memory, which is ready for whatever is enqueued on the stream."""

    address: int
    stream: int
    capsule: object  # keeps the memory


def type_name(value: Any) -> str:
    return str(value.dtype).removeprefix("torch.")


class Tensor:
    """A tensor, with as much of a NumPy array's interface as the package needs."""

    library: str  # the module that has `broadcast_to`

    def __init__(self, value: Any) -> None:
        self.value = value
        self.shape: tuple[int, ...] = tuple(value.shape)
        self.ndim = len(self.shape)
        self.gpu = self.find_gpu()
        name = type_name(value)
        # The type that C receives, or None for an unsupported type such as complex64.
        self.dtype: Any = NUMPY_TYPES.get("float32" if name.startswith(SMALL_FLOATS) else name)

    # What differs between the libraries

    def find_gpu(self) -> int | None:
        """CUDA's number for the GPU that holds it, or None if it is somewhere else."""
        kind, number = self.value.__dlpack_device__()
        return int(number) if kind in DLPACK_CUDA_DEVICES else None

    def on_its_gpu(self) -> AbstractContextManager[Any]:
        """Makes the tensor's GPU the current device of its library."""
        return nullcontext()

    def current_stream(self) -> int | None:
        """The current CUDA stream of the tensor's library, or None if that is unknown."""
        return None

    def is_dense(self) -> bool:
        return True

    def dense(self, dtype: Any) -> "Tensor":
        """Returns the tensor in C order and of that type. It copies only if it must."""
        return type(self)(self.value.astype(dtype))

    def require_writable(self, name: str) -> None:
        """Raises if the tensor cannot be an output."""

    def assign(self, values: "Array | Tensor") -> None:
        """Copies in the values of an array, or of the result of `dense` after C wrote to it."""
        raise NotImplementedError

    # What they have in common

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * int(self.dtype.itemsize)

    @property
    def T(self) -> "Tensor":  # noqa: N802 - as in NumPy
        return type(self)(self.value.T)

    def __getitem__(self, index: Any) -> "Tensor":
        return type(self)(self.value[index])

    def reshape(self, *shape: int) -> "Tensor":
        return type(self)(self.dense(self.dtype).value.reshape(shape))

    def broadcast_to(self, shape: tuple[int, ...]) -> "Tensor":
        return type(self)(sys.modules[self.library].broadcast_to(self.value, shape))

    def extremes(self) -> list[int]:
        """Returns the least and the greatest integer, followed by 0 if any element is 0."""
        with self.on_its_gpu():
            zero = [] if self.value.all() else [0]
            return [int(self.value.min()), int(self.value.max()), *zero]

    def on_host(self) -> Array:
        return as_array(self.value, "a tensor")

    def export(self) -> Export | None:
        """Exports the memory through DLPack. Returns None unless it is in C order."""
        with self.on_its_gpu():
            stream = self.current_stream()
            # The library's own stream is ordered already. Any other stream must wait for it.
            capsule = self.value.__dlpack__(stream=DEFAULT_STREAM if stream is None else NO_STREAM)
        layout = open_capsule(capsule, b"dltensor").contents
        address = layout.data + layout.byte_offset
        export = Export(address, stream or DEFAULT_STREAM, capsule)
        return export if layout.is_in_c_order() else None


class TorchTensor(Tensor):
    library = "torch"

    def __init__(self, value: Any) -> None:
        self.torch = sys.modules["torch"]
        self.requires_grad = value.requires_grad
        super().__init__(value.detach() if value.requires_grad else value)

    def find_gpu(self) -> int | None:
        is_cuda = self.value.is_cuda and self.torch.version.hip is None
        is_plain = is_cuda and self.value.layout == self.torch.strided
        return int(self.value.get_device()) if is_plain else None

    def on_its_gpu(self) -> AbstractContextManager[Any]:
        guard: AbstractContextManager[Any] = self.torch.cuda.device(self.gpu)
        return guard

    def current_stream(self) -> int:
        return int(self.torch.cuda.current_stream(self.gpu).cuda_stream)

    def is_dense(self) -> bool:
        return bool(self.value.is_contiguous())

    def dense(self, dtype: Any) -> Tensor:
        converted = self.value.to(getattr(self.torch, TYPE_NAMES[np.dtype(dtype)]))
        converted = converted.resolve_neg().contiguous()
        return self if converted is self.value else TorchTensor(converted)

    def require_writable(self, name: str) -> None:
        if self.requires_grad:
            raise ValueError(f"{name} requires grad, but bitmill computes no gradients")
        if self.value.is_inference() and not self.torch.is_inference_mode_enabled():
            raise ValueError(f"{name} was made in inference mode, and cannot change outside it")

    def assign(self, values: Array | Tensor) -> None:
        source = values.value if isinstance(values, Tensor) else self.torch.from_numpy(values)
        # Even where that copies nothing, it tells autograd that the tensor has changed.
        self.value.copy_(source)


class CupyTensor(Tensor):
    library = "cupy"

    def on_its_gpu(self) -> AbstractContextManager[Any]:
        guard: AbstractContextManager[Any] = self.value.device
        return guard

    def current_stream(self) -> int:
        return int(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def is_dense(self) -> bool:
        return bool(self.value.flags.c_contiguous)

    def dense(self, dtype: Any) -> Tensor:
        with self.on_its_gpu():
            return CupyTensor(self.value.astype(dtype, order="C", copy=False))

    def assign(self, values: Array | Tensor) -> None:
        source = values.value if isinstance(values, Tensor) else values
        if source is not self.value:
            with self.on_its_gpu():
                self.value[...] = sys.modules["cupy"].asarray(source)


class JaxTensor(Tensor):
    library = "jax.numpy"

    def find_gpu(self) -> int | None:
        try:
            return super().find_gpu()
        except BufferError:  # it is spread over several devices, or is on a TPU
            return None

    def require_writable(self, name: str) -> None:
        raise TypeError(
            f"{name} is a JAX array, which must never change; leave it out, and pass the result "
            "to jax.device_put"
        )


def any_tensor(value: object) -> Tensor | None:
    if is_instance(value, "torch", "Tensor"):
        return TorchTensor(value)
    if is_instance(value, "cupy", "ndarray"):
        return CupyTensor(value)
    return JaxTensor(value) if is_instance(value, "jax", "Array") else None


def cuda_tensor(value: object) -> Tensor | None:
    """None unless the value is a tensor of real numbers or booleans in CUDA's memory."""
    tensor = None if type(value) is np.ndarray else any_tensor(value)
    return tensor if tensor and tensor.gpu is not None and tensor.dtype is not None else None
