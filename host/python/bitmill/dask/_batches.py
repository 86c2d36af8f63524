"""Cutting queries into batches, and joining the batches' results."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array
import numpy as np

from .._arrays import Array, as_array
from .._frames import columns_of
from .._rows import rdkit_vectors_in
from .._search import are_ids
from ._building import Remote, ask, blocks_of, require_matrix
from ._shard import read_own_rows

MIB = 1 << 20

# The client's queries pass through the scheduler, so that a lost worker can get them again. Small
# batches let the first search start while the others are still on their way. On an H100, this size
# was faster than 2, 4 or 16 MiB.
SENT_BYTES = 8 * MIB

# Queries that are on the cluster already, and the hits of one batch in one shard.
BATCH_BYTES = 64 * MIB
HIT_BYTES = 16
MOST_QUERIES = 65536


@dataclass(frozen=True)
class Batch:
    first: int
    count: int
    queries: Any  # or their future
    priority: int  # earlier batches go first, so that few unmerged hits wait at a time
    home: int | None = None  # in all pairs, the shard whose rows they are


def batch_size(most_bytes: int, query_bytes: int, k: int | None) -> int:
    by_hits = BATCH_BYTES // (HIT_BYTES * (k or 1))
    return max(min(most_bytes // max(query_bytes, 1), by_hits, MOST_QUERIES), 1)


def spans(first: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """Each piece's start and length. An empty range is one piece, so results have a type."""
    for start in range(first, max(end, first + 1), size):
        yield start, min(size, end - start)


def local_queries(queries: Any, bits: int) -> tuple[Any, bool]:
    """Something whose slices are batches, and whether it was given as a single row."""
    if are_ids(queries):
        raise TypeError("queries holds text; an index on Dask takes rows as queries, not ids")
    if vectors := rdkit_vectors_in(queries):
        return vectors, vectors[0] is queries
    if columns_of(queries) is not None:
        return queries, False  # each shard leaves out its ids, and matches its columns by name
    array = as_array(queries, "queries")
    if array.dtype == bool and array.ndim == 2 and len(array) ** 2 == array.size == bits > 1:
        return array[None], True  # one square hash
    if array.ndim > 3:
        raise ValueError(
            f"queries has shape {array.shape}; it must be one row, or a matrix of rows"
        )
    return (array[None], True) if array.ndim == 1 and array.size else (array, False)


def received(queries: Any) -> Any:
    return queries


def send_batches(
    client: Any, rows: Any, row_bytes: int, k: int | None, shard_count: int
) -> Iterator[Batch]:
    """Queries that several shards need become a task, so that the client sends them only once."""
    size = batch_size(SENT_BYTES, rows[:1].nbytes if hasattr(rows, "nbytes") else row_bytes, k)
    for number, (first, count) in enumerate(spans(0, len(rows), size)):
        queries = rows[first : first + count]
        if shard_count > 1:
            queries = client.submit(received, queries, pure=False, priority=-number)
        yield Batch(first, count, queries, -number)


def array_batches(client: Any, array: dask.array.Array, k: int | None) -> Iterator[Batch]:
    require_matrix(array, "queries")
    pieces = list(spans(0, len(array), batch_size(BATCH_BYTES, array.shape[1] * array.itemsize, k)))
    futures = client.compute(blocks_of(array, tuple(count for _, count in pieces)))
    for number, (first, count) in enumerate(pieces):
        yield Batch(first, count, futures[number], -number)


def own_batches(client: Any, shards: Sequence[Remote], k: int | None) -> Iterator[Batch]:
    priority = 0
    for home, shard in enumerate(shards):
        place = shard.place
        size = batch_size(BATCH_BYTES, place.facts.row_bytes, k)
        for first, count in spans(place.first_row, place.end_row, size):
            future = ask(
                client, shard.future, read_own_rows, place, first, count, priority=priority
            )
            yield Batch(first, count, future, priority, home)
            priority -= 1


def gathered(client: Any, results: Sequence[Any]) -> list[Array]:
    """Each result is a tuple of arrays. Joins them field by field, on the client."""
    return [np.concatenate(field) for field in zip(*client.gather(results), strict=True)]


def field_length(result: Sequence[Array], field: int) -> int:
    return len(result[field])


def field_lengths(client: Any, results: Sequence[Any], field: int) -> list[int]:
    """Waits for the results."""
    return list(client.gather(client.map(field_length, results, field=field)))


def left_on_cluster(
    results: Sequence[Any], field: int, shapes: Sequence[tuple[int, ...]], dtype: Any
) -> dask.array.Array:
    """Joins one field of the results, as a Dask array."""
    pieces = [
        dask.array.from_delayed(dask.delayed(operator.getitem)(result, field), shape, dtype)
        for result, shape in zip(results, shapes, strict=True)
    ]
    return dask.array.concatenate(pieces)
