"""bitmill in scikit-learn's pipelines."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import validation

from . import _reranking
from ._arrays import Array, ArrayLike, whole_number
from ._devices import DeviceLike
from ._index import Index

__all__ = ["NeighborsTransformer"]

# From scikit-learn's names to bitmill's.
_METRICS = {
    "minkowski": "l2",
    "euclidean": "l2",
    "l2": "l2",
    "sqeuclidean": "l2",
    "cosine": "cosine",
    "hamming": "hamming",
    "jaccard": "tanimoto",
    "dice": "dice",
}

# It was a method before scikit-learn 1.6.
_validate_data = getattr(validation, "validate_data", None) or BaseEstimator._validate_data


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns samples into a sparse graph of their nearest neighbours, as KNeighborsTransformer does.

    Samples must be dense. If the fitted ones are float32 or float16, distances are computed in
    float32. Otherwise the neighbours and their distances are those of float64.

    Args:
        mode: "distance", or "connectivity" for ones.
        n_neighbors: For each sample. In the mode "distance" there is one more, since a sample is
            its own nearest.
        metric: "minkowski" with p=2, "euclidean", "sqeuclidean" or "cosine"; for samples of 0 and
            1, also "hamming", "jaccard" or "dice".
        metric_params: Must be empty, since none of these metrics has any.
        algorithm, leaf_size, n_jobs: Have no effect.
        code_bits, device: As for bitmill.Index.

    Attributes:
        index_: The bitmill.Index of the fitted samples.
        n_samples_fit_: How many they are.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        code_bits: int | None = None,
        device: DeviceLike = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.code_bits = code_bits
        self.device = device

    def fit(self, X: ArrayLike, y: object = None) -> "NeighborsTransformer":
        """Indexes the samples."""
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f"mode is {self.mode!r}; it must be 'distance' or 'connectivity'")
        if self.metric not in _METRICS:
            raise ValueError(f"metric is {self.metric!r}; it must be one of {', '.join(_METRICS)}")
        if self.metric == "minkowski" and self.p != 2:
            raise ValueError(f"p is {self.p!r}; the metric minkowski is supported only with p=2")
        if self.metric_params:
            raise ValueError(f"metric_params is {self.metric_params!r}; {self.metric} takes none")
        whole_number(self.n_neighbors, "n_neighbors", least=1)
        samples = _validate_data(self, X)
        metric = _METRICS[self.metric]
        self._reranks = metric in ("l2", "cosine") and samples.dtype not in (np.float32, np.float16)
        rows = self._rows_of(samples)
        self._samples = rows if self._reranks else None
        self.index_ = Index(rows, metric, code_bits=self.code_bits, device=self.device)
        self.n_samples_fit_ = self._n_features_out = len(rows)
        return self

    def kneighbors(
        self, X: ArrayLike = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances and indices, nearest first. Without X, of each fitted sample among the rest."""
        validation.check_is_fitted(self, "index_")
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"{k} neighbours are needed, but n_samples_fit = {self.n_samples_fit_}; "
                "lower n_neighbors"
            )
        queries = None if X is None else self._rows_of(_validate_data(self, X, reset=False))
        if self._samples is None:
            scores, rows = self.index_.search(queries, k)
            distances = self._distances_of(scores)
        else:
            k = whole_number(k, "n_neighbors", least=1)
            distances, rows = _reranking.nearest(self.index_, self._samples, queries, k)
        if _METRICS[self.metric] == "l2" and self.metric != "sqeuclidean":
            distances = np.sqrt(distances)
        return (distances, rows) if return_distance else rows

    def transform(self, X: ArrayLike) -> csr_matrix:
        """The graph, with a row for each sample of X and a column for each fitted one."""
        k = self.n_neighbors + (self.mode == "distance")
        distances, rows = self.kneighbors(X, k)
        weights = distances.ravel() if self.mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, k)
        return csr_matrix((weights, rows.ravel(), starts), shape=(len(rows), self.n_samples_fit_))

    def _rows_of(self, samples: Array) -> Array:
        if self._reranks:
            copy = np.array(samples, np.float64, order="C")
            return _reranking.unit_vectors(copy) if self.metric == "cosine" else copy
        if _METRICS[self.metric] in ("l2", "cosine"):
            return samples
        bits: Array = samples != 0
        if self.metric != "hamming":
            # SciPy takes two empty samples as equal, so they get a bit that no other has.
            return np.column_stack([bits, ~bits.any(axis=1)])
        if (samples != bits).any():
            raise ValueError("the metric hamming is supported only for samples of 0 and 1")
        return bits

    def _distances_of(self, scores: Array) -> Array:
        """Under l2 they are still squared."""
        distances: Array = scores.astype(np.float64)
        if self.metric == "hamming":
            distances /= self.n_features_in_
        elif _METRICS[self.metric] != "l2":
            distances = 1 - distances
        return distances
