"""cuBLAS, CLBlast and OpenBLAS, called directly through their C interfaces."""

import ctypes
import time
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_uint, c_ulong, c_void_p
from typing import Any

import numpy as np
from measuring import Shape, UnavailableError, median_seconds, wall_seconds
from numpy.typing import NDArray

ROW_MAJOR, PLAIN, TRANSPOSED = 101, 111, 112  # in CBLAS and CLBlast
Matrix = NDArray[Any]


def call(function: Callable[..., int], *arguments: object) -> None:
    if status := function(*arguments):
        raise UnavailableError(f"{function.__name__} returned {status}")


def address(array: Matrix) -> c_void_p:
    return c_void_p(array.ctypes.data)


def random_operands(shape: Shape) -> tuple[Matrix, Matrix, Matrix]:
    """Uniform in [-1, 1), as bitmill's benchmarks are."""
    generator = np.random.default_rng(1)
    sizes = (shape.m * shape.k, shape.k * shape.n)
    a, b = (2 * generator.random(shape.batch * size, np.float32) - 1 for size in sizes)
    return a, b, np.zeros(shape.batch * shape.m * shape.n, np.float32)


def leading(shape: Shape) -> tuple[int, int]:
    return shape.m if shape.transa else shape.k, shape.k if shape.transb else shape.n


def transpositions(shape: Shape) -> list[int]:
    return [TRANSPOSED if flag else PLAIN for flag in (shape.transa, shape.transb)]


class OpenBlas:
    name = "OpenBLAS"

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libopenblas.so.0")

    def multiply_vector(self, matrix: Matrix, along_k: bool, x: Matrix, y: Matrix) -> None:
        sizes = (PLAIN, y.size, x.size) if along_k else (TRANSPOSED, x.size, y.size)
        factors = (c_float(1), address(matrix), sizes[2], address(x), 1)
        self.library.cblas_sgemv(ROW_MAJOR, *sizes, *factors, c_float(0), address(y), 1)

    def multiply(self, shape: Shape, a: Matrix, b: Matrix, c: Matrix) -> None:
        if shape.m == 1:
            self.multiply_vector(b, shape.transb, a, c)
        elif shape.n == 1:
            self.multiply_vector(a, not shape.transa, b, c)
        else:
            lda, ldb = leading(shape)
            sizes = (ROW_MAJOR, *transpositions(shape), shape.m, shape.n, shape.k)
            factors = (c_float(1), address(a), lda, address(b), ldb)
            self.library.cblas_sgemm(*sizes, *factors, c_float(0), address(c), shape.n)

    def sgemm_seconds(self, shape: Shape) -> float:
        a, b, c = (matrix.reshape(shape.batch, -1) for matrix in random_operands(shape))

        def multiply_batch() -> None:
            for x, y, z in zip(a, b, c, strict=True):
                self.multiply(shape, x, y, z)

        return wall_seconds(multiply_batch)


class CuBlas:
    """Its default math mode is true fp32, with TF32 off. It is column-major, so B goes first."""

    name = "cuBLAS"
    INT8, INT32, COMPUTE_INT32, UPLOAD, DOWNLOAD = 3, 10, 72, 1, 2

    def __init__(self) -> None:
        self.cuda, self.blas = ctypes.CDLL("libcudart.so"), ctypes.CDLL("libcublas.so")
        self.handle, self.start, self.end = c_void_p(), c_void_p(), c_void_p()
        call(self.blas.cublasCreate_v2, byref(self.handle))
        call(self.cuda.cudaEventCreate, byref(self.start))
        call(self.cuda.cudaEventCreate, byref(self.end))

    def upload(self, array: Matrix) -> c_void_p:
        memory = c_void_p()
        call(self.cuda.cudaMalloc, byref(memory), c_size_t(array.nbytes))
        call(self.cuda.cudaMemcpy, memory, address(array), c_size_t(array.nbytes), self.UPLOAD)
        return memory

    def run(self, work: Callable[..., None], a: Matrix, b: Matrix, c: Matrix) -> float:
        """Times `work` by device events, and leaves its result in `c`."""
        buffers = [self.upload(matrix) for matrix in (a, b, c)]

        def step() -> float:
            # An untimed call first keeps the device busy while Python enqueues the timed one.
            work(*buffers)
            call(self.cuda.cudaEventRecord, self.start, None)
            work(*buffers)
            call(self.cuda.cudaEventRecord, self.end, None)
            call(self.cuda.cudaEventSynchronize, self.end)
            milliseconds = c_float()
            call(self.cuda.cudaEventElapsedTime, byref(milliseconds), self.start, self.end)
            return milliseconds.value / 1e3

        seconds = median_seconds(step)
        call(self.cuda.cudaMemcpy, address(c), buffers[2], c_size_t(c.nbytes), self.DOWNLOAD)
        for buffer in buffers:
            call(self.cuda.cudaFree, buffer)
        return seconds

    def sgemm(self, shape: Shape, a: Matrix, b: Matrix, c: Matrix) -> float:
        m, n, k, (lda, ldb) = shape.m, shape.n, shape.k, leading(shape)
        head = (self.handle, shape.transb, shape.transa, n, m, k, byref(c_float(1)))
        zero, strides = byref(c_float(0)), [c_longlong(size) for size in (m * k, k * n, m * n)]

        def single(x: c_void_p, y: c_void_p, z: c_void_p) -> None:
            call(self.blas.cublasSgemm_v2, *head, y, ldb, x, lda, zero, z, n)

        def batched(x: c_void_p, y: c_void_p, z: c_void_p) -> None:
            operands = (y, ldb, strides[1], x, lda, strides[0], zero, z, n, strides[2])
            call(self.blas.cublasSgemmStridedBatched, *head, *operands, shape.batch)

        return self.run(batched if shape.batch > 1 else single, a, b, c)

    def sgemm_seconds(self, shape: Shape) -> float:
        return self.sgemm(shape, *random_operands(shape))

    def int8_seconds(self, shape: Shape) -> float:
        """With both factors contiguous along k, the layout that its tensor-core kernels need."""
        m, n, k, generator = shape.m, shape.n, shape.k, np.random.default_rng(1)
        a, b = (generator.integers(-128, 128, (lines, k), np.int8) for lines in (m, n))
        one, zero = byref(c_int(1)), byref(c_int(0))

        def multiply(x: c_void_p, y: c_void_p, z: c_void_p) -> None:
            factors = (one, y, self.INT8, k, x, self.INT8, k)
            result = (zero, z, self.INT32, n, self.COMPUTE_INT32, -1)
            call(self.blas.cublasGemmEx, self.handle, 1, 0, n, m, k, *factors, *result)

        return self.run(multiply, a, b, np.zeros((m, n), np.int32))


class ClBlast:
    """With the parameters that it ships: its tuner is not run."""

    name = "CLBlast"
    ALL_DEVICES, READ_WRITE_COPY = 0xFFFFFFFF, 1 | 32

    def __init__(self, index: str) -> None:
        self.cl, self.blast = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
        platform_number, device_number = map(int, index.split(":"))
        platforms, devices = (c_void_p * 64)(), (c_void_p * 64)()
        call(self.cl.clGetPlatformIDs, 64, platforms, None)
        platform = c_void_p(platforms[platform_number])
        call(self.cl.clGetDeviceIDs, platform, c_ulong(self.ALL_DEVICES), 64, devices, None)
        device = c_void_p(devices[device_number])
        self.context = self.create("clCreateContext", None, c_uint(1), byref(device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, device, c_ulong(0))

    def create(self, name: str, *arguments: object) -> c_void_p:
        function, status = getattr(self.cl, name), c_int()
        function.restype = c_void_p
        handle = function(*arguments, byref(status))
        if status.value:
            raise UnavailableError(f"{name} returned {status.value}")
        return c_void_p(handle)

    def sgemm_seconds(self, shape: Shape) -> float:
        """By the wall clock, since its event covers only its last kernel. Short calls are enqueued
        several at a time, so that waiting for the device does not count against it."""
        flags, operands = c_ulong(self.READ_WRITE_COPY), random_operands(shape)
        buffers = [
            self.create("clCreateBuffer", self.context, flags, c_size_t(x.nbytes), address(x))
            for x in operands
        ]
        batched = shape.batch > 1
        a, b, c = (
            (buffer, c_size_t(0), c_size_t(ld), *[c_size_t(x.size // shape.batch)] * batched)
            for buffer, ld, x in zip(buffers, (*leading(shape), shape.n), operands, strict=True)
        )
        sizes = (ROW_MAJOR, *transpositions(shape), *map(c_size_t, (shape.m, shape.n, shape.k)))
        tail = (*[c_size_t(shape.batch)] * batched, byref(self.queue), None)
        multiply = self.blast.CLBlastSgemmStridedBatched if batched else self.blast.CLBlastSgemm
        repeats = 10 if shape.operations < 1e9 else 1

        def step() -> float:
            start = time.perf_counter()
            for _ in range(repeats):
                call(multiply, *sizes, c_float(1), *a, *b, c_float(0), *c, *tail)
            call(self.cl.clFinish, self.queue)
            return (time.perf_counter() - start) / repeats

        seconds = median_seconds(step)
        for buffer in buffers:
            call(self.cl.clReleaseMemObject, buffer)
        return seconds
