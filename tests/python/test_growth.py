"""An index that changes a row at a time, also while other threads search it."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bitmill


def whole_vectors(random, count):
    """Small integers, whose distances are exact in float32."""
    return random.integers(-20, 20, (count, 6)).astype(np.float32)


def assert_holds(index, model, query):
    """The model is a dict from id to vector, in the order in which they were last written."""
    ids, rows = np.array(list(model)), np.array(list(model.values()))
    distances = ((rows - query) ** 2).sum(axis=1)
    best = np.argsort(distances, kind="stable")[:20]
    scores, found = index.search(query, k=20)
    assert (found.tolist(), scores.tolist()) == (ids[best].tolist(), distances[best].tolist())
    assert len(index) == len(model)
    assert index.rows(found).tolist() == rows[best].tolist()


# The removals from a segment as large as the second are listed, and only later masked.
@pytest.mark.parametrize(("seed", "size", "run"), [(0, 50, 40), (1, 40_000, 1500), (2, 40_000, 9)])
def test_small_changes_match_a_model(seed, size, run, tmp_path):
    random = np.random.default_rng(seed)
    model = dict(enumerate(whole_vectors(random, size)))
    index = bitmill.Index(np.array(list(model.values())), "l2", ids=list(model))
    with ThreadPoolExecutor(3) as pool:
        checks = []
        for _ in range(6):
            touched = random.integers(0, size + size // 4, run).tolist()
            for name, row in zip(touched, whole_vectors(random, run), strict=True):
                was_there = model.pop(name, None) is not None
                assert (name in index) == was_there
                if random.random() < 0.2:
                    assert index.remove([name, name], missing="ignore") == was_there
                else:
                    (index.upsert if was_there else index.add)(row, ids=[name])
                    model[name] = row
            # Several threads race to search a state first, while this one goes on changing it.
            state = (copy.copy(index), dict(model))
            checks += [pool.submit(assert_holds, *state, each) for each in whole_vectors(random, 3)]
        for check in checks:
            check.result()
    gone = next(iter(model))
    index.remove(gone)
    index.save(tmp_path / "a.bmx")
    saved = bitmill.Index.load(tmp_path / "a.bmx")
    assert saved.ids[saved.ids >= 0].tolist() == list(model)[1:]


def test_no_search_sees_half_an_upsert():
    index = bitmill.Index(np.zeros((3, 2)), "l2", ids=["a", "b", "c"])
    is_done = threading.Event()

    def search():
        while not is_done.is_set():
            scores, ids = index.search(np.zeros(2), k=4, return_ids=True)
            assert ids.tolist() == ["a", "b", "c", None]
            assert scores[0] == scores[2]

    with ThreadPoolExecutor(2) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            for step in range(100):
                index.upsert(np.full((3, 2), step, np.float32), ids=["a", "b", "c"])
        finally:
            is_done.set()
        for each in searches:
            each.result()


@pytest.mark.parametrize("batch", [1, 100, 4000])
def test_an_odd_first_row_does_not_spoil_one_bit_codes(batch):
    random = np.random.default_rng(0)
    means = random.normal(size=(40, 128))
    points = (means[random.integers(0, 40, 4050)] + random.normal(size=(4050, 128))).astype("f4")
    queries, rows = points[:50], points[50:]
    grown = bitmill.Index(rows[:1] * 30, "l2", code_bits=1)
    for first in range(0, len(rows), batch):
        grown.add(rows[first : first + batch])
    true = bitmill.Index(rows, "l2").search(queries)[1]

    def recall(found):
        return np.mean([np.isin(a, b).mean() for a, b in zip(true, found, strict=True)])

    at_once = recall(bitmill.Index(rows, "l2", code_bits=1).search(queries)[1])
    assert recall(grown.search(queries)[1] - 1) > at_once - 0.02 > 0.9


@pytest.mark.parametrize("activity", ["add", "search"])
def test_a_progress_callback_cannot_change_an_index(activity):
    index = bitmill.Index(np.eye(3))
    with pytest.raises(RuntimeError, match="from a progress callback"):
        getattr(index, activity)(np.eye(3), progress=lambda done: index.remove(0))
    assert len(index) == 3
    assert index.remove(0) == 1


def test_a_progress_callback_may_search_an_index_with_deferred_changes():
    index, found = bitmill.Index(np.eye(4)[:3]), []
    index.add(np.eye(4)[3])
    index.search(np.eye(4), progress=lambda done: found.append(index.search(np.eye(4)[3])[1][0]))
    assert set(found) == {3}
