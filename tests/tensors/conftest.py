"""The libraries whose tensors are tested: the mock, or else the real ones that find a GPU."""

import contextlib
import os
import sys

import numpy as np
import pytest

import bitmill

IS_MOCKED = "BITMILL_MOCK_CUDA" in os.environ

# JAX would otherwise take three quarters of the GPU's memory.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

pytest.register_assert_rewrite("oracles")


class Library:
    """Moves arrays to and from the GPU. `late` gives one that a busy stream has yet to fill."""

    is_mutable = True

    def get(self, tensor):
        return tensor.get()


class Mock(Library):
    def __init__(self):
        import mock_cupy

        self.cupy = sys.modules["cupy"] = mock_cupy

    def put(self, array):
        return self.cupy.ndarray(np.array(array, order="C"))

    @contextlib.contextmanager
    def late(self, array):
        self.cupy.stream.ptr = 0x5EA
        tensor = self.put(np.zeros_like(array))
        tensor.copy_later(self.put(array))
        try:
            yield tensor
        finally:
            self.cupy.synchronise()
            self.cupy.stream.ptr = 0


class Torch(Library):
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        if not self.torch.cuda.is_available():
            pytest.skip("PyTorch finds no GPU")

    def put(self, array):
        return self.torch.from_numpy(np.ascontiguousarray(array)).cuda()

    def get(self, tensor):
        return tensor.numpy(force=True)

    @contextlib.contextmanager
    def late(self, array):
        source, tensor = self.put(array), self.put(np.zeros_like(array))
        self.torch.cuda.synchronize()
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            self.torch.cuda._sleep(10**8)
            tensor.copy_(source)
            yield tensor


class Cupy(Library):
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        if not self.cupy.is_available():
            pytest.skip("CuPy finds no GPU")

    def put(self, array):
        return self.cupy.asarray(array, order="C")

    @contextlib.contextmanager
    def late(self, array):
        spin = "for (long long end = clock64() + 100000000; clock64() < end;);"
        kernel = self.cupy.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")
        source, tensor = self.put(array), self.put(np.zeros_like(array))
        self.cupy.cuda.runtime.deviceSynchronize()
        with self.cupy.cuda.Stream(non_blocking=True):
            kernel((1,), (1,), ())
            tensor[...] = source
            yield tensor


class Jax(Library):
    is_mutable = False

    def __init__(self):
        self.jax = pytest.importorskip("jax")
        if self.jax.default_backend() != "gpu":
            pytest.skip("JAX finds no GPU")
        self.jax.config.update("jax_enable_x64", True)

    def put(self, array):
        return self.jax.device_put(array)

    def get(self, tensor):
        return np.asarray(tensor)

    @contextlib.contextmanager
    def late(self, array):
        def negate_often(values):
            return self.jax.lax.fori_loop(0, 5001, lambda _, each: -each, values)

        yield self.jax.jit(negate_often)(self.put(-array))


@pytest.fixture(scope="session", params=[Mock] if IS_MOCKED else [Torch, Cupy, Jax])
def library(request):
    return request.param()


@pytest.fixture
def mutable(library):
    if not library.is_mutable:
        pytest.skip("its arrays cannot be outputs")
    return library


@pytest.fixture
def torch():
    if IS_MOCKED:
        pytest.skip("it needs the real driver")
    return Torch().torch


@pytest.fixture
def mock():
    """The mock of CuPy, with no memory shared so far."""
    if not IS_MOCKED:
        pytest.skip("it needs the mock of CUDA's driver")
    cupy = Mock().cupy
    bitmill.empty_cache()
    yield cupy
    cupy.state.calls_until_fault = cupy.state.room_bytes = 0
    for context in bitmill._devices.contexts.values():
        context.may_share_memory = True


@pytest.fixture(autouse=True)
def _with_small_tensors_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(bitmill._sharing, "LEAST_SHARED_BYTES", 1 << 18)
    monkeypatch.chdir(tmp_path)
