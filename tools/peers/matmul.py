"""fp32 matrix multiplication beside cuBLAS, CLBlast and OpenBLAS."""

import statistics

import numpy as np
from blas import ClBlast, CuBlas, Matrix, OpenBlas
from measuring import Bitmill, Shape, against, figure, optional, print_heading, print_row

from bitmill import matmul

FLAGS = (False, True)
GPU_SQUARES = [Shape(n, n, n, 1, a, b) for n in (4096, 8192) for a in FLAGS for b in FLAGS]
GPU_MIXED = [
    Shape(512, 512, 512),
    Shape(1024, 1024, 1024),
    Shape(4097, 4097, 4097),
    Shape(4000, 8000, 6000),
    Shape(16, 8192, 8192),
    Shape(1, 16384, 16384),
    Shape(64, 64, 262144),
    Shape(64, 64, 64, batch=1000),
]
CPU_SQUARES = [Shape(n, n, n) for n in (1024, 2048, 2049)]
SERVER_SQUARES = [Shape(4096, 4096, 4096)]
SERVER_CORES = 8

Peer = CuBlas | ClBlast | OpenBlas


def sgemm_table(bitmill: Bitmill, peers: list[Peer], shapes: list[Shape]) -> None:
    unit, name = (1e12, "TFLOP/s") if bitmill.on_gpu else (1e9, "GFLOP/s")
    print_heading(f"fp32, {name}", "variant", "bitmill", *[peer.name for peer in peers])
    ratios = []
    for shape in shapes:
        ours = bitmill.bench("sgemm", *shape.options)[0]
        theirs = [shape.operations / peer.sgemm_seconds(shape) for peer in peers]
        ratios.append([ours["rate"] / rate for rate in theirs])
        cells = [against(ours["rate"], rate, unit) for rate in theirs]
        print_row(shape, ours["variant"], figure(ours["rate"] / unit), *cells)
    means = [f"{statistics.geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True)]
    print_row("geometric mean", "", "", *means)


def compare_sgemm(bitmill: Bitmill) -> None:
    peers: list[Peer] = []
    with optional("the native BLAS"):
        peers.append(CuBlas() if bitmill.on_gpu else OpenBlas())
    with optional("CLBlast"):
        peers.append(ClBlast(bitmill.device["index"]))
    on_cpu = SERVER_SQUARES if bitmill.device["compute_units"] >= SERVER_CORES else CPU_SQUARES
    for shapes in [GPU_SQUARES, GPU_MIXED] if bitmill.on_gpu else [on_cpu]:
        sgemm_table(bitmill, peers, shapes)


def accuracy_data(side: int) -> dict[str, Matrix]:
    generator = np.random.default_rng(2)
    normal = generator.standard_normal((2, side, side), np.float32)
    scales = np.exp2(generator.integers(-20, 21, normal.shape, np.int8).astype(np.float32))
    return {"normal": normal, "all positive": np.abs(normal), "wide range": normal * scales}


def compare_split_errors(bitmill: Bitmill, cublas: CuBlas, side: int) -> None:
    print_heading(f"error against fp64, {side}³", "split", "fma", "cuBLAS")
    for name, (a, b) in accuracy_data(side).items():
        products = [matmul(a, b, math=math, device=bitmill.spec) for math in ("split", "fma")]
        products.append(np.zeros_like(a))
        cublas.sgemm(Shape(side, side, side), a, b, products[-1])
        exact = a[::16].astype(np.float64) @ b.astype(np.float64)
        errors = [np.linalg.norm(c[::16] - exact) / np.linalg.norm(exact) for c in products]
        print_row(name, *[f"{error:.1e}" for error in errors])


def compare_split(bitmill: Bitmill) -> None:
    with optional("cuBLAS"):
        cublas = CuBlas()
        print_heading("split, TFLOP/s", "variant", "bitmill", "cuBLAS")
        for shape in (Shape(4096, 4096, 4096), Shape(8192, 8192, 8192)):
            ours = bitmill.bench("sgemm", "--math", "split", *shape.options)[0]
            theirs = against(ours["rate"], shape.operations / cublas.sgemm_seconds(shape), 1e12)
            print_row(shape, ours["variant"], figure(ours["rate"] / 1e12), theirs)
        compare_split_errors(bitmill, cublas, 4096)
