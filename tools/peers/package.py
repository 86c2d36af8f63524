"""What the Python package costs beside the C library that it calls."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from blas import Matrix
from measuring import Bitmill, against, figure, print_heading, print_row, wall_seconds

from bitmill import matmul, pack, popcount
from bitmill._library import ffi, lib

K = 10
TURNS = 3
CALLS = 100_000

# Rows, queries, a row's length, and the metric.
GPU_CASES = [(1 << 22, 1024, 1024, "hamming"), (1_000_000, 10_000, 768, "cosine")]
CPU_CASES = [(1 << 20, 256, 1024, "hamming"), (200_000, 256, 384, "cosine")]


def random_rows(count: int, length: int, metric: str, seed: int) -> Matrix:
    generator = np.random.default_rng(seed)
    if metric == "hamming":
        return generator.integers(0, 256, (count, length // 8), np.uint8)
    return generator.standard_normal((count, length), np.float32)


def compare_rates(bitmill: Bitmill) -> None:
    """On the same rows, in turns. The turn with the median ratio is shown."""
    unit, name = (1e9, "Gpair/s") if bitmill.on_gpu else (1e6, "Mpair/s")
    print_heading(f"top {K}, {name}", "Python", "bitmill bench")
    for row_count, query_count, length, metric in GPU_CASES if bitmill.on_gpu else CPU_CASES:
        rows = random_rows(row_count, length, metric, seed=0)
        queries = random_rows(query_count, length, metric, seed=1)
        index = bitmill.index(rows, metric)
        with tempfile.TemporaryDirectory() as folder:
            rows_file, queries_file = (str(Path(folder, f"{x}.npy")) for x in "rq")
            np.save(rows_file, rows)
            np.save(queries_file, queries)
            options = ("--data", rows_file, "--queries", queries_file, "--metric", metric)
            turns = []
            for _ in range(TURNS):
                theirs = bitmill.bench("search", *options, "-k", str(K))[0]["rate"]
                ours = row_count * query_count / wall_seconds(partial(index.search, queries, K))
                turns.append((ours / theirs, ours, theirs))
        _, ours, theirs = sorted(turns)[TURNS // 2]
        case = f"{row_count}x{query_count}x{length} {metric}"
        print_row(case, figure(ours / unit), against(ours, theirs, unit))


def extra_seconds(call: Callable[[], object], bare_call: Callable[[], object]) -> float:
    """The median difference between neighbouring calls, which drift hardly affects."""
    differences = []
    for _ in range(3000):
        start = time.perf_counter()
        call()
        middle = time.perf_counter()
        bare_call()
        differences.append((middle - start) - (time.perf_counter() - middle))
    return statistics.median(differences)


def resident_mebibytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def compare_calls(bitmill: Bitmill) -> None:
    """The bare call is the C function alone, with arguments that are made beforehand."""
    print_heading("one call", "from Python, µs", "more than the bare call, µs")
    for metric, length in (("hamming", 1024), ("cosine", 384)):
        rows = random_rows(1000, length, metric, seed=0)
        index, query = bitmill.index(rows, metric), rows[:1]
        state = index._snapshot
        hits = ffi.new("bitmill_hit[]", K)
        fields = {
            "struct_size": ffi.sizeof("bitmill_search_args"),
            "index": state.handle,
            "metric": state.info.metric,
            "query_count": 1,
            "queries": {"host": ffi.from_buffer(query)},
            "k": K,
            "hits" if metric == "hamming" else "float_hits": ffi.cast("void *", hits),
        }
        args = ffi.new("bitmill_search_args *", fields)
        bare = partial(lib.bitmill_search, state.context.handle, args, ffi.NULL, ffi.NULL)
        assert bare() == lib.BITMILL_OK
        call = partial(index.search, query, K)
        print_row(metric, figure(1e6 * wall_seconds(call)), figure(1e6 * extra_seconds(call, bare)))


def compare_memory(bitmill: Bitmill) -> None:
    rows = random_rows(100, 64, "hamming", seed=0)
    index, weights = bitmill.index(rows, "hamming"), pack(rows.T, device=bitmill.spec)
    calls: list[Callable[[], object]] = [
        partial(index.search, rows[:2]),
        partial(index.range_search, rows[:2], radius=20),
        partial(popcount, rows, device=bitmill.spec),
        partial(matmul, rows[:2], weights),
    ]
    print_heading("calls", "resident, MiB")
    for done in range(1, CALLS + 1):
        calls[done % len(calls)]()
        if done in (CALLS // 100, CALLS // 2, CALLS):
            print_row(f"{done:,}", f"{resident_mebibytes():.1f}")
