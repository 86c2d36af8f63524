"""When an index scans the leading components of its rows. `bitmill check` covers their bound."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bitmill

ROWS, DIMENSIONS = 30_000, 256
CODE_BYTES = ROWS * (DIMENSIONS + 8)
FALLING = np.exp(-np.arange(DIMENSIONS) / 16).astype(np.float32)


def draw(count, deviations, seed):
    return np.random.default_rng(seed).standard_normal((count, DIMENSIONS), np.float32) * deviations


def assert_same(found, due):
    for own, other in zip(found, due, strict=True):
        assert own.tobytes() == other.tobytes()


def search_until_it_grows(index, queries, turns=500, before=None):
    """Returns the bytes that the index has gained. Every search must find the same."""
    before = before or index.device_bytes
    due = index.search(queries, k=5)
    for _ in range(turns):
        if index.device_bytes > before:
            break
        assert_same(index.search(queries, k=5), due)
    return index.device_bytes - before


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_heads_are_made_once_paid_for_and_change_no_bit(metric):
    rows, queries = draw(ROWS, FALLING, 0), draw(500, FALLING, 1)
    in_tail = draw(100, FALLING[::-1], 2)
    index = bitmill.Index(rows, metric)
    before = index.device_bytes
    due, due_in_tail = index.search(queries[:20], k=5), index.search(in_tail, k=5)
    assert index.device_bytes == before

    assert 0 < search_until_it_grows(index, queries) <= CODE_BYTES / 2
    assert_same(index.search(queries[:20], k=5), due)
    assert_same(index.search(in_tail, k=5), due_in_tail)

    later = draw(2000, FALLING[::-1], 3)
    index.add(later)
    fresh = bitmill.Index(np.concatenate([rows, later]), metric)
    for some in queries[:50], in_tail:
        assert_same(index.search(some, k=5), fresh.search(some, k=5))


def test_isotropic_rows_get_no_heads():
    index = bitmill.Index(draw(ROWS, 1, 0), "cosine")
    assert search_until_it_grows(index, draw(500, 1, 1), turns=12) == 0


def test_heads_stay_within_the_device_memory():
    rows, queries = draw(ROWS, FALLING, 0), draw(500, FALLING, 1)
    needed = bitmill.Index(rows, "l2").device_bytes
    cramped = bitmill.Index(rows, "l2", device_memory=needed + 100_000)
    assert search_until_it_grows(cramped, queries, turns=12) == 0

    allowed = needed + CODE_BYTES // 2
    index = bitmill.Index(rows, "l2", device_memory=allowed)
    assert search_until_it_grows(index, queries) > 0
    index.add(draw(3000, FALLING, 2))
    index.search(queries, k=5)
    assert needed < index.device_bytes <= allowed


def test_threads_search_while_heads_are_made():
    index, queries = bitmill.Index(draw(ROWS, FALLING, 0), "cosine"), draw(200, FALLING, 1)
    before, due = index.device_bytes, index.search(queries, k=5)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: search_until_it_grows(index, queries, before=before), range(4)))
    assert_same(index.search(queries, k=5), due)
    assert index.device_bytes > before
