"""fp32 products with one short side on a CPU, beside OpenBLAS.

These are bound by memory, and so by the size of its pages. Both sides therefore multiply the same
arrays, turn and turn about, by the wall clock. OpenBLAS takes a single row or column by `sgemv`.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

from blas import OpenBlas, random_operands
from measuring import (
    Bitmill,
    Shape,
    against,
    figure,
    optional,
    print_heading,
    print_row,
    wall_seconds,
)

from bitmill import matmul

SIDE = 4096
SHORT_SIDES = (1, 2, 4, 8, 16, 32)
TURNS = 3
SPINNING_SECONDS = 0.2  # for which OpenBLAS's threads keep their cores after a call

LAYOUTS: dict[str, Callable[[int], Shape]] = {
    "rows": lambda few: Shape(few, SIDE, SIDE),
    "rows, Bᵀ": lambda few: Shape(few, SIDE, SIDE, transb=True),
    "columns": lambda few: Shape(SIDE, few, SIDE),
    "columns, Aᵀ": lambda few: Shape(SIDE, few, SIDE, transa=True),
}


def compare_shape(bitmill: Bitmill, openblas: OpenBlas, shape: Shape) -> str:
    a, b, c = random_operands(shape)
    left = a.reshape(shape.k, shape.m).T if shape.transa else a.reshape(shape.m, shape.k)
    right = b.reshape(shape.n, shape.k).T if shape.transb else b.reshape(shape.k, shape.n)
    ours, theirs = [], []
    for _ in range(TURNS):
        ours.append(wall_seconds(partial(matmul, left, right, device=bitmill.spec)))
        theirs.append(wall_seconds(partial(openblas.multiply, shape, a, b, c)))
        time.sleep(SPINNING_SECONDS)
    rate, their_rate = (shape.operations / statistics.median(times) for times in (ours, theirs))
    return f"{figure(rate / 1e9)} and {against(rate, their_rate, 1e9)}"


def compare_thin(bitmill: Bitmill) -> None:
    with optional("OpenBLAS"):
        openblas = OpenBlas()
        print_heading(f"against {SIDE}², GFLOP/s of bitmill and OpenBLAS", *LAYOUTS)
        for few in SHORT_SIDES:
            shapes = [layout(few) for layout in LAYOUTS.values()]
            print_row(few, *[compare_shape(bitmill, openblas, shape) for shape in shapes])
