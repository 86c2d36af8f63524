"""Nearest neighbours of float64 samples, exact in float64.

An index scores in float32, which can put close neighbours in the wrong order. So it only supplies
candidates, and their distances are computed again in float64. The float32 score of the last
candidate gives a lower bound on the true distance of every row that was not one. If the k-th best
candidate is within that bound, no other row can beat it. Otherwise the query is searched again
with more candidates, and in the end with all rows.
"""

import numpy as np

from ._arrays import Array
from ._index import Index

EPSILON = float(np.finfo(np.float32).eps)
SMALLEST_FLOAT32 = 2.0**-149
SPARE_CANDIDATES = 4
CANDIDATE_GROWTH = 8
HITS_AT_ONCE = 1 << 22
ELEMENTS_AT_ONCE = 1 << 18  # of differences, which then stay in the cache


def unit_vectors(samples: Array) -> Array:
    """A sample of zeros stays zeros."""
    norms = np.linalg.norm(samples, axis=1, keepdims=True)
    units: Array = samples / np.where(norms > 0, norms, 1)
    return units


def true_distances(samples: Array, queries: Array, candidates: Array, metric: str) -> Array:
    """Squared distances under l2, and one less the cosine for unit vectors."""
    rows = candidates.ravel()
    distances = np.empty(rows.size)
    step = max(ELEMENTS_AT_ONCE // samples.shape[1], 1)
    for first in range(0, rows.size, step):
        pairs = np.arange(first, min(first + step, rows.size))
        left, right = queries[pairs // candidates.shape[1]], samples[rows[pairs]]
        difference = left - right
        distances[pairs] = np.einsum("ij,ij->i", difference, difference)
        if metric == "cosine":
            has_angle = left.any(axis=1) & right.any(axis=1)
            distances[pairs] = np.where(has_angle, distances[pairs] / 2, 1)
    return distances.reshape(candidates.shape)


def least_true_distance(index: Index, queries: Array, scores: Array) -> Array:
    """A lower bound on `true_distances` for any row whose float32 score is no better than this."""
    dimensions = queries.shape[1]
    # A score is summed in eight parts. The constant covers the few other roundings, generously.
    rounding = (dimensions / 8 + 20) * EPSILON
    scores = scores.astype(np.float64)
    if index.metric == "cosine":
        return np.asarray(np.maximum(1 - scores - rounding, 0))
    # Rounding moved the query q and the row x by at most EPSILON / 2 of their distances from the
    # offset, and x is no further from it than |q - offset| + |x - q|. Squares can also underflow.
    offset = index.offset
    moved = 2 * EPSILON * np.linalg.norm(queries if offset is None else queries - offset, axis=1)
    underflow = np.sqrt(dimensions * SMALLEST_FLOAT32)
    return np.asarray(np.maximum(np.sqrt(scores) * (1 - rounding) - moved - underflow, 0) ** 2)


def nearest(index: Index, samples: Array, queries: Array | None, k: int) -> tuple[Array, Array]:
    """Returns `true_distances` and rows, nearest first and then by lower row.

    `samples` are the index's rows in float64. Under cosine, they and the queries are unit vectors.
    Without queries, each sample is searched among the others.
    """
    skips_itself = queries is None
    queries = samples if queries is None else queries
    distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    pending = np.arange(len(queries))
    count = k + skips_itself + SPARE_CANDIDATES
    while pending.size:
        count = min(count, len(samples))
        step = max(HITS_AT_ONCE // count, 1)
        uncertain = []
        for batch in np.split(pending, range(step, pending.size, step)):
            wanted = queries[batch]
            scores, candidates = index.search(wanted, count)
            found = true_distances(samples, wanted, candidates, index.metric)
            if skips_itself:
                found[candidates == batch[:, None]] = np.inf
            order = np.lexsort((candidates, found))[:, :k]
            distances[batch] = np.take_along_axis(found, order, 1)
            rows[batch] = np.take_along_axis(candidates, order, 1)
            bound = least_true_distance(index, wanted, scores[:, -1])
            uncertain.append(batch[distances[batch, -1] > bound])
        # One-bit codes can miss rows of any score, so more candidates would prove nothing.
        if count == len(samples) or index.code_bits == 1:
            break
        pending = np.concatenate(uncertain)
        count *= CANDIDATE_GROWTH
    return distances, rows
