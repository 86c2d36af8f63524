"""Binary formats and Matrix Market from a pipe, under caps on memory and on temporary files."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from containers import market, npy, one_tensor, vecs
from program import refusal, saved, without_opencl, written

A = np.float32([[1, 0, 2], [0, 3, 0]])
SPARSE = "coordinate real general"
FPB_MAGIC = b"FPB1\r\n\0\0"

# What follows these starts never ends, so they are refused at once or not at all.
ENDLESS = [
    ("a.npy", b"", "is not a .npy file"),
    ("a.npy", npy(A), "goes on after"),
    ("a.npy", npy(np.asfortranarray(A)), "goes on after"),
    ("a.npz", b"PK\3\4", "not of .npy arrays"),
    ("a.safetensors", struct.pack("<Q", 2**23 + 1) + b'{"', "the limit is 8388608"),
    ("a.safetensors", one_tensor("U8", [2**50, 8], b"", 2**53), "needs a temporary file"),
    ("a.fbin", struct.pack("<II", 9, 2**20), "1048576 elements in a row"),
    ("a.fbin", struct.pack("<II", 2**32 - 1, 2**14), "needs a temporary file"),
    ("a.u8bin", struct.pack("<II", 2**20, 2**10), "cannot be mapped"),
    ("a.fvecs", struct.pack("<I", 2**20 + 1), "from 1 to 1048576"),
    ("a.fvecs", vecs(A), "row 2 has 0 elements"),
    ("a.fpb", FPB_MAGIC, "has no chunk at byte 8"),
    ("a.fpb", FPB_MAGIC + struct.pack("<Q", 2**40) + b"META", "the limit is 1048576"),
    ("a.fpb", FPB_MAGIC + struct.pack("<Q4sII", 2**40, b"AREN", 8193, 8193), "at most 65536"),
    ("a.mtx", market(SPARSE, "16385 16384 1"), "made dense: the limit is 268435456 elements"),
    ("a.mtx", market(SPARSE, "16384 16384 1"), "made dense: it does not fit in memory"),
]


@pytest.mark.parametrize(("pack", "suffix"), [(bytes, ""), (gzip.compress, ".gz")], ids=["", "gz"])
@pytest.mark.parametrize(("name", "start", "words"), ENDLESS, ids=[row[2] for row in ENDLESS])
def test_an_endless_stream_under_a_cap(name, start, words, pack, suffix, tmp_path):
    written("start", pack(start))
    written("zeros", pack(bytes(2**14)) * 64)
    link = tmp_path / (name + suffix)
    link.symlink_to("/dev/stdin")
    feed = ["sh", "-c", '(cat start; while cat zeros; do :; done) 2>/dev/null | "$@"', "sh"]
    caps = ["prlimit", f"--as={2**30}", f"--fsize={2**20}", "--cpu=60"]
    assert words in refusal("search", link, under=feed + caps, env=without_opencl())


def test_a_stream_too_large_for_memory_goes_through_a_temporary_file():
    """The limit on data counts what the program allocates, and not the files that it maps."""
    rows = 2**18 + 1  # of 1 KiB, and so just more than is gathered in memory
    written("start", struct.pack("<II", rows, 256))
    Path("a.fbin").symlink_to("/dev/stdin")
    feed = ["sh", "-c", f'(cat start; head -c {1024 * rows} /dev/zero) | "$@"', "sh"]
    caps = ["prlimit", f"--data={24 * 2**20}", f"--stack={2**20}"]
    message = refusal("matmul", "a.fbin", saved("b.npy", A.T), under=feed + caps)
    assert f"a.fbin is {rows} x 256 and b.npy is 3 x 2" in message
