"""As much of CuPy as bitmill uses, over the mock of CUDA's driver. It stands in `sys.modules`."""

import ctypes
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

DEVICE_TAG = 1 << 62
SHARED_GPU = 1
DEFAULT_STREAM = 1

driver = ctypes.CDLL("libcuda.so.1")


class State(ctypes.Structure):
    """struct mock_cuda."""

    _fields_ = tuple(
        (name, ctypes.c_long)
        for name in (
            *("calls_until_fault", "fault", "room_bytes"),
            *("objects", "allocations", "bytes_copied", "bytes_across_bus"),
        )
    )


state = State.in_dll(driver, "mock_cuda")
stream = SimpleNamespace(ptr=0)
cuda = SimpleNamespace(get_current_stream=lambda: stream)

new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
CAPSULE_NAME = b"dltensor"


def current_stream():
    return ctypes.c_void_p(stream.ptr or DEFAULT_STREAM)


def synchronise():
    """Work that is done at once must follow what the stream has pending."""
    driver.cuStreamSynchronize(current_stream())


def device_pointer(array):
    return array.ctypes.data + DEVICE_TAG


class ndarray:  # noqa: N801 - as in CuPy
    device = nullcontext()

    def __init__(self, array, gpu=SHARED_GPU):
        self.array, self.gpu, self.ndim = array, gpu, array.ndim
        self.shape, self.dtype, self.flags = array.shape, array.dtype, array.flags

    def like(self, array):
        return ndarray(array, self.gpu)

    def __array__(self, *args, **keywords):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __getitem__(self, index):
        return self.like(self.array[index])

    def __iter__(self):
        return (self.like(np.asarray(each)) for each in self.array)

    def __setitem__(self, index, values):
        synchronise()
        self.array[index] = values.array

    @property
    def T(self):  # noqa: N802 - as in CuPy
        return self.like(self.array.T)

    def reshape(self, shape):
        return self.like(self.array.reshape(shape))

    def astype(self, dtype, order, copy):
        if self.dtype == dtype and self.flags.c_contiguous and not copy:
            return self
        synchronise()
        return self.like(self.array.astype(dtype, order))

    def all(self):
        return self.array.all()

    def min(self):
        return self.array.min()

    def max(self):
        return self.array.max()

    def get(self):
        synchronise()
        state.bytes_across_bus += self.array.nbytes
        return self.array.copy()

    def copy_later(self, source):
        """Enqueues a copy on the current stream, which runs only once that is waited for."""
        self.source = source
        addresses = (ctypes.c_uint64(device_pointer(each.array)) for each in (self, source))
        driver.mock_cuda_enqueue(*addresses, ctypes.c_size_t(self.array.nbytes), current_stream())

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, *, stream):
        assert stream in (-1, current_stream().value)  # it would have to make another one wait
        shape = np.array(self.shape, np.int64)
        strides = np.array(self.array.strides, np.int64) // self.dtype.itemsize
        offset = 256
        # A DLTensor, of which the words are: data, device, rank and type, shape, strides, offset.
        words = [device_pointer(self.array) - offset, 2 + (self.gpu << 32), len(shape)]
        words = np.array([*words, shape.ctypes.data, strides.ctypes.data, offset], np.uint64)
        self.exported = (shape, strides, words)
        return new_capsule(words.ctypes.data, CAPSULE_NAME, None)


def asarray(values):
    if isinstance(values, ndarray):
        return values
    state.bytes_across_bus += values.nbytes
    return ndarray(np.array(values, order="C"))


def broadcast_to(values, shape):
    return values.like(np.broadcast_to(values.array, shape))
