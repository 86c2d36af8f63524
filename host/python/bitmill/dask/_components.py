"""Connected components across shards.

Each shard clusters its own rows, and searches find the pairs between shards. All of that travels
as forests: matrices of (row, root) by rising row, where the root is the lowest row known to be
connected. A root is not listed, so a forest grows with the duplicates and not with the pairs.
"""

from collections.abc import Sequence

import numpy as np

from .._arrays import Array
from .._library import ffi, lib, text_of
from .._options import criteria_of
from ._shard import Keywords, OwnRows, Place, Shard, criteria_in, search_own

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
    shard: Shard, place: Place, queries: OwnRows, chosen: None, keywords: Keywords
) -> Array:
    found = search_own(shard, place, queries, chosen, keywords)
    return forest_of(np.column_stack([queries.first + found.queries, found.hits["row"]]))


def roots_among(forest: Array, first: int, count: int) -> Array:
    start, end = np.searchsorted(forest[:, 0], [first, first + count])
    roots = np.arange(first, first + count)
    roots[forest[start:end, 0] - first] = forest[start:end, 1]
    return roots


def labels_and_centres(
    shard: Shard, place: Place, forest: Array, first: int, count: int
) -> tuple[Array, Array]:
    """Clusters are numbered in the order of their roots, which are all the rows not listed."""
    roots = roots_among(forest, first, count)
    labels = roots - np.searchsorted(forest[:, 0], roots)
    centres = roots[roots == np.arange(first, first + count)]
    snapshot = shard.index_at(place)._snapshot
    if snapshot.info.has_integer_ids:
        centres = snapshot.ids_of(centres - place.first_row)
    return labels, centres
