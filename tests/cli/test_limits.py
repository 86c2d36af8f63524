"""Input past a limit is refused in little memory, and before OpenCL starts: with no driver in
reach, a later refusal would have another exit status."""

import struct

import numpy as np
import pytest
from program import bitmill, refusal, saved, without_opencl, written

CAPPED = ["prlimit", f"--as={2**30}", "--cpu=60"]
EXTRACT = ["bitextract", "--offset", 0, "--width", 1]
READERS = {
    "popcount": ["popcount"],
    "bitextract": EXTRACT,
    "bsmad": ["bsmad", "--in-bits", 4, "--out-bits", 4],
    "matmul": ["matmul", "one.txt"],
}


def npy(shape, order=False):
    header = f"{{'descr': '<u4', 'fortran_order': {order}, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(4)


def early_refusal(*args, under=(), **options):
    return refusal(*args, under=[*under, *CAPPED], env=without_opencl(), **options)


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize(
    ("data", "words"),
    [
        (npy((2**38,)), "cut short"),
        (npy((2**40, 2**40)), "larger than any memory"),
        (npy((1,) * 65), "more than 64 dimensions"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "the limit is 1048576"),
    ],
    ids=["promise", "overflow", "dimensions", "header"],
)
def test_npy(command, data, words):
    written("one.txt", "1")
    assert words in early_refusal(*READERS[command], written("in.npy", data))


def test_a_pipe_cannot_claim_memory_that_it_does_not_fill():
    assert "cut short" in early_refusal(*EXTRACT, stdin=npy((2**38,)))
    assert "ends before" in early_refusal("popcount", stdin=npy((2**19, 2**19), order=True))


def test_an_endless_binary_file():
    assert "NUL bytes" in early_refusal(*EXTRACT, "/dev/zero")
    assert "NUL bytes" in early_refusal("bench", "--baseline", "/dev/zero")


def test_an_endless_line():
    endless = ["sh", "-c", 'tr "\\0" 1 </dev/zero 2>/dev/null | "$@"', "sh"]
    assert "line 1 is longer than the limit of 256 MiB" in early_refusal(*EXTRACT, under=endless)


@pytest.mark.parametrize(
    ("command", "line", "words"),
    [
        (EXTRACT, "not a number", "holds no numbers below"),
        (EXTRACT, "1,2x", "line 1, cell 2"),
        (["search", "-"], "not a fingerprint", "holds no numbers or hashes"),
        (["search", "-"], "14427983461779256083", "could be hex or decimal"),
        (["search", "-"], "ab" * 9000, "line 1: the fingerprint has 72000 bits"),
        (["search", "-", "--id-column", 1], "x," + "ab" * 9000, "more than 65536 bits"),
        (["search", "a.npy", "--ids", "-", "-q"], "two\tcolumns", "give one name to a line"),
    ],
    ids=["words", "cell", "no rows", "decimal", "FPS", "hash", "names"],
)
def test_a_bad_first_line_ends_an_endless_gzip_stream(command, line, words):
    saved("a.npy", np.ones((2, 8), bool))
    endless = ["sh", "-c", '(yes "$0" | gzip -1) 2>/dev/null | "$@"', line]
    assert words in early_refusal(*command, under=endless)


def test_an_endless_table():
    endless = ["sh", "-c", 'yes "1 2 3 4 5 6 7 8 9" 2>/dev/null | "$@"', "sh"]
    assert "does not fit in memory" in early_refusal(*EXTRACT, under=endless)


def test_a_long_cell():
    assert "line 1, cell 2" in early_refusal(*EXTRACT, stdin=b"1 " + b"0" * 401)


def test_millions_of_empty_cells():
    assert "cell 2 is empty" in early_refusal(*EXTRACT, stdin=b"1" + b"," * 2_000_000 + b"2")


def test_a_product_too_large_for_memory():
    column = written("column.txt", "1.5\n" * 100_000)
    assert "memory" in early_refusal("matmul", column, column, "--transb")


def test_an_index_may_be_larger_than_memory():
    """The limit on data counts what the program allocates, and not the files that it maps."""
    saved("rows.npy", np.full((2**19, 128), 0x5A, np.uint8))
    written("gone", "7\n")
    for action in ["create rows.npy -o a.bmx", "remove a.bmx gone", "compact a.bmx", "info a.bmx"]:
        limits = ["prlimit", f"--data={24 * 2**20}", f"--stack={2**20}"]
        run = bitmill("index", *action.split(), under=limits, env=without_opencl())
    assert f"rows          {2**19 - 1}" in run.out
