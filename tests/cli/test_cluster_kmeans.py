"""cluster --method kmeans, and proof that `check kmeans` needs each part of the bound."""

from pathlib import Path

import numpy as np
import pytest
from program import (
    BAD_INPUT,
    FAILED,
    assert_same,
    bitmill,
    computed,
    refusal,
    saved,
    shimmed,
    written,
)

KMEANS = ["cluster", "--method", "kmeans"]
ROWS = np.random.default_rng(0).normal(size=(3000, 20)).astype(np.float32)


def test_a_table_gives_names_clusters_scores_and_centres():
    points = written("points.csv", "id,x,y\na,0,0\nb,0,1\nc,10,0\nd,10,3\n")
    start = written("start.csv", "y,x\n0,9\n0,1\n")  # columns are matched by name
    run = bitmill(*KMEANS, points, "-k", 2, "--init", start, "--centres", "centres.csv", "--verify")
    assert run.out == "item\tcluster\tl2\na\t1\t0.25\nb\t1\t0.25\nc\t0\t2.25\nd\t0\t2.25\n"
    assert "iterations: 1 (converged), inertia: 5\n" in run.err
    assert Path("centres.csv").read_text() == "10,1.5\n0,0.5\n"


def test_an_offset_is_taken_from_the_start_and_added_to_the_centres():
    rows = 1.7e9 + np.array([[0.0], [0.25], [5], [5.5]])
    files = [saved("rows.npy", rows), "--init", saved("start.npy", rows[:2])]
    assert computed(*KMEANS, *files, "-k", 2, "--centres", "c.npy").tolist() == [0, 0, 1, 1]
    assert_same(np.load("c.npy"), 1.7e9 + np.array([[0.125], [5.25]]))


def test_an_index_file_keeps_its_metric_and_its_removals():
    bitmill("index", "create", "-o", "a.bmx", saved("rows.npy", ROWS[:200]), "--metric", "cosine")
    bitmill("index", "remove", "a.bmx", written("gone.txt", "0\n"))
    lines = bitmill(*KMEANS, "a.bmx", "-k", 5, "--verify").out.splitlines()
    assert (lines[0], lines[1].split()[0], len(lines)) == ("item\tcluster\tcosine", "1", 200)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_a_small_device_gives_the_same_bits(metric):
    line = [*KMEANS, saved("rows.npy", np.tile(ROWS, 5)), "-k", 40, "--metric", metric]
    line += ["--init", "k-means++", "--seed", 7, "--iterations", 3, "--centres"]
    expected = computed(*line, "expected.npy")
    small = shimmed(allocation_bytes=2**19)
    assert_same(computed(*line, "c.npy", "--device-memory", "512KiB", env=small), expected)
    assert_same(np.load("c.npy"), np.load("expected.npy"))


@pytest.mark.parametrize(
    ("metric", "scale", "status", "message"),
    [
        ("l2", 1e-19, FAILED, "verification failed"),
        ("cosine", 1e-38, FAILED, "verification failed"),
        ("l2", 1e-20, BAD_INPUT, "too close together"),
        ("cosine", 1e-40, BAD_INPUT, "too close together"),
    ],
)
def test_a_device_that_flushes_subnormals_gives_the_same_bits(metric, scale, status, message):
    """A device that flushes without reporting it shows that these rows need subnormals. It gets
    wrong distances at the larger scales, and only distances of 0 at the smaller ones."""
    line = [*KMEANS, saved("rows.npy", ROWS[:200] * np.float32(scale)), "-k", 5, "--verify"]
    bitmill(*line, "--metric", metric, env=shimmed(flushes=1))
    assert message in refusal(*line, "--metric", metric, env=shimmed(flushes=0), status=status)


@pytest.mark.parametrize("term", ["probe->norm * TILE_ERROR(span)", "probe->error * span_reach"])
def test_a_bound_without_one_of_its_terms_gives_wrong_labels(term):
    """Whole numbers up to the codes' levels have no error, which leaves the other side's."""
    fractions = np.random.default_rng(0).uniform(-64, 64, (2000, 2))
    if "TILE_ERROR" in term:
        rows, start = (
            np.column_stack([np.rint(fractions[:, 0]), np.full(2000, 127)]),
            fractions[:300],
        )
    else:
        rows, start = fractions, np.column_stack([np.arange(-127, 128), np.full(255, 127)])
    line = [*KMEANS, saved("rows.npy", np.float32([*rows[:1000], *-rows[:1000]])), "--verify"]
    line += ["--init", saved("start.npy", np.float32(start)), "-k", len(start), "--iterations", 0]
    line += ["--variant", "portable"]
    bitmill(*line)
    bitmill(*line, env=shimmed(find=term, plant="0"), status=FAILED)


def test_sums_of_16_bits_hold_the_largest_products():
    """Vectors of signs have codes whose every term is as large as it may be."""
    signs = np.random.default_rng(2).choice(np.float32([-1, 1]), (40, 128))
    rows = saved("rows.npy", np.concatenate([signs, -signs]))
    bitmill(*KMEANS, rows, "-k", 70, "--variant", "cpu", "--device", "cpu", "--verify")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "needs the number of clusters"),
        (["-k", 5], "-k is 5, but rows.npy has only 4 rows"),
        (["-k", 3], "k is 3, but the 4 rows have only 2 distinct values"),
        (["-k", 2, "--threshold", 0.5], "--threshold is not for --method kmeans"),
        (["-k", 2, "--metric", "dot"], "the metric is dot"),
        (["-k", 2, "--init", "wide.npy"], "rows.npy has 2 dimensions, but wide.npy has 20"),
        (["-k", 2, "--init", "nan.npy"], "nan.npy: row 1, column 0 is NaN"),
        (["-k", 2, "--init", "kmeans++"], "it must be random, k-means++ or a file"),
        (["-k", 1, "--init", "nan.npy"], "nan.npy has 2 centres, but -k is 1"),
    ],
)
def test_a_refusal_changes_no_file(options, message):
    rows = saved("rows.npy", np.float32([[1, 2], [3, 4]] * 2))
    saved("wide.npy", ROWS[:2])
    saved("nan.npy", np.float32([[1, 2], [np.nan, 4]]))
    centres = written("centres.txt", "old")
    assert message in refusal(*KMEANS, rows, *options, "--centres", centres, "-o", "labels.npy")
    assert Path(centres).read_text() == "old"
    assert not Path("labels.npy").exists()


def test_its_options_are_refused_by_other_methods():
    assert "-k needs --method kmeans" in refusal("cluster", "rows.npy", "--radius", 1, "-k", 2)
    assert "'k-means'" in refusal("cluster", "rows.npy", "--method", "k-means", "-k", 2)
