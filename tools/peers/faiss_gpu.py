"""FAISS's indexes on the first GPU, for a build of FAISS that has them."""

from functools import cache
from typing import Any

from blas import Matrix
from measuring import UnavailableError

MOST_HITS = 2048  # the largest k that these indexes take


@cache
def resources() -> Any:
    """Streams and scratch memory, which must outlive every index."""
    import faiss

    if not hasattr(faiss, "StandardGpuResources") or faiss.get_num_gpus() == 0:
        raise UnavailableError("this build of FAISS has no GPU")
    return faiss.StandardGpuResources()


def back_ends() -> list[str]:
    """A build with NVIDIA's cuVS has FAISS's own kernels too."""
    import faiss

    return ["own kernels"] + ["cuVS"] * ("CUVS" in faiss.get_compile_options())


def binary_index(rows: Matrix) -> Any:
    import faiss

    gpu = resources()
    index = faiss.GpuIndexBinaryFlat(gpu, 8 * rows.shape[1])
    index.add(rows)
    return index


def float_index(rows: Matrix, *, back_end: str, half: bool = False, l2: bool = False) -> Any:
    """An index by inner product, unless `l2` is set."""
    import faiss

    gpu = resources()
    config = faiss.GpuIndexFlatConfig()
    config.useFloat16 = half
    config.use_cuvs = back_end == "cuVS"
    index = (faiss.GpuIndexFlatL2 if l2 else faiss.GpuIndexFlatIP)(gpu, rows.shape[1], config)
    index.add(rows)
    return index


def inverted_file(rows: Matrix, lists: int) -> Any:
    """An inverted file of fp32 rows. Among unit vectors, L2 has the cosine's order."""
    import faiss

    index = faiss.GpuIndexIVFFlat(resources(), rows.shape[1], lists, faiss.METRIC_L2)
    index.train(rows)
    index.add(rows)
    return index
