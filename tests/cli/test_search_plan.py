"""The plan of a search: which strategy each size gets, and that all give the same hits."""

import re

import numpy as np
import pytest
from program import bitmill, saved, written

RANDOM = np.random.default_rng(3)


def vectors(name, count, dimensions=32):
    return saved(name, RANDOM.standard_normal((count, dimensions), np.float32))


def plan_of(*args):
    run = bitmill("search", *args, "--device", "cpu", "--device-memory", "1GiB", "--verify", "-v")
    return re.search("plan: (.*)", run.err)[1]


@pytest.mark.parametrize(
    ("rows", "queries", "options", "words"),
    [
        (500, 1, "-k 10", "on the host"),
        (30_000, 300, "-k 1000", "into a matrix"),
        (200_000, 300, "--threshold 0.8", "in rounds"),
    ],
)
def test_the_strategy_follows_the_size(rows, queries, options, words):
    files = vectors("db.npy", rows, 128), vectors("q.npy", queries, 128)
    assert words in plan_of(*files, *options.split())


def test_the_rows_of_narrow_filters_are_listed():
    pairs = "".join(f"{row % 200},{row * 7}\n" for row in range(2000))
    files = vectors("db.npy", 100_000), vectors("q.npy", 200)
    plan = plan_of(*files, "--only-pairs", written("pairs.csv", "query,target\n" + pairs))
    assert "rows of each filter" in plan


def test_every_strategy_gives_the_same_hits_even_on_pocls_basic_device():
    """That device runs each command as it is enqueued, so none may wait for a later step."""
    search = "search", vectors("db.npy", 900), vectors("q.npy", 5), "--variant"
    expected = bitmill(*search, "cpu", "--verify").out
    for variant in "host", "matrix-cpu", "cpu":
        run = bitmill(*search, variant, env={"POCL_DEVICES": "basic"}, under=("timeout", "300"))
        assert run.out == expected
