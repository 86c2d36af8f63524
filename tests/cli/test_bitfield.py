import numpy as np
import oracles
import pytest
from oracles import random_array
from program import assert_same, bitmill, computed, refusal, saved, written


@pytest.mark.parametrize(
    ("offset", "width", "field", "wraps"),
    [
        (4, 8, "0xEE", False),
        (28, 8, "0xD", False),
        (20, 16, "0xDEA", False),
        (0, 32, "0x0", True),
        (4, 33, "0x0", True),
        (36, 8, "0xEE", True),
    ],
)
def test_a_typed_value_and_the_note_when_an_operand_wraps(offset, width, field, wraps):
    run = bitmill("bitextract", "--offset", offset, "--width", width, "0xDEADBEEF")
    assert run.out == f"{field}\n"
    assert ("wraps" in run.err) == wraps


def test_typed_signed_wide_and_inserted_values():
    field = ["--offset", 4, "--width", 8]
    assert bitmill("bitextract", *field, "--signed", "0xEE0", "0x7E0").out == "0xFFFFFFEE\n0x7E\n"
    assert bitmill("bitinsert", *field, "--field", "0x142", "0xDEADBEEF").out == "0xDEADB42F\n"
    assert bitmill("bitinsert", *field, "--field", 0, "--word", 64, -1).out == f"0x{'F' * 13}00F\n"


@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_every_offset_and_width_for_each_word(dtype):
    offsets, widths = np.indices((70, 70))
    words, fields = (random_array(offsets.shape, dtype, seed) for seed in (1, 2))
    args = [saved("x.npy", words), "--verify"]
    args += ["--offset", saved("o.npy", offsets), "--width", saved("w.npy", widths)]
    assert_same(computed("bitextract", *args), oracles.bitextract(words, offsets, widths))
    assert_same(
        computed("bitextract", *args, "--signed"),
        oracles.bitextract(words, offsets, widths, signed=True),
    )
    assert_same(
        computed("bitinsert", *args, "--field", saved("f.npy", fields)),
        oracles.bitinsert(words, offsets, widths, fields),
    )


def test_narrow_integers_are_widened_by_their_sign():
    path = saved("x.npy", np.array([-2, 5], np.int8))
    assert bitmill("bitextract", path, "--offset", 0, "--width", 12).out == "4094\n5\n"


def test_raw_words_in_and_out():
    words = random_array(9, "u8")
    args = ["--word", 64, "--offset", 30, "--width", 9, "-o", "out.bin"]
    bitmill("bitextract", written("x.bin", words.tobytes()), *args)
    assert_same(np.fromfile("out.bin", np.uint64), oracles.bitextract(words, 30, 9))


def test_more_words_than_the_program_works_on_at_once():
    words = np.arange(9_000_001, dtype=np.uint32)
    offsets = (words % 7).astype(np.uint8)
    args = [saved("x.npy", words), "--offset", saved("o.npy", offsets), "--width", 20]
    assert_same(computed("bitextract", *args), words >> offsets & 0xFFFFF)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bitextract --width 8 1", "--offset is required"),
        ("bitinsert --offset 0 --width 8 1", "--field is required"),
        ("bitextract --offset -1 --width 8 1", "--offset is '-1'"),
        ("bitextract --offset 0 --width 8 --word 16 1", "32 or 64"),
        ("bitextract --offset 0 --width 8 0x100000000", "--word 64"),
        ("bitextract --offset 0 --width 8 floats.npy", "floats.npy: holds float64"),
        ("bitextract --offset 0 --width 8 wide.txt", "row 0, column 1 is 4294967296"),
        ("bitextract --offset 0 --width 8 odd.bin", "has 5 bytes"),
        ("bitextract --offset wide.txt --width 8 1 2 3", "shape (1, 2); it must match"),
        ("bitextract --offset 0 --width negative.txt 1 2", "is -1; it must be a whole number"),
        ("bitextract --offset negative.npy --width 8 1 2", "element 1 is -256; it must be a whole"),
    ],
)
def test_bad_input(line, words):
    saved("floats.npy", np.ones(2))
    written("wide.txt", "1 4294967296")
    written("negative.txt", "1 -1")
    saved("negative.npy", np.int16([1, -256]))
    written("odd.bin", "12345")
    assert words in refusal(*line.split())
