"""Estimators for scikit-learn's pipelines: nearest neighbours and k-means.

Each estimator takes the parameters of scikit-learn's own, and `device`. Samples must be dense.
`fit` copies the parameters, so `set_params` changes nothing until the next fit.

The results equal those of scikit-learn's trees and its KMeans, with these differences:
    Equally near samples are ordered by their row numbers, and radius searches are always sorted.
    scikit-learn's brute force can put a sample at 1e-8 from itself, which changes UMAP's weights.
        bitmill gives 0.
    float32 and float16 samples are compared in float32. For other samples, the estimator keeps a
        float64 copy, and reranks hits until no other row can be nearer. That is slow if float32
        cannot tell most neighbours apart. With `code_bits=1` it reranks once, and can miss
        neighbours.
    KMeans iterates in float32. If rounding decides a tie, the clusters can differ slightly.
"""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_random_state, validation

from ._arrays import Array, ArrayLike, whole_number
from ._devices import DeviceLike
from ._index import Index
from ._kmeans import Clustering, run_kmeans
from ._neighbours import METRICS, FittedSamples

__all__ = ["KMeans", "NearestNeighbors", "NeighborsTransformer"]

_Self = TypeVar("_Self", bound="_Neighbors")

# validate_data was a method of BaseEstimator before scikit-learn 1.6.
_validate_data = getattr(validation, "validate_data", None) or BaseEstimator._validate_data


def _check_mode(mode: str) -> None:
    if mode not in ("distance", "connectivity"):
        raise ValueError(f"mode is {mode!r}; it must be 'distance' or 'connectivity'")


def _non_negative(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} is {value!r}; it must be a number from 0 up")
    return float(value)


class _Neighbors(BaseEstimator):
    """The base class of NearestNeighbors and NeighborsTransformer."""

    def fit(self: _Self, X: ArrayLike, y: object = None) -> _Self:
        """Indexes the samples."""
        settings = self.get_params()
        metric = settings["metric"]
        if metric not in METRICS:
            raise ValueError(f"metric is {metric!r}; it must be one of {', '.join(METRICS)}")
        if metric == "minkowski" and self.p != 2:
            raise ValueError(f"p is {self.p!r}; the metric minkowski is supported only with p=2")
        if self.metric_params:
            raise ValueError(f"metric_params is {self.metric_params!r}; {metric} takes none")
        whole_number(self.n_neighbors, "n_neighbors", least=1)
        _check_mode(settings.get("mode", "distance"))
        _non_negative(settings.get("radius", 0), "radius")
        samples = _validate_data(self, X)
        self._fitted = FittedSamples(samples, metric, settings.get("code_bits"), self.device)
        self._settings = settings
        self.index_ = self._fitted.index
        self.n_samples_fit_ = self._n_features_out = len(samples)
        self.effective_metric_ = "euclidean" if metric == "minkowski" else metric
        self.effective_metric_params_: dict[str, Any] = {}
        return self

    def kneighbors(
        self, X: ArrayLike = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Returns distances and indices, nearest first.

        Without X, each fitted sample is searched among the other fitted samples.
        """
        queries = self._queries_of(X)
        k = self._settings["n_neighbors"] if n_neighbors is None else n_neighbors
        k = whole_number(k, "n_neighbors", least=1)
        if k > self.n_samples_fit_ - (X is None):
            own = ", and a sample is not its own neighbour" if X is None else ""
            raise ValueError(
                f"{k} neighbours are needed, but n_samples_fit = {self.n_samples_fit_}{own}; "
                "lower n_neighbors"
            )
        distances, rows = self._fitted.nearest(queries, k)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: ArrayLike = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """`kneighbors` as a graph, with a column for each fitted sample."""
        _check_mode(mode)
        distances, rows = self.kneighbors(X, n_neighbors)
        limits = np.arange(0, rows.size + 1, rows.shape[1])
        return self._graph(limits, distances.ravel(), rows.ravel(), mode)

    def _queries_of(self, X: ArrayLike) -> Array | None:
        validation.check_is_fitted(self, "index_")
        return None if X is None else _validate_data(self, X, reset=False)

    def _graph(self, limits: Array, distances: Array, rows: Array, mode: str) -> csr_matrix:
        weights = distances if mode == "distance" else np.ones(rows.size)
        return csr_matrix((weights, rows, limits), shape=(len(limits) - 1, self.n_samples_fit_))


class NearestNeighbors(_Neighbors):
    """Finds the nearest samples, or those within a radius, as scikit-learn's NearestNeighbors does.

    If the fitted samples are float32 or float16, distances are computed in float32. Otherwise the
    neighbours and their distances are those of float64.

    Args:
        n_neighbors, radius: The defaults for the methods that take them.
        metric: "minkowski" with p=2, "euclidean", "sqeuclidean" or "cosine"; for samples of 0 and
            1, also "hamming", "jaccard" or "dice".
        metric_params: Must be empty, since none of these metrics has any.
        algorithm, leaf_size, n_jobs: Have no effect.
        device: As for bitmill.Index.

    Attributes:
        index_: The bitmill.Index of the fitted samples.
        n_samples_fit_: The number of fitted samples.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        device: DeviceLike = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.device = device

    def radius_neighbors(
        self,
        X: ArrayLike = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Returns distances and indices for each sample, including neighbours at the radius.

        Neighbours come nearest first, whatever `sort_results` says. Without X, each fitted sample
        is searched among the other fitted samples.
        """
        limits, distances, rows = self._within(X, radius)

        def by_sample(values: Array) -> Array:
            return np.fromiter(np.split(values, limits[1:-1]), object, len(limits) - 1)

        return (by_sample(distances), by_sample(rows)) if return_distance else by_sample(rows)

    def radius_neighbors_graph(
        self,
        X: ArrayLike = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> csr_matrix:
        """`radius_neighbors` as a graph, with a column for each fitted sample."""
        _check_mode(mode)
        return self._graph(*self._within(X, radius), mode)

    def _within(self, X: ArrayLike, radius: float | None) -> tuple[Array, Array, Array]:
        queries = self._queries_of(X)
        radius = self._settings["radius"] if radius is None else radius
        return self._fitted.within(queries, _non_negative(radius, "radius"))


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Neighbors):
    """Turns samples into a sparse graph of their nearest neighbours, as KNeighborsTransformer does.

    Args:
        mode: "distance", or "connectivity" for ones.
        n_neighbors: For each sample. In the mode "distance" there is one more, since a sample is
            its own nearest.
        code_bits: As for bitmill.Index.

    The other arguments and the attributes are as for `NearestNeighbors`.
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

    def transform(self, X: ArrayLike) -> csr_matrix:
        """The graph, with a row for each sample of X and a column for each fitted one."""
        validation.check_is_fitted(self, "index_")
        mode = self._settings["mode"]
        return self.kneighbors_graph(X, self._settings["n_neighbors"] + (mode == "distance"), mode)


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Lloyd's k-means, like scikit-learn's KMeans, but without sample weights.

    scikit-learn draws the first centres, so a `random_state` gives the same start as it does there.
    Its k-means++ runs on the host, and for many clusters takes longer than the iterations. In that
    case, pass init="random" and n_init=1, or use bitmill.kmeans.

    The iterations run in float32. If the samples are not float32, the labels are then recomputed in
    float64, and a run that has converged continues in float64 until it converges again.

    Args:
        init: "k-means++", "random", an array of centres, or a function that returns such an array.
        n_init: The number of runs. The run with the least inertia is kept. "auto" means 10 for
            "random" or a function, and otherwise 1.
        tol: Stop once the squared moves of the centres add up to at most `tol` times the mean
            variance of the features.
        verbose, copy_x, algorithm: Have no effect.
        device: As for bitmill.Index.

    Attributes:
        cluster_centers_, labels_, inertia_, n_iter_: As in scikit-learn.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        device: DeviceLike = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.device = device

    def fit(self, X: ArrayLike, y: object = None) -> "KMeans":
        """Clusters the samples. More clusters than distinct samples are a ValueError."""
        k = whole_number(self.n_clusters, "n_clusters", least=1)
        iterations = whole_number(self.max_iter, "max_iter", least=1)
        tolerance, runs = _non_negative(self.tol, "tol"), self._run_count()
        samples = _validate_data(self, X, dtype=[np.float64, np.float32])
        if len(samples) < k:
            raise ValueError(f"n_clusters is {k}, but n_samples={len(samples)}")
        if tolerance:
            tolerance *= float(samples.var(axis=0).mean())
        index = Index(samples, "l2", device=self.device)
        random = check_random_state(self.random_state)
        starts = (self._draw_start(samples, k, random) for _ in range(runs))
        best = min(
            (
                run_kmeans(
                    index._snapshot, k, iterations=iterations, init=start, tolerance=tolerance
                )
                for start in starts
            ),
            key=lambda result: result.inertia,
        )
        self._device = self.device
        if samples.dtype == np.float64:
            self._finish_in_float64(samples, best, iterations)
        elif best.centres.dtype == np.float64:  # adding the offset made them float64
            best.centres = best.centres.astype(np.float32)
            best.inertia, best.labels = self._nearest(samples, best.centres)
        self.cluster_centers_ = best.centres
        self.labels_ = best.labels.astype(np.int32)
        self.inertia_ = best.inertia
        # scikit-learn also counts the last iteration, which changed nothing.
        self.n_iter_ = best.iterations + best.converged
        self._n_features_out = k
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The nearest centre of each sample."""
        return self._nearest(self._samples_of(X), self.cluster_centers_)[1].astype(np.int32)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The inertia of the samples, negated."""
        return -self._nearest(self._samples_of(X), self.cluster_centers_)[0]

    def transform(self, X: ArrayLike) -> Array:
        """The distance of each sample from each centre."""
        return np.asarray(euclidean_distances(self._samples_of(X), self.cluster_centers_))

    def _samples_of(self, X: ArrayLike) -> Array:
        validation.check_is_fitted(self, "cluster_centers_")
        return np.asarray(_validate_data(self, X, dtype=[np.float64, np.float32], reset=False))

    def _run_count(self) -> int:
        name = self.init if isinstance(self.init, str) else None
        if name not in (None, "k-means++", "random"):
            raise ValueError(
                f"init is {name!r}; it must be 'k-means++', 'random', an array or a function"
            )
        if self.n_init == "auto":
            return 10 if name == "random" or callable(self.init) else 1
        runs = whole_number(self.n_init, "n_init", least=1)  # type: ignore[arg-type]
        return runs if name or callable(self.init) else 1

    def _draw_start(self, samples: Array, k: int, random: np.random.RandomState) -> ArrayLike:
        if callable(self.init):
            return self.init(samples, k, random_state=random)
        if not isinstance(self.init, str):
            return self.init
        count = len(samples)
        if self.init == "random":
            return samples[random.choice(count, k, replace=False, p=np.full(count, 1 / count))]
        return samples[kmeans_plusplus(samples - samples.mean(axis=0), k, random_state=random)[1]]

    def _nearest(self, samples: Array, centres: Array) -> tuple[float, Array]:
        """Assigns each sample to its nearest centre, and returns the inertia and the labels."""
        squares, labels = FittedSamples(centres, "sqeuclidean", None, self._device).nearest(
            samples, 1
        )
        return math.fsum(squares.ravel()), labels.ravel()

    def _finish_in_float64(self, samples: Array, result: Clustering, iterations: int) -> None:
        result.centres = result.centres.astype(np.float64)
        if not result.converged:
            _undo_rounding(result.centres, samples, result.labels)
        while True:
            labels = result.labels
            if result.converged:
                _move_to_means(result.centres, samples, labels)
            result.inertia, result.labels = self._nearest(samples, result.centres)
            if not result.converged or np.array_equal(labels, result.labels):
                return
            result.iterations += 1
            if result.iterations == iterations:
                _move_to_means(result.centres, samples, result.labels)
                result.converged = False


def _undo_rounding(centres: Array, samples: Array, labels: Array) -> None:
    """Moves the centres to their means where float32 cannot tell the two apart."""
    means = centres.copy()
    _move_to_means(means, samples, labels)
    resolution = np.finfo(np.float32).eps * np.ptp(samples, axis=0)
    np.copyto(centres, means, where=np.abs(means - centres) <= resolution)


def _move_to_means(centres: Array, samples: Array, labels: Array) -> None:
    """Moves each centre to the mean of its samples. The centre of an empty cluster stays."""
    count = len(samples)
    members = csr_matrix((np.ones(count), (labels, np.arange(count))), (len(centres), count))
    sizes = np.bincount(labels, minlength=len(centres))
    centres += members @ (samples - centres[labels]) / np.maximum(sizes, 1)[:, None]
