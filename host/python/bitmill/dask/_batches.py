"""Cuts queries into batches, and joins the batches' results."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array
import numpy as np

from .._arrays import Array, as_array
from .._bit_rows import is_rdkit_vector
from .._columns import column_values, is_column
from .._decoding import is_integer
from .._frames import columns_of
from .._rows import first_object
from ._building import blocks_of, require_rows
from ._placement import gather, submit_to_shard
from ._shard import ShardHandle, read_row_queries

MIB = 1 << 20

# The client's queries pass through the scheduler, so that a lost worker can get them again. Small
# batches let the first search start while the others are still on their way. On an H100, this size
# was faster than 2, 4 or 16 MiB.
SENT_BYTES = 8 * MIB

# The limit for a batch of queries that are already on the cluster, and for a batch's hits from one
# shard.
BATCH_BYTES = 64 * MIB
HIT_BYTES = 16
MOST_QUERIES = 65536


@dataclass(frozen=True)
class Batch:
    first: int
    count: int | None  # None if only a shard can tell how many queries there are
    total: int  # the number of queries in all batches, if `count` is known
    queries: Any  # or their future
    priority: int  # earlier batches go first, so that few unmerged hits wait at a time
    home: int | None = None  # in all-pairs search, the shard that the queries come from


def batch_size(most_bytes: int, query_bytes: int, k: int | None) -> int:
    by_hits = BATCH_BYTES // (HIT_BYTES * (k or 1))
    return max(min(most_bytes // max(query_bytes, 1), by_hits, MOST_QUERIES), 1)


def spans(first: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """Yields each piece's start and length.

    An empty range yields one empty piece, so that the joined results still have a dtype.
    """
    for start in range(first, max(end, first + 1), size):
        yield start, min(size, end - start)


def local_queries(queries: Any, bits: int) -> tuple[Any, bool]:
    """Returns the queries in a form that can be sent, and whether they can be cut into batches.

    A short sequence could be one row or several hashes, so it stays whole, and each shard decides.
    """
    if isinstance(queries, int | np.integer | bytes) or is_rdkit_vector(queries):
        return queries, False
    if columns_of(queries) is not None:
        return queries, True  # each shard leaves out its ids, and matches its columns by name
    if is_column(queries):
        queries = column_values(queries, "queries")
    first = first_object(queries)
    if isinstance(first, bytes) or is_rdkit_vector(first):
        return np.fromiter(queries, object), True
    if is_integer(first):  # NumPy would round those above 2**63
        return np.fromiter(queries, object), 0 < bits < len(queries)
    array = as_array(queries, "queries")
    return array, array.size > bits and array.ndim > (0 if bits else 1)


def identity(value: Any) -> Any:
    """As a task, this puts a value on the cluster, where several other tasks can use it."""
    return value


def send_batches(
    client: Any, queries: Any, shards: Sequence[ShardHandle], k: int | None
) -> Iterator[Batch]:
    """Batches the client's queries. Each batch is sent only once, however many shards need it."""
    facts = shards[0].place.facts
    rows, is_divisible = local_queries(queries, facts.bits)
    pieces: Iterable[tuple[int, int | None]] = [(0, None)]
    if is_divisible and len(rows):
        row_bytes = max(getattr(rows[:1], "nbytes", 0), facts.row_bytes)
        # Batches of equal size, since a few hashes at the end could be mistaken for one row.
        batch_count = math.ceil(len(rows) / batch_size(SENT_BYTES, row_bytes, k))
        pieces = spans(0, len(rows), math.ceil(len(rows) / batch_count))
    for number, (first, count) in enumerate(pieces):
        sent = rows if count is None else rows[first : first + count]
        if len(shards) > 1:
            sent = client.submit(identity, sent, pure=False, priority=-number)
        yield Batch(first, count, len(rows) if count else 0, sent, -number)


def array_batches(client: Any, array: dask.array.Array, k: int | None) -> Iterator[Batch]:
    require_rows(array, "queries")
    array = array[:, None] if array.ndim == 1 else array
    pieces = list(spans(0, len(array), batch_size(BATCH_BYTES, array.shape[1] * array.itemsize, k)))
    futures = client.compute(blocks_of(array, tuple(count for _, count in pieces)))
    for number, (first, count) in enumerate(pieces):
        yield Batch(first, count, len(array), futures[number], -number)


def all_pairs_batches(client: Any, shards: Sequence[ShardHandle], k: int | None) -> Iterator[Batch]:
    """Batches the index's own rows as queries, for all-pairs search."""
    priority = 0
    for home, shard in enumerate(shards):
        place = shard.place
        size = batch_size(BATCH_BYTES, place.facts.row_bytes, k)
        for first, count in spans(place.first_row, place.end_row, size):
            future = submit_to_shard(
                client, shard.future, read_row_queries, place, first, count, priority=priority
            )
            yield Batch(first, count, shards[-1].place.end_row, future, priority, home)
            priority -= 1


def gather_arrays(client: Any, results: Sequence[Any]) -> list[Array]:
    """Each result is a tuple of arrays. Joins them field by field, on the client."""
    return [np.concatenate(field) for field in zip(*gather(client, results), strict=True)]


def field_length(result: Sequence[Array], field: int) -> int:
    return len(result[field])


def field_lengths(client: Any, results: Sequence[Any], field: int) -> list[int]:
    """Waits for the results, and returns the length of one field in each."""
    return gather(client, client.map(field_length, results, field=field))


def as_dask_array(
    results: Sequence[Any], field: int, shapes: Sequence[tuple[int, ...]], dtype: Any
) -> dask.array.Array:
    """Joins one field of the results, as a Dask array."""
    pieces = [
        dask.array.from_delayed(dask.delayed(operator.getitem)(result, field), shape, dtype)
        for result, shape in zip(results, shapes, strict=True)
    ]
    return dask.array.concatenate(pieces)
