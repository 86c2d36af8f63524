import re

import numpy as np
import oracles
import pytest
from oracles import random_array
from program import assert_same, bitmill, computed, refusal, saved


def precisions(in_bits, out_bits):
    return ["bsmad", "--in-bits", in_bits, "--out-bits", out_bits]


def test_typed_words():
    run = bitmill(*precisions(4, 4), "--synapse", 2, "0x5000003F")
    assert run.out == "0xA000006F\n0x0\n0x0\n0x0\n"
    run = bitmill(*precisions(8, 8), "--synapse", 3, "--accum", "0x100", 1, 2, 3, 4)
    assert run.out == "0x103\n0x6\n0x9\n0xC\n"


@pytest.mark.parametrize(
    ("args", "digits"),
    [
        ([4, 4, "0x72"], {"input": "2 7", "output": "6 10"}),
        ([3, 7, "0o501", "--accum", 130], {"input": "1 0 5", "accum": "2 1", "output": "5 1 15"}),
        ([32, 32, 0, "0x40000000"], {"input": "0 1073741824", "output": "0 3221225472"}),
        ([1, 2, 0], {"input": "0", "output": "0"}),
    ],
)
def test_typed_words_show_their_digits(args, digits):
    notes = bitmill(*precisions(*args[:2]), "--synapse", 3, *args[2:]).err
    assert dict(re.findall(r"(\w+) digits, lowest first: (.*)", notes)) == digits


def test_the_simulators_own_results(outside_data):
    lines = (outside_data / "bsmad.txt").read_text().splitlines()[1:]
    assert len(lines) == 45
    for line in lines:
        (in_bits, out_bits, *lanes), words = (half.split() for half in line.split("="))
        warp = np.array([int(word, 16) for word in lanes], np.uint32).reshape(1, 32, 6)
        actual = computed(*precisions(in_bits, out_bits), saved("warp.npy", warp))
        assert actual.tolist() == [[int(word, 16) for word in words]]


@pytest.mark.parametrize(
    ("in_bits", "out_bits", "lanes"),
    [(4, 4, 32), (8, 8, 4), (1, 1, 31), (3, 7, 10), (32, 32, 32), (4, 32, 32), (32, 1, 1)],
)
def test_many_warps(in_bits, out_bits, lanes):
    warps = random_array((37, lanes, 6), "u4").copy()
    warps[..., 4] >>= np.arange(37, dtype=np.uint32)[:, None] % 32
    actual = computed(*precisions(in_bits, out_bits), saved("in.npy", warps), "--verify")
    assert_same(actual, np.stack([oracles.bsmad(warp, in_bits, out_bits) for warp in warps]))


def test_no_warps():
    path = saved("in.npy", np.zeros((0, 32, 6), np.uint32))
    assert_same(computed(*precisions(4, 4), path), np.zeros((0, 4), np.uint32))


@pytest.mark.parametrize(
    ("in_bits", "out_bits", "rest", "words"),
    [
        (0, 4, "--synapse 1 1", "--in-bits is '0'; it must be a whole number from 1 to 32"),
        (4, 33, "--synapse 1 1", "--out-bits is '33'"),
        (1, 32, "--synapse 1 1", "128 output words"),
        (4, 4, "1", "--synapse is required"),
        (4, 4, "--synapse 1 1 2 3 4 5", "at most 4"),
        (4, 4, "--synapse 1 few.npy", "each lane has its own"),
        (4, 4, "few.npy", "4 output words, and each needs a lane; a warp has 3"),
        (4, 4, "many.npy", "many.npy: has shape (1, 33, 6)"),
    ],
)
def test_bad_input(in_bits, out_bits, rest, words):
    saved("few.npy", np.zeros((1, 3, 6), np.uint32))
    saved("many.npy", np.zeros((1, 33, 6), np.uint32))
    assert words in refusal(*precisions(in_bits, out_bits), *rest.split())
