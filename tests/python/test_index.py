"""Searching, changing and grouping an index, against NumPy."""

import copy
import os
import pickle
from fractions import Fraction

import numpy as np
import pytest
from layouts import in_any_layout
from neighbours import DISTANCES, all_scores, assert_best, assert_listed, assert_same
from oracles import random_array

from bitmill import Index

BITS = random_array((60, 40), "?")
VECTORS = random_array((60, 12), "f4")
IDS = [f"mol {row}é" for row in range(60)]


def test_the_metric_of_an_index_file_is_not_silently_kept(tmp_path):
    Index(BITS, "tanimoto").save(tmp_path / "rows.bmx")
    assert Index.from_file(tmp_path / "rows.bmx", "tanimoto").metric == "tanimoto"
    with pytest.raises(ValueError, match="pass metric='hamming' to each search"):
        Index.from_file(tmp_path / "rows.bmx", "hamming")


def test_saving_follows_links_and_reaches_pipes(tmp_path):
    index = Index(BITS, ids=IDS)
    old, other, link = (tmp_path / name for name in ["old.bmx", "other.bmx", "link.bmx"])
    Index(BITS[:1]).save(old)
    other.hardlink_to(old)
    link.symlink_to(old)
    with pytest.warns(match="other hard links keep the old contents"):
        index.save(link)
    assert (list(Index.load(old).ids), len(Index.load(other))) == (IDS, 1)

    reader, writer = os.pipe()
    index.save(f"/dev/fd/{writer}")
    assert os.read(reader, 2**16) == old.read_bytes()
    os.close(reader)
    with pytest.raises(BrokenPipeError):
        index.save(f"/dev/fd/{writer}")
    os.close(writer)


def random_rows(rng, metric, count):
    """Full of ties, and with scores that float32 holds exactly."""
    if metric in ("dot", "l2"):
        return rng.integers(-3, 4, (count, 12)).astype(np.float32)
    return rng.random((count, 24)) < 0.3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("metric", ["hamming", "tanimoto", "dice", "tversky", "dot", "l2"])
def test_any_history_then_any_search(metric, seed):
    rng = np.random.default_rng(seed)
    weights = {"alpha": 0.25, "beta": 1} if metric == "tversky" else {}
    rows = random_rows(rng, metric, rng.integers(1, 200))
    index = Index(in_any_layout(rng, rows), metric)
    live = np.ones(len(rows), bool)
    for _ in range(4):
        more = random_rows(rng, metric, rng.integers(0, 30))
        assert index.add(in_any_layout(rng, more)).tolist() == list(
            range(len(rows), index.next_row)
        )
        rows, live = np.vstack([rows, more]), np.append(live, [True] * len(more)).astype(bool)
        gone = live & (rng.random(len(live)) < 0.2)
        assert index.remove(gone) == gone.sum()
        live &= ~gone
        if rng.random() < 0.3:
            index = pickle.loads(pickle.dumps(index))
        assert len(index) == live.sum()

        allowed, keywords = live.copy(), dict(weights)
        for keyword in ("only", "exclude"):
            if rng.random() < 0.4:
                named = live & (rng.random(len(live)) < 0.5)
                keywords[keyword] = np.flatnonzero(named)
                allowed &= named if keyword == "only" else ~named
        queries = random_rows(rng, metric, 5)
        scores = all_scores(metric, queries, rows, **weights)
        if rng.random() < 0.3:
            queries, scores = None, all_scores(metric, rows, rows, **weights)
            allowed = allowed & live[:, None] & ~np.eye(len(rows), dtype=bool)
        k = int(rng.choice([1, 7, 300]))
        assert_best(index.search(queries, k, **keywords), metric, scores, k, allowed)

        cutoff, exclusive = rng.choice(scores.ravel()), rng.random() < 0.5
        is_better = scores < cutoff if metric in DISTANCES else scores > cutoff
        allowed = allowed & (is_better | ((scores == cutoff) & (not exclusive)))
        keywords |= {
            "radius" if metric in DISTANCES else "threshold": cutoff,
            "exclusive": exclusive,
        }
        assert_listed(index.range_search(queries, **keywords), metric, scores, allowed)
        assert index.count(queries, **keywords).tolist() == allowed.sum(1).tolist()
        assert_best(index.search(queries, k, **keywords), metric, scores, k, allowed)


@pytest.mark.parametrize("code_bits", [8, 1])
def test_cosine(code_bits):
    index = Index(VECTORS, code_bits=code_bits)
    assert (index.metric, index.dimensions, index.bits) == ("cosine", 12, None)
    assert index.code_bits == code_bits
    scores, rows = index.search(VECTORS[:9], 5)
    expected = all_scores("cosine", VECTORS[:9], VECTORS)
    assert (scores.dtype, rows.dtype) == (np.float32, np.int64)
    assert rows.tolist() == np.argsort(-expected)[:, :5].tolist()
    np.testing.assert_allclose(scores, np.take_along_axis(expected, rows, 1), atol=1e-6)


def test_one_query_and_none():
    index = Index(BITS)
    assert_same(index.search(BITS[3], 4), [array[0] for array in index.search(BITS[3:4], 4)])
    assert_same(index.range_search(BITS[3], radius=15), index.range_search(BITS[3:4], radius=15))
    assert index.count(BITS[3], radius=0) == 1
    for nothing in ([], BITS[:0]):
        assert index.search(nothing, 4)[1].shape == (0, 4)
        assert [array.tolist() for array in index.range_search(nothing, radius=9)] == [[0], [], []]


@pytest.mark.parametrize("threshold", [5 / 6, "5/6", Fraction(5, 6), "0,83", 1e-9])
def test_a_score_meets_the_threshold_that_it_prints_as(threshold):
    assert Index([[1] * 5 + [0]], "tanimoto").count([1] * 6, threshold=threshold) == 1


def test_unique_pairs():
    scores = all_scores("hamming", BITS, BITS)
    found = Index(BITS).range_search(radius=15, unique_pairs=True)
    assert_listed(found, "hamming", scores, np.triu(scores <= 15, 1))


def test_scores():
    index = Index(BITS)
    due = all_scores("hamming", BITS, BITS).astype(np.int32)
    assert_same([index.scores(), index.scores(BITS[3])], [due, due[3]])
    index.remove([5])
    due[:, 5] = np.iinfo(np.int32).max
    out = np.zeros((2, len(BITS)), np.int32)
    assert index.scores(BITS[:2], out=out) is out
    assert_same([out], [due[:2]])
    with pytest.raises(ValueError, match=r"out has shape \(2, 60\); the result has \(3, 60\)"):
        index.scores(BITS[:3], out=out)


@pytest.mark.parametrize(("length", "order"), [(701, "big"), (699, "little"), (768, "big")])
def test_scores_of_sparse_bits(length, order):
    """A CPU scores these by their set bits. One row has more of those than a byte can count."""
    rows = np.random.default_rng(6).random((300, length)) < 0.03
    rows[5], rows[6], rows[7, -9:] = True, False, True
    index = Index(np.packbits(rows, 1, bitorder=order), bits=length, bit_order=order)
    common = rows.astype(np.float32) @ rows.T.astype(np.float32)
    union = rows.sum(1)[:, None] + rows.sum(1) - common
    assert_same([index.scores()], [(union - common).astype(np.int32)])
    assert_same([index.scores(rows, metric="tanimoto")], [common / np.maximum(union, 1)])


def test_earlier():
    scores = all_scores("hamming", BITS, BITS)
    index = Index(BITS)
    assert_listed(
        index.range_search(radius=15, earlier=True), "hamming", scores, np.tril(scores <= 15, -1)
    )
    nearest = [-1] + [scores[row, :row].argmin() for row in range(1, len(BITS))]
    assert index.search(k=1, earlier=True)[1].ravel().tolist() == nearest
    with pytest.raises(ValueError, match="earlier is for a search without queries"):
        index.search(BITS, earlier=True)


@pytest.mark.parametrize("twins", [0, 1500])
def test_many_batches_of_all_pairs_give_what_queries_do(twins):
    """Few pairs are found by position. Many twins make that give up, and start again in order."""
    rows = np.random.default_rng(4).integers(0, 2, (12000, 48)).astype(bool)
    rows[5000 : 5000 + twins] = rows[7]
    index = Index(rows)
    limits, scores, targets = index.range_search(rows, radius=9)
    queries = np.repeat(np.arange(len(rows)), np.diff(limits))
    for keywords, is_due in [
        ({}, targets != queries),
        ({"unique_pairs": True}, targets > queries),
        ({"earlier": True}, targets < queries),
    ]:
        due = np.append(0, is_due.cumsum())[limits], scores[is_due], targets[is_due]
        assert_same(index.range_search(radius=9, **keywords), due)


def test_picking_stops_at_a_radius():
    line = Index(np.float32([[0], [1], [2], [3], [4]]), "l2")
    assert line.pick(radius=1).tolist() == [0, 4, 2]
    assert line.pick(radius=4).tolist() == [0, 4]
    assert line.pick(radius=4, exclusive=True).tolist() == [0, 4, 2]
    assert line.pick(2, radius=0).tolist() == [0, 4]
    with pytest.raises(TypeError, match="pick needs n"):
        line.pick()


def test_ids_name_rows():
    index = Index(BITS, ids=np.array(IDS))
    assert index.add(BITS[:2], ids=["twin", "twin"]).tolist() == [60, 61]
    assert index.numbers_of(["twin", IDS[7]]).tolist() == [60, 61, 7]
    assert_same(index.search(index.ids[[5, 2]], 3), index.search(BITS[[5, 2]], 3))
    assert index.ids_of(index.search(BITS[4], 2, only={IDS[9]})[1]).tolist() == [IDS[9], None]
    assert index.rows("twin").tolist() == BITS[:2].tolist()
    assert index.remove("twin") == 2
    assert index.ids.tolist() == [*IDS, None, None]
    assert Index(BITS).ids is None


def test_an_empty_index_grows():
    index = Index(np.empty((0, 5), np.uint8), "tanimoto")
    assert index.search(np.packbits(BITS[0]), 1)[1].tolist() == [-1]
    index.add(np.packbits(BITS, axis=1), ids=IDS)
    assert_same(index.search(k=3), Index(BITS, "tanimoto").search(k=3))


def test_a_copy_changes_alone():
    index = Index(BITS)
    twin = copy.deepcopy(index)
    twin.remove(0)
    assert (len(index), len(twin)) == (60, 59)


def test_rows_that_stream_are_safe_from_their_owner():
    rows = random_array((5000, 12), "f4")
    expected = Index(rows).search(VECTORS, 3)
    index = Index(rows, device_memory=100_000)
    assert index.device_bytes <= 100_000
    index.add(np.zeros(12))
    rows[:] = 1
    del rows
    assert_same(index.search(VECTORS, 3), expected)


def test_clusters_and_picks():
    line = np.float32([[0], [1], [2], [10], [11], [30]])
    index = Index(line, "l2")
    assert [x.tolist() for x in index.cluster(radius=1)] == [[0, 0, 0, 1, 1, 2], [1, 4, 5]]
    assert index.cluster(radius=1, method="leader")[1].tolist() == [0, 2, 3, 5]
    assert len(index.cluster(radius=1, exclusive=True)[1]) == 6
    assert index.pick(3).tolist() == [0, 5, 4]
    scores, rows = index.pick(2, first=5, return_scores=True)
    assert (scores.tolist(), rows.tolist()) == ([np.inf, 900], [5, 0])
    index.remove(1)
    assert index.cluster(radius=1, method="components")[0].tolist() == [0, -1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda index: index.search(BITS, 0), ValueError, "k is 0"),
        (lambda index: index.search(BITS, 1.5), TypeError, "k is 1.5"),
        (lambda index: index.search(BITS, 2**50), MemoryError, "allocate"),
        (lambda index: index.search(BITS[:, 1:]), ValueError, "the index has 40 bits"),
        (lambda index: index.search(BITS, metric="dot"), ValueError, "is for vectors"),
        (lambda index: index.search(BITS, metric="tversky"), ValueError, "needs alpha and beta"),
        (lambda index: index.search(BITS, threshold=70), ValueError, "^threshold is '70'"),
        (lambda index: index.search(BITS, radius=np.nan), ValueError, "^radius is 'nan'"),
        (lambda index: index.search(BITS, candidates=50), ValueError, "candidates"),
        (lambda index: index.search(BITS, only=[60]), ValueError, "60"),
        (lambda index: index.search(BITS, only=[True] * 61), ValueError, "only 60 row numbers"),
        (lambda index: index.search(BITS, only=[0], exclude=[60]), ValueError, "60"),
        (lambda index: index.search("nobody"), ValueError, "nobody"),
        (lambda index: index.range_search(BITS), TypeError, "needs a threshold"),
        (lambda index: index.cluster(radius=1, method="k-means"), ValueError, "butina"),
        (lambda index: index.pick(61), ValueError, "n is 61"),
        (lambda index: index.remove([0, -1]), ValueError, "numbered from 0"),
        (lambda index: index.remove([0.0]), TypeError, "floats"),
        (lambda index: index.remove([0, IDS[1]]), TypeError, "all strings or all integers"),
        (lambda index: index.add(BITS), ValueError, "ids"),
        (lambda index: index.add(BITS, ids=["a"]), ValueError, "1 ids for 60 rows"),
        (lambda index: index.add(BITS[0], ids=["a\0b"]), ValueError, "NUL"),
        (lambda index: index.save("no/such.bmx"), FileNotFoundError, "no/such.bmx"),
    ],
)
def test_a_refusal_changes_nothing(call, kind, message):
    index = Index(BITS, ids=IDS)
    with pytest.raises(kind, match=message):
        call(index)
    assert index.ids.tolist() == IDS


def test_unique_pairs_with_a_k_need_no_cutoff():
    index = Index(np.array([[0.0], [1], [3], [10]]), "l2")
    limits, scores, rows = index.range_search(k=1, unique_pairs=True)
    assert (limits.tolist(), rows.tolist(), scores.tolist()) == (
        [0, 1, 2, 3, 3],
        [1, 2, 3],
        [1, 4, 49],
    )
