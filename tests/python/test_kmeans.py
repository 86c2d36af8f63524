"""bitmill.kmeans. `bitmill check kmeans` compares every bit of its turns with the reference."""

from fractions import Fraction

import numpy as np
import pytest

import bitmill

ROWS = np.random.default_rng(0).normal(size=(600, 12)).astype(np.float32)


def assert_same(result, expected):
    assert result[0].tobytes() == expected[0].tobytes()
    assert result[1].tolist() == expected[1].tolist()


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("iterations", [0, 2, 100])
def test_labels_are_what_a_search_of_the_centres_finds(metric, iterations):
    rows = np.rint(ROWS[:, :4])  # many tie, and some are all zeros
    centres, labels = bitmill.kmeans(rows, 40, metric=metric, iterations=iterations)
    assert (centres.shape, centres.dtype, labels.dtype) == ((40, 4), np.float32, np.int64)
    assert labels.tolist() == bitmill.Index(centres, metric).search(rows, 1)[1].ravel().tolist()
    if metric == "cosine":
        np.testing.assert_allclose(np.linalg.norm(centres, axis=1), 1, 1e-6)


def test_a_mean_is_rounded_once_whatever_the_magnitudes():
    rows = np.float32([[1e16, 1e-40], [1e-3, 3e-42], [-1e16, 1e-45], [2e-3, 0]])
    exact = [float(sum(map(Fraction, column.tolist())) / 4) for column in rows.T]
    assert bitmill.kmeans(rows, 1)[0].tolist() == [np.float32(exact).tolist()]


@pytest.mark.parametrize("init", [None, "k-means++", "given"])
@pytest.mark.parametrize("power", [-60, -68, -72, -76, -80, -140])
def test_tiny_rows_give_the_clusters_of_their_multiples_or_an_error(init, power):
    """A power of two changes nothing but the underflow of squared distances."""
    groups = np.arange(600) % 3
    rows = ROWS + np.float32(20 * np.eye(3, 12))[groups]

    def labels_of(rows):
        return bitmill.kmeans(rows, 3, init=rows[:3] if init == "given" else init)[1].tolist()

    if power >= -72:
        assert labels_of(np.ldexp(rows, power)) == labels_of(rows)
    else:
        with pytest.raises(ValueError, match=r"too close together.*multiply them"):
            labels_of(np.ldexp(rows, power))


@pytest.mark.parametrize("init", [None, "k-means++"])
@pytest.mark.parametrize(
    ("metric", "rows"),
    [("l2", [[0, 1], [1e-24, 0], [2e-24, 0]]), ("cosine", [[0, 1], [1, 1e-6], [1, 2e-6]])],
)
def test_distinct_rows_at_the_distance_0_leave_no_cluster_empty(init, metric, rows):
    rows = np.float32(rows)
    first, second, third = bitmill.kmeans(rows, 2, metric=metric, init=init)[1]
    assert first != second == third
    with pytest.raises(ValueError, match="too close together"):
        bitmill.kmeans(rows, 3, metric=metric, init=init)


@pytest.mark.parametrize("init", [None, "k-means++"])
def test_the_result_depends_only_on_the_live_rows_and_the_seed(init):
    expected = bitmill.kmeans(ROWS, 9, init=init, seed=3)
    assert_same(bitmill.kmeans(ROWS, 9, init=init, seed=3, device_memory=4096), expected)
    assert expected[1].tolist() != bitmill.kmeans(ROWS, 9, init=init, seed=4)[1].tolist()

    index = bitmill.Index(np.vstack([ROWS[:5] + 50, ROWS[:590]]), "l2")
    index.add(ROWS[590:])
    index.remove(range(5))
    centres, labels = bitmill.kmeans(index, 9, init=init, seed=3)
    assert labels[:5].tolist() == [-1] * 5
    assert_same((centres, labels[5:]), expected)


def test_plus_plus_draws_by_squared_distance():
    """The third centre is drawn by rejection, from distances that the second has made stale."""
    points = np.float32([0, 1, 3, 7])
    expected = np.zeros(4)
    for first in range(4):
        weights = (points - points[first]) ** 2
        for second, chance in enumerate(weights / weights.sum()):
            left = np.minimum(weights, (points - points[second]) ** 2)
            expected += chance * left / left.sum() / 4
    index = bitmill.Index(points[:, None], "l2")
    thirds = [
        bitmill.kmeans(index, 3, init="k-means++", iterations=0, seed=seed)[0][2, 0]
        for seed in range(300)
    ]
    np.testing.assert_allclose([np.mean(thirds == point) for point in points], expected, atol=0.07)


def test_an_empty_cluster_takes_the_furthest_row():
    centres, labels = bitmill.kmeans([[0.0], [1], [2], [10]], 2, init=[[1], [99]], iterations=1)
    assert (centres.ravel().tolist(), labels.tolist()) == ([1, 10], [0, 0, 0, 1])


def test_rows_far_from_the_origin_keep_their_precision():
    rows = 1.7e9 + np.array([[0.0], [0.25], [5], [5.5]])
    centres, labels = bitmill.kmeans(rows, 2, init=rows[[0, 1]])
    assert ((centres - 1.7e9).ravel().tolist(), labels.tolist()) == ([0.125, 5.25], [0, 0, 1, 1])


def test_it_shows_progress_and_can_be_cancelled():
    heard = []
    bitmill.kmeans(ROWS, 50, iterations=4, progress=heard.append)
    assert heard == sorted(heard)
    assert heard[-1] == 1

    def interrupt(_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bitmill.kmeans(ROWS, 50, progress=interrupt)


REPEATED = np.tile(np.float32([[1, 0], [1, -0.0], [2, 0], [0, 0]]), (5, 1))


@pytest.mark.parametrize(
    ("rows", "k", "keywords", "message"),
    [
        (REPEATED, 4, {}, "k is 4, but the 20 rows have only 3 distinct values"),
        (REPEATED, 4, {"init": "k-means++"}, "only 3 distinct values"),
        (REPEATED, 4, {"init": ROWS[:4, :2]}, "only 3 distinct values"),
        (REPEATED, 2, {"metric": "cosine"}, "only 1 distinct direction$"),
        (REPEATED, 10**15, {}, "k is 1000000000000000, but there are only 20 rows"),
        (REPEATED, 0, {}, "k is 0"),
        ([[1, 2], [3, np.nan]], 1, {}, "row 1, column 1"),
        (REPEATED, 1, {"init": [[1, np.nan]]}, "NaN in row 0, column 1"),
        (REPEATED, 2, {"init": ROWS[:3, :2]}, r"init has shape \(3, 2\).* must be \(2, 2\)"),
        (REPEATED, 2, {"init": "best"}, "init is 'best'"),
        (REPEATED, 2, {"metric": "dot"}, "metric is 'dot'"),
    ],
)
def test_refusals(rows, k, keywords, message):
    with pytest.raises(ValueError, match=message):
        bitmill.kmeans(rows, k, **keywords)


def test_an_index_keeps_its_metric():
    with pytest.raises(ValueError, match="metric is 'l2', but x is an index under 'cosine'"):
        bitmill.kmeans(bitmill.Index(ROWS), 2, metric="l2")
    with pytest.raises(ValueError, match="the metric is hamming; k-means needs vectors"):
        bitmill.kmeans(bitmill.Index(ROWS > 0), 2)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_a_frame_of_first_centres_is_matched_by_name(shift):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [0.5, 0.5, 10.5, 10.5], "y": [10.5, 11.5, 0.5, 1.5]}) + shift
    frame["id"] = list("abcd")
    start = frame.iloc[[0, 2]][["id", "y", "x"]]
    centres, labels = bitmill.kmeans(frame, 2, init=start, iterations=0)
    assert (centres - shift).tolist() == [[0.5, 10.5], [10.5, 0.5]]
    assert labels.tolist() == [0, 0, 1, 1]
