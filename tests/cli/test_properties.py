"""Laws that the operations obey, on problems whose shape and data come from a seed."""

import numpy as np
import oracles
import pytest
from oracles import random_array
from program import assert_same, computed, saved

pytestmark = pytest.mark.parametrize("seed", range(6))


def sizes(seed, count, most):
    """As many small sizes as large ones."""
    return [int(most**power) for power in np.random.default_rng(seed).random(count)]


def test_counts_of_union_and_intersection_add_up(seed):
    a, b = random_array((2, *sizes(seed, 2, 2000)), f"u{2 ** (seed % 4)}", seed)
    counts = computed("popcount", saved("x.npy", [a, b, a | b, a & b]), "--per", "row")
    assert_same(counts[0] + counts[1], counts[2] + counts[3])
    assert_same(counts[0], oracles.popcount(a).sum(-1, dtype=np.uint64))


def test_inserting_what_was_extracted_undoes_an_insertion(seed):
    shape, dtype = sizes(seed, 1, 50_000), ["u4", "u8"][seed % 2]
    words = random_array(shape, dtype, seed)
    offsets, widths = random_array((2, *shape), "u1", seed + 100)
    where = ["--offset", saved("o.npy", offsets), "--width", saved("w.npy", widths)]
    fields = computed("bitextract", saved("x.npy", words), *where)
    flipped = computed("bitinsert", "x.npy", *where, "--field", saved("f.npy", ~fields))
    assert_same(flipped, oracles.bitinsert(words, offsets, widths, ~fields))
    restored = computed(
        "bitinsert", saved("y.npy", flipped), *where, "--field", saved("f.npy", fields)
    )
    assert_same(restored, words)


def test_bsmad_does_not_care_which_lane_holds_which_digits(seed):
    rng = np.random.default_rng(seed)
    in_bits, out_bits = int(rng.integers(4, 33)), int(rng.integers(1, 33))
    warp = random_array((32, 6), "u4", seed).copy()
    warp[:, 4] >>= rng.integers(32, size=32, dtype=np.uint32)
    shuffled = np.column_stack([rng.permutation(warp[:, :5]), warp[:, 5]])
    path = saved("x.npy", [warp, shuffled])
    words = computed("bsmad", "--in-bits", in_bits, "--out-bits", out_bits, path)
    assert_same(words, np.stack(2 * [oracles.bsmad(warp, in_bits, out_bits)]))


def test_a_product_of_small_integers_is_exact_and_transposes(seed):
    m, n, k = sizes(seed, 3, 700)
    a, b = random_array((m, k), "i1", seed) // 8, random_array((k, n), "i1", seed + 100) // 8
    left, right = saved("a.npy", a.astype("f4")), saved("b.npy", b.astype("f4"))
    expected = (a.astype(int) @ b.astype(int)).astype("f4")
    assert_same(computed("matmul", left, right), expected)
    assert_same(computed("matmul", right, left, "--transa", "--transb"), expected.T)
