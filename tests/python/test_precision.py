"""float64 and wide integers far from the origin keep their precision under l2."""

import pickle

import numpy as np
import pytest
from neighbours import assert_same

from bitmill import Index

RANDOM = np.random.default_rng(0)
NEAR = RANDOM.random((200, 2))
FAR = {
    "seconds": 1.7e9 + 100 * NEAR,
    "degrees": [52.52, -13.4] + 1e-5 * NEAR,
    "one far column": np.array([0, 1e12]) + NEAR,
    "milliseconds": 1_700_000_000_000 + (5000 * NEAR).astype(np.int64),
    "int32": 2_000_000_000 + (5000 * NEAR).astype(np.int32),
    "a zero among times": np.vstack([[0, 0], 1.7e9 + 100 * NEAR[1:]]),
}
SECONDS = FAR["seconds"]


def assert_nearest(found, queries, rows):
    """Each hit is the nearest row, and its score is the distance to the precision of the spread."""
    distances = ((queries[:, None] - rows[None].astype(np.float64)) ** 2).sum(2)
    assert found[1].ravel().tolist() == distances.argmin(1).tolist()
    np.testing.assert_allclose(found[0].ravel(), distances.min(1), rtol=1e-3)


@pytest.mark.parametrize("points", FAR.values(), ids=FAR)
def test_neighbours_far_from_the_origin(points):
    rows, queries = points[:150], points[150:]
    index = Index(rows, "l2")
    for same in index, pickle.loads(pickle.dumps(index)):
        assert_nearest(same.search(queries, 1), queries, rows)
        assert_nearest(same.search(queries[0], 1), queries[:1], rows)
        back = same.rows(range(1, 150))
        assert back.dtype == np.float64
        assert abs(back - rows[1:]).max() <= np.ptp(rows[1:], axis=0).max() * 2.0**-23


@pytest.mark.parametrize("dtype", ["f4", "i8", "u4", "f2", "u1"])
def test_queries_and_new_rows_of_any_type_lose_the_offset(dtype):
    rows = 100 + NEAR
    others = np.array([[100, 101], [101, 100]], dtype)
    index = Index(rows, "l2")
    assert index.offset is not None
    assert_nearest(index.search(others, 1), others, rows)
    assert_nearest(index.search(others[0], 1), others[:1], rows)
    np.testing.assert_allclose(index.rows(index.add(others)), others, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "first", [SECONDS[:0], SECONDS[:1], np.array([[1.7e9, 1.7e9]])], ids=["none", "one", "round"]
)
def test_an_index_that_grows_from_few_rows(first):
    index = Index(first, "l2")
    index.add(SECONDS[1:150])
    assert_nearest(
        index.search(SECONDS[150:], 1), SECONDS[150:], np.vstack([first, SECONDS[1:150]])
    )


def test_stored_rows_as_queries_clusters_and_picks():
    shifted = SECONDS - 1.7e9
    far, near = (Index(rows, "l2", ids=map(str, range(200))) for rows in (SECONDS, shifted))
    assert_same(far.search(["7", "9"], 3)[1:], near.search(["7", "9"], 3)[1:])
    assert_same(far.search(k=3)[1:], near.search(k=3)[1:])
    assert_same(far.cluster(radius=50), near.cluster(radius=50))
    assert far.pick(20).tolist() == near.pick(20).tolist()


@pytest.mark.parametrize("exact", [(1000 + NEAR).astype("f4"), (1e6 + 50 * NEAR).astype("i4")])
def test_data_that_float32_holds_keeps_its_scores(exact):
    wide, narrow = Index(exact.astype(np.float64), "l2"), Index(exact.astype(np.float32), "l2")
    assert wide.offset is None
    assert_same(wide.search(NEAR, 5), narrow.search(NEAR, 5))


def test_there_is_no_offset_where_it_gains_nothing_or_changes_the_metric():
    assert Index(NEAR, "l2").offset is None
    assert Index(np.where(NEAR < 0.9, -9999.0, NEAR), "l2").offset is None
    assert Index(SECONDS, "cosine").offset is None
    assert Index(SECONDS, "dot").offset is None


def test_the_source_is_left_alone_and_a_bad_value_is_named():
    rows = SECONDS.copy()
    Index(rows, "l2").search(rows)
    assert rows.tolist() == SECONDS.tolist()
    rows[100:, 1] = np.nan
    with pytest.raises(ValueError, match="row 100, column 1"):
        Index(rows, "l2")
