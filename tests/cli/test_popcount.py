import sys
from pathlib import Path

import numpy as np
import oracles
import pytest
from oracles import random_array
from program import assert_same, bitmill, computed, refusal, saved, shimmed, written

MIB = 2**20


def test_typed_values():
    run = bitmill("popcount", "0x00", "0x11", "255", "0b101", "0xFFFFFFFFFFFFFFFF")
    assert run.out.splitlines() == [
        "0x00 has 0 bits set",
        "0x11 has 2 bits set",
        "255 has 8 bits set",
        "0b101 has 2 bits set",
        "0xFFFFFFFFFFFFFFFF has 64 bits set",
    ]


def test_a_negative_value_needs_a_word_size():
    assert bitmill("popcount", "--word", 32, -1).out == "-1 has 32 bits set\n"
    assert "--word" in refusal("popcount", -1)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8"])
def test_the_total_each_row_and_each_element(dtype):
    array = random_array((3, 5, 67), dtype)
    path, counts = saved("in.npy", array), oracles.popcount(array)
    assert bitmill("popcount", path).out == f"{counts.sum()}\n"
    assert_same(computed("popcount", path, "--per", "row"), counts.sum(-1, dtype=np.uint64))
    assert_same(computed("popcount", path, "--per", "element", "--verify"), counts)


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 100_003])
def test_raw_bytes_from_a_file_or_a_pipe(size):
    array = random_array(size, "u1")
    data, counts = array.tobytes(), oracles.popcount(array)
    assert bitmill("popcount", written("in.dat", data)).out == f"{counts.sum()}\n"
    assert_same(computed("popcount", "--per", "element", stdin=data), counts)


def test_rows_of_no_elements_count_zero():
    path = saved("in.npy", np.zeros((3, 0), np.uint8))
    assert bitmill("popcount", path, "--per", "row").out == "0\n0\n0\n"


def test_rows_longer_than_the_program_reads_at_once():
    array = np.zeros((2, 70 * MIB), np.uint8)
    array[0, -1], array[1, 0] = 0x07, 0xFF
    assert bitmill("popcount", saved("in.npy", array), "--per", "row").out == "3\n8\n"
    Path("in.npy").unlink()


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 4, 5, 67), ">i2"), ((7, 9, 1), "u8"), ((8 * MIB + 1, 2), "u1")]
)
def test_rows_in_fortran_order(shape, dtype):
    array = random_array(shape, dtype[-2:])
    path = saved("in.npy", np.asfortranarray(array.astype(dtype)))
    expected = oracles.popcount(array).sum(-1, dtype=np.uint64)
    assert_same(computed("popcount", path, "--per", "row"), expected)


def test_a_wide_file_in_fortran_order_is_read_once():
    """Linux counts the bytes that a shell's finished children have read."""
    array = np.lib.format.open_memmap("in.npy", "w+", "u8", (100, 250_000), fortran_order=True)
    array[3, 0], array[3, -1], array[99, 123_456] = 0x07, 0xFF, 1
    array.flush()
    and_bytes_read = ["sh", "-c", '"$@" && grep rchar /proc/$$/io', "sh"]
    run = bitmill("popcount", "in.npy", "--per", "row", under=and_bytes_read)
    *counts, _, bytes_read = run.out.split()
    assert list(map(int, counts)) == [0, 0, 0, 11] + [0] * 95 + [1]
    assert int(bytes_read) < 2 * array.nbytes


def test_a_file_many_times_the_largest_allocation():
    array = random_array(5 * MIB + 3, "u1")
    run = bitmill("popcount", saved("in.npy", array), env=shimmed(allocation_bytes=MIB))
    assert int(run.out) == oracles.popcount(array).sum()


def test_a_total_beyond_32_bits():
    ones = ["sh", "-c", f'head -c {513 * MIB} /dev/zero | tr "\\0" "\\377" | "$@"', "sh"]
    assert int(bitmill("popcount", under=ones).out) == 8 * 513 * MIB


PRINT_PEAK_KIB = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def test_a_file_of_4_gib_takes_under_1_gib_of_memory():
    with Path("sparse.bin").open("wb") as file:
        file.write(b"\x03")
        file.seek(2**32)
        file.write(b"\xff")
    run = bitmill("popcount", "sparse.bin", under=[sys.executable, "-c", PRINT_PEAK_KIB])
    total, peak_kib = map(int, run.out.split())
    assert total == 10
    assert peak_kib < 2**20


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["0xZZ"], "'0xZZ'"),
        (["1.5"], "whole number"),
        (["18446744073709551616"], "fits in 64 bits"),
        (["--word", "32", "0x100000000"], "fits in 32 bits"),
        (["1", "in.dat"], "'in.dat' is not a number"),
        (["absent.npy"], "absent.npy: cannot be opened"),
        (["."], "Is a directory"),
        (["in.dat", "--per", "row"], "raw bytes have no rows"),
        (["in.dat", "--per", "column"], "element, row or position"),
    ],
)
def test_bad_input(args, words):
    written("in.dat", "data")
    assert words in refusal("popcount", *args)
