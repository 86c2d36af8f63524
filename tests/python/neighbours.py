"""Search by scoring every pair in NumPy."""

import numpy as np

DISTANCES = {"hamming", "l2"}


def all_scores(metric, queries, rows, alpha=1, beta=1):
    """In float64. Bits are unpacked, and the weights must be exact in binary."""
    q, x = np.asarray(queries, np.float64), np.asarray(rows, np.float64)
    both, a, b = q @ x.T, (q * q).sum(1)[:, None], (x * x).sum(1)[None, :]
    if metric in DISTANCES:
        return a + b - 2 * both
    if metric == "dot":
        return both
    if metric == "dice":
        alpha = beta = 0.5
    scale = np.sqrt(a * b) if metric == "cosine" else alpha * (a - both) + beta * (b - both) + both
    return np.divide(both, scale, out=np.zeros_like(both), where=scale > 0)


def ranked(metric, scores, allowed=True):
    """Each query's allowed rows, by best score and then by lower row."""
    order = np.argsort(scores if metric in DISTANCES else -scores, axis=1, kind="stable")
    allowed = np.broadcast_to(allowed, scores.shape)
    return [rows[mask[rows]] for rows, mask in zip(order, allowed, strict=True)]


def assert_best(result, metric, scores, k, allowed=True):
    """For scores that float32 holds exactly, or those of bits."""
    found_scores, found_rows = result
    assert found_scores.shape == found_rows.shape == (len(scores), k)
    worst = {"hamming": 2**31 - 1, "l2": np.inf}.get(metric, -np.inf)
    for query, rows in enumerate(ranked(metric, scores, allowed)):
        missing = max(k - len(rows), 0)
        assert found_rows[query].tolist() == [*rows[:k], *[-1] * missing]
        assert found_scores[query].tolist() == [*scores[query, rows[:k]], *[worst] * missing]


def assert_listed(result, metric, scores, allowed):
    limits, found_scores, found_rows = result
    lists = ranked(metric, scores, allowed)
    assert limits.tolist() == np.cumsum([0, *map(len, lists)]).tolist()
    assert found_rows.tolist() == [row for rows in lists for row in rows]
    assert found_scores.tolist() == [scores[q, row] for q, rows in enumerate(lists) for row in rows]


def assert_same(result, expected):
    for ours, theirs in zip(result, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tolist() == theirs.tolist()
