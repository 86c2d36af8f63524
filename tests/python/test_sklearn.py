"""NeighborsTransformer beside scikit-learn's own."""

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from bitmill.sklearn import NeighborsTransformer

SAMPLES, _ = make_blobs(90, 12, random_state=0)


def test_estimator_checks():
    check_estimator(NeighborsTransformer())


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
