"""The forms in which rows come, and files that Python and the command share."""

import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from layouts import LAYOUTS
from neighbours import assert_same
from oracles import random_array

import _bitmill
from bitmill import Index

BITS = random_array((50, 64), "?")
PACKED = np.packbits(BITS, axis=1)
VECTORS = random_array((50, 12), "f4")


def command(*words):
    return subprocess.run([_bitmill.PROGRAM, *words], check=True, capture_output=True, text=True)


def write_fps(path):
    lines = [
        f"{np.packbits(row, bitorder='little').tobytes().hex()}\tm{n}" for n, row in enumerate(BITS)
    ]
    Path(path).write_bytes(gzip.compress("\n".join(["#FPS1", "#num_bits=64", *lines, ""]).encode()))


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        (BITS.tolist(), None),
        (BITS.astype(np.uint8), None),
        (2.0 * BITS - 1, None),
        (PACKED, None),
        (PACKED.view(np.uint32), "packed"),
        ((PACKED - 128.0).astype(np.int8), "packed-128"),
        (np.where(BITS, 3, -2), "sign"),
    ],
)
@pytest.mark.parametrize("bit_order", [None, "big"])
def test_encodings_agree_and_read_back(rows, encoding, bit_order):
    expected = Index(BITS).search(BITS, 3)
    index = Index(rows, "hamming", encoding=encoding, bit_order=bit_order)
    assert index.bits == 64
    assert_same(index.search(rows, 3), expected)
    assert_same(index.search(index.rows(range(50)), 3), expected)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i4"])
def test_vectors_in_any_layout(layout, dtype):
    values = np.round(abs(VECTORS) * 8)
    index = Index(layout(values.astype(dtype)), "l2")
    assert index.rows([7, 2]).tolist() == values[[7, 2]].tolist()
    assert index.search(layout(values.astype(dtype)), 1)[1].ravel().tolist() == list(range(50))


def test_packed_rows_meet_unpacked_ones_only_with_an_order():
    expected = Index(BITS).search(BITS, 3)
    with pytest.raises(ValueError, match="pass bit_order='big' if"):
        Index(PACKED, "hamming").search(BITS)
    assert_same(Index(PACKED, "hamming").search(BITS, 3, bit_order="big"), expected)
    assert_same(Index(BITS).search(PACKED, 3, bit_order="big"), expected)


def test_shorter_queries_need_clear_padding_in_every_live_row():
    short = BITS[:, :61]
    rows = np.packbits(short, axis=1)
    rows[40, -1] |= 1
    index = Index(rows, "hamming", bit_order="big")
    index.remove(3)
    with pytest.raises(ValueError, match="row 40 of the index has a bit set beyond"):
        index.search(short)
    index.remove(40)
    assert index.search(short[9], 1)[1].tolist() == [9]


def test_files_of_rows():
    write_fps("rows.fps.gz")
    np.save("rows.npy", PACKED)
    index = Index.from_file("rows.fps.gz")
    assert (index.metric, index.ids[49]) == ("tanimoto", "m49")
    expected = Index(BITS, "tanimoto").search(BITS, 3)
    assert_same(index.search(Path("rows.fps.gz"), 3), expected)
    assert_same(Index.from_file("rows.npy", "tanimoto").search(PACKED, 3), expected)


def test_the_command_and_python_read_each_others_indexes():
    write_fps("rows.fps.gz")
    command("index", "create", "rows.fps.gz", "-o", "theirs.bmx")
    for index in (Index.load("theirs.bmx"), Index.from_file("theirs.bmx")):
        assert index.ids_of(index.search(BITS[7], 1)[1]).tolist() == ["m7"]
    Index(PACKED, "dice", bit_order="big").save(Path("ours.bmx"))
    lines = command("search", "ours.bmx", "rows.fps.gz", "-k", "1").stdout.splitlines()
    assert lines[8] == "m7\t7\t1.000000"


@pytest.mark.parametrize("name", ["rows.npy", "rows.fps", "rows.bmx"])
def test_bad_files_are_named_and_closed(name):
    with pytest.raises(FileNotFoundError):
        Index.from_file(name)
    Path(name).write_text("nonsense\n")
    open_before = os.listdir("/proc/self/fd")  # noqa: PTH208
    with pytest.raises(OSError, match=name):
        Index.from_file(name)
    assert os.listdir("/proc/self/fd") == open_before  # noqa: PTH208


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: Index(PACKED), ValueError, "packed bits or numbers; pass metric="),
        (lambda: Index(VECTORS, "hamming"), ValueError, "say what they mean with encoding"),
        (lambda: Index(VECTORS, "manhattan"), ValueError, "^metric is 'manhattan'"),
        (lambda: Index(VECTORS, code_bits=4), ValueError, "^code_bits is 4"),
        (lambda: Index([[1, np.nan]]), ValueError, "row 0, column 1"),
        (lambda: Index([[1, 1e300]]), ValueError, "beyond fp32's range"),
        (lambda: Index([]), ValueError, "has no rows"),
        (lambda: Index(np.zeros((2, 0))), ValueError, "at least one element"),
        (lambda: Index(np.zeros((2, 2, 2))), ValueError, r"shape \(2, 2, 2\)"),
        (lambda: Index(None), TypeError, "NoneType"),
        (lambda: Index("rows.npy"), TypeError, "Index.from_file"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_rdkit_bit_vectors():
    structures = pytest.importorskip("rdkit.DataStructs")
    vectors = [structures.CreateFromBitString("".join(map(str, 1 * row[:61]))) for row in BITS]
    index = Index(vectors)
    scores, rows = index.search(vectors[3], 50)
    similarities = structures.BulkTanimotoSimilarity(vectors[3], vectors)
    assert scores.tolist() == [similarities[row] for row in rows]
    assert index.rows(range(50)).tolist() == BITS[:, :61].tolist()
    with pytest.raises(ValueError, match="row 1 has 8 bits"):
        index.add([vectors[0], structures.ExplicitBitVect(8)])


def test_pytorch_tensors():
    torch = pytest.importorskip("torch")
    rows = torch.tensor(VECTORS, requires_grad=True).bfloat16()
    values = rows.detach().float().numpy()
    expected = Index(values).search(values, 3, only=[1, 2, 3])
    assert_same(Index(rows).search(list(rows), 3, only=torch.tensor([1, 2, 3])), expected)
    with pytest.raises(TypeError, match=r"[Ss]parse"):
        Index(rows.to_sparse())
