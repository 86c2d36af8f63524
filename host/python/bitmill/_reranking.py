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
LONGEST_DISTANCE = 1.5 * 2.0**63  # beyond any two rows, yet its square fits float32
SPARE_CANDIDATES = 4
CANDIDATE_GROWTH = 8
HITS_AT_ONCE = 1 << 22
ELEMENTS_AT_ONCE = 1 << 18  # keeps the differences in the cache


def unit_vectors(samples: Array) -> Array:
    """Scales each sample to unit length. An all-zero sample is unchanged."""
    norms = np.linalg.norm(samples, axis=1, keepdims=True)
    units: Array = samples / np.where(norms > 0, norms, 1)
    return units


def true_distances(
    samples: Array, queries: Array, owners: Array, rows: Array, metric: str
) -> Array:
    """Returns the float64 distance of samples[rows[i]] from queries[owners[i]], for each i.

    l2 distances are squared. A cosine distance is 1 minus the cosine, and needs unit vectors.
    """
    distances = np.empty(rows.size)
    step = max(ELEMENTS_AT_ONCE // samples.shape[1], 1)
    for first in range(0, rows.size, step):
        pairs = slice(first, first + step)
        left, right = queries[owners[pairs]], samples[rows[pairs]]
        difference = left - right
        distances[pairs] = np.einsum("ij,ij->i", difference, difference)
        if metric == "cosine":
            has_angle = left.any(axis=1) & right.any(axis=1)
            distances[pairs] = np.where(has_angle, distances[pairs] / 2, 1)
    return distances


def score_rounding(dimensions: int) -> float:
    """Bounds a score's relative error. A score is summed in eight parts; 20 covers other steps."""
    return (dimensions / 8 + 20) * EPSILON


def distance_slack(index: Index, queries: Array) -> Array:
    """For each query, how far the conversion to float32 can change a Euclidean distance.

    It moves the query q and the row x by at most EPSILON / 2 of their distances from the offset,
    and x is no further from that than |q - offset| + |x - q|. Squares can also underflow.
    """
    offset = index.offset
    moved = 2 * EPSILON * np.linalg.norm(queries if offset is None else queries - offset, axis=1)
    return np.asarray(moved + np.sqrt(queries.shape[1] * SMALLEST_FLOAT32))


def least_true_distance(index: Index, queries: Array, scores: Array) -> Array:
    """A lower bound on `true_distances` for any row whose float32 score is no better than this."""
    rounding = score_rounding(queries.shape[1])
    scores = scores.astype(np.float64)
    if index.metric == "cosine":
        return np.asarray(np.maximum(1 - scores - rounding, 0))
    least = np.sqrt(scores) * (1 - rounding) - distance_slack(index, queries)
    return np.asarray(np.maximum(least, 0) ** 2)


def generous_cutoff(index: Index, queries: Array, distance: float) -> dict[str, float]:
    """Returns a cutoff that keeps every row whose float64 distance is at most `distance`."""
    rounding = score_rounding(queries.shape[1])
    if index.metric == "cosine":
        return {"threshold": max(1 - distance - rounding, -1)}
    reach = (np.sqrt(distance) + distance_slack(index, queries).max()) / (1 - rounding)
    return {"radius": min(float(reach), LONGEST_DISTANCE) ** 2}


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
            owners = np.repeat(np.arange(len(batch)), count)
            found = true_distances(samples, wanted, owners, candidates.ravel(), index.metric)
            found = found.reshape(candidates.shape)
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
