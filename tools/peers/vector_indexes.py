"""The indexes that search vectors by cosine: bitmill's, and its exact and approximate peers.

Each is a generator. It builds an index of the rows, and yields a search for each setting to try.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import faiss_gpu
import numpy as np
from blas import Matrix
from measuring import Bitmill
from workloads import CORES, K

TRAINING_ROWS = 1 << 16
WARM_UP_SECONDS = 0.1  # for indexes that compile or load kernels in their first search
CANDIDATES = (100, 400)  # that a search of one-bit codes reranks


@dataclass
class Entry:
    setting: str
    build_seconds: float
    search: Callable[[Matrix], Matrix]  # from queries to the row numbers of their best k
    warm_up_seconds: float = 0


Entries = Iterator[Entry]


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    result = work(*arguments, **keywords)
    return result, time.perf_counter() - start


def row_numbers(index: Any, queries: Matrix, **keywords: Any) -> Matrix:
    return np.asarray(index.search(queries, K, **keywords)[1])


def bitmill_exact(bitmill: Bitmill, rows: Matrix) -> Entries:
    """An index makes its leading components only once searches have taken about as long as making
    them would, so it gets a longer warm-up."""
    bitmill.index(rows[:TRAINING_ROWS], "cosine")  # builds the kernels
    index, seconds = timed(bitmill.index, rows, "cosine")
    yield Entry("exact", seconds, partial(row_numbers, index), 1.5 if bitmill.on_gpu else 4)


def bitmill_one_bit(bitmill: Bitmill, rows: Matrix) -> Entries:
    bitmill.index(rows[:TRAINING_ROWS], "cosine", code_bits=1)
    index, seconds = timed(bitmill.index, rows, "cosine", code_bits=1)
    for count in CANDIDATES:
        search = partial(row_numbers, index, candidates=count)
        yield Entry(f"{count} candidates", seconds, search, WARM_UP_SECONDS)


def torch_product(_: Bitmill, rows: Matrix) -> Entries:
    """A product and its top k, for a block of queries at a time. TF32 is off."""
    import torch

    def search(on_gpu: Any, queries: Matrix) -> Matrix:
        blocks = torch.from_numpy(queries).cuda().to(on_gpu.dtype).split(2**31 // len(rows))
        return np.asarray(torch.cat([(b @ on_gpu.T).topk(K).indices for b in blocks]).cpu().numpy())

    torch.backends.cuda.matmul.allow_tf32 = False
    for name, dtype in ("fp32", torch.float), ("fp16", torch.half):
        on_gpu, seconds = timed(torch.from_numpy(rows).to, "cuda", dtype)
        yield Entry(name, seconds, partial(search, on_gpu))


def cuvs_search(search: Callable[..., Any], dtype: type, queries: Matrix) -> Matrix:
    import cupy

    found = search(cupy.asarray(queries).astype(dtype, copy=False), K)[1]
    return np.asarray(cupy.asarray(found).get())


def cuvs_brute_force(_: Bitmill, rows: Matrix) -> Entries:
    import cupy
    from cuvs.common import Resources
    from cuvs.neighbors import brute_force

    resources = Resources(stream=cupy.cuda.get_current_stream().ptr)
    for name, dtype in ("fp32", np.float32), ("fp16", np.float16):
        on_gpu, copying = timed(lambda to: cupy.asarray(rows).astype(to, copy=False), dtype)
        index, seconds = timed(brute_force.build, on_gpu, "inner_product")
        search = partial(brute_force.search, index, resources=resources)
        yield Entry(name, copying + seconds, partial(cuvs_search, search, dtype), WARM_UP_SECONDS)


def cuvs_cagra(_: Bitmill, rows: Matrix) -> Entries:
    """A graph of the default degree. Its rows are fp16, which halves what a search reads."""
    import cupy
    from cuvs.common import Resources
    from cuvs.neighbors import cagra

    resources = Resources(stream=cupy.cuda.get_current_stream().ptr)
    on_gpu, copying = timed(lambda: cupy.asarray(rows).astype(np.float16))
    cupy.get_default_memory_pool().free_all_blocks()
    index, seconds = timed(cagra.build, cagra.IndexParams(metric="inner_product"), on_gpu)
    for size in 32, 64, 128, 256, 512:
        settings = cagra.SearchParams(itopk_size=size)
        search = partial(cagra.search, settings, index, resources=resources)
        from_host = partial(cuvs_search, search, np.float16)
        yield Entry(f"itopk {size}", copying + seconds, from_host, WARM_UP_SECONDS)


def faiss_gpu_flat(_: Bitmill, rows: Matrix) -> Entries:
    for back_end in faiss_gpu.back_ends():
        for name, half in ("fp32", False), ("fp16", True):
            index, seconds = timed(faiss_gpu.float_index, rows, back_end=back_end, half=half)
            yield Entry(f"{name}, {back_end}", seconds, partial(row_numbers, index))


def faiss_gpu_inverted_file(_: Bitmill, rows: Matrix) -> Entries:
    lists = 4 * math.isqrt(len(rows))
    index, seconds = timed(faiss_gpu.inverted_file, rows, lists)
    for probes in 32, 128, 512:
        index.nprobe = probes
        yield Entry(f"{probes} of {lists:,} lists", seconds, partial(row_numbers, index))


def faiss_indexes(rows: Matrix, description: str, metric: int) -> Iterator[tuple[Any, Any, float]]:
    """Yields an index, its shards and its build time: first with one shard, and then with a shard
    for each core, since FAISS gives a query only one thread."""
    import faiss

    def build(part: Matrix) -> Any:
        shard = faiss.index_factory(rows.shape[1], description, metric)
        shard.train(part[:TRAINING_ROWS])
        shard.add(part)
        return shard

    for count in sorted({1, CORES}):
        shards, seconds = timed(list, map(build, np.array_split(rows, count)))
        whole = faiss.IndexShards(rows.shape[1], True, True)
        for shard in shards:
            whole.add_shard(shard)
        yield whole if count > 1 else shards[0], shards, seconds


def faiss_flat(_: Bitmill, rows: Matrix) -> Entries:
    import faiss

    def search(index: Any, queries: Matrix) -> Matrix:
        faiss.cvar.distance_compute_blas_threshold = 0 if len(queries) > 1 else 1 << 30
        return row_numbers(index, queries)

    for index, shards, seconds in faiss_indexes(rows, "Flat", faiss.METRIC_INNER_PRODUCT):
        yield Entry(f"{len(shards)} shards", seconds, partial(search, index))


def faiss_rabitq(_: Bitmill, rows: Matrix) -> Entries:
    """Rotated one-bit codes, scanned by FastScan and reranked in fp32."""
    import faiss

    for index, shards, seconds in faiss_indexes(rows, "RR,RaBitQfs,RFlat", faiss.METRIC_L2):
        for count in CANDIDATES:
            for shard in shards:
                shard.k_factor = max(count / K / len(shards), 1)
            setting = f"{len(shards)} shards, {count} candidates"
            yield Entry(setting, seconds, partial(row_numbers, index))


def faiss_hnsw(_: Bitmill, rows: Matrix) -> Entries:
    import faiss

    index = faiss.IndexHNSWFlat(rows.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = 100
    seconds = timed(index.add, rows)[1]
    for breadth in 32, 64, 128, 256, 512:
        index.hnsw.efSearch = breadth
        yield Entry(f"efSearch {breadth}", seconds, partial(row_numbers, index))


def faiss_panorama(_: Bitmill, rows: Matrix) -> Entries:
    """Exact, and prunes by leading components. Among unit vectors, L2 has the cosine's order."""
    import faiss

    dimensions = rows.shape[1]
    rotation = faiss.PCAMatrix(dimensions, dimensions)
    training = timed(rotation.train, rows[:: max(len(rows) // TRAINING_ROWS, 1)])[1]
    rotated, rotating = timed(rotation.apply, rows)
    for levels, batch in (8, 128), (8, 512), (16, 512):
        flat = faiss.IndexFlatL2Panorama(dimensions, levels, batch)
        adding = timed(flat.add, rotated)[1]
        search = partial(row_numbers, faiss.IndexPreTransform(rotation, flat))
        yield Entry(f"{levels} levels, batches of {batch}", training + rotating + adding, search)


INDEXES = {
    "bitmill": bitmill_exact,
    "bitmill-one-bit": bitmill_one_bit,
    "pytorch": torch_product,
    "cuvs-brute-force": cuvs_brute_force,
    "cagra": cuvs_cagra,
    "faiss-gpu-flat": faiss_gpu_flat,
    "faiss-gpu-ivf": faiss_gpu_inverted_file,
    "faiss-flat": faiss_flat,
    "rabitq": faiss_rabitq,
    "hnsw": faiss_hnsw,
    "panorama": faiss_panorama,
}
