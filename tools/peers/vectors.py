"""Cosine search beside PyTorch and FAISS, by their answers as well as their times.

Each is timed by the wall clock, from queries in host memory to hits in host memory, on the same
rows and with its index built. A peer runs with each of several settings, and the fastest counts.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import faiss_gpu
import numpy as np
from blas import Matrix
from measuring import Bitmill, against, figure, optional, print_heading, print_row, wall_seconds

K = 10
CANDIDATES = 100
SAMPLE = 256  # the queries whose answers are compared
CORES = len(os.sched_getaffinity(0))

# From queries to the rows of their best k.
Search = Callable[[Matrix], Matrix]
Settings = Iterator[tuple[str, Search]]


def unit(vectors: Matrix, dtype: type = np.float32) -> Matrix:
    own: Matrix = np.array(vectors, dtype, order="C")
    own /= np.maximum(np.sqrt(np.einsum("ij,ij->i", own, own)), 1e-30)[:, None]
    return own


@dataclass
class Workload:
    rows_file: Path
    queries_file: Path

    @cached_property
    def rows(self) -> Matrix:
        return np.asarray(np.load(self.rows_file, mmap_mode="r"))

    @cached_property
    def queries(self) -> Matrix:
        return np.asarray(np.load(self.queries_file))

    @cached_property
    def sample(self) -> Matrix:
        return self.queries[:SAMPLE]

    @cached_property
    def truth(self) -> Matrix:
        """The sample's best rows in fp64, with ties to the lower row."""
        sample, block = unit(self.sample, np.float64), 1 << 15
        found, scores = [], []
        for first in range(0, len(self.rows), block):
            products = sample @ unit(self.rows[first : first + block], np.float64).T
            last = min(K, products.shape[1]) - 1
            best = np.argpartition(-products, last)[:, :K]
            found.append(first + best)
            scores.append(np.take_along_axis(products, best, 1))
        order = np.lexsort((np.hstack(found), -np.hstack(scores)))[:, :K]
        return np.take_along_axis(np.hstack(found), order, 1)

    def shape(self, query_count: int) -> str:
        return f"{len(self.rows)}x{query_count}x{self.rows.shape[1]}"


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


def torch_settings(precision: str, work: Workload) -> Settings:
    """A product and its top k, in blocks of rows and queries. TF32 is off."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    dtype = getattr(torch, precision)
    rows = torch.from_numpy(unit(work.rows)).cuda().to(dtype)

    def search(row_block: int, query_block: int, queries: Matrix) -> Matrix:
        own = torch.nn.functional.normalize(torch.from_numpy(queries).cuda().float()).to(dtype)
        answers = []
        for part in own.split(query_block):
            best = [(part @ block.T).topk(min(K, len(block))) for block in rows.split(row_block)]
            if len(best) == 1:
                answers.append(best[0].indices)
                continue
            found = torch.cat([hits.indices + i * row_block for i, hits in enumerate(best)], 1)
            order = torch.cat([hits.values for hits in best], 1).topk(K).indices
            answers.append(found.gather(1, order))
        return np.asarray(torch.cat(answers).cpu().numpy())

    for row_block, query_block in ((1 << 22, 256), (1 << 20, 2048), (1 << 17, 16384)):
        yield f"{row_block} x {query_block}", partial(search, row_block, query_block)


def faiss_indexes(work: Workload, description: str, metric: int) -> Iterator[tuple[int, Any, Any]]:
    """The whole index, and then a shard for each core, since FAISS gives a query one thread.

    With each comes its number of shards, and the shards themselves."""
    import faiss

    rows = unit(work.rows)
    for count in sorted({1, CORES}):
        shards = [faiss.index_factory(rows.shape[1], description, metric) for _ in range(count)]
        whole = faiss.IndexShards(rows.shape[1], True, True)
        for shard, part in zip(shards, np.array_split(rows, count), strict=True):
            shard.train(part[: 1 << 16])
            shard.add(part)
            whole.add_shard(shard)
        yield count, whole if count > 1 else shards[0], shards


def flat_settings(work: Workload) -> Settings:
    import faiss

    def search(index: Any, blas_from: int, queries: Matrix) -> Matrix:
        faiss.cvar.distance_compute_blas_threshold = blas_from
        return np.asarray(index.search(unit(queries), K)[1])

    for count, index, _ in faiss_indexes(work, "Flat", faiss.METRIC_INNER_PRODUCT):
        yield f"{count} shards, BLAS", partial(search, index, 0)
        yield f"{count} shards, no BLAS", partial(search, index, 1 << 30)


def gpu_flat_settings(work: Workload, *, half: bool) -> Settings:
    """A query's length changes no order, so FAISS is spared the host's normalising."""

    def search(index: Any, queries: Matrix) -> Matrix:
        return np.asarray(index.search(queries, K)[1])

    for back_end in faiss_gpu.back_ends():
        index = faiss_gpu.float_index(unit(work.rows), half=half, back_end=back_end)
        yield back_end, partial(search, index)


def recall(answers: Matrix, truth: Matrix) -> float:
    return float((answers[:, :, None] == truth[:, None, :]).any(1).mean())


def rabitq_settings(work: Workload, least_recall: float) -> Settings:
    """Rotated one-bit codes, scanned by FastScan and refined in fp32.

    Each setting takes the fewest candidates, to within a fifth, that reach the recall."""
    import faiss

    def search(index: Any, shards: Any, query_bits: int, factor: float, queries: Matrix) -> Matrix:
        for shard in shards:
            shard.k_factor = factor
            rotated = faiss.downcast_index(shard.base_index)
            faiss.downcast_index(rotated.index).qb = query_bits
        return np.asarray(index.search(unit(queries), K)[1])

    for count, index, shards in faiss_indexes(work, "RR,RaBitQfs,RFlat", faiss.METRIC_L2):
        for query_bits in (4, 8):
            attempt = partial(search, index, shards, query_bits)
            low, high = 1.0, 256.0
            if recall(attempt(high, work.sample), work.truth) < least_recall:
                continue
            while high > 1.2 * low:
                middle = (low * high) ** 0.5
                enough = recall(attempt(middle, work.sample), work.truth) >= least_recall
                low, high = (low, middle) if enough else (middle, high)
            name = f"{count} shards, qb {query_bits}, {int(high * K) * count} candidates"
            yield name, partial(attempt, high)


def fastest(settings: Iterable[tuple[str, Search]], queries: Matrix) -> tuple[str, Search]:
    def trial(setting: tuple[str, Search]) -> float:
        start = time.perf_counter()
        setting[1](queries)
        first = time.perf_counter() - start
        return first if first > 1 else wall_seconds(partial(setting[1], queries))

    return min(settings, key=trial)


def same_share(answers: Matrix, other: Matrix) -> str:
    return f"{(answers == other).all(1).mean():.1%}"


def compare(
    bitmill: Bitmill,
    work: Workload,
    code_bits: int,
    peers: dict[str, Callable[[Matrix], Settings]],
) -> None:
    """A peer is given our answers, and returns its settings."""
    scale, name = (1e9, "Gpair/s") if bitmill.on_gpu else (1e6, "Mpair/s")
    index = bitmill.index(work.rows, "cosine", code_bits=code_bits)
    ours = partial(index.search, k=K, candidates=CANDIDATES if code_bits == 1 else None)
    answers = ours(work.sample)[1]
    counts = sorted({len(work.queries), 1}, reverse=True)
    rates = {
        count: len(work.rows) * count / wall_seconds(partial(ours, work.queries[:count]))
        for count in counts
    }

    def quality(found: Matrix) -> tuple[str, ...]:
        shares = (same_share(found, work.truth), same_share(found, answers))
        return (f"{recall(found, work.truth):.3f}", *shares)

    print_heading(f"top {K}", "by", "setting", name, "recall", "lists as fp64's", "as bitmill's")
    for count in counts:
        rate = figure(rates[count] / scale)
        print_row(work.shape(count), "bitmill", f"{code_bits}-bit codes", rate, *quality(answers))
    for peer, load in peers.items():
        with optional(peer):
            settings = list(load(answers))
            if not settings:
                print(f"({peer} left out: it does not reach that recall)")
            for count in counts if settings else []:
                setting, search = fastest(settings, work.queries[:count])
                seconds = wall_seconds(partial(search, work.queries[:count]))
                rate = against(rates[count], len(work.rows) * count / seconds, scale)
                print_row(work.shape(count), peer, setting, rate, *quality(search(work.sample)))


def compare_vectors(bitmill: Bitmill, files: list[Path] | None) -> None:
    with workload(bitmill, files) as work:
        on_gpu = {
            "PyTorch fp32": lambda _: torch_settings("float32", work),
            "PyTorch fp16": lambda _: torch_settings("float16", work),
            "FAISS GpuIndexFlatIP fp32": lambda _: gpu_flat_settings(work, half=False),
            "FAISS GpuIndexFlatIP fp16": lambda _: gpu_flat_settings(work, half=True),
        }
        on_cpu = {"FAISS IndexFlatIP": lambda _: flat_settings(work)}
        compare(bitmill, work, 8, on_gpu if bitmill.on_gpu else on_cpu)


def compare_one_bit(bitmill: Bitmill, files: list[Path] | None) -> None:
    with workload(bitmill, files) as work:
        on_cpu = {"FAISS RaBitQ": lambda ours: rabitq_settings(work, recall(ours, work.truth))}
        compare(bitmill, work, 1, {} if bitmill.on_gpu else on_cpu)
