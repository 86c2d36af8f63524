"""Exact cosine search beside FAISS's two faster ways on a CPU: HNSW, a graph that is approximate,
and Panorama, which is exact and prunes by the leading components.

All are timed by the wall clock, for the whole batch of queries and for single queries. The peers
get unit vectors, and are not charged for making them.
"""

import argparse
import hashlib
import itertools
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from blas import Matrix
from measuring import Bitmill, figure, optional, print_heading, print_row, wall_seconds
from vectors import K, Search, Workload, recall, unit, workload

NEIGHBOURS = 32  # HNSW's M
PCA_ROWS = 1 << 16

# Levels, and rows in a batch.
PANORAMA_SETTINGS = [(8, 128), (8, 512), (16, 512)]


def add_graph_options(parser: argparse.ArgumentParser) -> None:
    options = parser.add_argument_group("graphs")
    options.add_argument(
        "--ef-search",
        nargs="+",
        type=int,
        default=[32, 64, 128, 256, 512],
        metavar="N",
        help="HNSW's settings to try",
    )
    options.add_argument(
        "--graph",
        type=Path,
        metavar="FILE",
        help="keeps HNSW's graph for later runs on the same rows, and its build time in FILE.json",
    )
    options.add_argument(
        "--peers", nargs="+", choices=["hnsw", "panorama"], default=["hnsw", "panorama"]
    )


@dataclass
class Entry:
    setting: str
    search: Search
    build_seconds: float


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def rows_found(index: Any, queries: Matrix, **keywords: Any) -> Matrix:
    return np.asarray(index.search(queries, K, **keywords)[1])


def build_graph(rows: Matrix) -> Any:
    import faiss

    index = faiss.IndexHNSWFlat(rows.shape[1], NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    index.add(rows)
    return index


def cached_graph(work: Workload, rows: Matrix, path: Path) -> tuple[Any, float]:
    """The file holds the graph without the vectors. It is never replaced by that of other rows."""
    import faiss

    record_path = path.with_name(path.name + ".json")
    digest = hashlib.sha256(np.ascontiguousarray(work.rows).data).hexdigest()
    index: Any
    if not path.exists():
        index, seconds = timed(partial(build_graph, rows))
        record_path.write_text(json.dumps({"rows_sha256": digest, "build_seconds": seconds}))
        write_index: Any = faiss.write_index  # whose stub omits the flags for a file's name
        write_index(index, str(path), faiss.IO_FLAG_SKIP_STORAGE)
        return index, seconds
    record = json.loads(record_path.read_text()) if record_path.exists() else {}
    if record.get("rows_sha256") != digest:
        raise SystemExit(f"{path} is not the graph of {work.rows_file}; name another file")
    index = faiss.read_index(str(path), faiss.IO_FLAG_SKIP_STORAGE)
    storage = faiss.IndexFlatIP(rows.shape[1])
    storage.add(rows)
    index.storage, index.own_fields = storage, False
    index.referenced_objects = [storage]
    return index, float(record["build_seconds"])


def hnsw_entries(work: Workload, options: argparse.Namespace) -> Iterator[Entry]:
    import faiss

    rows = unit(work.rows)
    if options.graph:
        index, seconds = cached_graph(work, rows, options.graph)
    else:
        index, seconds = timed(partial(build_graph, rows))
    for breadth in options.ef_search:
        settings = faiss.SearchParametersHNSW()
        settings.efSearch = breadth
        search = partial(rows_found, index, params=settings)
        yield Entry(f"M {NEIGHBOURS}, efSearch {breadth}", search, seconds)


def panorama_entries(work: Workload, _: argparse.Namespace) -> Iterator[Entry]:
    """For unit vectors, Euclidean distance has the order of the cosine."""
    import faiss

    rows = unit(work.rows)
    dimensions = rows.shape[1]
    rotation = faiss.PCAMatrix(dimensions, dimensions)
    _, training = timed(partial(rotation.train, rows[:: max(len(rows) // PCA_ROWS, 1)]))
    rotated, rotating = timed(partial(rotation.apply, rows))
    for levels, batch in PANORAMA_SETTINGS:
        flat = faiss.IndexFlatL2Panorama(dimensions, levels, batch)
        _, adding = timed(partial(flat.add, rotated))
        search = partial(rows_found, faiss.IndexPreTransform(rotation, flat))
        yield Entry(f"{levels} levels, batches of {batch}", search, training + rotating + adding)


PEERS = {"hnsw": ("FAISS HNSW", hnsw_entries), "panorama": ("FAISS Panorama", panorama_entries)}


def measure(entry: Entry, queries: Matrix) -> tuple[float, float]:
    """The seconds for the batch, and for one query. That is another one each time, so that no
    cache holds its part of a graph."""
    _, first = timed(partial(entry.search, queries))
    batch = first if first > 1 else wall_seconds(partial(entry.search, queries))
    singles = itertools.cycle(queries[:, None])
    return batch, wall_seconds(lambda: entry.search(next(singles)))


def compare_graphs(bitmill: Bitmill, options: argparse.Namespace) -> None:
    with workload(bitmill, options.files) as work:
        queries = unit(work.queries)
        index, seconds = timed(partial(bitmill.index, work.rows, "cosine"))
        exact = Entry("exact", partial(rows_found, index), seconds)
        wall_seconds(partial(exact.search, queries))  # builds the kernels, and any heads
        ours = measure(exact, queries)

        def report(name: str, entry: Entry, times: tuple[float, float]) -> None:
            quality = recall(entry.search(queries[: len(work.sample)]), work.truth)
            cells = [
                figure(1e3 * own) + (f" ({own / our:.2f}x)" if entry is not exact else "")
                for own, our in zip(times, ours, strict=True)
            ]
            print_row(name, entry.setting, figure(entry.build_seconds), f"{quality:.3f}", *cells)

        title = f"{work.shape(len(queries))}, top {K}"
        print_heading(title, "setting", "build, s", "recall", "batch, ms", "one query, ms")
        report("bitmill", exact, ours)
        for name, entries in (PEERS[peer] for peer in options.peers):
            with optional(name):
                for entry in entries(work, options):
                    report(name, entry, measure(entry, queries))
