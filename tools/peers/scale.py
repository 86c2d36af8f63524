#!/usr/bin/env python3
"""Measures what more workers or devices gain, and checks that the results stay the same.

    scale.py workers    two Dask workers of one core each, against one
    scale.py overhead   a search through Dask, against the direct call
    scale.py devices    all devices, against the strongest alone

It needs the package, as with PYTHONPATH=build/python, and for the first two Dask.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitmill

Array = NDArray[Any]

BLOCK_ROWS = 62_500
SHAPES = {"workers": "2000000x1024x1024", "overhead": "8000000x10000x768"}
SHAPES["devices"] = SHAPES["overhead"]


def make_block(number: int, rows: int, length: int, metric: str) -> Array:
    """Rows depend on the block's number alone, so every process can make the same."""
    random = np.random.default_rng(number)
    if metric == "hamming":
        return random.integers(256, size=(rows, length // 8), dtype=np.uint8)
    block = random.random((rows, length), np.float32)
    block -= 0.5
    return block


class Problem:
    def __init__(self, shape: str, metric: str, runs: int) -> None:
        self.rows, query_count, self.length = map(int, shape.split("x"))
        self.metric, self.runs = metric, runs
        self.starts = range(0, self.rows, BLOCK_ROWS)
        self.queries = make_block(self.rows, query_count, self.length, metric)

    def block_at(self, start: int) -> tuple[int, int, int, str]:
        return start, min(BLOCK_ROWS, self.rows - start), self.length, self.metric

    def in_memory(self) -> Array:
        rows = np.empty((self.rows, self.queries.shape[1]), self.queries.dtype)

        def fill(start: int) -> None:
            rows[start : start + BLOCK_ROWS] = make_block(*self.block_at(start))

        with ThreadPoolExecutor() as threads:
            list(threads.map(fill, self.starts))
        return rows

    def on_dask(self, client: Any) -> Any:
        import dask.array

        from bitmill.dask import Index

        blocks = [
            dask.array.from_delayed(
                dask.delayed(make_block)(*block),
                (block[1], self.queries.shape[1]),
                self.queries.dtype,
            )
            for block in map(self.block_at, self.starts)
        ]
        return Index(client, dask.array.concatenate(blocks), self.metric)

    def build(self, name: str, make: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        index = make()
        print(f"{name}: built in {time.perf_counter() - start:.1f} s", flush=True)
        return index

    def compare(self, indexes: dict[str, Any], queries: Array) -> None:
        """The two take turns, so that a change in the machine's speed meets both."""
        found = [index.search(queries) for index in indexes.values()]
        if any(a.tobytes() != b.tobytes() for a, b in zip(*found, strict=True)):
            raise SystemExit("the results differ")
        times: dict[str, list[float]] = {name: [] for name in indexes}
        for _ in range(self.runs):
            for name, index in indexes.items():
                start = time.perf_counter()
                index.search(queries)
                times[name].append(time.perf_counter() - start)
        medians = {name: statistics.median(seconds) for name, seconds in times.items()}
        first, second = medians.values()
        figures = ", ".join(f"{name} {seconds * 1e3:.2f} ms" for name, seconds in medians.items())
        print(f"{len(queries)} queries: {figures}; {first / second:.2f} times the rate", flush=True)


def pin(cores: dict[str, int], dask_worker: Any) -> None:
    """Comes before the driver starts its threads, which inherit the core."""
    os.environ |= {"BITMILL_DEVICE": "cpu", "POCL_MAX_PTHREAD_COUNT": "1"}
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), {cores[dask_worker.address]})


def one_core_workers(count: int) -> Any:
    import distributed

    client = distributed.Client(
        n_workers=count,
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        set_as_default=False,
    )
    # Neighbouring numbers are often threads of one core.
    usable = sorted(os.sched_getaffinity(0))
    cores = [usable[0], usable[len(usable) // 2 + (len(usable) > 2)]]
    client.run(pin, dict(zip(client.nthreads(), cores, strict=False)))
    return client


def compare_workers(problem: Problem) -> None:
    with one_core_workers(1) as one, one_core_workers(2) as two:
        indexes = {"one worker": problem.on_dask(one), "two": problem.on_dask(two)}
        problem.compare(indexes, problem.queries)


def compare_overhead(problem: Problem) -> None:
    with problem.build("through Dask", lambda: problem.on_dask(None)) as remote:
        direct = problem.build("direct", lambda: bitmill.Index(problem.in_memory(), problem.metric))
        print(direct, remote)
        for queries in problem.queries, problem.queries[:1]:
            problem.compare({"direct": direct, "through Dask": remote}, queries)


def compare_devices(problem: Problem) -> None:
    rows = problem.in_memory()
    indexes = {
        "alone": problem.build("alone", lambda: bitmill.Index(rows, problem.metric)),
        "all": problem.build("all", lambda: bitmill.Index(rows, problem.metric, devices="all")),
    }
    print(indexes["alone"], "and all of", [device.name for device in bitmill.devices()])
    for queries in problem.queries, problem.queries[:1]:
        problem.compare(indexes, queries)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comparison", choices=SHAPES)
    parser.add_argument("--shape", metavar="ROWSxQUERIESxLENGTH")
    parser.add_argument("--metric", choices=["hamming", "cosine"])
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    metric = options.metric or ("hamming" if options.comparison == "workers" else "cosine")
    problem = Problem(options.shape or SHAPES[options.comparison], metric, options.runs)
    compare = {"workers": compare_workers, "overhead": compare_overhead, "devices": compare_devices}
    compare[options.comparison](problem)


if __name__ == "__main__":
    main()
