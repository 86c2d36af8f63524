"""Connected components across shards.

Each shard clusters its own rows, and searches find the pairs between shards. Both results are sent
as forests. A forest is a matrix of (row, root) pairs, sorted by row. A row's root is the lowest row
that it is known to be connected to. Roots have no entry of their own, so a forest has at most one
entry per row, however many pairs there are.
"""

from collections.abc import Sequence

import numpy as np

from .._arrays import Array
from .._library import ffi, lib, text_of
from .._options import criteria_of
from ._shard import Keywords, Place, RowQueries, Shard, criteria_in, search_row_queries

REMOVED = -1  # the root of removed rows, and so their label


def forest_of(pairs: Array) -> Array:
    rows, nodes = np.unique(pairs.ravel(), return_inverse=True)
    roots = np.empty_like(rows)
    lib.bridge_find_roots(
        ffi.from_buffer("int64_t[]", nodes),
        len(pairs),
        ffi.from_buffer("int64_t[]", roots),
        len(rows),
    )
    forest: Array = np.column_stack([rows, rows[roots]])[rows != rows[roots]]
    return forest


def join(forests: Sequence[Array]) -> Array:
    return forest_of(np.concatenate(forests))


def forest_within(shard: Shard, place: Place, keywords: Keywords) -> Array:
    metric = criteria_of(place.facts.scoring, **criteria_in(keywords)).args.metric
    keywords = keywords | {"metric": text_of(lib.bitmill_metric_name(metric))}
    index = shard.index_at(place)
    labels, centres = index.cluster(method="components", **keywords)
    if index._snapshot.info.has_integer_ids:
        centres = index._snapshot.find(centres)
    rows = np.arange(place.first_row, place.end_row)
    roots = np.append(centres + place.first_row, REMOVED)[labels]
    forest: Array = np.column_stack([rows, roots])[rows != roots]
    return forest


def forest_between(
    shard: Shard, place: Place, queries: RowQueries, chosen: None, keywords: Keywords
) -> Array:
    found = search_row_queries(shard, place, queries, chosen, keywords)
    return forest_of(np.column_stack([queries.first + found.queries, found.hits["row"]]))


def roots_among(forest: Array, first: int, count: int) -> Array:
    start, end = np.searchsorted(forest[:, 0], [first, first + count])
    roots = np.arange(first, first + count)
    roots[forest[start:end, 0] - first] = forest[start:end, 1]
    return roots


def labels_and_centres(
    shard: Shard, place: Place, forest: Array, first: int, count: int
) -> tuple[Array, Array]:
    """Numbers the clusters in the order of their roots, which are the rows without an entry."""
    roots = roots_among(forest, first, count)
    labels = roots - np.searchsorted(forest[:, 0], roots)
    centres = roots[roots == np.arange(first, first + count)]
    snapshot = shard.index_at(place)._snapshot
    if snapshot.info.has_integer_ids:
        centres = snapshot.ids_of(centres - place.first_row)
    return labels, centres
