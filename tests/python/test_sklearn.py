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
