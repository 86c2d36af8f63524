"""Finds a shard's hits, and merges those of all shards. Scores stay exact until the merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._arrays import Array
from .._library import call, ffi, lib, new_struct
from .._progress import run
from .._search import Search, new_hits

# A bitmill_hit or a bitmill_float_hit. Only the library reads the score.
HIT = np.dtype([("row", np.int64), ("score", np.uint64)])


def limits_of(counts: Array) -> Array:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)])


@dataclass(frozen=True)
class Hits:
    """Query i has the hits from limits[i] to limits[i + 1], best first."""

    metric: int
    limits: Array
    hits: Array
    is_single: bool = False  # the query was a bare row, not a collection of one row
    ids: tuple[Array, Array] | None = None  # if requested: sorted row numbers, and their ids

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (self.limits, self.hits, *(self.ids or ())))

    @property
    def counts(self) -> Array:
        return np.diff(self.limits)

    @property
    def queries(self) -> Array:
        """The query of each hit."""
        return np.repeat(np.arange(len(self.limits) - 1), self.counts)

    def where(self, is_kept: Array) -> "Hits":
        return replace(self, limits=limits_of(is_kept)[self.limits], hits=self.hits[is_kept])

    def spread_to(self, places: Array, query_count: int) -> "Hits":
        """Moves query i to position `places[i]` among more queries. `places` must be sorted."""
        counts = np.zeros(query_count, np.int64)
        counts[places] = self.counts
        return replace(self, limits=limits_of(counts))


def find_hits(search: Search, first_row: int, with_ids: bool) -> Hits:
    """Runs the search, and numbers its rows from `first_row`."""
    counts = np.zeros(search.args.query_count, np.int64)
    search.args.counts = ffi.from_buffer("uint64_t[]", counts)
    found = ffi.gc(ffi.new("bridge_list *"), lib.bridge_free_list)
    run(False, "search", lib.bridge_list_hits, search.snapshot.context.handle, search.args, found)
    hits: Array = np.empty(found.count, HIT)
    if found.count:
        ffi.memmove(hits, found.hits, hits.nbytes)
    ids = None
    if with_ids and search.snapshot.info.next_row:
        rows = np.unique(hits["row"])
        ids = rows + first_row, search.snapshot.ids_of(rows)
    hits["row"] += first_row
    return Hits(search.args.metric, limits_of(counts), hits, search.shape == (), ids)


def merge(parts: Sequence[Hits], k: int | None) -> Hits:
    """The best `k` of each query's hits, or all of them."""
    counts = np.sum([part.counts for part in parts], axis=0)
    hits = np.empty(np.sum(counts if k is None else np.minimum(counts, k)), HIT)
    limits = np.empty_like(parts[0].limits)
    pointers = [
        (ffi.from_buffer(part.hits), ffi.from_buffer("uint64_t[]", part.limits)) for part in parts
    ]
    lists = ffi.new("bitmill_hit_lists[]", pointers)
    args = new_struct(
        "bitmill_merge_args",
        metric=parts[0].metric,
        query_count=len(counts),
        parts=lists,
        part_count=len(parts),
        k=k or 0,
        hits=ffi.from_buffer(hits),
        limits=ffi.from_buffer("uint64_t[]", limits),
    )
    call(lib.bitmill_merge, args)
    return Hits(parts[0].metric, limits, hits)


def split(best: Hits, parts: Sequence[Hits]) -> tuple[Array, Array]:
    """Returns scores, and row numbers or ids, as arrays. `parts` must be in shard order."""
    scores, rows, columns = new_hits(best.hits.shape, best.metric)
    lib.bridge_split_hits(best.metric, ffi.from_buffer(best.hits), columns)
    if tables := [part.ids for part in parts if part.ids]:
        numbers, ids = map(np.concatenate, zip(*tables, strict=True))
        return scores, ids[np.searchsorted(numbers, rows)]
    return scores, rows


def merge_to_table(parts: Sequence[Hits], k: int, may_be_single: bool) -> tuple[Array, Array]:
    """Scores and rows of shape queries x k, or k for a single row."""
    best = merge(parts, k)
    shape = (k,) if may_be_single and parts[0].is_single else (len(best.counts), k)
    scores, rows = split(best, parts)
    if len(rows) == len(best.counts) * k:
        return scores.reshape(shape), rows.reshape(shape)
    is_hit = np.arange(k) < best.counts[:, None]
    padded_scores = np.full(is_hit.shape, worst_score(best.metric), scores.dtype)
    padded_rows = np.full(is_hit.shape, None if rows.dtype == object else -1, rows.dtype)
    padded_scores[is_hit] = scores
    padded_rows[is_hit] = rows
    return padded_scores.reshape(shape), padded_rows.reshape(shape)


def worst_score(metric: int) -> float:
    if metric == lib.BITMILL_HAMMING:
        return np.iinfo(np.int32).max
    return np.inf if metric == lib.BITMILL_L2 else -np.inf


def merge_to_lists(
    parts: Sequence[Hits], k: int | None, first_query: int | None
) -> tuple[Array, Array, Array]:
    """Returns counts, scores and rows. With `first_query`, a query keeps only higher rows."""
    best = merge(parts, k)
    if first_query is not None:
        best = best.where(best.hits["row"] > first_query + best.queries)
    return (best.counts, *split(best, parts))


def list_pairs_once(
    metric: int, counts: Array, scores: Array, rows: Array
) -> tuple[Array, Array, Array]:
    """Takes every row's hits, and lists each pair once, under its lower row.

    Returns limits, scores and rows.
    """
    queries = np.repeat(np.arange(len(counts)), counts)
    lower, higher = np.minimum(queries, rows), np.maximum(queries, rows)
    order = np.lexsort((higher, scores if worst_score(metric) > 0 else -scores, lower))
    is_new = np.diff(lower[order], prepend=-1) | np.diff(higher[order], prepend=-1)
    order = order[is_new != 0]
    return limits_of(np.bincount(lower[order], minlength=len(counts))), scores[order], higher[order]
