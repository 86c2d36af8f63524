"""Hamming search beside FAISS and PyTorch, by their answers as well as their times."""

from collections.abc import Callable
from functools import partial

import faiss_gpu
import numpy as np
from blas import Matrix
from measuring import (
    Bitmill,
    UnavailableError,
    against,
    figure,
    optional,
    print_heading,
    print_row,
    wall_seconds,
)

K = 10
GPU_SHAPES = [(1 << 22, 1024, 1024)]
CPU_SHAPES = [(1 << 20, 256, 1024), (1 << 20, 256, 256), (1 << 20, 1, 1024), (15_000, 1, 384)]

# A peer loads a database, and returns a function from queries to their k lowest distances.
Search = Callable[[Matrix], Matrix]


def faiss_search(rows: Matrix, *, use_heap: bool) -> Search:
    import faiss

    index = faiss.IndexBinaryFlat(8 * rows.shape[1])
    index.add(rows)
    index.use_heap = use_heap
    index.query_batch_size = 1024  # its default of 32 halves its rate on 16 cores
    return lambda queries: np.asarray(index.search(queries, K)[0])


def faiss_gpu_search(rows: Matrix) -> Search:
    index = faiss_gpu.binary_index(rows)
    return lambda queries: np.asarray(index.search(queries, K)[0])


def torch_search(rows: Matrix, *, on_gpu: bool) -> Search:
    """Multiplies ±1 values, in floats that hold these sums exactly."""
    import torch

    if on_gpu and not torch.cuda.is_available():
        raise UnavailableError("it finds no GPU")
    device, dtype = ("cuda", torch.half) if on_gpu else ("cpu", torch.float)
    shifts, bits = torch.arange(8, dtype=torch.uint8, device=device), 8 * rows.shape[1]

    def signs(packed: Matrix) -> torch.Tensor:
        unpacked = torch.from_numpy(packed).to(device)[:, :, None] >> shifts & 1
        values: torch.Tensor = unpacked.flatten(1).to(dtype) * 2 - 1
        return values

    blocks = [signs(rows[at : at + (1 << 18)]) for at in range(0, len(rows), 1 << 18)]

    def search(queries: Matrix) -> Matrix:
        own = signs(queries)
        best = torch.cat([(own @ block.T).topk(K).values for block in blocks], 1).topk(K).values
        return np.asarray(((bits - best.int()) // 2).cpu().numpy())

    return search


def compare_one(bitmill: Bitmill, row_count: int, query_count: int, bits: int) -> None:
    generator = np.random.default_rng(3)
    rows = generator.integers(0, 256, (row_count, bits // 8), np.uint8)
    queries = generator.integers(0, 256, (query_count, bits // 8), np.uint8)
    shape, unit = f"{row_count}x{query_count}x{bits}", 1e9 if bitmill.on_gpu else 1e6
    index = bitmill.index(rows, "hamming")
    distances = index.search(queries, K)[0]
    ours = row_count * query_count / wall_seconds(partial(index.search, queries, K))
    peers: dict[str, Callable[[Matrix], Search]] = {
        "FAISS (CPU), counting": partial(faiss_search, use_heap=False)
    }
    if bitmill.on_gpu:
        peers["FAISS GpuIndexBinaryFlat"] = faiss_gpu_search
    else:
        peers["FAISS (CPU), heap"] = partial(faiss_search, use_heap=True)
    peers["PyTorch"] = partial(torch_search, on_gpu=bitmill.on_gpu)
    for name, load in peers.items():
        with optional(name):
            search = load(rows)
            answers = "same" if np.array_equal(search(queries), distances) else "DIFFERENT"
            rate = row_count * query_count / wall_seconds(partial(search, queries))
            print_row(shape, figure(ours / unit), name, against(ours, rate, unit), answers)


def compare_search(bitmill: Bitmill) -> None:
    unit = "Gpair/s" if bitmill.on_gpu else "Mpair/s"
    print_heading(f"top {K}, {unit}", "bitmill", "peer", "its rate", "distances")
    for shape in GPU_SHAPES if bitmill.on_gpu else CPU_SHAPES:
        compare_one(bitmill, *shape)
