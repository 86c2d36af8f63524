"""bitpack and bitunpack, and popcount by position and of two operands."""

from pathlib import Path

import numpy as np
import oracles
import pytest
from oracles import random_array, random_fields
from program import assert_same, bitmill, computed, refusal, saved, written


@pytest.mark.parametrize(
    ("count", "width", "signed", "order"),
    [(2**20 + 9, 3, False, "little"), (77, 12, True, "big"), (5, 64, False, "big")],
)
def test_a_round_trip_through_a_raw_file(count, width, signed, order):
    values = random_fields(count, width, signed)
    options = ["--width", width, "--bit-order", order]
    bitmill("bitpack", saved("x.npy", values), *options, "-o", "stream.bin")
    assert Path("stream.bin").read_bytes() == oracles.bitpack(values, width, order).tobytes()
    options += ["--fields", count] + ["--signed"] * signed
    assert_same(computed("bitunpack", "stream.bin", *options), values)


def test_typed_values_text_and_pipes():
    assert bitmill("bitpack", "--width", 3, *range(8)).out == "0x88\n0xC6\n0xFA\n"
    packed = bitmill("bitpack", "--width", 12, stdin=b"1,-2\n3,-2048\n")
    assert "unpack them with --signed" in packed.err
    unpack = ["bitunpack", "--width", 12, "--signed"]
    assert bitmill(*unpack, stdin=packed.out.encode()).out.split() == ["1", "-2", "3", "-2048"]
    assert bitmill(*unpack, "--raw", stdin=b"\xff\x0f\0").out == "-1\n0\n"
    assert computed(*unpack, "--word", 64, 0xFF, 0x0F).dtype == np.int64


def test_text_that_was_redirected_to_a_raw_name_is_refused():
    for values in ([1, 2, 3], [saved("x.npy", np.uint8([1, 2, 3]))]):
        text = bitmill("bitpack", "--width", 3, *values).out
        unpack = ["bitunpack", "--width", 8, written("y.bin", text)]
        assert "is text that spells numbers" in refusal(*unpack)
        assert computed(*unpack, "--raw").tobytes() == text.encode()
    assert "spells numbers" in refusal("bitpack", "--width", 8, "--word", 8, "y.bin")


def test_narrow_and_raw_words_keep_their_signs():
    values = np.int8([-3, 5])
    expected = oracles.bitpack(values, 20)
    assert_same(computed("bitpack", saved("x.npy", values), "--width", 20), expected)
    raw = [written("x.bin", values.tobytes()), "--word", 8, "--signed"]
    assert_same(computed("bitpack", *raw, "--width", 20), expected)


def test_a_misfit_is_named_and_leaves_no_file():
    values = np.zeros(2**20 + 9, np.uint16)
    values[-2] = 8
    message = refusal("bitpack", saved("x.npy", values), "--width", 3, "-o", "out.bin")
    assert (
        f"x.npy: element {len(values) - 2} is 8; unsigned fields of width 3 hold 0 to 7" in message
    )
    assert not Path("out.bin").exists()


def test_positions_of_arrays_words_and_fingerprints():
    x = random_array((30, 7), np.int16)
    expected, per = oracles.popcount_positions(x), ["--per", "position"]
    assert_same(computed("popcount", saved("x.npy", np.asfortranarray(x)), *per), expected)
    assert_same(computed("popcount", *per, "--word", 16, stdin=x.tobytes()), expected)
    assert computed("popcount", 1, 3, *per, "--word", 32).tolist() == [2, 1] + [0] * 30
    fps = written("x.fps", "#FPS1\n#num_bits=10\n0102\ta\n0300\tb\n")
    assert computed("popcount", fps, *per).tolist() == [2, 1, 0, 0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("op", "other_shape", "per"),
    [
        ("and", (9, 5), "row"),
        ("or", (5,), "position"),
        ("xor", (1,), "element"),
        ("andnot", (1, 5), "row"),
    ],
)
def test_two_arrays(op, other_shape, per):
    a, b = random_array((9, 5), np.uint16), random_array(other_shape, np.uint16, 1)
    combined = oracles.BIT_OPS[op](a, b)
    each = oracles.popcount(combined)
    expected = {
        "element": each,
        "row": each.sum(1),
        "position": oracles.popcount_positions(combined),
    }
    files = saved("a.npy", np.asfortranarray(a)), saved("b.npy", b)
    assert_same(computed("popcount", *files, "--op", op, "--per", per), expected[per])


def test_one_row_stays_in_step_across_pieces():
    row = np.uint8([1, 2, 4])
    files = saved("a.npy", np.tile(row, (12_000_000, 1))), saved("b.npy", row)
    assert bitmill("popcount", *files, "--op", "xor").out == "0\n"


def test_two_values_raw_files_and_fingerprints():
    assert (
        bitmill("popcount", "0xF0", "0x3C", "--op", "xor").out == "0xF0 xor 0x3C has 4 bits set\n"
    )
    assert (
        bitmill("popcount", "-", written("b.bin", b"\1\7"), "--op", "and", stdin=b"\3\3").out
        == "3\n"
    )
    assert bitmill("popcount", "b.bin", "0xFF", "--op", "xor").out == "12\n"
    rows, one = written("a.fps", "#FPS1\n0f\ta\nff\tb\n"), written("q.fps", "#FPS1\n03\tq\n")
    assert bitmill("popcount", rows, one, "--op", "xor", "--per", "row").out == "2\n6\n"
    assert bitmill("popcount", rows, rows, "--op", "or", "--per", "row").out == "4\n8\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bitpack 1", "--width is required"),
        ("bitpack --width 65 1", "--width is '65'"),
        ("bitpack --width 64 -1 0xFFFFFFFFFFFFFFFF", "does not fit a signed field"),
        ("bitpack --width 4 three.bin", "raw words need --word"),
        ("bitpack --width 4 floats.npy", "holds float64"),
        ("bitunpack --width 4 words.npy", "a stream must be uint8"),
        ("bitunpack --width 4 --fields 7 three.bin", "hold only 6"),
        ("bitunpack --width 16 three.bin", "end within a field"),
        ("bitunpack --width 12 --word 8 three.bin", "at least the width"),
        ("popcount --op xor words.npy", "needs two operands"),
        ("popcount --op xor words.npy three.bin", "must have one format"),
        ("popcount --op xor words.npy floats.npy", "must have one size"),
        ("popcount --op xor words.npy longer.npy", "must have the shape of the first"),
        ("popcount --op xor three.bin four.bin", "three.bin is shorter than four.bin"),
        ("popcount --op xor four.bin three.bin", "three.bin is shorter than four.bin"),
        ("popcount --op xor three.bin 256", "fits in 8 bits"),
        ("popcount --per position --word 16 three.bin", "whole number of 16-bit words"),
    ],
)
def test_refusals(line, message):
    written("three.bin", b"\1\2\3")
    written("four.bin", b"\1\2\3\4")
    saved("words.npy", np.uint32([1, 2]))
    saved("longer.npy", np.uint32([1, 2, 3]))
    saved("floats.npy", np.ones(2))
    assert message in refusal(*line.split())
