"""`bitmill run`, and through it the portable forms of the public helpers.
tests/simulator/test_user_kernels.py compares their PTX forms with these."""

from pathlib import Path

import numpy as np
import oracles
import pytest
from oracles import random_array
from program import (
    BAD_INPUT,
    FAILED,
    NO_DEVICE,
    NOTHING_TO_RUN,
    assert_same,
    bitmill,
    refusal,
    saved,
    shimmed,
    written,
)

HELPERS = Path(__file__).parent / "data/helpers.cl"

SCALE = """kernel void scale(global const float *x, global float *y, float factor, uint count) {
    if (get_global_id(0) < count)
        y[get_global_id(0)] += factor * x[get_global_id(0)];
}
"""
X = np.arange(6, dtype=np.float32)
OUT = "out:y.npy:float32:6"


@pytest.fixture(autouse=True)
def _files(_in_empty_folder):
    written("scale.cl", SCALE)
    saved("x.npy", X)


def scale(*args, items=8):
    return ["run", "scale.cl", "scale", "--global", items, *args]


def test_the_helpers_on_words():
    w = random_array((500, 6), np.uint32)
    bitmill("run", HELPERS, "on_words", "--global", 500, saved("w.npy", w), "out:o.npy:u64:500x12")
    word, offset, width, field = (w[:, i].copy() for i in (0, 2, 3, 4))
    wide, wide_field = (w.view(np.uint64)[:, i].copy() for i in (0, 2))

    def dot(a_type, b_type):
        a, b = w.view(a_type)[:, :4].astype(np.int64), w.view(b_type)[:, 4:8].astype(np.int64)
        return ((a * b).sum(1) + w[:, 2]) % 2**32

    expected = [
        oracles.popcount(word),
        oracles.popcount(wide),
        [(int(a) >> int(b) % 32 >> 1).bit_length() for a, b in w[:, :2]],
        oracles.bitextract(word, offset, width),
        oracles.bitextract(word, offset, width, signed=True),
        oracles.bitinsert(word, offset, width, field),
        oracles.bitextract(wide, offset, width),
        oracles.bitextract(wide, offset, width, signed=True),
        oracles.bitinsert(wide, offset, width, wide_field),
        dot(np.uint8, np.uint8),
        dot(np.int8, np.int8),
        dot(np.uint8, np.int8),
    ]
    assert_same(np.load("o.npy"), np.stack([np.array(c).astype(np.uint64) for c in expected], 1))


def test_the_helpers_on_groups():
    """A group has two dimensions, and ends with a short warp and a short team."""
    w = random_array((12, 45, 6), np.uint32)
    arrays = [saved("w.npy", w), "out:o.npy:uint64:12x45x8"]
    bitmill("run", HELPERS, "on_groups", "--global", "108x5", "--local", "9x5", "--once", *arrays)
    for words, rows in zip(w, np.load("o.npy").tolist(), strict=True):
        first, second, third = words[:, :3].T.tolist()
        shared = [sum(first) % 2**32, sum(first), sum(x % 1000 for x in first)]
        shared += [sum(x % 2 for x in second), any(x % 64 == 0 for x in second)]
        shared += [all(x % 64 for x in third)]
        for item, row in enumerate(rows):
            team = sum(first[item : item + 8]) % 2**32 if item % 8 == 0 else 0
            result = [*oracles.bsmad(words[item // 32 * 32 :][:32], 4, 8).tolist(), *[0] * 32]
            assert row == [*shared, team, result[item % 32]]


def test_timing_does_not_add_to_the_result():
    said = bitmill(*scale("x.npy", OUT, "float:2", "uint32:6")).err
    assert_same(np.load("y.npy"), 2 * X)
    assert "portable build, groups of 8: " in said
    assert "median of" in said


def test_an_array_is_updated_and_text_takes_its_parameters_type():
    text = written("x.txt", "1 2 3\n4 5 6\n")
    bitmill(*scale(text, "inout:x.npy:y.npy", "f32:0.5", "int:0x6", "--once"))
    assert_same(np.load("y.npy"), X + (X + 1) / 2)


def test_a_change_to_an_input_is_not_lost_silently():
    said = bitmill(*scale("x.npy", "x.npy", "f32:1", "u32:6", "--once")).err
    assert "pass inout:x.npy:OUTPUT" in said
    assert_same(np.load("x.npy"), X)


def test_local_memory_options_and_a_header_beside_the_file():
    Path("own").mkdir()
    written("own/two.h", "#define TWO 2")
    source = """#include "two.h"
    kernel __attribute__((reqd_work_group_size(2, 1, 1))) void swap(global int *x, local int *y) {
        y[get_local_id(0)] = TWO * get_global_id(0) + MORE;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = y[1 - get_local_id(0)];
    }"""
    line = ["run", written("own/swap.cl", source), "swap", "--build-options", "-DMORE=1", "--once"]
    line += ["--global", 4, "out:-:int:4"]
    assert bitmill(*line, "local:int:2").out.split() == ["3", "1", "7", "5"]
    assert "requires groups of 2" in refusal(*line, "local:int:2", "--local", 4)
    assert "of local memory; the device has" in refusal(*line, "local:int:1000000000")


def test_a_write_past_an_array_fails_and_keeps_the_old_output():
    written("y.npy", "old")
    line = scale("x.npy", "out:y.npy:float32:4", "f32:1", "u32:6")
    assert "wrote to element 4 of" in refusal(*line, status=FAILED)
    assert Path("y.npy").read_text() == "old"


def test_a_crash_is_blamed_on_the_kernel():
    line = scale("x.npy", OUT, "f32:1", "u32:6")
    assert "in your kernel" in refusal(*line, env=shimmed(crash=11), status=NO_DEVICE)


def test_verify_needs_two_builds():
    line = scale("x.npy", OUT, "f32:1", "u32:6", "--verify", "--once", "--portable")
    assert "nothing was compared" in bitmill(*line, status=NOTHING_TO_RUN).err


@pytest.mark.parametrize(("lead", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_build_error_names_the_file_and_line(lead, newline):
    lines = ["/*", "#include <bitmill/dot.cl>", "*/", "#if 0", "#include <bitmill/bits.cl>"]
    lines += ["#endif", " # include <bitmill/reduce.cl> // sums", "kernel void k() { oops; }"]
    source = written("my kernel.cl", lead + newline.join(lines))
    said = bitmill("run", source, "k", "--global", 1, status=BAD_INPUT).err.splitlines()
    assert any("my kernel.cl:8:" in line and "oops" in line for line in said)


@pytest.mark.parametrize(("more", "second_errors"), [([], 1), (["-v"], 1), (["-q"], 0)])
def test_a_build_error_is_printed_once(more, second_errors):
    source = written("bad.cl", "kernel void k() {\n    oops;\n    again;\n}\n")
    said = bitmill("run", source, "k", "--global", 1, *more, status=BAD_INPUT).err
    assert (said.count("bad.cl:2:"), said.count("bad.cl:3:")) == (1, second_errors)
    assert "bad.cl did not build" in said.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (f"x.npy {OUT} f32:1", "uint count) takes 4 arguments, but was given 3"),
        (f"f32:1 {OUT} f32:1 u32:6", "`global const float* x` takes an array's file"),
        (f"x.npy {OUT} x.npy u32:6", "`float factor` takes a value"),
        (f"x.npy {OUT} u32:1 u32:6", "takes float32, not uint32"),
        (f"x.npy {OUT} f32:1 u64:6", "takes uint32, not uint64"),
        (f"x.npy {OUT} f32:1 int:-1", "takes uint32, which cannot hold -1"),
        ("x.npy out:y.npy:float64:6 f32:1 u32:6", "takes float32, not float64"),
        (f"{OUT} x.npy f32:1 u32:6", "is read-only"),
        ("u8:256", "'256' is not a number that uint8 can hold"),
        ("f32:1,5", "'1,5' is not a number"),
        ("real:1.5", "'real' is not a type"),
        ("6", "needs a type"),
        ("out:y.npy:float32", "must be out:FILE:TYPE:COUNT"),
        ("out:float32:6", "must be out:FILE:TYPE:COUNT"),
        ("inout:x.npy", "must be inout:INPUT:OUTPUT"),
        ("absent.npy", "absent.npy"),
        ("x.npy out:x.npy:float32:6 f32:1 u32:6", "x.npy"),
        (f"x.npy {OUT} f32:1 u32:6 --local 3", "round 8 up to 9"),
        ("--local 2x2", "as many dimensions"),
        ("--local 0", "--local is '0'"),
    ],
)
def test_bad_arguments(arguments, words):
    assert words in refusal(*scale(*arguments.split()))
    assert not Path("y.npy").exists()


def test_an_unknown_kernel():
    assert "it has scale" in refusal("run", "scale.cl", "sale", "--global", 1)
