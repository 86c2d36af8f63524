"""Binary formats and Matrix Market through the commands, and what is refused. The package's
test_formats.py has the values of each format."""

import bz2
import gzip
import io
import lzma
import pickle
import struct
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from containers import (
    chunk,
    counted,
    fpb,
    market,
    matrix_market,
    npy,
    npz,
    one_tensor,
    safetensors,
    vecs,
    with_header,
)
from program import assert_same, bitmill, computed, refusal, saved, written

A = np.float32([[1, 0, 2], [0, 3, 0]])
B = np.float32([[1, 2], [3, 4], [5, 7]])
BYTES = np.uint8([[0x0F, 0x81], [0x1F, 0x81], [0xF0, 0x7E]])
LARGE = np.random.default_rng(0).integers(0, 256, (100, 100), np.uint8)


def test_each_archive_takes_the_next_name():
    written("a.npz", npz(a=A, b=B))
    written("c.safetensors", safetensors(a=B, c=np.float32([[1, 1], [0, 0]])))
    names = ["--array", "a", "--array", "b", "--array", "c"]
    product = computed("matmul", "a.npz", "a.npz", "--add", "c.safetensors", *names)
    assert product.tolist() == [[12, 17], [9, 12]]
    assert_same(computed("matmul", "a.npz", "c.safetensors", "--array", "a"), A @ B)


def test_names_that_find_no_archive():
    written("a.npz", npz(a=A, b=B))
    twice = ["--array", "a", "--array", "b"]
    assert "none is given" in refusal("matmul", saved("a.npy", A), saved("b.npy", B), "--array=a")
    assert "given 2 times, for 1 file" in refusal("search", "a.npz", *twice, "-q")
    assert "no --array is left" in refusal("matmul", "a.npz", "a.npz", "--add", "a.npz", *twice)


def test_triplets_are_no_table():
    sparse = matrix_market(scipy.sparse.coo_matrix(A))
    product = computed("matmul", "-", written("b.fvecs", vecs(B)), stdin=gzip.compress(sparse))
    assert_same(product, A @ B)


def test_an_mtx_file_without_a_banner_is_refused():
    files = written("a.mtx", "1 1\n"), written("b.txt", "2\n3\n")
    assert "a.mtx: has no %%MatrixMarket banner" in refusal("matmul", *files)


def test_raw_rows_from_standard_input():
    rows = np.pad(BYTES, [(0, 0), (0, 1)]).tobytes()
    run = bitmill("search", "-", "--bits", 24, "--radius", 1, "--unique-pairs", stdin=rows)
    assert run.out.splitlines()[1:] == ["0\t1\t1"]


def test_text_is_text_under_any_name():
    written("a.mat", "1 0 2\n0 3 0\n")
    assert_same(computed("matmul", "a.mat", written("b.bin", "1 2\n3 4\n5 7\n")), A @ B)
    assert computed("matmul", written("c.bin", "1 1 1"), "b.bin").tolist() == [[9, 13]]


def test_popcount_takes_other_formats_as_bytes_only_on_request():
    data = safetensors(a=A, b=BYTES)
    assert "--array NAME" in refusal("popcount", written("a.safetensors", data))
    run = bitmill("popcount", "a.safetensors", "--raw")
    assert int(run.out) == int.from_bytes(data, "little").bit_count()
    assert bitmill("popcount", written("a.bin", data)).out == run.out
    by_row = computed("popcount", "--array", "b", "--per", "row", stdin=data)
    assert by_row.tolist() == [6, 7, 10]
    assert bitmill("popcount", written("a.npz", npz(b=BYTES))).out == "23\n"


def test_a_wide_fortran_array_is_rearranged_in_tiles():
    """It is larger than one of popcount's pieces, and than a tile in both directions."""
    array = np.random.default_rng(1).integers(0, 256, (130, 2100, 130), np.uint8).T
    counts = np.uint8([byte.bit_count() for byte in range(256)])[array]
    assert np.array_equal(computed("popcount", saved("a.npy", array), "--per", "element"), counts)


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, npy(A))
    return file.getvalue()


def saved_by(save, value):
    save(file := io.BytesIO(), value)
    return file.getvalue()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


FOREIGN = {
    "h5py": b"\x89HDF\r\n\x1a\n" + bytes(40),
    "read_parquet": b"PAR1\x15\x04" + bytes(40) + b"PAR1",
    "an Arrow or Feather file": b"ARROW1\0\0\xff\xff\xff\xff",
    "loadmat": saved_by(scipy.io.savemat, {"a": A}),
    "a FAISS index": b"IBxF" + struct.pack("<iiq", 64, 8, 0),
    "torch.load": zipped("archive/data.pkl", "archive/version"),
    "save it as CSV": zipped("[Content_Types].xml"),
    "unzip": zipped("a.csv"),
    "toarray": saved_by(scipy.sparse.save_npz, scipy.sparse.csr_matrix(A)),
    "an SQLite database": b"SQLite format 3\0" + bytes(40),
    "a DuckDB database": bytes(8) + b"DUCK" + bytes(40),
    "a GGUF model": b"GGUF\3\0\0\0" + bytes(40),
    "an Excel 97 workbook": bytes.fromhex("d0cf11e0a1b11ae1") + bytes(40),
    "word2vec's binary format": b"1 3\nthe " + struct.pack("<3f", 1, 2, 3),
    "bunzip2": bz2.compress(b"1 2"),
    "unxz": lzma.compress(b"1 2"),
}


@pytest.mark.parametrize("way_round", FOREIGN)
def test_foreign_formats_are_told_by_their_starts(way_round):
    data = FOREIGN[way_round]
    assert way_round in refusal("search", written("a.bin", data), "--bits", 8)
    assert way_round in refusal("matmul", "-", "a.bin", stdin=gzip.compress(data))


def test_an_unknown_binary_file_is_not_told_to_be_text():
    message = refusal("search", written("a.ann", b"\7\0\0\0\1\2\3\4" * 9))
    assert "a binary file" in message
    assert "UTF-8" not in message


def test_half_floats_with_a_header_of_counts():
    path = written("a.f16bin", struct.pack("<2I", 2, 2) + np.float16([1.5, -2, 0.25, 3]).tobytes())
    assert computed("matmul", path, written("i.txt", "1 0\n0 1")).tolist() == [[1.5, -2], [0.25, 3]]


@pytest.mark.parametrize("name", ["truth.ibin", "truth.bin", "deep-10M"])
def test_ground_truth_of_big_ann(name):
    indices, distances = np.int32([[7, 3], [1, 9]]), np.float32([[0, 1.5], [2, 2.25]])
    written(name, struct.pack("<2I", 2, 2) + indices.tobytes() + distances.tobytes())
    times_one = ["matmul", name, written("i.txt", "1 0\n0 1"), "--math", "fma"]
    assert computed(*times_one).tolist() == indices.tolist()
    assert computed(*times_one, "--array", "distances").tolist() == distances.tolist()


def test_wide_integers_are_no_ground_truth():
    path = written("a.ibin", struct.pack("<2I4q", 2, 2, 7, 3, 1, 9))
    assert "promises 16 bytes" in refusal("matmul", path, path)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles(protocol):
    name = "a.pkl" if protocol < 2 else "a.dat"
    assert "is a Python pickle" in refusal("search", written(name, pickle.dumps(A, protocol)))


SPARSE = "coordinate real general"
FPB = fpb(BYTES, "abc")
BAD_FILES = [
    ("a.npz", npz(a=A, b=B), "holds 2 arrays; choose with --array among 'a', 'b'"),
    ("a.npz", npz(), "holds no arrays"),
    ("a.npz", npz(a=A)[:-30], "cut short"),
    ("a.npz", flipped(npz(a=LARGE), 9000), "CRC error"),
    ("a.npz", npz(a=np.array(["x"])), "strings"),
    ("a.npz", b"1 2\n", "is not an .npz archive"),
    ("a.safetensors", safetensors(a=A)[:-1], "promises 24 bytes of tensors, but it holds 23"),
    ("a.safetensors", safetensors(a=A) + b"x", "but it holds 25"),
    ("a.safetensors", safetensors(a=A)[:20], "ends inside its .safetensors header"),
    ("a.safetensors", b"version https://", "is not a .safetensors file"),
    ("a.safetensors", one_tensor("F8_E4M3", [1], b"x"), "'a' holds F8_E4M3"),
    ("a.safetensors", one_tensor("U8", [2, 2], b"xyz"), "does not match the 3 bytes"),
    ("a.safetensors", one_tensor("U8", [-1], b"x"), "lacks a valid dtype, shape"),
    ("a.safetensors", with_header({"a": 1}), "lacks a valid dtype, shape"),
    ("a.fvecs", vecs(A)[:-1], "ends inside row 1"),
    ("a.bvecs", vecs([BYTES[0], BYTES.ravel()[:1], BYTES.ravel()[:3]]), "row 1 has 1 elements"),
    ("a.fvecs", b"1.5 2.5\n", "does not start with the length of a row"),
    ("a.fvecs", b"", "too short"),
    ("a.fbin", counted(BYTES), "promises 24 bytes, float32 (3, 2), but it holds 6"),
    ("a.u8bin", counted(A), "but it holds 24"),
    ("a.bin", BYTES.tobytes(), "--bits"),
    ("a.fpb", FPB[:-12], "ends before its FEND chunk"),
    ("a.fpb", FPB[:45], "ends inside its AREN chunk"),
    ("a.fpb", FPB + FPB, "goes on after its FEND chunk"),
    ("a.fpb", fpb(BYTES, "ab"), "has 3 fingerprints, but 2 ids"),
    ("a.fpb", fpb(BYTES, "ab\n"), r"the id of row 2, '\x0A'"),
    ("a.fpb", fpb(BYTES, "abc", "#num_bits=17"), "#num_bits=17 needs 3"),
    ("a.fpb", fpb(BYTES, "abc", "#num_bits=15"), "row 0 has a bit set beyond"),
    ("a.fpb", FPB[:8] + chunk(b"FEND", b""), "has no AREN chunk"),
    ("a.txt", b"Run 7\n" + market(SPARSE, "2 2 1", "1 1 1"), "line 1: 'Run' stands where"),
    ("a.mtx", market("array complex general", "1 1", "1 2"), "banner says 'complex'"),
    ("a.mtx", market("array real general", "2 2", "1 2", "3 4"), "line 3: a line must hold one"),
    ("a.mtx", market("array real symmetric", "2 2", *"1223"), "line 6: more follows the 3"),
    ("a.mtx", market("array real symmetric", "2 3"), "must be square"),
    ("a.mtx", market("array integer general", "1 1", "1.5"), "'1.5' is no int64"),
    ("a.mtx", market(SPARSE, "2 2 2", "1 1 1"), "ends after 1 of its 2 entries"),
    ("a.mtx", market(SPARSE, "2 2 1", "0 1 1"), "line 3: the row is '0'"),
    ("a.mtx", market(SPARSE, "2 2 1", "1 3 1"), "the column is '3'"),
    ("a.mtx", market(SPARSE, "2 2 1", "1 1 1,5"), "'1,5' is not a number"),
    ("a.mtx", market("coordinate real symmetric", "2 2 2", "1 2 5", "2 1 5"), "mirrors"),
    ("a.mtx", market("coordinate real skew-symmetric", "2 2 1", "1 1 5"), "the diagonal"),
    ("a.mtx", market("coordinate pattern general", "2 2 2", "1 2", "1 2"), "could be 1 or 2"),
    ("a.gz", gzip.compress(b"\x89BMX\r\n\x1a\n"), "an index that is compressed"),
    ("a.gz", gzip.compress(npy(LARGE)) + b"more", "followed by bytes that are not gzip"),
    ("a.gz", gzip.compress(npy(LARGE)) * 2, "goes on after the array"),
    ("a.gz", gzip.compress(npy(LARGE))[:-1], "the gzip data is truncated"),
    ("a.gz", flipped(gzip.compress(safetensors(a=LARGE)), -6), "the gzip data is damaged"),
    ("a.gz", gzip.compress(FPB) + b"more", "followed by bytes that are not gzip"),
    ("a.gz", gzip.compress(npz(a=LARGE)) + b"more", "followed by bytes that are not gzip"),
    ("a.fvecs.gz", gzip.compress(vecs(A)) + b"more", "followed by bytes that are not gzip"),
    ("a.mtx.gz", gzip.compress(matrix_market(A)) + b"7\n", "followed by bytes that are not gzip"),
]


@pytest.mark.parametrize(("name", "data", "words"), BAD_FILES, ids=[row[2] for row in BAD_FILES])
def test_a_bad_file(name, data, words):
    message = refusal("search", written(name, data))
    assert message.startswith(f"bitmill: {name}: ")
    assert words in message


def test_a_wrong_name_lists_the_right_ones():
    written("a.safetensors", safetensors(a=A, **{"b\x1b": B}))
    assert "no array named 'c'; choose with --array among 'a', 'b?'" in refusal(
        "search", "a.safetensors", "--array", "c"
    )


@pytest.mark.parametrize(
    ("data", "words"),
    [(bytes(9), "not a whole number of rows"), (counted(LARGE), ".u8bin"), (vecs(LARGE), ".bvecs")],
    ids=["length", "counted", "vecs"],
)
def test_bytes_that_are_no_raw_rows(data, words):
    assert words in refusal("search", written("a.bin", data), "--bits", 32)


def test_temporary_files_go_to_tmpdir():
    message = refusal("search", "-", stdin=npz(a=A), env={"TMPDIR": "missing"})
    assert "temporary file in missing" in message
