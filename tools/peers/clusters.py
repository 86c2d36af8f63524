"""k-means beside FAISS, its SuperKMeans and scikit-learn, by inertia as well as by time.

Each takes the same rows from host memory, and draws its own sample as the start. The whole call is
timed by the wall clock, and divided by the iterations that it took. FAISS is told not to subsample.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from blas import Matrix
from measuring import Bitmill, figure, optional, print_heading, print_row
from workloads import workload

from bitmill._kmeans import run_kmeans

ITERATIONS = 25
RUNS = 3
GPU_SHAPES = [(1_000_000, 384, 1024), (1_000_000, 384, 16384)]
CPU_SHAPES = [(100_000, 128, 1024)]

# From rows and k to the centres and the iterations that were taken.
Trainer = Callable[[Matrix, int], tuple[Matrix, int]]


def faiss_trainer(class_name: str) -> Trainer:
    def train(rows: Matrix, k: int) -> tuple[Matrix, int]:
        import faiss

        if not hasattr(faiss, class_name):
            raise ImportError(f"FAISS {faiss.__version__} has no {class_name}")
        model = getattr(faiss, class_name)(
            rows.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(rows)
        )
        model.train(rows)
        return model.centroids, len(model.obj)

    return train


def train_sklearn(rows: Matrix, k: int) -> tuple[Matrix, int]:
    from sklearn.cluster import KMeans

    model = KMeans(k, init="random", n_init=1, max_iter=ITERATIONS, tol=0, random_state=0).fit(rows)
    return model.cluster_centers_, model.n_iter_


PEERS = {
    "FAISS Kmeans": faiss_trainer("Kmeans"),
    "FAISS SuperKMeans": faiss_trainer("SuperKmeans"),
    "scikit-learn": train_sklearn,
}


def timed(train: Trainer, rows: Matrix, k: int) -> tuple[float, Matrix]:
    """The seconds for an iteration, and the centres."""
    start = time.perf_counter()
    centres, iterations = train(rows, k)
    return (time.perf_counter() - start) / iterations, centres


def compare_shape(bitmill: Bitmill, rows: Matrix, k: int) -> None:
    def train(rows: Matrix, k: int) -> tuple[Matrix, int]:
        result = run_kmeans(bitmill.index(rows, "l2")._snapshot, k, iterations=ITERATIONS)
        return result.centres, result.iterations

    snapshot = bitmill.index(rows, "l2")._snapshot
    run_kmeans(snapshot, k, iterations=1)  # which builds the kernels
    runs = [timed(train, rows, k) for _ in range(RUNS)]
    seconds = statistics.median(run[0] for run in runs)
    inertia = run_kmeans(snapshot, k, iterations=0, init=runs[0][1]).inertia
    shape = f"{len(rows):,} x {rows.shape[1]}, k = {k:,}"
    print_row(shape, "bitmill", figure(1e3 * seconds), "", "")
    for name, peer in ({} if bitmill.on_gpu else PEERS).items():
        with optional(name):
            theirs, centres = timed(peer, rows, k)
            ratio = inertia / run_kmeans(snapshot, k, iterations=0, init=centres).inertia
            print_row(shape, name, figure(1e3 * theirs), f"{theirs / seconds:.2f}x", f"{ratio:.4f}")


def compare_kmeans(bitmill: Bitmill, options: argparse.Namespace) -> None:
    """A shape takes the first rows and columns of the vectors. The peers run only on a CPU."""
    print_heading("Rows", "Program", "ms an iteration", "bitmill's rate", "bitmill's inertia")
    with workload(bitmill, options.files) as work:
        for count, dimensions, k in GPU_SHAPES if bitmill.on_gpu else CPU_SHAPES:
            compare_shape(bitmill, np.array(work.rows[:count, :dimensions], np.float32), k)
