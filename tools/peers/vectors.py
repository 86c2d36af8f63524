"""Search among vectors beside other indexes, by recall as well as by time.

Each index is timed by the wall clock, from queries in host memory to hits in host memory.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from blas import Matrix
from measuring import (
    Bitmill,
    figure,
    optional,
    print_heading,
    print_row,
    wait_for_idle_threads,
    wall_seconds,
)
from vector_indexes import INDEXES, Entry, row_numbers, timed
from workloads import K, workload

ON_GPU = ["bitmill", "cuvs-brute-force", "cagra", "faiss-gpu-flat", "faiss-gpu-ivf", "pytorch"]
ON_CPU = ["bitmill", "faiss-flat", "panorama", "hnsw"]


def add_vector_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("options of vectors").add_argument(
        "--indexes", nargs="+", choices=INDEXES, help="default: the main ones for the device"
    )


def milliseconds(work: Callable[[], object], warm_up_seconds: float) -> str:
    """A call that takes over a second is timed only once."""
    wait_for_idle_threads()
    if warm_up_seconds:
        work()  # which may build kernels
        warm_at = time.perf_counter() + warm_up_seconds
        while time.perf_counter() < warm_at:
            work()
    first = timed(work)[1]
    return figure(1e3 * (first if first > 1 else wall_seconds(work)))


def measure(entry: Entry, queries: Matrix) -> tuple[Matrix, str, str]:
    """Returns the batch's hits, its time, and the time of one query. That query changes with each
    call, so that no cache holds its part of a graph."""
    hits, singles = {}, itertools.cycle(queries[:, None])

    def search_batch() -> None:
        hits["last"] = entry.search(queries)

    batch = milliseconds(search_batch, entry.warm_up_seconds)
    single = milliseconds(lambda: entry.search(next(singles)), entry.warm_up_seconds)
    return hits["last"], batch, single


def compare_indexes(bitmill: Bitmill, options: argparse.Namespace, default: list[str]) -> None:
    with workload(bitmill, options.files) as work:
        title = f"top {K} of {len(work.rows):,} x {work.rows.shape[1]}"
        batch_title = f"{len(work.queries):,} queries, ms"
        print_heading(title, "setting", "build, s", "recall", batch_title, "one query, ms")
        for name in options.indexes or default:
            with optional(name):
                for entry in INDEXES[name](bitmill, work.rows):
                    hits, *times = measure(entry, work.queries)
                    recall = f"{work.recall(hits):.4f}"
                    print_row(name, entry.setting, figure(entry.build_seconds), recall, *times)


def compare_vectors(bitmill: Bitmill, options: argparse.Namespace) -> None:
    compare_indexes(bitmill, options, ON_GPU if bitmill.on_gpu else ON_CPU)


def compare_one_bit(bitmill: Bitmill, options: argparse.Namespace) -> None:
    peers = [] if bitmill.on_gpu else ["rabitq"]
    compare_indexes(bitmill, options, ["bitmill", "bitmill-one-bit", *peers])


def compare_tree(bitmill: Bitmill) -> None:
    """Euclidean search among a million random points, beside SciPy's k-d tree on all cores."""
    with optional("SciPy"):
        from scipy.spatial import KDTree

        print_heading(f"top {K}, 1,000 queries", "bitmill, ms", "k-d tree, ms", "same hits")
        for dimensions in 3, 8, 12, 16:
            points = np.random.default_rng(5).random((1_001_000, dimensions), np.float32)
            queries, rows = points[:1000], points[1000:]
            ours = partial(row_numbers, bitmill.index(rows, "l2"), queries)
            theirs = partial(KDTree(rows).query, queries, K, workers=-1)
            same = f"{(np.sort(ours()) == np.sort(theirs()[1])).mean():.2%}"
            times = milliseconds(ours, 0.1), milliseconds(theirs, 0.1)
            print_row(f"{dimensions} dimensions", *times, same)
