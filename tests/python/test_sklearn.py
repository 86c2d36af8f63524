"""The estimators beside scikit-learn's own."""

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn import cluster, neighbors
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from bitmill.sklearn import KMeans, NearestNeighbors, NeighborsTransformer

SAMPLES, _ = make_blobs(90, 12, random_state=0)


@pytest.mark.parametrize("estimator", [NeighborsTransformer(), NearestNeighbors(), KMeans(2)])
def test_estimator_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["minkowski", "sqeuclidean", "cosine"])
def test_the_same_graph(metric, mode):
    ours, theirs = (
        kind(metric=metric, mode=mode).fit(SAMPLES[:60])
        for kind in (NeighborsTransformer, KNeighborsTransformer)
    )
    graph, expected = ours.transform(SAMPLES), theirs.transform(SAMPLES)
    assert graph.indices.tolist() == expected.indices.tolist()
    np.testing.assert_allclose(graph.toarray(), expected.toarray(), rtol=1e-5, atol=1e-6)
    assert ours.kneighbors()[1].tolist() == theirs.kneighbors()[1].tolist()


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_the_same_distances_of_bits(metric):
    bits = SAMPLES > 0
    bits[:2] = False
    expected = KNeighborsTransformer(metric=metric).fit(bits).kneighbors(bits)[0]
    np.testing.assert_allclose(
        NeighborsTransformer(metric=metric).fit(bits).kneighbors(bits)[0], expected
    )


def test_it_takes_the_same_parameters():
    parameters = KNeighborsTransformer().get_params()
    assert NeighborsTransformer().get_params() == parameters | {"code_bits": None, "device": None}
    for ours, theirs in [(NearestNeighbors, neighbors.NearestNeighbors), (KMeans, cluster.KMeans)]:
        assert ours().get_params() == theirs().get_params() | {"device": None} | (
            {"n_init": "auto"} if ours is KMeans else {}  # the default from scikit-learn 1.4 on
        )


def test_it_feeds_dbscan():
    pipeline = make_pipeline(NeighborsTransformer(n_neighbors=30), DBSCAN(5, metric="precomputed"))
    labels = pipeline.fit_predict(SAMPLES)
    assert labels.max() == 2
    assert labels.tolist() == DBSCAN(5).fit_predict(SAMPLES).tolist()


def test_it_feeds_tsne():
    tsne = TSNE(metric="precomputed", perplexity=5, init="random", random_state=0)
    embedding = make_pipeline(NeighborsTransformer(n_neighbors=17), tsne).fit_transform(SAMPLES)
    assert trustworthiness(SAMPLES, embedding) > 0.9


@pytest.mark.parametrize(
    "keywords", [{"p": 1}, {"metric": "manhattan"}, {"metric": "hamming"}, {"n_neighbors": 90}]
)
def test_refusals(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        NeighborsTransformer(**keywords).fit_transform(SAMPLES)


def hard_samples():
    """float32 cannot order their neighbours, with or without an offset."""
    noise = np.random.default_rng(0).normal(size=(300, 8))
    return {
        "far from the origin": 1.7e9 + noise,
        "nearly parallel": 1 + 1e-5 * noise,
        "two distant clumps": np.where(np.arange(300)[:, None] % 2, 1e4, -1e4) + 1e-3 * noise,
        "tiny": 1e-30 * noise,
    }


@pytest.mark.parametrize("samples", hard_samples().values(), ids=hard_samples())
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_float64_samples_get_the_neighbours_of_float64(metric, samples):
    """A k-d tree subtracts coordinates, where scikit-learn's brute force would lose digits."""
    points = samples / np.linalg.norm(samples, axis=1)[:, None] if metric == "cosine" else samples
    ours = NeighborsTransformer(metric=metric).fit(samples[:250])
    theirs = KNeighborsTransformer(algorithm="kd_tree").fit(points[:250])
    for found, (distances, rows) in [
        (ours.kneighbors(), theirs.kneighbors()),
        (ours.kneighbors(samples[250:]), theirs.kneighbors(points[250:])),
    ]:
        assert found[1].tolist() == rows.tolist()
        expected = distances**2 / 2 if metric == "cosine" else distances
        np.testing.assert_allclose(found[0], expected, rtol=1e-12)


def test_samples_of_zeros_and_duplicates_under_cosine():
    samples = np.vstack([np.zeros((2, 12)), np.tile(SAMPLES[0], (20, 1)), -SAMPLES[:9]])
    ours, theirs = (
        kind(metric="cosine", n_neighbors=21).fit(samples).kneighbors()[0]
        for kind in (NeighborsTransformer, KNeighborsTransformer)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


def assert_same_lists(found, expected, tolerance):
    """scikit-learn's come in any order."""
    assert found[0].dtype == found[1].dtype == object
    for distances, rows, their_distances, their_rows in zip(*found, *expected, strict=True):
        assert sorted(rows) == sorted(their_rows)
        assert (np.diff(distances) >= 0).all()
        np.testing.assert_allclose(distances, np.sort(their_distances), atol=tolerance)


@pytest.mark.parametrize(
    ("metric", "radius", "samples"),
    [
        ("minkowski", 4.5, SAMPLES),
        ("minkowski", 4.5, np.float32(SAMPLES)),
        ("minkowski", 5, np.rint(SAMPLES)),  # with many pairs at exactly the radius
        ("minkowski", np.inf, SAMPLES),
        ("sqeuclidean", 20, SAMPLES),
        ("cosine", 0.03, SAMPLES),
        ("cosine", 0.03, np.float32(SAMPLES)),
        ("hamming", 0.25, np.sin(9 * SAMPLES) > 0),
        ("jaccard", 0.3, np.sin(9 * SAMPLES) > -0.5),  # though 1 - 7/10 is above 0.3
        ("dice", 0.2, np.sin(9 * SAMPLES) > -0.5),
    ],
)
def test_the_same_neighbours_within_a_radius(metric, radius, samples):
    ours = NearestNeighbors(metric=metric, radius=radius).fit(samples[:60])
    theirs = neighbors.NearestNeighbors(metric=metric, radius=radius).fit(samples[:60])
    for queries in (None, samples[60:]):
        assert_same_lists(ours.radius_neighbors(queries), theirs.radius_neighbors(queries), 1e-5)
        graph = ours.radius_neighbors_graph(queries)
        assert graph.nnz > 0
        assert (graph != theirs.radius_neighbors_graph(queries)).nnz == 0


@pytest.mark.parametrize("name", ["far from the origin", "two distant clumps"])
def test_float64_samples_get_the_radius_of_float64(name):
    samples = hard_samples()[name]
    theirs = neighbors.NearestNeighbors(algorithm="kd_tree").fit(samples)
    radius = 1.001 * np.median(theirs.kneighbors()[0])
    found = NearestNeighbors().fit(samples).radius_neighbors(radius=radius)
    assert_same_lists(found, theirs.radius_neighbors(radius=radius), 1e-12)


def test_its_graphs_feed_dbscan():
    ours = NearestNeighbors(radius=3.5).fit(SAMPLES)
    graph = ours.radius_neighbors_graph(SAMPLES, mode="distance")
    labels = DBSCAN(3.5, metric="precomputed").fit_predict(graph)
    assert labels.min() == -1 < labels.max()
    assert labels.tolist() == DBSCAN(3.5).fit_predict(SAMPLES).tolist()
    expected = neighbors.kneighbors_graph(SAMPLES, 5, mode="distance")
    np.testing.assert_allclose(ours.kneighbors_graph(mode="distance").toarray(), expected.toarray())


def test_set_params_changes_nothing_until_the_next_fit():
    other = {"metric": "cosine", "n_neighbors": 2, "device": "no such device"}
    for estimator, method, changes in [
        (NeighborsTransformer(), "transform", other | {"mode": "connectivity"}),
        (NearestNeighbors(), "kneighbors_graph", other),
        (NearestNeighbors(radius=4), "radius_neighbors_graph", other | {"radius": 9}),
        (KMeans(3), "predict", {"n_clusters": 2, "device": "no such device"}),
    ]:
        use = getattr(estimator.fit(SAMPLES), method)
        before = use(SAMPLES)
        estimator.set_params(**changes)
        assert (use(SAMPLES) != before).sum() == 0
        estimator.set_params(device=None).fit(SAMPLES)
        assert (use(SAMPLES) != before).sum() > 0


OVERLAPPING, _ = make_blobs(1500, 10, centers=9, cluster_std=5, random_state=1)


@pytest.mark.parametrize(
    ("samples", "keywords", "tolerance"),
    [
        (OVERLAPPING, {"tol": 0}, 1e-12),
        (OVERLAPPING + 1e9, {"tol": 0}, 1e-6),
        (OVERLAPPING, {"tol": 0.01}, 1e-5),
        (OVERLAPPING, {"max_iter": 3}, 1e-5),
        (OVERLAPPING, {"init": "random", "n_init": 3, "tol": 0}, 1e-12),
        (OVERLAPPING, {"init": np.vstack([OVERLAPPING[:11], np.full(10, 1e3)]), "tol": 0}, 1e-12),
        (np.float32(OVERLAPPING), {}, 1e-4),
    ],
)
def test_kmeans_gives_the_same_clusters(samples, keywords, tolerance):
    if "init" in keywords and "n_init" in keywords:  # before 1.3, scikit-learn drew in another way
        pytest.importorskip("sklearn", minversion="1.3")
    keywords = {"n_init": 1, "random_state": 5} | keywords
    ours, theirs = (kind(12, **keywords).fit(samples) for kind in (KMeans, cluster.KMeans))
    assert ours.labels_.tolist() == theirs.labels_.tolist() == ours.predict(samples).tolist()
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.cluster_centers_.dtype == theirs.cluster_centers_.dtype
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, 0, tolerance)
    np.testing.assert_allclose([ours.inertia_, -ours.score(samples)], theirs.inertia_, tolerance)


def test_kmeans_converges_in_float64():
    """In float32 the third sample is as near to the first cluster as to the second."""
    samples = np.array([[-1], [-1], [0.5 + 1e-10], [1.5], [1.5]])
    start = np.array([[-0.5], [1.5]])
    ours, theirs = (
        kind(2, init=start, n_init=1, tol=0).fit(samples) for kind in (KMeans, cluster.KMeans)
    )
    assert ours.labels_.tolist() == theirs.labels_.tolist() == [0, 0, 1, 1, 1]
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, 1e-14)


def test_a_stop_by_tolerance_leaves_centres_with_the_precision_of_float64():
    stamps = np.r_[1.7e9 + np.arange(10) + 0.3, 0][:, None]
    centres = np.sort(KMeans(2, random_state=0).fit(stamps).cluster_centers_.ravel())
    np.testing.assert_allclose(centres, [0, 1.7e9 + 4.8], rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cosine_neighbours_on_the_radius_are_kept(dtype):
    sparse = (np.random.default_rng(0).random((100, 40)) < 0.1).astype(dtype)
    found = NearestNeighbors(metric="cosine").fit(sparse).radius_neighbors(sparse, 1)[1]
    assert {len(rows) for rows in found} == {100}
    in_line = np.outer([1, 2, 3, 5], [1, 2, 3]).astype(dtype)
    found = NearestNeighbors(metric="cosine").fit(in_line).radius_neighbors(in_line, 0)[1]
    assert {len(rows) for rows in found} == {4}
