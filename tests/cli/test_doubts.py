"""Input that could mean two things is refused, and the option that the message names decides it."""

from pathlib import Path

import numpy as np
import pytest
from bit_rows import fps, names, packed, ranking, table
from program import bitmill, refusal, saved, written

ROWS = np.random.default_rng(0).random((9, 64)) < 0.5
QUERIES = ROWS[:2] ^ np.eye(2, 64, 3, dtype=bool)
NEAREST = table(ranking(ROWS, QUERIES, k=3))


def search(*words):
    return bitmill("search", *words, "-k", 3, "--metric", "hamming").out


def doubt(*words):
    return refusal("search", *words, "-q")


def hex_of(rows, order):
    return [row.tobytes().hex() for row in packed(rows, order)]


def indexed(*words):
    bitmill("index", "create", *words, "-o", "db.bmx")
    return "db.bmx"


@pytest.mark.parametrize("header", [[], ["hash"]], ids=["lines", "table"])
@pytest.mark.parametrize(
    ("order", "option"),
    [("big", "--digits=hex"), ("big", "--bit-order=big"), ("little", "--bit-order=little")],
)
def test_hex_against_booleans(header, order, option):
    database = names("db.txt", header + hex_of(ROWS, order))
    queries = names("q.txt", header + hex_of(QUERIES, order))
    saved("db.npy", ROWS)
    saved("q.npy", QUERIES)
    for sides in (database, "q.npy"), (indexed(database), "q.npy"), ("db.npy", queries):
        assert "pass --digits hex for hashes" in doubt(*sides)
        assert search(*sides, option) == NEAREST
    assert search(indexed(database, option), "q.npy") == NEAREST


def test_typed_hex_against_booleans():
    typed = [f"--query={digits}" for digits in hex_of(QUERIES, "big")]
    assert "--bit-order little for FPS" in doubt(saved("db.npy", ROWS), *typed)
    assert search("db.npy", *typed, "--bit-order", "big") == NEAREST


def test_a_table_of_hex_against_bytes_with_padding():
    rows = ROWS[:, :61]
    sides = names("db.csv", ["hash", *hex_of(rows, "big")]), saved("q.npy", packed(rows))
    assert search(*sides, "--bits", 61) == table(ranking(rows, rows, k=3))


def test_lines_of_hex_against_bytes_from_packbits():
    sides = saved("db.npy", packed(ROWS)), names("q.txt", hex_of(QUERIES, "big"))
    assert "could be hashes or FPS" in doubt(*sides, "--bit-order", "big")
    assert search(*sides, "--digits", "hex") == NEAREST


@pytest.mark.parametrize("name", ["a.bvecs", "a.u8bin", "a.i8bin"])
def test_files_of_vectors_are_not_bits(name):
    rows = np.uint8([[64] * 4, [63] * 4, [0] * 4])
    with_lengths = np.c_[np.tile(np.uint8([4, 0, 0, 0]), (3, 1)), rows].tobytes()
    written(name, with_lengths if "vecs" in name else np.int32([3, 4]).tobytes() + rows.tobytes())
    assert "usually hold vectors; pass --metric l2" in doubt(name)
    assert "\n0\t1\t4\n" in bitmill("search", name, "--metric", "l2", "-k", 1).out
    assert "\n0\t2\t4\n" in bitmill("search", name, "--encoding", "packed", "-k", 1).out


def test_counts_are_not_packed_bits():
    sides = saved("db.npy", ROWS * np.uint8(3)), saved("q.npy", QUERIES * np.uint8(2))
    for metric in [], ["--metric", "tanimoto"]:
        assert "as counts do" in doubt(*sides, *metric)
    assert search(*sides, "--encoding", "sign") == NEAREST


@pytest.mark.parametrize("word", ["i1", "u1", "i2", "u4"])
def test_packed_words_in_text(word):
    for name, rows in ("db.csv", ROWS), ("q.csv", QUERIES):
        np.savetxt(name, packed(rows, word=word), "%d", ",")
    options = "--encoding", "packed", "--id-column", "none"
    size = "--word", 8 * np.dtype(word).itemsize
    assert "pass --word 8, 16, 32 or 64" in doubt("db.csv", "q.csv", *options)
    assert search("db.csv", "q.csv", *options, *size) == NEAREST
    array = saved("db.npy", packed(ROWS, word=word))
    assert search(array, "q.csv", *options, *size) == NEAREST


def test_a_word_that_does_not_fit():
    options = "--encoding", "packed", "--id-column", "none", "--word", 8
    assert "column 1 is 256" in doubt(written("a.csv", "7,256\n3,4\n"), *options)


@pytest.mark.parametrize("bits", [166, 167])
def test_maccs_keys_without_a_length(bits):
    keys = np.random.default_rng(1).random((4, bits)) < 0.3
    keys[:, 0] = False
    declared, bare = fps("a.fps", keys, f"#num_bits={bits}\n"), fps("b.fps", keys)
    for sides in (declared, bare), (bare, declared), (indexed(bare), declared):
        assert f"off by one; pass --bits {bits}" in doubt(*sides)
        assert search(*sides, "--bits", bits) == table(ranking(keys, keys, k=3))


def test_fingerprints_of_another_type():
    ours, theirs = fps("a.fps", ROWS, "#type=A/1\n"), fps("b.fps", QUERIES, "#type=B/1\n")
    assert "a.fps has #type=A/1, but b.fps has #type=B/1; pass --ignore-type" in doubt(ours, theirs)
    assert search(ours, theirs, "--ignore-type") == NEAREST
    before = Path(indexed(ours)).read_bytes()
    for words in (
        ["search", "db.bmx", theirs],
        ["index", "add", "db.bmx", theirs],
        ["index", "create", fps("untyped.fps", ROWS), ours, theirs, "-o", "db.bmx"],
    ):
        assert "--ignore-type" in refusal(*words, "-q")
    assert Path("db.bmx").read_bytes() == before
    assert "stored 2 rows" in bitmill("index", "add", "db.bmx", theirs, "--ignore-type").err


def test_nan_has_no_sign():
    rows = saved("a.npy", np.float32([[1, -2], [np.nan, 3]]))
    assert "row 1, column 0 is NaN" in doubt(rows, "--encoding", "sign")


def test_a_list_of_hashes_takes_ids():
    hashes = saved("db.npy", packed(ROWS, word="u8").ravel())
    queries, ids = saved("q.npy", packed(QUERIES, word="u8").ravel()), list("abcdefghi")
    expected = table(ranking(ROWS, QUERIES, k=3), targets=ids)
    assert search(hashes, queries, "--ids", names("ids", ids)) == expected
    assert search(indexed(hashes, "--ids", "ids"), queries) == expected
    one_row = search(queries, queries, "--encoding", "packed", "--bits", 128)
    assert one_row == table([[(0, 0)]])


def test_whole_numbers_in_text_as_queries_of_vectors():
    rows = saved("db.npy", np.float32([[10, 20.5], [70, 30]]))
    queries = written("q.tsv", "68\t31\n12\t25\n")
    for database in rows, indexed(rows):
        lines = bitmill("search", database, queries, "-k", 1).out.splitlines()
        assert [line.split("\t")[1] for line in lines[1:]] == ["1", "0"]


def test_columns_in_another_order():
    rows = written("db.csv", "id,x,y\neast,1.5,0.1\nnorth,0.1,1.5\n")
    queries, more = written("q.csv", "Y,X\n0.1,1.5\n"), written("b.csv", "y,id,x\n-2.5,south,0.5\n")
    for database in rows, indexed(rows):
        assert bitmill("search", database, queries, "-k", 1).out.endswith("\n0\teast\t1\n")
        assert "column 'y' in different places" in doubt(database, written("z.csv", "y,z\n.5,.5\n"))
    bitmill("index", "add", "db.bmx", more)
    found = bitmill("search", "db.bmx", saved("q.npy", np.float32([0.5, -2.5])), "-k", 1).out
    assert found.endswith("\n0\tsouth\t1\n")


def test_popcount_of_text_that_spells_numbers():
    assert "pass --digits hex" in refusal("popcount", written("a.txt", "ff\nff\n"))
    assert bitmill("popcount", "a.txt", "--digits", "hex").out == "16\n"
    assert bitmill("popcount", "a.txt", "--raw").out == "20\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "7\n"),
        ("a.txt", "1 2 3\n"),
        ("a.txt", "0x1F,-2\r\n3.5,4\r\n"),
        ("a.txt", "left\tright\n1\t2\n"),
        ("a.csv", "id,hash\nnorth,12\n"),
    ],
)
def test_popcount_of_a_table_of_short_numbers(name, text):
    assert "pass --digits hex" in refusal("popcount", written(name, text))


def test_popcount_of_prose_counts_its_bytes():
    text = "Room 12\nis free.\n"
    expected = np.unpackbits(np.frombuffer(text.encode(), np.uint8)).sum()
    assert int(bitmill("popcount", written("a.txt", text)).out) == expected
