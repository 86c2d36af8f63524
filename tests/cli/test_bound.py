"""The bound that makes search among vectors exact: it is no looser than the tests can tell, and it
holds on a device that flushes subnormals."""

import numpy as np
import pytest
from program import FAILED, bitmill, saved, shimmed

# Rounding to bytes turns each FRACTION into 0, so the codes' product is 0, and the true score is
# all that the bound allows. In portable code a CPU's queries go up to 64, if few of their terms are
# that large, and rows up to 127.
FRACTION = 0.49
WORST_CASES = {
    "query_norm * TILE_ERROR": ([127] + [FRACTION] * 6, [0] + [64] * 6),
    "query_error * row_reach": ([0] + [127] * 63, [64] + [FRACTION] * 63),
}


def verify(metric, data, status=0, **device):
    line = f"bench search --quick --seed 1 --metric {metric} --data {data} --shape 3000x40x64"
    env = shimmed(allocation_bytes=2**22, **device)
    [result] = bitmill(*line.split(), "--variant", "cpu", "--json", env=env, status=status).json[
        "results"
    ]
    return result["verified"]


@pytest.mark.parametrize("variant", ["cpu", "matrix-cpu"])
@pytest.mark.parametrize("term", WORST_CASES)
def test_a_bound_one_percent_tighter_loses_a_hit(term, variant):
    row, query = map(np.float32, WORST_CASES[term])
    rows = saved("rows.npy", np.stack([row, -row]))  # whose centre is 0
    queries = saved("queries.npy", np.stack([query] * 20))
    threshold = f"{row @ query * 0.9999:.6f}"
    line = ["search", rows, queries, "--metric", "dot", "--threshold", threshold, "--verify"]
    line += ["-k", 1, "--variant", variant, "--portable"]
    assert len(bitmill(*line, env=shimmed()).out.splitlines()) == 1 + 20
    bitmill(*line, env=shimmed(find=term, plant=f"0.99f * {term}"), status=FAILED)


def test_a_bound_without_its_margin_for_rounding_loses_hits():
    margin = "+ rounding + LEAST_SLACK(search.parameters)"
    assert verify("dot", "last-bit") is True
    assert verify("dot", "last-bit", FAILED, find=margin, plant="") is False


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_a_device_that_flushes_subnormals_gives_the_same_bits(metric):
    assert verify(metric, "tiny", flushes=1) is True


def test_scores_would_be_wrong_if_such_a_device_computed_them():
    rows = saved("rows.npy", np.float32([[1e-20, 0], [3e-20, 0]]))
    line = ["search", rows, "--metric", "dot", "--scores", "scores.npy", "--variant", "cpu"]
    bitmill(*line, "-k", 1, env=shimmed(flushes=1))
    assert np.load("scores.npy")[0, 0] == np.float32(1e-20) * np.float32(3e-20) > 0
    bitmill(*line, "-k", 1, env=shimmed(flushes=0))
    assert np.load("scores.npy")[0, 0] == 0
