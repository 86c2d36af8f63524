"""Vectors to search, and the recall of a search among them."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from blas import Matrix
from measuring import Bitmill

K = 10
CORES = len(os.sched_getaffinity(0))
RECALL_QUERIES = 500
BLOCK_ROWS = 1 << 14


def unit(vectors: Matrix, dtype: type = np.float32) -> Matrix:
    own: Matrix = np.array(vectors, dtype, order="C")
    own /= np.maximum(np.sqrt(np.einsum("...i,...i->...", own, own)), 1e-30)[..., None]
    return own


@dataclass
class Workload:
    """Rows and queries have length 1, so that no peer spends time on normalising them."""

    rows_file: Path
    queries_file: Path

    @cached_property
    def rows(self) -> Matrix:
        stored = np.load(self.rows_file, mmap_mode="r")
        rows = np.empty(stored.shape, np.float32)

        def normalise(first: int) -> None:
            rows[first : first + BLOCK_ROWS] = unit(stored[first : first + BLOCK_ROWS])

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(normalise, range(0, len(rows), BLOCK_ROWS)))
        return rows

    @cached_property
    def queries(self) -> Matrix:
        return unit(np.load(self.queries_file))

    @cached_property
    def kth_cosines(self) -> Matrix:
        """The k-th highest cosine of each of the first queries, in fp64."""
        from threadpoolctl import threadpool_limits

        queries = unit(self.queries[:RECALL_QUERIES], np.float64)

        def highest(cosines: Matrix) -> Matrix:
            cosines.partition(-min(K, cosines.shape[1]))
            return cosines[:, -K:].copy()

        def highest_in_block(first: int) -> Matrix:
            return highest(queries @ unit(self.rows[first : first + BLOCK_ROWS], np.float64).T)

        with threadpool_limits(1, "blas"), ThreadPoolExecutor(CORES) as pool:
            blocks = list(pool.map(highest_in_block, range(0, len(self.rows), BLOCK_ROWS)))
        return np.asarray(highest(np.hstack(blocks)).min(1))

    def recall(self, row_numbers: Matrix) -> float:
        """A hit counts if its cosine reaches the true k-th, to within fp32's rounding. So a search
        loses nothing by the way that it breaks ties."""
        found = np.sort(row_numbers[:RECALL_QUERIES].astype(np.int64))
        is_new = (np.diff(found, prepend=-1) > 0) & (found < len(self.rows))
        hits = unit(self.rows[found * is_new], np.float64)
        cosines = np.einsum("qkd,qd->qk", hits, unit(self.queries[: len(found)], np.float64))
        return float((is_new & (cosines >= self.kth_cosines[:, None] - 1e-6)).mean())


def generate(count: int, dimensions: int, centres: Matrix, generator: Any) -> Matrix:
    vectors: Matrix = generator.standard_normal((count, dimensions), np.float32)
    vectors += centres[generator.integers(len(centres), size=count)]
    return vectors


@contextmanager
def workload(bitmill: Bitmill, files: list[Path] | None) -> Iterator[Workload]:
    """The user's files, or families of about a hundred rows that all share a direction."""
    if files:
        yield Workload(*files)
        return
    rows, queries, dimensions = (1_000_000, 10_000, 768) if bitmill.on_gpu else (500_000, 256, 384)
    generator = np.random.default_rng(4)
    centres = 0.5 * generator.standard_normal((rows // 100, dimensions), np.float32)
    centres += generator.standard_normal(dimensions, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        work = Workload(Path(folder, "rows.npy"), Path(folder, "queries.npy"))
        np.save(work.rows_file, generate(rows, dimensions, centres, generator))
        np.save(work.queries_file, generate(queries, dimensions, centres, generator))
        yield work
