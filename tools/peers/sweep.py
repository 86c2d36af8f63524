"""Top-k search over random shapes, beside the fastest exact peer for each shape.

On a CPU the peers are FAISS's flat indexes and a NumPy matrix product. On a GPU they are FAISS's
flat GPU indexes. Every setting of every peer is tried briefly, and the fastest is then timed as
bitmill is: by the wall clock, from queries in host memory to hits in host memory.
"""

import argparse
import math
import re
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import faiss_gpu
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
from workloads import CORES

METRICS = ("cosine", "dot", "l2", "hamming")

# A shape is reported as slow if bitmill takes longer than this, given the peer's time.
SLOW_FACTOR, SLOW_MARGIN_SECONDS = 1.5, 10e-6

DEFAULT_MOST_WORK = {"CPU": 1e10, "GPU": 1e12}
SMALL_WORK = 3e8  # above this, a peer is not tried on one thread
TRIAL_SECONDS = 0.02
CHECKED_QUERIES = 16

Hits = tuple[Matrix, Matrix]  # scores and rows, each queries x k and best first
Search = Callable[[], Hits]


@dataclass(frozen=True)
class SearchShape:
    rows: int
    queries: int
    width: int  # floats in a row, or bits for Hamming distance
    metric: str
    k: int

    @property
    def is_binary(self) -> bool:
        return self.metric == "hamming"

    @property
    def work(self) -> float:
        """Roughly a peer's cost in multiply-adds. Selection costs about 32 for each pair."""
        return self.rows * self.queries * (self.width / (8 if self.is_binary else 1) + 32)

    def __str__(self) -> str:
        return f"{self.rows}x{self.queries}x{self.width}:{self.metric}:{self.k}"


def parse_shape(text: str) -> SearchShape:
    number = r"([1-9]\d*)"
    match = re.fullmatch(rf"{number}x{number}x{number}:({'|'.join(METRICS)}):{number}", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text} is not a shape such as 1000x1x384:cosine:10")
    shape = SearchShape(int(match[1]), int(match[2]), int(match[3]), match[4], int(match[5]))
    if shape.k > shape.rows:
        raise argparse.ArgumentTypeError(f"{text} asks for more hits than it has rows")
    if shape.is_binary and shape.width % 8:
        raise argparse.ArgumentTypeError(f"{text} has bits that do not fill whole bytes")
    return shape


def draw_shapes(seed: int, count: int, most_work: float) -> Iterator[SearchShape]:
    """Draws each size log-uniformly. A shape with too much work loses queries until it fits, so
    the limit changes none of the other shapes."""
    generator = np.random.default_rng(seed)

    def draw(low: int, high: int) -> int:
        return int(math.exp(generator.uniform(math.log(low), math.log(high + 1))))

    for _ in range(count):
        metric = METRICS[generator.integers(len(METRICS))]
        rows, queries, k = draw(500, 300_000), draw(1, 3000), draw(1, 1000)
        width = 32 * draw(2, 64) if metric == "hamming" else draw(4, 3072)
        one_query = SearchShape(rows, 1, width, metric, min(k, rows))
        yield replace(one_query, queries=max(1, min(queries, int(most_work / one_query.work))))


@cache
def random_stream(is_binary: bool, seed: int) -> Matrix:
    """Random values, generated once because that is slow. Their number is prime, so rows that are
    cut from the repeated stream all start at different places in it."""
    generator, prime = np.random.default_rng(seed), 4_194_301
    if is_binary:
        return generator.integers(0, 256, prime, np.uint8)
    return generator.standard_normal(prime, np.float32)


def random_rows(shape: SearchShape, count: int, seed: int) -> Matrix:
    """Rows for cosine have length 1, so that no peer spends time on normalising them."""
    length = shape.width // 8 if shape.is_binary else shape.width
    rows = np.resize(random_stream(shape.is_binary, seed)[: count * length], (count, length))
    if shape.metric == "cosine":
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


@dataclass
class Problem:
    shape: SearchShape
    rows: Matrix
    queries: Matrix

    @property
    def thread_counts(self) -> list[int]:
        return sorted({1, CORES}) if self.shape.work <= SMALL_WORK else [CORES]


# A peer is a generator that puts each of its settings in force, and then yields the setting's name
# and a search. So a search may be called only until the generator is resumed.
Settings = Iterator[tuple[str, Search]]
Peer = Callable[[Problem], Settings]


def faiss_float_settings(problem: Problem) -> Settings:
    """FAISS chooses between BLAS and a plain loop by a fixed threshold. Both are tried."""
    import faiss

    shape = problem.shape
    index = (faiss.IndexFlatL2 if shape.metric == "l2" else faiss.IndexFlatIP)(shape.width)
    index.add(problem.rows)
    thresholds = {"BLAS": 0}
    if shape.queries <= 64 or shape.work <= SMALL_WORK:
        thresholds["loop"] = 2**31 - 1
    search = partial(index.search, problem.queries, shape.k)
    for threads in problem.thread_counts:
        faiss.omp_set_num_threads(threads)
        for method, threshold in thresholds.items():
            faiss.cvar.distance_compute_blas_threshold = threshold
            yield f"FAISS {method}, threads={threads}", search


def faiss_binary_settings(problem: Problem) -> Settings:
    """FAISS selects with a heap, or by counting, which keeps k rows for every distance."""
    import faiss

    shape = problem.shape
    index = faiss.IndexBinaryFlat(shape.width)
    index.add(problem.rows)
    counting_batch = min(1024, max(CORES, 2**28 // (8 * shape.k * shape.width)))
    search = partial(index.search, problem.queries, shape.k)
    for threads in problem.thread_counts:
        faiss.omp_set_num_threads(threads)
        for method, batch in ("heap", 1024), ("counting", counting_batch):
            index.use_heap, index.query_batch_size = method == "heap", batch
            yield f"FAISS {method}, threads={threads}", search


def lowest(costs: Matrix, k: int) -> Hits:
    """The k lowest costs in each row, in order, and their columns."""
    each_row = np.arange(len(costs))[:, None]
    if k == 1:
        columns = costs.argmin(1)[:, None]
    else:
        columns = costs.argpartition(k - 1, 1)[:, :k]
        columns = columns[each_row, costs[each_row, columns].argsort(1)]
    return costs[each_row, columns], columns


def numpy_settings(problem: Problem) -> Settings:
    """A matrix product and a partial sort, for a block of queries at a time."""
    from threadpoolctl import threadpool_limits

    shape, is_l2 = problem.shape, problem.shape.metric == "l2"
    factor = (problem.rows * np.float32(-2 if is_l2 else -1)).T
    squares = np.einsum("ij,ij->i", problem.rows, problem.rows)
    block = max(256, 2**20 // shape.rows)

    def search_block(queries: Matrix) -> Hits:
        costs = queries @ factor
        if is_l2:
            costs += squares
        best, rows = lowest(costs, shape.k)
        return best + np.einsum("ij,ij->i", queries, queries)[:, None] if is_l2 else -best, rows

    def search() -> Hits:
        if shape.queries <= block:
            return search_block(problem.queries)
        starts = range(0, shape.queries, block)
        parts = [search_block(problem.queries[start : start + block]) for start in starts]
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    for threads in problem.thread_counts:
        with threadpool_limits(threads, "blas"):
            yield f"NumPy, threads={threads}", search


def faiss_gpu_settings(problem: Problem) -> Settings:
    shape = problem.shape
    if shape.k > faiss_gpu.MOST_HITS:
        return
    if shape.is_binary:
        index = faiss_gpu.binary_index(problem.rows)
        yield "FAISS GpuIndexBinaryFlat", partial(index.search, problem.queries, shape.k)
        return
    for back_end in faiss_gpu.back_ends():
        index = faiss_gpu.float_index(problem.rows, back_end=back_end, l2=shape.metric == "l2")
        yield f"FAISS GpuIndexFlat, {back_end}", partial(index.search, problem.queries, shape.k)


def peers_for(shape: SearchShape, on_gpu: bool) -> dict[str, Peer]:
    if on_gpu:
        return {"FAISS": faiss_gpu_settings}
    if shape.is_binary:
        return {"FAISS": faiss_binary_settings}
    return {"FAISS": faiss_float_settings, "NumPy": numpy_settings}


def trial_seconds(search: Search) -> float:
    """The shortest of a few runs, or of one if that is long. It serves only to rank settings."""
    wait_for_idle_threads()
    times: list[float] = []
    while sum(times) < TRIAL_SECONDS and len(times) < 50:
        start = time.perf_counter()
        search()
        times.append(time.perf_counter() - start)
    return min(times)


@dataclass
class Timing:
    name: str
    seconds: float
    hits: Hits


def time_search(name: str, search: Search, seconds: float) -> Timing:
    wait_for_idle_threads()
    hits = search()
    return Timing(name, wall_seconds(search, seconds), hits)


def time_fastest_peer(problem: Problem, on_gpu: bool, seconds: float) -> Timing | None:
    """Times a setting in full only if its trial beats the best time so far."""
    best: Timing | None = None
    for peer, settings in peers_for(problem.shape, on_gpu).items():
        with optional(peer):
            for name, search in settings(problem):
                if best is None or trial_seconds(search) < best.seconds:
                    timing = time_search(name, search, seconds)
                    best = timing if best is None or timing.seconds < best.seconds else best
    return best


def exact_scores(metric: str, query: Matrix, rows: Matrix) -> Any:
    if metric == "hamming":
        return np.unpackbits(np.bitwise_xor(rows, query), axis=1).sum(1)
    wide = rows.astype(np.float64)
    return ((wide - query) ** 2).sum(1) if metric == "l2" else wide @ query


def hits_agree(problem: Problem, ours: Hits, theirs: Hits) -> bool:
    """Rows may differ where scores tie, or differ only by rounding. So all scores must match the
    peer's, and for a sample of queries our rows must be distinct and really have those scores."""
    shape, (scores, rows) = problem.shape, ours
    typical_square = {"hamming": 0, "cosine": 1, "dot": shape.width, "l2": 2 * shape.width}
    are_close = partial(np.allclose, rtol=0, atol=1e-5 * typical_square[shape.metric])
    sample = range(0, shape.queries, math.ceil(shape.queries / CHECKED_QUERIES))
    return are_close(scores, theirs[0]) and all(
        len(np.unique(rows[i])) == shape.k
        and are_close(
            scores[i], exact_scores(shape.metric, problem.queries[i], problem.rows[rows[i]])
        )
        for i in sample
    )


@dataclass
class Outcome:
    shape: SearchShape
    our_seconds: float
    peer_seconds: float
    agrees: bool

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.our_seconds

    @property
    def is_slow(self) -> bool:
        return self.our_seconds > SLOW_FACTOR * self.peer_seconds + SLOW_MARGIN_SECONDS


def compare_shape(bitmill: Bitmill, shape: SearchShape, seconds: float) -> Outcome | None:
    """Prints the shape's line. There is no outcome if no peer can search it."""
    problem = Problem(
        shape, random_rows(shape, shape.rows, 1), random_rows(shape, shape.queries, 2)
    )
    index = bitmill.index(problem.rows, shape.metric)
    ours = time_search("bitmill", partial(index.search, problem.queries, shape.k), seconds)
    del index
    peer = time_fastest_peer(problem, bitmill.on_gpu, seconds)
    if peer is None:
        print_row(shape, figure(1e3 * ours.seconds), "", "", "none", "")
        return None
    outcome = Outcome(shape, ours.seconds, peer.seconds, hits_agree(problem, ours.hits, peer.hits))
    print_row(
        shape,
        figure(1e3 * ours.seconds),
        figure(1e3 * peer.seconds),
        f"{outcome.speedup:.2f}x" + " SLOW" * outcome.is_slow,
        peer.name,
        "same" if outcome.agrees else "DIFFERENT",
    )
    return outcome


def print_blas_kernels() -> None:
    """A BLAS that was told to use an older processor's kernels would be a weak peer."""
    with optional("the list of BLAS libraries"):
        import faiss  # noqa: F401 (loads its own BLAS)
        from threadpoolctl import threadpool_info

        for library in threadpool_info():
            if library["user_api"] == "blas":
                print(library["prefix"], library["version"], library.get("architecture", ""))


def add_sweep_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("options of sweep")
    group.add_argument("--seed", type=int, default=1, help="of the shapes; default: 1")
    group.add_argument("--count", type=int, default=40, help="shapes to draw; default: 40")
    group.add_argument(
        "--most-work",
        type=float,
        metavar="N",
        help="a drawn shape loses queries until it has at most about N multiply-adds; "
        "default: 1e10 on a CPU and 1e12 on a GPU; inf for no limit",
    )
    group.add_argument(
        "--shapes",
        nargs="+",
        type=parse_shape,
        metavar="ROWSxQUERIESxWIDTH:METRIC:K",
        help="time these in place of drawn ones, as in 1000x1x384:cosine:10",
    )
    group.add_argument(
        "--seconds", type=float, default=0.1, help="spent on each timing; default: 0.1"
    )


def compare_sweep(bitmill: Bitmill, args: argparse.Namespace) -> None:
    """Exits with status 1 if any hits differ."""
    most_work = min(args.most_work or DEFAULT_MOST_WORK["GPU" if bitmill.on_gpu else "CPU"], 1e30)
    shapes = args.shapes or draw_shapes(args.seed, args.count, most_work)
    if not bitmill.on_gpu:
        print_blas_kernels()
    print_heading(
        "rows x queries x width:metric:k", "bitmill, ms", "peer, ms", "rate", "peer", "hits"
    )
    attempts = [compare_shape(bitmill, shape, args.seconds) for shape in shapes]
    outcomes = sorted(filter(None, attempts), key=lambda outcome: outcome.speedup)
    if not outcomes:
        return
    mean = statistics.geometric_mean(outcome.speedup for outcome in outcomes)
    slow = [outcome for outcome in outcomes if outcome.is_slow]
    print(f"\nGeometric mean of {len(outcomes)} rates over the peer's: {mean:.2f}x")
    limit = f"{SLOW_FACTOR} times the peer's time plus {1e6 * SLOW_MARGIN_SECONDS:.0f} us"
    print(f"Shapes that take more than {limit}: {len(slow)}")
    for outcome in slow:
        print(f"- {outcome.shape} ({outcome.speedup:.2f}x)")
    if different := [str(outcome.shape) for outcome in outcomes if not outcome.agrees]:
        raise SystemExit(f"The hits differ from the peer's for {', '.join(different)}")
