"""The function kmeans, and the call of bitmill_kmeans that sklearn.KMeans uses too."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, ArrayLike, as_array, whole_number
from ._creation import create
from ._devices import DeviceLike, context_for
from ._index import Index
from ._library import CData, choose, ffi, lib, names_of, new_struct
from ._operands import device_near
from ._options import NO_SETTINGS, FileKeyword, settings_of, with_metric
from ._progress import Progress, run
from ._rows import Rows, RowsLike, offset_of
from ._snapshot import Snapshot

STARTS = names_of("bitmill_kmeans_start", lib.bitmill_kmeans_start_name)
ELEMENT_TYPES = {
    lib.BITMILL_ELEMENT_FLOAT32: "f4",
    lib.BITMILL_ELEMENT_FLOAT16: "f2",
    lib.BITMILL_ELEMENT_INT8: "i1",
    lib.BITMILL_ELEMENT_UINT8: "u1",
}


@dataclass
class Clustering:
    """The results of bitmill_kmeans."""

    centres: Array
    labels: Array
    inertia: float
    iterations: int
    converged: bool


def read_as_queries(frame: Any, snapshot: Snapshot, settings: CData) -> Array:
    """Returns a frame's values, without ids, and with the columns in the index's order."""
    rows = Rows(frame, b"init", are_queries=True)
    has_only_values = len(frame.columns) in (1, snapshot.info.dimensions)
    encoded = rows.read(
        lib.bridge_read_queries, NO_SETTINGS if has_only_values else settings, snapshot
    )
    memory = ffi.buffer(ffi.cast("char *", encoded.input.host), encoded.rows * encoded.row_bytes)
    values = np.frombuffer(memory, ELEMENT_TYPES[encoded.element]).reshape(encoded.rows, -1)
    offset = offset_of(snapshot.info)
    return np.array(values) if offset is None else values + offset


def first_centres(init: ArrayLike, k: int, snapshot: Snapshot, settings: CData) -> Array:
    """Converts `init` to the library's form: float32, minus the index's offset."""
    info = snapshot.info
    is_frame = hasattr(init, "columns")
    centres = read_as_queries(init, snapshot, settings) if is_frame else as_array(init, "init")
    if centres.shape != (k, info.dimensions):
        raise ValueError(
            f"init has shape {centres.shape}; for k = {k} and rows of {info.dimensions} "
            f"dimensions it must be {(k, info.dimensions)}"
        )
    offset = offset_of(info)
    with np.errstate(over="ignore"):  # the library reports an overflow, with its position
        return np.ascontiguousarray(centres if offset is None else centres - offset, np.float32)


def run_kmeans(
    snapshot: Snapshot,
    k: int,
    *,
    iterations: int,
    seed: int = 0,
    init: str | ArrayLike | None = None,
    tolerance: float = 0,
    progress: Progress = False,
    settings: CData = NO_SETTINGS,
) -> Clustering:
    """`settings` choose the columns of `init`, if that is a data frame."""
    info = snapshot.info
    summary = ffi.new("bitmill_kmeans_summary *")
    # Cap the allocation, so that a huge k gets the library's error and not a MemoryError.
    centres = np.empty((min(k, info.rows), info.dimensions), np.float32)
    labels = np.empty(info.next_row, np.int64)
    args = new_struct(
        "bitmill_kmeans_args",
        index=snapshot.handle,
        k=k,
        iterations=iterations,
        tolerance=tolerance,
        seed=seed,
        centres=ffi.from_buffer("float[]", centres),
        labels=ffi.from_buffer("int64_t[]", labels),
        summary=summary,
    )
    if isinstance(init, str):
        args.start = choose("init", init, STARTS)
    elif init is not None and info.dimensions:
        args.first_centres = _start = ffi.from_buffer(
            "float[]", first_centres(init, k, snapshot, settings)
        )
    run(progress, "kmeans", lib.bitmill_kmeans, snapshot.context.handle, args)
    offset = offset_of(info)
    return Clustering(
        centres if offset is None else centres + offset,
        labels,
        summary.inertia,
        summary.iterations,
        bool(summary.converged),
    )


def kmeans(
    x: RowsLike | Index,
    k: int,
    *,
    iterations: int = 25,
    seed: int = 0,
    init: str | ArrayLike | None = None,
    metric: str | None = None,
    device: DeviceLike = None,
    device_memory: int | None = None,
    progress: Progress = False,
    **file_keywords: FileKeyword,
) -> tuple[Array, Array]:
    """Groups vectors into `k` clusters by Lloyd's method. Every device gives identical results.

    Args:
        x: Vectors in any form that `Index` takes, or an index of vectors.
        k: The number of clusters, which is at most the number of distinct rows.
        iterations: The most iterations. The run stops early if no label changes.
        seed: The seed for drawing the first centres.
        init: "random" (the default) starts from a sample of distinct rows. It may also be
            "k-means++", or the first centres as a k x dimensions array, or as a data frame whose
            columns are matched by name.
        metric: "l2", or "cosine" to scale rows and centres to unit length. The default is "l2", or
            the index's own metric.
        device, device_memory, progress: As for `Index`.
        file_keywords: `column`, `columns`, `id_column` and the others of `Index.from_file`. The ids
            are left out of the vectors, and are not otherwise used.

    Returns:
        The centres and the labels. A row's label is its nearest centre, or -1 if it was removed.
        The centres are float32. They are float64 for float64 or wide integer rows so far from the
            origin that float32 would lose their precision.
    """
    k = whole_number(k, "k", least=1)
    iterations = whole_number(iterations, "iterations")
    seed = whole_number(seed, "seed", most=2**64 - 1)
    if isinstance(init, str):
        choose("init", init, STARTS)
    settings = settings_of(file_keywords)
    if not isinstance(x, Index):
        choose("metric", metric or "l2", {"l2": lib.BITMILL_L2, "cosine": lib.BITMILL_COSINE})
        given, device = Rows(x, b"x", has_ids=True), device_near(device, x)
        given.read(
            lib.bridge_read_database, with_metric(settings, (metric or "l2").lower()), device=device
        )
        snapshot = create(context_for(device), given, None, device_memory, False)
    elif device is not None or device_memory is not None:
        raise ValueError(
            "x is an index, which has its device already; leave out device and device_memory"
        )
    elif metric is not None and metric.lower() != x.metric:
        raise ValueError(f"metric is {metric!r}, but x is an index under {x.metric!r}")
    elif file_keywords and not hasattr(init, "columns"):
        raise ValueError(f"x is an index, so {next(iter(file_keywords))} does not apply")
    else:
        snapshot = x._snapshot
    result = run_kmeans(
        snapshot,
        k,
        iterations=iterations,
        seed=seed,
        init=init,
        progress=progress,
        settings=settings,
    )
    return result.centres, result.labels
