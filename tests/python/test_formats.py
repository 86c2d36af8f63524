"""Every format of arrays gives the rows that were saved, from a file, through gzip or a pipe."""

import gzip
import os
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from containers import counted, fpb, matrix_market, npy, npz, one_tensor, safetensors, vecs

from bitmill import Index

# Longer than the start that a format is told by, so that reading goes on beyond it.
WHOLE = np.random.default_rng(1).integers(0, 128, (300, 24))
FLOATS = np.float32(WHOLE / 4 - 9)
BYTES = np.uint8(2 * WHOLE + 1)
SIGNED = np.int8(WHOLE - 100)


def plain(name, data):
    Path(name).write_bytes(data)
    return Path(name)


def gzipped(name, data):
    return plain(f"{name}.gz", gzip.compress(data[:50]) + gzip.compress(data[50:]) + bytes(9))


def piped(name, data):
    os.mkfifo(name)
    threading.Thread(target=plain, args=(name, data), daemon=True).start()
    return Path(name)


def rows_in(path, metric="l2", **keywords):
    index = Index.from_file(path, metric, **keywords)
    return index.rows(range(len(index)))


VECTORS = {
    "a.npy": (npy(FLOATS), FLOATS),
    "fortran.npy": (npy(np.asfortranarray(FLOATS).astype(">f4")), FLOATS),
    "a.npz": (npz(x=FLOATS), FLOATS),
    "compressed.npz": (npz(np.savez_compressed, x=np.asfortranarray(BYTES)), BYTES),
    "npz-by-its-start": (npz(x=SIGNED), SIGNED),
    "a.safetensors": (safetensors(x=np.float16(FLOATS)), np.float16(FLOATS)),
    "safetensors-by-its-start.bin": (safetensors(x=SIGNED), SIGNED),
    "bfloat16.safetensors": (
        one_tensor("BF16", FLOATS.shape, FLOATS.view("<u2")[:, 1::2].tobytes()),
        FLOATS,
    ),
    "a.fvecs": (vecs(FLOATS), FLOATS),
    "a.BVECS": (vecs(BYTES), BYTES),
    "a.ivecs": (vecs(np.int32(SIGNED)), np.float32(SIGNED)),
    "a.fbin": (counted(FLOATS), FLOATS),
    "a.u8bin": (counted(BYTES), BYTES),
    "a.i8bin": (counted(SIGNED), SIGNED),
    "a.ibin": (counted(np.int32(SIGNED)), np.float32(SIGNED)),
    "a.mtx": (matrix_market(FLOATS), FLOATS),
}


@pytest.mark.parametrize("make_source", [plain, gzipped, piped])
@pytest.mark.parametrize("name", VECTORS)
def test_vectors(name, make_source):
    data, expected = VECTORS[name]
    rows = rows_in(make_source(name, data))
    assert rows.dtype == expected.dtype
    np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("make_source", [plain, gzipped, piped])
@pytest.mark.parametrize("write", [npz, safetensors])
def test_an_array_by_name(write, make_source):
    data = write(before=BYTES[:1, :3], **{"größe/x.npy": FLOATS}, after=SIGNED)
    np.testing.assert_array_equal(rows_in(make_source("a", data), array="größe/x.npy"), FLOATS)


def test_queries_and_new_rows_by_name():
    path = plain("a.npz", npz(train=FLOATS[:9], test=FLOATS[7:12]))
    with pytest.raises(OSError, match="choose with array among 'train', 'test'"):
        Index.from_file(path)
    index = Index.from_file(path, "l2", array="train")
    assert index.search(path, 1, array="test")[1][:2, 0].tolist() == [7, 8]
    index.add(path, array="test")
    np.testing.assert_array_equal(index.rows([13]), FLOATS[11:12])
    with pytest.raises(ValueError, match=r"a\.npy is neither"):
        Index.from_file(plain("a.npy", npy(FLOATS)), array="train")


@pytest.mark.parametrize("write", [counted, lambda rows: safetensors(odd=BYTES[0, :1], a=rows)])
def test_large_files_are_mapped_or_copied_as_their_alignment_allows(write):
    rows = np.tile(FLOATS, (40, 1))
    name, array = ("a.fbin", None) if write is counted else ("a.safetensors", "a")
    np.testing.assert_array_equal(rows_in(plain(name, write(rows)), array=array), rows)


def test_first_numbers_that_spell_another_formats_signature():
    as_pickle = np.ones((2, 0x280), np.float32)
    np.testing.assert_array_equal(rows_in(plain("a.fvecs", vecs(as_pickle))), as_pickle)
    as_gzip = np.resize(BYTES, (0x088B1F, 1))
    np.testing.assert_array_equal(rows_in(plain("a.u8bin", counted(as_gzip))), as_gzip)
    as_zip = plain("a.raw", b"PK\3\4abcd")
    assert rows_in(as_zip, "hamming", bits=32).tobytes() == b"PK\3\4abcd"


@pytest.mark.parametrize("make_source", [plain, gzipped, piped])
@pytest.mark.parametrize("rows", [BYTES, BYTES >> 7], ids=["any bytes", "bytes of 0 and 1"])
def test_raw_rows(rows, make_source):
    path = make_source("a.bin", rows.tobytes())
    np.testing.assert_array_equal(rows_in(path, "hamming", bits=192), rows)


@pytest.mark.parametrize("make_source", [plain, gzipped, piped])
@pytest.mark.parametrize("layout", [{}, {"stride": 32, "long_offsets": 2}], ids=str)
def test_fpb(layout, make_source):
    bits = np.unpackbits(BYTES, axis=1)[:, :190]
    ids = [f"mol é{row}" for row in range(len(bits))]
    packed = np.packbits(bits, axis=1, bitorder="little")
    index = Index.from_file(make_source("a.fpb", fpb(packed, ids, "#num_bits=190\n", **layout)))
    assert (index.metric, list(index.ids)) == ("tanimoto", ids)
    np.testing.assert_array_equal(index.rows(range(len(bits))), bits)


def test_the_tests_write_fpb_as_rdkit_reads_it():
    reader = pytest.importorskip("rdkit.DataStructs").FPBReader
    theirs = reader(str(plain("a.fpb", fpb(BYTES[:2], ["one", "two"], stride=32))))
    theirs.Init()
    assert (len(theirs), theirs.GetId(1), theirs.GetBytes(1)) == (2, "two", BYTES[1].tobytes())


def test_fpb_keeps_its_type():
    index = Index.from_file(plain("a.fpb", fpb(BYTES[:1], ["a"], "#type=Morgan/1\n")))
    with pytest.raises(ValueError, match="#type=Morgan/1"):
        index.search(plain("b.fpb", fpb(BYTES[:1], ["b"], "#type=Path/1\n")))


LOWER = np.tril(WHOLE[:5, :5] * (WHOLE[:5, :5] % 3 > 0), -1)
SHAPED = {
    "general": WHOLE[:3, :5] * (WHOLE[:3, :5] % 3 > 0),
    "symmetric": LOWER + LOWER.T + np.diag([1, 0, 3, 4, 0]),
    "skew-symmetric": LOWER - LOWER.T,
}


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_matrix])
@pytest.mark.parametrize("scale", [1, 0.25], ids=["integer", "real"])
@pytest.mark.parametrize("symmetry", SHAPED)
def test_matrix_market(symmetry, scale, form):
    matrix = SHAPED[symmetry] * scale
    data = matrix_market(form(matrix), symmetry=symmetry)
    np.testing.assert_array_equal(rows_in(plain("a.txt", data)), matrix)


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_a_pattern_is_bits(symmetry):
    matrix = scipy.sparse.coo_matrix(SHAPED[symmetry])
    path = plain("a.mtx", matrix_market(matrix, field="pattern", symmetry=symmetry))
    np.testing.assert_array_equal(rows_in(path, "tanimoto"), SHAPED[symmetry] != 0)


def test_matrix_market_as_people_and_fortran_write_it():
    text = (
        "\ufeff\r\n%MatrixMarket MATRIX Coordinate Real Symmetric\r\n% a title\r\n\r\n"
        " 2\t2  3\r\n1 2 1.5D+01 % the upper triangle\r\n2 2 +.5\r\n\r\n2 2 2"
    )
    assert rows_in(plain("a.mtx", text.encode())).tolist() == [[0, 15], [15, 2.5]]


def test_foreign_formats_are_refused_here_too():
    with pytest.raises(OSError, match="MATLAB"):
        Index.from_file(plain("a.mat", b"MATLAB 5.0 MAT-file" + bytes(40)))
