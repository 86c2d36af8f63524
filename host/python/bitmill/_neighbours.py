"""Nearest-neighbour search with scikit-learn's metric names and its definitions of distance."""

import math

import numpy as np

from . import _reranking
from ._arrays import Array
from ._devices import DeviceLike
from ._index import Index

# From scikit-learn's names to bitmill's.
METRICS = {
    "minkowski": "l2",
    "euclidean": "l2",
    "l2": "l2",
    "sqeuclidean": "l2",
    "cosine": "cosine",
    "hamming": "hamming",
    "jaccard": "tanimoto",
    "dice": "dice",
}


class FittedSamples:
    """An index of samples. Without queries, its methods search each sample among the others."""

    def __init__(
        self, samples: Array, metric: str, code_bits: int | None, device: DeviceLike
    ) -> None:
        self.metric = METRICS[metric]
        self.takes_root = self.metric == "l2" and metric != "sqeuclidean"
        self.has_vectors = self.metric in ("l2", "cosine")
        self.reranks = self.has_vectors and samples.dtype not in (np.float32, np.float16)
        self.features = samples.shape[1]
        rows = self.rows_of(samples)
        self.float64_rows = rows if self.reranks else None
        self.weights = None if self.has_vectors else rows.sum(axis=1)
        self.index = Index(rows, self.metric, code_bits=code_bits, device=device)

    def nearest(self, samples: Array | None, k: int) -> tuple[Array, Array]:
        """Returns distances and row numbers, each of shape samples x k."""
        queries = None if samples is None else self.rows_of(samples)
        if self.float64_rows is not None:
            distances, rows = _reranking.nearest(self.index, self.float64_rows, queries, k)
        else:
            scores, rows = self.index.search(queries, k)
            distances = self.distances_of(scores, queries, np.arange(len(rows))[:, None], rows)
        return np.sqrt(distances) if self.takes_root else distances, rows

    def within(self, samples: Array | None, radius: float) -> tuple[Array, Array, Array]:
        """Returns limits, distances and row numbers, as `Index.range_search` does.

        The search uses a slightly wider cutoff, and its hits are then filtered by their final
        distances.
        """
        queries = None if samples is None else self.rows_of(samples)
        cutoff = self.generous_cutoff(queries, radius * radius if self.takes_root else radius)
        limits, scores, rows = self.index.range_search(queries, **cutoff)  # type: ignore[arg-type]
        owners = np.repeat(np.arange(len(limits) - 1), np.diff(limits))
        if (stored := self.float64_rows) is not None:
            wanted = stored if queries is None else queries
            distances = _reranking.true_distances(stored, wanted, owners, rows, self.metric)
            order = np.lexsort((rows, distances, owners))
            distances, rows = distances[order], rows[order]
        else:
            distances = self.distances_of(scores, queries, owners, rows)
        if self.takes_root:
            distances = np.sqrt(distances)
        if self.metric == "cosine":
            # Rounding of unit vectors must not push parallel or orthogonal ones past the radius.
            rounding = 4 * np.finfo(np.float64 if self.reranks else np.float32).eps
            distances[
                (distances > radius) & (distances <= radius * (1 + rounding) + rounding**2)
            ] = radius
        is_within = distances <= radius
        limits = np.concatenate([[0], np.cumsum(is_within)])[limits]
        return limits, distances[is_within], rows[is_within]

    def generous_cutoff(self, queries: Array | None, distance: float) -> dict[str, float]:
        if self.has_vectors:
            # float32 rows need no conversion, so a query at the origin gives the right slack.
            own = self.float64_rows if self.reranks else np.zeros((1, self.features))
            wanted = queries if queries is not None and self.reranks else own
            return _reranking.generous_cutoff(self.index, np.asarray(wanted), distance)
        if self.metric == "hamming":
            return {"radius": math.ceil(min(distance, 1) * self.features)}
        return {"threshold": max(math.floor(1000 * (1 - min(distance, 1))) - 1, 0) / 1000}

    def rows_of(self, samples: Array) -> Array:
        if self.reranks:
            copy = np.array(samples, np.float64, order="C")
            return _reranking.unit_vectors(copy) if self.metric == "cosine" else copy
        if self.has_vectors:
            return samples
        bits: Array = samples != 0
        if self.metric != "hamming":
            # SciPy treats two all-zero samples as equal, so give only those an extra set bit.
            return np.column_stack([bits, ~bits.any(axis=1)])
        if (samples != bits).any():
            raise ValueError("the metric hamming is supported only for samples of 0 and 1")
        return bits

    def distances_of(
        self, scores: Array, queries: Array | None, owners: Array, rows: Array
    ) -> Array:
        """Converts scores to distances. `owners` has each score's query. l2 stays squared."""
        scores = scores.astype(np.float64)
        if self.weights is None:
            return scores if self.metric == "l2" else 1 - scores
        if self.metric == "hamming":
            return np.asarray(scores / self.features)
        # 1 - 0.7 rounds to more than 0.3, so compute the distance from bit counts, as SciPy does.
        query_weights = self.weights if queries is None else queries.sum(axis=1)
        total = query_weights[owners] + self.weights[rows]
        is_dice = self.metric == "dice"
        common = np.rint(scores * total / (2 if is_dice else 1 + scores))
        return np.asarray((total - 2 * common) / (total if is_dice else total - common))
